"""A model with RMS-scaled layer normalization predicts the same after a save and a load."""

import os
import tempfile

import keras
import numpy as np

rows = np.random.RandomState(0).normal(1.0, size=(3, 5)).astype("float32")
norm = keras.layers.LayerNormalization(rms_scaling=True)
model = keras.Sequential([keras.Input((5,)), norm])
norm.set_weights([np.arange(1, 6, dtype="float32")])
with tempfile.TemporaryDirectory() as folder:
    path = os.path.join(folder, "norm.keras")
    model.save(path)
    restored = keras.saving.load_model(path)
assert np.allclose(restored(rows), model(rows)), "the restored model gives other outputs"
