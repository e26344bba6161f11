"""One comparison says whether two runs did the same, at each level of strictness."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bugrepro.symptoms.fingerprint import Fingerprint, Level, alike
from bugrepro.symptoms.observed import Observed, PrintedLine
from bugrepro.symptoms.outcome import Ending, Frame, Outcome, Raised
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.wording import is_quote_of

SCRIPT = Script(
    "repro.py", b"toy.f(a)\ntoy.g(b)\nassert a\nassert b\n", versions=frozenset({"1.5"})
)
SMALLER = Script("repro.py", b"toy.f()\ntoy.g()\nassert a\nassert b\n")
FINISHED = Outcome(Ending.FINISHED)
BEHAVIOUR, FAILURE, SIMILAR, STATEMENT = Level


def raising(message, name="ValueError", line=1, function="f", code="raise Error(text)"):
    inner = Frame("/env/site-packages/toy/core.py", 7, function, code)
    stack = (Frame("repro.py", line, "<module>"), inner)
    return Outcome(Ending.RAISED, exception=Raised(name, (), message), stacks=(stack,))


def asserting(message="", line=3, **values):
    error, stack = Raised("AssertionError", (), message), (Frame("repro.py", line, "<module>"),)
    return Outcome(Ending.RAISED, exception=error, stacks=(stack,), values=values)


def crashing(function):
    return Outcome(Ending.SIGNAL, signal="SIGSEGV", stacks=raising("", function=function).stacks)


def printing(outcome, *texts):
    return replace(outcome, observed=Observed(tuple(PrintedLine(text, line=1) for text in texts)))


def levels(one, other, other_script=SCRIPT):
    runs = [each if isinstance(each, list) else [each] for each in (one, other)]
    prints = Fingerprint.of(runs[0], SCRIPT), Fingerprint.of(runs[1], other_script)
    return {level for level in Level if alike(*prints, level)}


UNLIKE_MESSAGES = [
    ("expected 2 dimensions, got 3", "expected 3 dimensions, got 2"),
    ("cannot reshape (2, 5) for this layer", "cannot reshape (5, 2) for this layer"),
    ("the input array must be sorted", "the input array must be unsorted"),
    ("the matrix of this layer is symmetric", "the matrix of this layer is asymmetric"),
    ("cannot convert float to int", "cannot convert int to float"),
    ("could not copy the data from host to device", "could not copy the data from device to host"),
    ("the size of the window is too large here", "the size of the window is too small here"),
    ("the bins must be strictly increasing", "the bins must be strictly decreasing"),
    ("failed to encode the given text as bytes", "failed to decode the given text as bytes"),
    ("this layer takes at least two inputs", "this layer takes at most two inputs"),
    ("every one of the weights must be negative", "every one of the weights must be non-negative"),
    ("7", "0"),
    ("(1, 2)", "(1, 3)"),
    ("'depth'", "'/data/depth'"),
]


@pytest.mark.parametrize(("one", "other"), UNLIKE_MESSAGES)
def test_messages_that_say_something_else(one, other):
    assert levels(raising(one), raising(other)) == {STATEMENT}
    assert not is_quote_of(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("cannot read <File at 0x7f3a> in /tmp/a.h5", "cannot read <File at 0xbeef> in /var/b.h5"),
        ("cannot trace tmpk3j_x9ab here", "cannot trace tmp0zzq81lm here"),
        ("dense_1 fails at core.cc:120, line 7", "dense_4 fails at core.cc:131, line 9"),
        ("Recieved a bad argumnt", "Received a bad argument"),
        ("expected one of {'sum', 'mean', 'max'}", "expected one of {'max', 'sum', 'mean'}"),
        ("the error is 0.30000001", "the error is 0.30000004"),
    ],
)
def test_messages_that_differ_in_noise(one, other):
    assert levels(raising(one), raising(other)) == set(Level)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("the axis is out of bounds", "the axis is out of bounds for this array"),
        ("the rank of x must be positive", "the rank of x should be positive"),
        (
            "the inputs to this layer have to be tensors of one shape and one type",
            "the inputs to this layer must be tensors of one shape and one type",
        ),
    ],
)
def test_only_other_code_rewords_a_message(one, other):
    assert levels(raising(one), raising(other)) == {FAILURE, SIMILAR, STATEMENT}
    assert levels(raising(one), raising(other), SMALLER) == {STATEMENT}


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        (FINISHED, FINISHED, set(Level)),
        (FINISHED, raising("bad axis"), set()),
        (raising("bad axis"), raising("bad axis", "TypeError"), set()),
        (raising("bad axis"), raising("bad axis", line=2), set()),
        (raising("bad axis 3"), raising("bad axis 4"), {SIMILAR, STATEMENT}),
        (raising("bad axis"), raising("bad axis", function="g"), {BEHAVIOUR, SIMILAR, STATEMENT}),
        (crashing("f"), crashing("g"), {BEHAVIOUR, SIMILAR, STATEMENT}),
        (Outcome(Ending.EXITED, code=1), Outcome(Ending.EXITED, code=2), set()),
        (asserting(), asserting(line=4), set()),
        (asserting("got 9"), asserting("got 7"), {SIMILAR, STATEMENT}),
        (asserting(a="9"), asserting(a="7"), {BEHAVIOUR, SIMILAR, STATEMENT}),
        (printing(FINISHED, "5"), printing(FINISHED, "6"), {FAILURE, SIMILAR, STATEMENT}),
        (printing(FINISHED, "5"), FINISHED, set(Level)),
        (FINISHED, replace(FINISHED, background=(raising("bad axis"),)), set()),
        ([FINISHED, raising("bad axis")], raising("bad axis"), {FAILURE, SIMILAR, STATEMENT}),
    ],
)
def test_levels(one, other, expected):
    assert levels(one, other) == expected


@pytest.mark.parametrize(
    "run",
    [
        lambda n: raising(f"bad axis {n}"),
        lambda n: raising(str(n), "KeyError"),
        lambda n: raising(f"layer {'abc'[n]} is not built"),
        lambda n: asserting(f"got {n}"),
        lambda n: asserting(a=str(n)),
    ],
)
def test_what_varies_between_runs_is_not_compared(run):
    assert levels([run(0), run(1)], run(2)) == set(Level)


def test_a_smaller_script_must_fail_at_the_same_check():
    assert levels(asserting(), asserting(), SMALLER) == set(Level)
    assert levels(asserting(), asserting(line=4), SMALLER) == set()


WORDS = [
    "the",
    "axis",
    "axes",
    "is",
    "not",
    "too",
    "large",
    "small",
    "2",
    "3",
    "'x'",
    "/tmp/a",
    "...",
]
MESSAGES = st.lists(st.sampled_from(WORDS), max_size=7).map(" ".join)
ENDINGS = st.one_of(
    st.just(FINISHED),
    st.builds(crashing, st.sampled_from("fg")),
    st.builds(asserting, MESSAGES, st.integers(3, 4), a=st.sampled_from("12")),
    st.builds(
        raising,
        MESSAGES | MESSAGES.map("the axis of this layer is too {}".format),
        line=st.integers(1, 2),
        function=st.sampled_from("ffg"),
        code=st.sampled_from(["x = a[i]", "x = a[j]", "raise Error"]),
    ),
)
RUNS = ENDINGS | st.builds(lambda o, texts: printing(o, *texts), ENDINGS, st.lists(MESSAGES))
PRINTS = st.builds(
    Fingerprint.of, st.lists(RUNS, min_size=1, max_size=3), st.sampled_from([SCRIPT, SMALLER])
)
SEEDED = settings(max_examples=300, derandomize=True, deadline=None)


@SEEDED
@given(PRINTS)
def test_everything_is_like_itself(one):
    assert all(alike(one, one, level) for level in Level)


@SEEDED
@given(PRINTS, PRINTS)
def test_the_order_does_not_matter(one, other):
    assert all(alike(one, other, level) == alike(other, one, level) for level in Level)


@SEEDED
@given(PRINTS, PRINTS)
def test_the_levels_nest(one, other):
    if alike(one, other, BEHAVIOUR) or alike(one, other, FAILURE):
        assert alike(one, other, SIMILAR)
    if alike(one, other, SIMILAR):
        assert alike(one, other, STATEMENT)
