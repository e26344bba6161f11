"""Every input fails, and the batch size decides how: 1 crashes, and more raise."""

from hypothesis import strategies as st

from bugrepro import strategies

strategy = st.fixed_dictionaries(
    {"batch": strategies.batch_sizes(max_size=8), "steps": st.integers(1, 12)}
)
