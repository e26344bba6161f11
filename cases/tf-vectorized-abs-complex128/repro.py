"""vectorized_map takes the absolute values of complex numbers in double precision."""

import numpy as np
import tensorflow as tf


def main(dtype="complex128"):
    points = np.array([3 + 4j, -5 + 12j, 8 - 6j], dtype)
    got = tf.vectorized_map(tf.abs, tf.constant(points)).numpy()
    want = np.abs(points)
    assert got.dtype == want.dtype, "dtype is %s, want %s" % (got.dtype, want.dtype)
    assert np.allclose(got, want), "lengths are %s, want %s" % (got, want)


if __name__ == "__main__":
    main()
