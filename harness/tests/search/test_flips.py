from hypothesis import given
from hypothesis import strategies as st

from bugrepro.search.flips import coarse_to_fine, flips, next_between, sample_of
from bugrepro.search.smallest import smallest

LINES = st.lists(st.integers(0, 3), min_size=1, max_size=80).map(sorted)


def searched(kinds, tried, likely=()):
    """None in `kinds` cannot be judged."""

    def found():
        judged = [at for at in tried if kinds[at] is not None]
        return flips(judged, lambda one, other: kinds[one] == kinds[other])

    while wanted := [at for pair in found() for at in next_between(*pair, tried, likely)]:
        tried |= set(wanted)
    return found()


@given(LINES, st.integers(1, 9))
def test_every_lasting_change_is_found_between_two_neighbours(kinds, patches):
    tried = set(sample_of([at // patches for at in range(len(kinds))]))
    assert searched(kinds, tried) == searched(kinds, set(range(len(kinds))))
    assert len(tried) <= 22 + 7 * (len(set(kinds)) - 1)


@given(LINES, st.sets(st.integers(1, 78)), st.sets(st.integers(0, 79)))
def test_neither_unjudged_points_nor_wrong_guesses_move_a_flip(kinds, unjudged, likely):
    kinds = [None if at in unjudged and at < len(kinds) - 1 else k for at, k in enumerate(kinds)]
    assert searched(kinds, {0, len(kinds) - 1}, likely) == searched(kinds, set(range(len(kinds))))


def test_a_long_stretch_that_cannot_be_judged_is_stepped_over():
    kinds = [0] * 100 + [None] * 700 + [0] * 100 + [1] * 100
    assert searched(kinds, tried := {0, 999}) == [(899, 900)]
    assert len(tried) < 20


@given(st.lists(st.integers(), unique=True))
def test_a_sweep_leaves_nothing_out(positions):
    assert sorted(coarse_to_fine(positions)) == sorted(positions)


@given(st.sets(st.integers(0, 30), min_size=1, max_size=4), st.integers(1, 3))
def test_the_smallest_selection_is_what_is_needed(needed, at_once):
    def ask(selections):
        return [needed <= set(each) for each in selections]

    assert set(smallest(range(31), ask, at_once)) == needed
