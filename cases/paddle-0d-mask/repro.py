"""Assigning through a boolean mask must work on a tensor with no axes."""

import paddle

x = paddle.full([], 3.0)
x[x > 1] = 5.0
assert float(x) == 5.0, "value is %r, want 5.0" % float(x)
