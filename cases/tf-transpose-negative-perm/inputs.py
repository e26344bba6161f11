"""One axis that is counted from the end is enough."""

from hypothesis import strategies as st

RANK = 3


@st.composite
def permutations(draw):
    axes = draw(st.permutations(range(RANK)))
    return {"perm": [draw(st.sampled_from([axis, axis - RANK])) for axis in axes]}


strategy = permutations()


def triggers(perm=(-1, 0, 1)):
    # A permutation that moves nothing never comes to the check.
    return min(perm) < 0 and [axis % RANK for axis in perm] != list(range(RANK))
