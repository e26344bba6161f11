"""The declared batch size decides, and the size of the batch that is fed does not."""

from hypothesis import strategies as st

from bugrepro import strategies

strategy = st.fixed_dictionaries(
    {"batch": strategies.batch_sizes(), "declare_batch": st.booleans()}
)


def triggers(declare_batch: bool = False, **_: object) -> bool:
    return not declare_batch
