import math

import numpy as np
import pytest
from hypothesis import find, given
from hypothesis.errors import InvalidArgument

from bugrepro import strategies as s


@given(s.shapes(min_dims=1, max_dims=3, min_side=2, max_side=40, max_elements=100))
def test_shapes_keep_their_bounds(shape):
    assert 1 <= len(shape) <= 3
    assert all(2 <= side <= 40 for side in shape)
    assert math.prod(shape) <= 100


@given(s.image_shapes(channels=(None, 3), min_side=4, max_elements=300))
def test_image_shapes_keep_their_bounds(shape):
    assert shape[2:] in ((), (3,))
    assert min(shape[:2]) >= 4
    assert math.prod(shape) <= 300


@given(s.broadcastable_pairs(max_elements=30))
def test_pairs_broadcast_within_the_bound(pair):
    assert math.prod(np.broadcast_shapes(*pair)) <= 30


@given(s.batch_sizes(min_size=6, max_size=21), s.dtype_names(kinds="fc"))
def test_batch_sizes_and_dtypes(size, name):
    assert 6 <= size <= 21
    assert np.dtype(name).kind in "fc"


@pytest.mark.parametrize(
    ("strategy", "wanted", "smallest"),
    [
        (s.shapes(), lambda shape: True, ()),
        (s.shapes(), lambda shape: 0 in shape, (0,)),
        (s.shapes(), lambda shape: math.prod(shape) == 1 and len(shape) == 2, (1, 1)),
        (s.shapes(), lambda shape: max(shape, default=0) > 16, (17,)),
        (s.image_shapes(), lambda shape: True, (1, 1)),
        (s.image_shapes(), lambda shape: shape[2:] == (4,), (1, 1, 4)),
        (s.batch_sizes(), lambda size: size >= 40, 40),
        (s.batch_sizes(), lambda size: size == 33, 33),
        (s.broadcastable_pairs(), lambda pair: 0 in pair[1], ((), (0,))),
    ],
)
def test_edges_are_reached_and_shrunk_to(strategy, wanted, smallest):
    assert find(strategy, wanted) == smallest


@pytest.mark.parametrize(
    "make",
    [
        lambda: s.shapes(min_dims=3, min_side=5, max_elements=100),
        lambda: s.image_shapes(min_side=0, max_elements=3),
        lambda: s.broadcastable_pairs(max_elements=0),
        lambda: s.dtype_names(kinds="x"),
    ],
)
def test_impossible_bounds_are_refused(make):
    with pytest.raises(InvalidArgument):
        make()
