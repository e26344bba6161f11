"""Symbolic argmin must keep the reduced axis when asked to."""

import keras

shape = keras.ops.argmin(keras.Input((5, 3)), axis=1, keepdims=True).shape
assert tuple(shape) == (None, 1, 3), "symbolic shape is %s" % (shape,)
