import pytest

from bugrepro.cases.load import load_case
from bugrepro.support.errors import UsageError
from bugrepro.workflows.inputs.drawing import smallest
from bugrepro.workflows.inputs.space import load_space

HEAD = "from hypothesis import strategies as st\n"
GOOD = HEAD + "strategy = st.just({'n': 1})\n"


def test_strategies_are_inferred_without_importing_the_script(make_case):
    script = "raise SystemExit\ndef main(n=3, axis=-1, shape=(2, 3), on=True, name='x'): pass"
    space = load_space(load_case(make_case(script=script)))

    def wanted(drawn):
        return drawn["n"] > 4 and drawn["axis"] < 0 and drawn["shape"] and drawn["on"]

    found = smallest(space, wanted, examples=200, seed=0)
    assert found == {"n": 5, "axis": -1, "shape": (0,), "on": True}


def test_the_seed_decides_what_is_drawn(make_case):
    space = load_space(load_case(make_case()))
    drawn = [], [], []
    for seed, seen in zip((1, 1, 2), drawn, strict=True):
        smallest(space, seen.append, examples=10, seed=seed)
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
def test_a_bad_inputs_file_is_a_usage_error(make_case, inputs, words):
    folder = make_case(inputs=inputs)
    with pytest.raises(UsageError, match=f"inputs.py.*{words}"):
        space = load_space(case := load_case(folder))
        smallest(
            space, lambda x: space.claims(space.check(x, case, "repro.py")), examples=5, seed=0
        )
