"""One greyscale image among colour ones breaks a crop inside Dataset.map."""

import numpy as np
import tensorflow as tf

COLOUR = (218, 178, 3)
SIDE = 8
CROPS = {
    "box": lambda image: tf.image.crop_to_bounding_box(image, 0, 0, SIDE, SIDE),
    "random": lambda image: tf.image.random_crop(image, [SIDE, SIDE, 3]),
}


def numbered(shape):
    """Each value is its own position, so a patch tells where it was cut from."""
    return np.arange(np.prod(shape), dtype="float32").reshape(shape)


def main(shape=(218, 178), crop="box", images=8):
    """Crop `images` images. The last has `shape`, and the others are in colour."""
    tf.compat.v1.enable_eager_execution()
    sources = [numbered(COLOUR)] * (images - 1) + [numbered(shape)]
    dataset = tf.data.Dataset.from_generator(lambda: iter(sources), tf.float32)
    dataset = dataset.map(lambda image: (tf.shape(image), CROPS[crop](image)))
    results = [(size.numpy(), patch.numpy()) for size, patch in dataset]

    assert len(results) == images
    for index, (size, patch) in enumerate(results):
        source = sources[index]
        assert tuple(size) == source.shape, "from_generator changed a shape"
        if crop == "box":
            expected = source[:SIDE, :SIDE]
        else:
            top, left, first = np.unravel_index(int(patch[0, 0, 0]), source.shape)
            expected = source[top : top + SIDE, left : left + SIDE, first : first + 3]
        np.testing.assert_array_equal(patch, expected)


if __name__ == "__main__":
    main()
