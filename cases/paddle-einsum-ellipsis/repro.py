"""einsum multiplies three operands that are described only by an ellipsis."""

import numpy as np
import paddle


def main(shape=(2, 3), operands=3):
    arrays = [
        np.random.RandomState(seed).normal(size=shape).astype("float32") for seed in range(operands)
    ]
    equation = ",".join(["..."] * operands) + "->..."
    got = paddle.einsum(equation, *map(paddle.to_tensor, arrays)).numpy()
    want = np.prod(arrays, axis=0)
    assert got.shape == want.shape, f"shape is {got.shape}, want {want.shape}"
    assert np.allclose(got, want, atol=1e-5), "einsum disagrees with NumPy"


if __name__ == "__main__":
    main()
