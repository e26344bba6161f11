"""No input matters to the bug. These hold a fix to the right loss and gradient."""

from hypothesis import strategies as st

from bugrepro import strategies

strategy = st.fixed_dictionaries(
    {"batch": strategies.batch_sizes(max_size=32), "steps": st.integers(1, 12)}
)
