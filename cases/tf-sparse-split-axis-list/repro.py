"""A sparse split along two axes at once is refused with an error."""

import tensorflow as tf

table = tf.SparseTensor(indices=[[0, 1], [1, 2]], values=[7, 9], dense_shape=[2, 4])
halves = tf.sparse.split(sp_input=table, num_split=2, axis=1)
assert [half.values.numpy().tolist() for half in halves] == [[7], [9]], "the halves are wrong"
try:
    got = tf.sparse.split(sp_input=table, num_split=2, axis=[0, 1])
except (ValueError, tf.errors.InvalidArgumentError) as error:
    assert "scalar" in str(error), "the error does not ask for a scalar: %s" % error
else:
    raise AssertionError("two axes were accepted, and gave %s" % got)
