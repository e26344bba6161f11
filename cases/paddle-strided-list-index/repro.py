"""A list index picks the same element of a slice with a step as it does in NumPy."""

import numpy as np
import paddle


def main(step=3, position=2):
    numbers = np.arange(100, 500)
    got = paddle.to_tensor(numbers)[::step][[position]].numpy()
    want, twice = numbers[::step][[position]], numbers[::step][::step][[position]]
    assert got == want or got != twice, f"the step is applied twice: {got}, want {want}"
    np.testing.assert_array_equal(got, want)


if __name__ == "__main__":
    main()
