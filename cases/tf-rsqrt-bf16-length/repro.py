"""An elementwise op must give one answer per value, however long the tensor is."""

import numpy as np
import tensorflow as tf


def main(length=64, start=64):
    x = tf.cast(np.arange(start, start + length, dtype="float32") / 64, tf.bfloat16)
    whole = tf.cast(tf.math.rsqrt(x), tf.float32).numpy()
    singly = [tf.cast(tf.math.rsqrt(x[i : i + 1]), tf.float32).numpy()[0] for i in range(length)]
    n = int((whole != np.array(singly)).sum())
    assert n == 0, "rsqrt depends on tensor length for %d of %d values" % (n, length)


if __name__ == "__main__":
    main()
