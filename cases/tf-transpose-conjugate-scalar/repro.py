"""The conjugate transpose of a tensor with no axes is its conjugate."""

import numpy as np
import tensorflow as tf


def main(shape=()):
    size = int(np.prod(shape))
    values = (np.arange(1, size + 1) * (2 + 3j)).reshape(shape)
    got = tf.transpose(tf.constant(values), conjugate=True).numpy()
    want = np.conj(values).T
    assert np.array_equal(got, want), "conjugate transpose is %s, want %s" % (got, want)


if __name__ == "__main__":
    main()
