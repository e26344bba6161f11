"""Workaround: take the norm in float64."""

import numpy as np
import paddle


def main(length=10_000_000):
    values = np.random.default_rng(0).standard_normal(length, "float32") / 1000
    got = float(paddle.linalg.norm(paddle.to_tensor(values).astype("float64")))
    want = np.sqrt(np.square(values).sum(dtype="float64"))
    assert np.isclose(got, want, rtol=1e-3), f"norm is {got:.4f}, want {want:.4f}"


if __name__ == "__main__":
    main()
