"""No input matters to the bug. These hold a fix to the right weights, by order and by name."""

from hypothesis import strategies as st

strategy = st.fixed_dictionaries(
    {"features": st.integers(1, 16), "units": st.integers(1, 16), "by_name": st.booleans()}
)
