"""Each entry of a loss dict must be applied to the output that has its name."""

import keras
import numpy as np

x = keras.Input((1,))
heads = [keras.layers.Identity(name="zulu")(x), keras.layers.Rescaling(3.0, name="alpha")(x)]
model = keras.Model(x, heads)
model.compile(loss={"zulu": "mae", "alpha": "mse"})
zeros = np.zeros((4, 1), "float32")
logs = model.evaluate(zeros + 2, [zeros, zeros], verbose=0, return_dict=True)
# mae(2) + mse(6) = 38; with the two losses swapped it is mse(2) + mae(6) = 10.
assert abs(logs["loss"] - 38) < 1e-4, "total loss is %g, want 38" % logs["loss"]
