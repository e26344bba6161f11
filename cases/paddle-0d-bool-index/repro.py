"""Selecting through a boolean mask must work on a tensor with no axes."""

import numpy as np
import paddle


def main(shape=()):
    values, mask = np.full(shape, 2.5, "float32"), np.full(shape, True)
    x, keep = paddle.to_tensor(values), paddle.to_tensor(mask)
    picked = x[keep]
    got, want = picked.numpy().tolist(), values[mask].tolist()
    assert got == want, f"the selection is {got}, want {want}"


if __name__ == "__main__":
    main()
