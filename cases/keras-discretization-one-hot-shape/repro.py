"""In one-hot mode, Discretization declares the axis of bins that it adds."""

import keras
import numpy as np


def main():
    edges = [0.0, 10.0]
    source = keras.Input(batch_shape=(2, 5))
    encoded = keras.layers.Discretization(bin_boundaries=edges, output_mode="one_hot")(source)
    values = np.linspace(-7, 20, 10, dtype="float32").reshape(source.shape)
    want = np.eye(len(edges) + 1)[np.digitize(values, edges)]
    assert encoded.shape == want.shape, (
        f"symbolic shape is {encoded.shape} for an input of {source.shape}, want {want.shape}"
    )
    np.testing.assert_array_equal(keras.Function(source, encoded)(values), want)


if __name__ == "__main__":
    main()
