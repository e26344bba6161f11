"""Workaround: compute in float32, and round to bfloat16 once."""

import numpy as np
import tensorflow as tf


def rsqrt(x):
    exact = tf.math.rsqrt(tf.cast(x, tf.float32))
    return tf.cast(tf.cast(exact, tf.bfloat16), tf.float32).numpy()


def main(length=64, start=64):
    x = tf.cast(np.arange(start, start + length, dtype="float32") / 64, tf.bfloat16)
    whole = rsqrt(x)
    np.testing.assert_array_equal(whole, [rsqrt(x[i : i + 1])[0] for i in range(length)])
    np.testing.assert_allclose(whole, tf.cast(x, tf.float32).numpy() ** -0.5, rtol=2**-8)


if __name__ == "__main__":
    main()
