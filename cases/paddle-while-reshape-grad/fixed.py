"""The remedy: stop the gradient at the reshaped label, so that backward leaves it out."""

import numpy as np
import paddle
from paddle import fluid
from paddle.fluid import layers
from paddle.fluid.layers import control_flow

FEATURES, CLASSES = 6, 5


def build(steps, weights):
    x = layers.data("x", [FEATURES], dtype="float32", lod_level=1)
    y = layers.data("y", [1], dtype="int64", lod_level=1)
    table = control_flow.lod_rank_table(x)
    xs = control_flow.lod_tensor_to_array(x, table)
    ys = control_flow.lod_tensor_to_array(y, table)
    start = fluid.initializer.NumpyArrayInitializer(weights)
    w = layers.create_parameter(weights.shape, "float32", "w", default_initializer=start)
    losses = layers.create_array("float32")
    step = layers.fill_constant([1], "int64", 0)
    end = layers.fill_constant([1], "int64", steps)
    running = layers.less_than(step, end)
    with layers.While(running).block():
        logits = layers.mul(layers.array_read(xs, step), w)
        label = layers.reshape(layers.array_read(ys, step), [-1, 1])
        label.stop_gradient = True
        loss = layers.softmax_with_cross_entropy(logits, label)
        layers.array_write(loss, step, losses)
        layers.increment(step)
        layers.less_than(step, end, cond=running)
    return layers.reduce_sum(control_flow.array_to_lod_tensor(losses, table))


def main(batch=128, steps=50):
    if hasattr(paddle, "enable_static"):
        paddle.enable_static()
    random = np.random.RandomState(0)
    weights = random.randn(FEATURES, CLASSES).astype("float32")
    x = random.randn(batch * steps, FEATURES).astype("float32")
    y = random.randint(CLASSES, size=(batch * steps, 1)).astype("int64")
    loss = build(steps, weights)
    fluid.optimizer.SGD(0.1).minimize(loss)

    place, lengths = fluid.CPUPlace(), [[steps] * batch]
    feed = {
        "x": fluid.create_lod_tensor(x, lengths, place),
        "y": fluid.create_lod_tensor(y, lengths, place),
    }
    executor = fluid.Executor(place)
    executor.run(fluid.default_startup_program())
    seen_loss, seen_gradient = executor.run(feed=feed, fetch_list=[loss, "w@GRAD"])

    odds = np.exp(x.astype("float64").dot(weights))
    chances, truth = odds / odds.sum(axis=1, keepdims=True), np.eye(CLASSES)[y[:, 0]]
    np.testing.assert_allclose(seen_loss, -(truth * np.log(chances)).sum(), rtol=1e-3)
    np.testing.assert_allclose(seen_gradient, x.T.dot(chances - truth), rtol=1e-3, atol=1e-3)


if __name__ == "__main__":
    main()
