"""A model has the same activity penalty after it is saved and loaded."""

import keras
import numpy as np


def penalty(model, values):
    model(values)
    return float(sum(model.losses))


def main():
    # One sample, since releases differ in whether they divide the penalty by the batch size.
    values = np.float32([[1, -2, 3]])
    layer = keras.layers.Dense(
        1, kernel_initializer="ones", activity_regularizer=keras.regularizers.L1(0.25)
    )
    model = keras.Sequential([keras.Input((3,)), layer])
    want = 0.25 * abs(values.sum())
    np.testing.assert_allclose(penalty(model, values), want)

    model.save("model.keras")
    got = penalty(keras.saving.load_model("model.keras"), values)
    assert got != 0, f"the loaded model has no activity penalty, want {want}"
    np.testing.assert_allclose(got, want)


if __name__ == "__main__":
    main()
