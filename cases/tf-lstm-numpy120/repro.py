"""A recurrent layer must build on an input whose batch size is unknown."""

import tensorflow as tf

out = tf.keras.layers.LSTM(3)(tf.keras.Input((5, 2)))
assert out.shape[-1] == 3
