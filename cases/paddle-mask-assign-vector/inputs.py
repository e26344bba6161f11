"""It fails unless the factors broadcast to the whole row: one factor, or one for each element."""

from hypothesis import strategies as st

strategy = st.integers(1, 8).flatmap(
    lambda n: st.fixed_dictionaries({"length": st.just(n), "selected": st.integers(1, n)})
)


def triggers(length=5, selected=3):
    return 1 < selected < length
