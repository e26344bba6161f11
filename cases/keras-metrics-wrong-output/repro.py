"""With a list of outputs and a dict of labels, each metric gets the labels of its own output."""

import keras
import numpy as np


def mean_output(labels, outputs):
    """A loss that ignores the labels, so that only the metrics can mismatch them."""
    return keras.ops.mean(outputs, axis=-1)


def main():
    source = keras.Input((3,))
    wide = keras.layers.Identity(name="wide")(source)
    narrow = keras.layers.Identity(name="narrow")(source[:, :2])
    model = keras.Model(source, [wide, narrow])  # not in alphabetical order
    model.compile(
        loss={"wide": mean_output, "narrow": mean_output},
        metrics={"wide": ["mae"], "narrow": ["mae"]},
    )
    labels = {"wide": np.full((4, 3), 1, "float32"), "narrow": np.full((4, 2), 5, "float32")}
    logs = model.evaluate(np.zeros((4, 3), "float32"), labels, return_dict=True, verbose=0)
    np.testing.assert_allclose([logs["wide_mae"], logs["narrow_mae"]], [1, 5], rtol=1e-6)


if __name__ == "__main__":
    main()
