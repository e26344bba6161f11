"""Blocks named with consecutive letters run past ASCII, and minimize() cannot encode them."""

import numpy as np
import paddle

try:
    from paddle import fluid as static
    from paddle.fluid import CPUPlace
    from paddle.fluid.initializer import Constant
    from paddle.fluid.layers import create_parameter, mean
    from paddle.fluid.optimizer import SGD
except ImportError:  # Paddle 2.5 and later
    from paddle import CPUPlace, mean, static
    from paddle.nn.initializer import Constant
    from paddle.optimizer import SGD
    from paddle.static import create_parameter

RATE = 0.01


def block_name(index):
    return "bn4" + chr(ord("a") + index)


def main(blocks=48):
    if hasattr(paddle, "enable_static"):
        paddle.enable_static()
    scales = 1 + 0.05 * np.cos(np.arange(blocks))
    hidden = static.data("x", [4], "float32")
    for index, scale in enumerate(scales):
        name = block_name(index) + "_scale"
        start = Constant(float(scale))
        hidden = hidden * create_parameter([4], "float32", name, default_initializer=start)
    loss = mean(hidden)
    SGD(learning_rate=RATE).minimize(loss)

    executor = static.Executor(CPUPlace())
    executor.run(static.default_startup_program())
    x = np.array([1, 2, 3, 4], "float32")
    scales = np.outer(scales, np.ones(4))
    for _ in range(2):  # the second loss is right only if the gradients were
        (seen,) = executor.run(feed={"x": x}, fetch_list=[loss])
        product = x * scales.prod(axis=0)
        np.testing.assert_allclose(seen, product.mean(), rtol=1e-4)
        scales -= RATE * product / scales / 4


if __name__ == "__main__":
    main()
