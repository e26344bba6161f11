"""A sparse bincount has no more bins than maxlength, even if that is zero."""

import numpy as np
import tensorflow as tf


def main(maxlength=0):
    rows = np.int64([[1, 1, 3], [0, 2, 3]])
    counts = tf.sparse.bincount(rows, axis=-1, maxlength=maxlength)
    got = tf.sparse.to_dense(counts).numpy().tolist()
    every_bin = [np.bincount(row).tolist() for row in rows]
    want = [bins[:maxlength] for bins in every_bin]
    assert got in (want, every_bin), "counts are %s, want %s" % (got, want)
    assert got == want, "maxlength is ignored: counts are %s, want %s" % (got, want)


if __name__ == "__main__":
    main()
