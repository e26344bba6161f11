"""x * log1p(y) is linear in x, so its slope is log1p(y) at zero too."""

import numpy as np
import tensorflow as tf


def main(x=(-2, 0, 5), y=3):
    weights = tf.constant(x, tf.float64)
    with tf.GradientTape() as tape:
        tape.watch(weights)
        terms = tf.math.xlog1py(weights, np.float64(y))
    got = tape.gradient(terms, weights).numpy()

    want = np.full(len(x), np.log1p(y))
    lost = (np.float64(x) == 0) & (got == 0) & (want != 0)
    assert np.allclose(got[~lost], want[~lost]), "gradient is %s, want %s" % (got, want)
    assert not lost.any(), "the slope at a zero is lost: gradient is %s, want %s" % (got, want)


if __name__ == "__main__":
    main()
