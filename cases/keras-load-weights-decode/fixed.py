"""The remedy when no package can change: store the strings so that h5py 3 reads bytes."""

import os
import tempfile

import h5py
import numpy as np
import tensorflow as tf

if tf.__version__.startswith(("1.", "2.0.", "2.1.")):
    import keras
else:  # later TensorFlow chooses its own Keras
    from tensorflow import keras

VARIABLE = h5py.special_dtype(vlen=bytes)
# Keras's lists of names are stored with a fixed length by h5py 2, and a variable one by h5py 3.
LIST_TYPES = {"h5py-2": "S16", "h5py-3": VARIABLE}


def write_weights(path, kernel, bias, list_type):
    """Write what save_weights would, which fails for another reason under h5py 3.0.0."""
    with h5py.File(path, "w") as file:
        file.attrs.create("keras_version", b"2.3.1", dtype=VARIABLE)
        file.attrs.create("backend", b"tensorflow", dtype=VARIABLE)
        file.attrs["layer_names"] = np.array([b"head"], list_type)
        layer = file.create_group("head")
        layer.attrs["weight_names"] = np.array([b"head/kernel:0", b"head/bias:0"], list_type)
        layer["head/kernel:0"] = kernel
        layer["head/bias:0"] = bias


def freeze_strings(path):
    """Give every string attribute a fixed length: all releases of h5py read those as bytes."""
    with h5py.File(path, "r+") as file:
        for group in [file] + list(file.values()):
            for key, value in list(group.attrs.items()):
                text = np.array(np.asarray(value).tolist())
                if text.dtype.kind == "U":
                    group.attrs[key] = np.char.encode(text, "utf-8")


def main(features=3, units=2, by_name=True):
    model = keras.Sequential([keras.layers.Dense(units, input_shape=(features,), name="head")])
    random = np.random.RandomState(0)
    for writer, list_type in sorted(LIST_TYPES.items()):
        kernel = random.randn(features, units).astype("float32")
        bias = random.randn(units).astype("float32")
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, writer + ".h5")
            write_weights(path, kernel, bias, list_type)
            freeze_strings(path)
            model.load_weights(path, by_name=by_name)
        seen_kernel, seen_bias = model.get_weights()
        np.testing.assert_array_equal(seen_kernel, kernel)
        np.testing.assert_array_equal(seen_bias, bias)


if __name__ == "__main__":
    main()
