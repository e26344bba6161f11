"""A mask that keeps everything does not change batch statistics, though it is broadcast."""

import keras
import numpy as np


def main(shape=(1, 2, 3, 4), mask_shape=(1, 2, 1)):
    values = np.random.RandomState(0).normal(2.0, size=shape).astype("float32")
    layer = keras.layers.BatchNormalization(epsilon=1e-3)
    got = np.asarray(layer(values, mask=np.ones(mask_shape, bool), training=True))
    axes = tuple(range(len(shape) - 1))
    want = (values - values.mean(axes)) / np.sqrt(values.var(axes) + 1e-3)
    error = np.abs(got - want).max()
    assert error < 1e-3, f"masked batch normalization is off by {error:.3f}"


if __name__ == "__main__":
    main()
