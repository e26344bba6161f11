"""Bilinear upsampling under a global channels_first setting enlarges height and width only."""

import keras
import numpy as np


def main(shape=(3, 12, 224, 224)):
    keras.config.set_image_data_format("channels_first")
    batch, channels, height, width = shape
    levels = np.arange(batch * channels, dtype="float32").reshape(batch, channels, 1, 1)
    layer = keras.layers.UpSampling2D(2, interpolation="bilinear")
    got = np.asarray(layer(levels * np.ones(shape, "float32")))
    want = (batch, channels, 2 * height, 2 * width)
    assert got.shape == want, f"upsampled shape is {got.shape}, want {want}"
    assert np.allclose(got, levels, atol=1e-4), "a flat plane changed its level"


if __name__ == "__main__":
    main()
