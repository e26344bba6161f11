"""An axis of size one broadcasts, also if a ragged tensor keeps it as a uniform partition."""

import numpy as np
import tensorflow as tf

CHANNELS, FILTERS = 2, 3
points = np.arange(5.0 * CHANNELS).reshape(5, CHANNELS)
weights = np.arange(1.0, 1 + FILTERS * CHANNELS).reshape(FILTERS, CHANNELS)

uniform = tf.RaggedTensor.from_uniform_row_length(points.ravel(), CHANNELS)
clouds = tf.RaggedTensor.from_row_lengths(uniform, [1, 4])
got = tf.multiply(tf.expand_dims(clouds, 2), weights[None, None]).to_list()

products = (points[:, None] * weights).tolist()
want = [products[:1], products[1:]]
assert got == want, "products are %s, want %s" % (got, want)
