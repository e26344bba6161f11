"""RMS-scaled layer normalization works over the height and width of an image."""

import keras
import numpy as np


def main(shape=(1, 6, 4, 3), axis=(-3, -2)):
    values = np.random.RandomState(0).normal(size=shape).astype("float32")
    values -= values.mean(tuple(axis), keepdims=True)  # so that variance and mean square agree
    layer = keras.layers.LayerNormalization(axis=list(axis), rms_scaling=True, epsilon=1e-3)
    got = np.asarray(layer(values))
    want = values / np.sqrt(values.var(tuple(axis), keepdims=True) + 1e-3)
    assert got.shape == want.shape, f"shape is {got.shape}, want {want.shape}"
    assert np.allclose(got, want, atol=1e-4), "scaled values disagree with NumPy"


if __name__ == "__main__":
    main()
