"""Paddle must import with only the dependencies it declares."""

import paddle

assert float(paddle.ones([2]).sum()) == 2
