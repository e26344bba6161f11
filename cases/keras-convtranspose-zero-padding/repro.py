"""output_padding=0 is a legal setting for a transposed convolution."""

import keras
import numpy as np

layer = keras.layers.Conv2DTranspose(1, 3, strides=2, padding="same", output_padding=0)
shape = tuple(layer(np.ones((1, 4, 4, 1), "float32")).shape)
assert shape == (1, 7, 7, 1), "output shape %s" % (shape,)
