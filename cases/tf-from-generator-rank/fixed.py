"""The remedy: make every image RGB before the crop, whatever its rank and channels."""

import numpy as np
import tensorflow as tf

COLOUR = (218, 178, 3)
SIDE = 8
CROPS = {
    "box": lambda image: tf.image.crop_to_bounding_box(image, 0, 0, SIDE, SIDE),
    "random": lambda image: tf.image.random_crop(image, [SIDE, SIDE, 3]),
}


def to_rgb(image):
    """Repeat a grey channel three times, and drop an alpha channel."""
    size = tf.shape(image)
    image = tf.reshape(image, [size[0], size[1], -1])
    channels = tf.cond(tf.shape(image)[2] < 3, lambda: tf.zeros(3, tf.int32), lambda: tf.range(3))
    return tf.gather(image, channels, axis=2)


def numbered(shape):
    """Each value is its own position, so a patch tells where it was cut from."""
    return np.arange(np.prod(shape), dtype="float32").reshape(shape)


def main(shape=(218, 178), crop="box", images=8):
    """Crop `images` images. The last has `shape`, and the others are in colour."""
    tf.compat.v1.enable_eager_execution()
    sources = [numbered(COLOUR)] * (images - 1) + [numbered(shape)]
    dataset = tf.data.Dataset.from_generator(lambda: iter(sources), tf.float32)
    patches = [patch.numpy() for patch in dataset.map(lambda image: CROPS[crop](to_rgb(image)))]

    assert len(patches) == images
    for index, patch in enumerate(patches):
        source = np.atleast_3d(sources[index])
        corner = 0 if crop == "box" else int(patch[0, 0, 0])
        top, left, _ = np.unravel_index(corner, source.shape)
        window = source[top : top + SIDE, left : left + SIDE]
        expected = window[:, :, :3] if source.shape[2] >= 3 else window[:, :, :1].repeat(3, axis=2)
        np.testing.assert_array_equal(patch, expected)


if __name__ == "__main__":
    main()
