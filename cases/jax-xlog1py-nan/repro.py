"""xlog1py passes on a NaN in its second argument, even if the first is zero."""

import numpy as np
from jax.scipy.special import xlog1py


def main():
    # A factor of zero is meant to cancel the infinite logarithm at -1.
    ordinary = xlog1py(np.float32([3, 0, 3]), np.float32([1, -1, np.nan]))
    np.testing.assert_allclose(ordinary, [3 * np.log(2), 0, np.nan], rtol=1e-5)

    got = float(xlog1py(0.0, np.nan))
    assert got != 0, "a factor of zero hides the NaN"
    assert np.isnan(got), f"the result is {got}, want NaN"


if __name__ == "__main__":
    main()
