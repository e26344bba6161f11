"""Only a tensor with no axes crashes."""

from hypothesis import strategies as st

from bugrepro import strategies

strategy = st.fixed_dictionaries({"shape": strategies.shapes(max_dims=3, min_side=1, max_side=5)})


def triggers(shape=()):
    return len(shape) == 0
