"""bincount counts the values of a sparse tensor, with or without an axis."""

import numpy as np
import tensorflow as tf

values = np.int32([4, 1, 4, 2, 4])
votes = tf.sparse.from_dense(values)
want = np.bincount(values).tolist()
assert tf.math.bincount(votes, axis=0).numpy().tolist() == want, "the counts along axis 0 are wrong"

got = tf.math.bincount(votes).numpy().tolist()
assert got == want, "counts are %s, want %s" % (got, want)
