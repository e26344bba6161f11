"""The elements that a mask selects can each be scaled by their own factor."""

import numpy as np
import paddle


def main(length=5, selected=3):
    values = np.arange(1, length + 1, dtype="float32").reshape(1, length)
    mask, factors = values > length - selected, np.arange(2, selected + 2, dtype="float32")
    x, chosen = paddle.to_tensor(values), paddle.to_tensor(mask)
    x[chosen] *= paddle.to_tensor(factors)
    values[mask] *= factors
    np.testing.assert_array_equal(x.numpy(), values)


if __name__ == "__main__":
    main()
