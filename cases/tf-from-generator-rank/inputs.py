"""The rank of the odd image decides, and neither its size nor its number of channels."""

from collections.abc import Sequence

from hypothesis import strategies as st

from bugrepro import strategies

# The scripts cut out 8 by 8 pixels. `crop` selects the symptom, so it is left to the pins.
strategy = st.fixed_dictionaries({"shape": strategies.image_shapes(min_side=8)})


def triggers(shape: Sequence[int] = (218, 178), **_: object) -> bool:
    return len(shape) == 2
