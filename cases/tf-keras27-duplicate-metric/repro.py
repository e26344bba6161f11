"""tf.keras must be usable with whichever keras the resolver picked."""

from tensorflow.keras import layers

assert layers.Dense(2).units == 2
