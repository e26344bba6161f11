"""ctc_loss must refuse a label that names no class."""

import numpy as np
import paddle
from paddle.nn.functional import ctc_loss

CLASSES = 5


def loss(label):
    scores = paddle.zeros([4, 1, CLASSES])
    labels = paddle.to_tensor([[1, label]], "int32")
    steps, lengths = paddle.to_tensor([4]), paddle.to_tensor([2])
    return float(ctc_loss(scores, labels, steps, lengths, reduction="sum"))


def main():
    # Of the equally likely paths of four steps, 15 spell two different labels.
    np.testing.assert_allclose(loss(2), -np.log(15 / CLASSES**4), rtol=1e-5)
    try:
        got = loss(-(10**9))
    except (ValueError, IndexError):
        return
    raise AssertionError(f"a negative label is accepted, with a loss of {got}")


if __name__ == "__main__":
    main()
