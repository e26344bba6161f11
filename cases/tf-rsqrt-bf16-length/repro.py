"""An elementwise op must give one answer per value, however long the tensor is."""

import numpy as np
import tensorflow as tf

values = np.arange(64, 128, dtype="float32") / 64
x = tf.cast(values, tf.bfloat16)
whole = tf.cast(tf.math.rsqrt(x), tf.float32).numpy()
singly = [tf.cast(tf.math.rsqrt(x[i : i + 1]), tf.float32).numpy()[0] for i in range(64)]
n = int((whole != np.array(singly)).sum())
assert n == 0, "rsqrt depends on tensor length for %d of 64 values" % n
