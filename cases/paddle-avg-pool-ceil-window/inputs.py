"""The extra row comes whenever the stride steps over the last row of the image."""

from hypothesis import strategies as st

strategy = st.fixed_dictionaries({"height": st.integers(1, 12), "stride": st.integers(1, 4)})


def triggers(height=4, stride=2):
    return (height - 1) % stride != 0
