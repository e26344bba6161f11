from pathlib import Path

import pytest

import toy
from bugrepro.workflows.inputs.drawing import declared_drawer

HEAD = "from hypothesis import strategies as st\n"
ANY = "fixed_dictionaries({'n': st.integers()})"
GOOD = HEAD + "strategy = st.just({'n': 1})\n"


def test_the_seed_decides_what_is_drawn():
    drawer = declared_drawer(Path("inputs.py"), GOOD.replace("just({'n': 1})", ANY).encode(), b"")
    drawn = [], [], []
    for seed, seen in zip((1, 1, 2), drawn, strict=True):
        drawer.smallest(seen.append, examples=10, seed=seed)
    assert drawn[0] == drawn[1] != drawn[2]


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ("import toyframework", "no framework"),
        ("def (", "SyntaxError"),
        ("", "strategy: missing"),
        (HEAD + "strategy = st.integers()", "not keywords"),
        (HEAD + "strategy = st.just({'nn': 1})", "Did you mean 'n'"),
        (HEAD + "strategy = st.just({'n': object()})", "cannot be sent"),
        (HEAD + "strategy = st.integers(2, 1)", "InvalidArgument"),
        (HEAD + "strategy = st.nothing()", "Mend it"),
        (GOOD + "triggers = True", "not a function"),
        (GOOD + "triggers = lambda n: 1 / 0", "ZeroDivisionError"),
    ],
)
@pytest.mark.parametrize("backend", ["local", pytest.param("sandbox", marks=pytest.mark.slow)])
def test_a_bad_inputs_file_is_a_usage_error(repro, index, make_case, inputs, words, backend):
    index.publish("toy", "1.0", toy.BROKEN)
    ran = repro("shapes", make_case(inputs=inputs), "--examples=5", "--backend", backend)
    assert ran.code == 2 and words in ran.err.partition("inputs.py")[2]
