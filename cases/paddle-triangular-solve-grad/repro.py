"""The gradient of triangular_solve's matrix does not depend on what else is asked for."""

import numpy as np
import paddle

matrix = np.array([[2.0, 0, 0], [1, 4, 0], [-3, 5, 8]])
right = np.array([[3.0], [-7], [11]])
want = -np.tril(np.linalg.solve(matrix.T, np.ones((3, 1))) @ np.linalg.solve(matrix, right).T)


def gradient(alone):
    a = paddle.to_tensor(matrix, stop_gradient=False)
    b = paddle.to_tensor(right, stop_gradient=alone)
    total = paddle.linalg.triangular_solve(a, b, upper=False).sum()
    return paddle.grad(total, [a] if alone else [a, b])[0].numpy()


# This order keeps a right answer from lying in freed memory.
got = gradient(alone=True)
np.testing.assert_allclose(gradient(alone=False), want)
assert np.allclose(got, want), f"the gradient is wrong when asked for alone: {got.tolist()}"
