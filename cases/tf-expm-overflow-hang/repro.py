"""When a matrix norm overflows, expm may give nan or an error, but the call must return."""

import tensorflow as tf

m = tf.fill((2, 2), 3e38)
try:
    tf.linalg.expm(m)
except (tf.errors.InvalidArgumentError, ValueError):
    pass
