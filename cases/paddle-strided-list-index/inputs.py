"""Any step above 1 shows it, except at position 0. These stay within the slice's memory."""

from hypothesis import strategies as st

strategy = st.fixed_dictionaries({"step": st.integers(1, 6), "position": st.integers(0, 10)})


def triggers(step=3, position=2):
    return step > 1 and position > 0
