from hypothesis import given
from hypothesis import strategies as st

from bugrepro.search.changes import first_positions, next_positions, unlike_neighbours


@given(st.lists(st.integers(0, 3), min_size=1, max_size=80).map(sorted), st.integers(1, 9))
def test_every_lasting_change_is_found_between_two_neighbours(kinds, patches):
    def alike(one, other):
        return kinds[one] == kinds[other]

    tried = set(first_positions([at // patches for at in range(len(kinds))]))
    while wanted := next_positions(tried, tried, alike):
        tried |= set(wanted)
    assert unlike_neighbours(tried, alike) == unlike_neighbours(range(len(kinds)), alike)
    assert len(tried) <= 22 + 7 * (len(set(kinds)) - 1)
