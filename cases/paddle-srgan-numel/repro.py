"""A GAN's all-ones target is given the declared shape of the logits, which holds a -1."""

import numpy as np
import paddle
from paddle import fluid


def main(batch=8, declare_batch=False):
    if hasattr(paddle, "enable_static"):
        paddle.enable_static()
    logits = fluid.data("logits", [batch if declare_batch else -1, 1], "float32")
    target = fluid.layers.fill_constant(logits.shape, "float32", 1.0)
    losses = fluid.layers.sigmoid_cross_entropy_with_logits(logits, target)

    scores = np.linspace(-2, 3, batch).astype("float32").reshape(batch, 1)
    executor = fluid.Executor(fluid.CPUPlace())
    (seen,) = executor.run(feed={"logits": scores}, fetch_list=[losses])
    np.testing.assert_allclose(seen, np.log1p(np.exp(-scores)), rtol=1e-4)


if __name__ == "__main__":
    main()
