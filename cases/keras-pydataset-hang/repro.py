"""fit() over a PyDataset with two worker threads must get past the first epoch."""

import keras
import numpy as np


class Batches(keras.utils.PyDataset):
    def __len__(self):
        return 4

    def __getitem__(self, i):
        return np.ones((2, 3), "float32"), np.ones((2, 1), "float32")


model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
model.compile("sgd", "mse")
history = model.fit(Batches(workers=2), epochs=3, verbose=0)
assert len(history.history["loss"]) == 3
