"""An array that a branch of cond closes over is freed with the branch."""

import gc

import jax
import numpy as np

CELLS = 2_000_000
ROUNDS = 32


def look_up(fill):
    table = np.full(CELLS, fill, "float32")

    @jax.jit
    def pick(index):
        return jax.lax.cond(index < CELLS, lambda: jax.numpy.take(table, index), lambda: -1.0)

    return float(pick(5))


def main():
    for fill in range(ROUNDS):
        got = look_up(fill)
        assert got == fill, f"cond gives {got}, want {fill}"
        gc.collect()


if __name__ == "__main__":
    main()
