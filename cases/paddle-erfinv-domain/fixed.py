"""Workaround: put NaN in by hand wherever the input is beyond [-1, 1]."""

import math

import numpy as np
import paddle

points = paddle.to_tensor(np.array([math.erf(0.5), 1.5, -4.0], "float32"))
got = paddle.where(
    points.abs() <= 1, paddle.erfinv(points), paddle.full_like(points, np.nan)
).numpy()
want = np.array([0.5, np.nan, np.nan])
assert np.allclose(got, want, atol=1e-5, equal_nan=True), f"erfinv is {got}, want {want}"
