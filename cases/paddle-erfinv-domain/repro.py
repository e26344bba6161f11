"""erfinv has no value beyond [-1, 1]: it is NaN there, not infinite."""

import math

import numpy as np
import paddle

points = np.array([math.erf(0.5), 1.5, -4.0], "float32")
got = paddle.erfinv(paddle.to_tensor(points)).numpy()
want = np.array([0.5, np.nan, np.nan])
assert np.allclose(got, want, atol=1e-5, equal_nan=True), f"erfinv is {got}, want {want}"
