"""vmap explains that the mapped sizes differ, also for a function that takes *args."""

import jax
import numpy as np


def total(*terms):
    return sum(terms)


def main():
    add = jax.vmap(total)
    np.testing.assert_array_equal(add(np.ones(4), np.arange(4.0)), [1, 2, 3, 4])

    message = "no error"
    try:
        add(np.ones(4), np.arange(5.0))
    except ValueError as error:
        message = str(error)
    assert "inconsistent sizes" in message, f"sizes of 4 and 5 give: {message}"


if __name__ == "__main__":
    main()
