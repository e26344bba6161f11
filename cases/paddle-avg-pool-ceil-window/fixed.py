"""Workaround: cut off the windows that start beyond the image."""

import math

import numpy as np
import paddle


def main(height=4, stride=2):
    image = np.arange(height * 5, dtype="float32").reshape(1, 1, height, 5)
    pool = paddle.nn.AvgPool2D(1, (stride, 1), ceil_mode=True)
    got = pool(paddle.to_tensor(image))[:, :, : math.ceil(height / stride)]
    np.testing.assert_array_equal(got.numpy(), image[:, :, ::stride])


if __name__ == "__main__":
    main()
