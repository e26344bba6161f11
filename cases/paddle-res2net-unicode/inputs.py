"""The depth decides: the 32nd letter from "a" is the first one outside ASCII."""

from hypothesis import strategies as st

strategy = st.fixed_dictionaries({"blocks": st.integers(1, 64)})


def triggers(blocks: int = 48) -> bool:
    return blocks >= 32
