"""The variance of a ragged row of equal numbers is about zero, and never below it."""

import numpy as np
import tensorflow as tf


def main(value=0.214441, lengths=(7, 2)):
    rows = tf.ragged.constant([[value] * length for length in lengths])
    got = tf.math.reduce_variance(rows, axis=1).numpy()
    assert np.allclose(got, 0, atol=1e-5 * value**2), "variances are %s, want zeros" % got
    assert not (got < 0).any(), "a variance is negative: %s" % got
    deviations = tf.math.reduce_std(rows, axis=1).numpy()
    assert np.isfinite(deviations).all(), "standard deviations are %s" % deviations


if __name__ == "__main__":
    main()
