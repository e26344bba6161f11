"""Workaround: ask for the gradient of the right-hand side too, and drop it."""

import numpy as np
import paddle

matrix = np.array([[2.0, 0, 0], [1, 4, 0], [-3, 5, 8]])
right = np.array([[3.0], [-7], [11]])
want = -np.tril(np.linalg.solve(matrix.T, np.ones((3, 1))) @ np.linalg.solve(matrix, right).T)

a, b = (paddle.to_tensor(each, stop_gradient=False) for each in (matrix, right))
total = paddle.linalg.triangular_solve(a, b, upper=False).sum()
got, _ = paddle.grad(total, [a, b])
np.testing.assert_allclose(got.numpy(), want)
