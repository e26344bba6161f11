import json

from hypothesis import given
from hypothesis import strategies as st

from bugrepro.cases.keywords import as_call, to_wire
from bugrepro.execution.worker._repro_values import rebuild

SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)


@given(VALUES)
def test_the_worker_and_the_pasted_call_get_the_same_value(value):
    assert repr(rebuild(json.loads(json.dumps(to_wire(value))))) == repr(value)
    assert eval(as_call({"x": value}), {"main": lambda x: repr(x)}) == repr(value)
