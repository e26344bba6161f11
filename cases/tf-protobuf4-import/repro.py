"""A fresh install of TensorFlow must import and add two numbers."""

import tensorflow as tf

assert int(tf.add(2, 3)) == 5
