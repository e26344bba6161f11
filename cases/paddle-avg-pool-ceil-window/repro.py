"""With ceil_mode, no pooling window starts beyond the image."""

import numpy as np
import paddle


def main(height=4, stride=2):
    image = np.arange(height * 5, dtype="float32").reshape(1, 1, height, 5)
    pool = paddle.nn.AvgPool2D(1, (stride, 1), ceil_mode=True)
    got = pool(paddle.to_tensor(image)).numpy()[0, 0]
    want = image[0, 0, ::stride]  # a window of one pixel holds just that pixel
    assert len(got) != len(want) + 1, f"pooling adds a row beyond the image: {got[-1]}"
    np.testing.assert_array_equal(got, want)


if __name__ == "__main__":
    main()
