"""Hypothesis strategies for a case's inputs.py. This module is public.

Each draws plain data, favours the edges where frameworks break, and shrinks towards the smallest.
"""

import math
from collections.abc import Sequence

import numpy as np
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument
from hypothesis.extra import numpy as hnp

__all__ = ["batch_sizes", "broadcastable_pairs", "dtype_names", "image_shapes", "shapes"]

_Shape = tuple[int, ...]
_DTYPES = (
    *("float32", "float64", "float16", "int32", "int64", "int16", "int8"),
    *("uint8", "uint16", "uint32", "uint64", "bool", "complex64", "complex128"),
)


def shapes(
    *,
    min_dims: int = 0,
    max_dims: int = 4,
    min_side: int = 0,
    max_side: int = 70,
    max_elements: int = 10_000,
) -> st.SearchStrategy[_Shape]:
    """Array shapes, among them scalars, empty axes and axes of one."""
    _check_room(max(min_side, 1) ** min_dims, max_elements)
    ranks = {"min_dims": min_dims, "max_dims": max_dims, "min_side": min_side}
    short = hnp.array_shapes(**ranks, max_side=min(max_side, min_side + 3))
    return (
        (hnp.array_shapes(**ranks, max_side=max_side) | short)
        .map(lambda shape: _shrunk_to_fit(shape, max(min_side, 1), max_elements))
        .filter(lambda shape: _elements(shape) <= max_elements)
    )


def image_shapes(
    *,
    channels: Sequence[int | None] = (None, 1, 2, 3, 4),
    min_side: int = 1,
    max_side: int = 64,
    max_elements: int = 1_000_000,
) -> st.SearchStrategy[_Shape]:
    """(height, width, channels), or (height, width) where the channel count is None."""
    deepest = max((count or 1 for count in channels), default=1)
    _check_room(max(min_side, 1) ** 2 * deepest, max_elements)

    def image(size: _Shape, count: int | None) -> _Shape:
        size = _shrunk_to_fit(size, max(min_side, 1), max_elements // (count or 1))
        return size if count is None else (*size, count)

    sizes = hnp.array_shapes(min_dims=2, max_dims=2, min_side=min_side, max_side=max_side)
    return st.builds(image, sizes, st.sampled_from(channels))


def batch_sizes(*, min_size: int = 1, max_size: int = 64) -> st.SearchStrategy[int]:
    """Often the smallest, and the sizes around powers of two, where vector code changes path."""
    around = {2**power + step for power in range(max_size.bit_length()) for step in (-1, 0, 1)}
    edges = sorted(size for size in {min_size, max_size, *around} if min_size <= size <= max_size)
    # One number decides, so that shrinking can pass freely between the edges and the rest.
    return st.tuples(st.integers(min_size, max_size), st.booleans()).map(
        lambda drawn: max(edge for edge in edges if edge <= drawn[0]) if drawn[1] else drawn[0]
    )


def broadcastable_pairs(
    *,
    min_dims: int = 0,
    max_dims: int = 4,
    min_side: int = 0,
    max_side: int = 6,
    max_elements: int = 10_000,
) -> st.SearchStrategy[tuple[_Shape, _Shape]]:
    """Two shapes that broadcast together. `max_elements` bounds their result."""
    _check_room(max(min_side, 1) ** min_dims, max_elements)
    return (
        hnp.mutually_broadcastable_shapes(
            num_shapes=2, min_dims=min_dims, max_dims=max_dims, min_side=min_side, max_side=max_side
        )
        .filter(lambda found: _elements(found.result_shape) <= max_elements)
        .map(lambda found: (found.input_shapes[0], found.input_shapes[1]))
    )


def dtype_names(*, kinds: str = "biuf") -> st.SearchStrategy[str]:
    """Names of these NumPy kinds: b(ool), i(nt), u(nsigned), f(loat) and c(omplex)."""
    if not kinds or set(kinds) - set("biufc"):
        raise InvalidArgument(f"kinds={kinds!r} must be some of the letters in 'biufc'")
    return st.sampled_from([name for name in _DTYPES if np.dtype(name).kind in kinds])


def _elements(shape: Sequence[int]) -> int:
    # An empty axis does not excuse the others: a script may well reduce over it.
    return math.prod(side or 1 for side in shape)


def _shrunk_to_fit(shape: _Shape, min_side: int, max_elements: int) -> _Shape:
    sides = list(shape)
    while _elements(sides) > max_elements and max(sides) > min_side:
        longest = sides.index(max(sides))
        sides[longest] = max(sides[longest] // 2, min_side)
    return tuple(sides)


def _check_room(smallest: int, max_elements: int) -> None:
    if smallest > max_elements:
        raise InvalidArgument(
            f"max_elements={max_elements} is below the smallest shape, {smallest}"
        )
