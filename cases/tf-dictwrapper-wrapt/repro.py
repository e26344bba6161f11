"""A dict kept on a tf.Module must be usable as the result of a tf.function."""

import tensorflow as tf

holder = tf.Module()


@tf.function
def double(v):
    holder.parts = {"twice": v * 2}
    return holder.parts


assert int(double(tf.constant(4))["twice"]) == 8
