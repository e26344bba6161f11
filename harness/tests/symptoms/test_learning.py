"""A learnt symptom is the same failure, not the same string."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bugrepro.symptoms.judging import judge
from bugrepro.symptoms.learning import NothingToLearn, learn
from bugrepro.symptoms.outcome import Ending, Frame, Outcome, Raised
from bugrepro.symptoms.script import Script

LOOP = b"for name in names:\n    assert check(name), name\n"
IN_A_GRAPH = 'Graph error:\nDetected at node a:\n  File "a.py", line 2, in f\n    g()\nNode: a\n'
SCRIPT = Script("repro.py", b"toy.f(a)\ntoy.g(\n    b\n)\nassert a\nassert b\ntoy.f(a)\n" + LOOP)
PIECES = ["bad", "shape", " ", "\n", "-1", "2.5e-3", "0x7f", "/tmp/x", "(", "[", "\\", "é", ":"]
PIECES += [".", "\x1b[31m", "\x1b[0m", "\r", "x" * 290, "Error: ", "Traceback:\n"]
NUMPY_1 = "\nNot equal to tolerance rtol=1e-07, atol=0\n\n(mismatch 50.0%)\n x: array([1, 2])"
NUMPY_2 = "\nNot equal to tolerance rtol=1e-07, atol=0\n\nMismatched elements: 1 / 2 (50%)\nMax"
IN_NUMPY = Frame("/env/site-packages/numpy/testing/_private/utils.py", 9, "assert_array_compare")


def raising(message, line=1, name="ValueError", function="f", code="raise ValueError(text)"):
    inner = [Frame("/env/site-packages/toy/core.py", 7, function, code)] if function else []
    stack = (Frame("repro.py", line, "<module>"), *inner)
    return Outcome(Ending.RAISED, exception=Raised(name, (), message), stacks=(stack,))


def asserting(message, line=5, helper=()):
    stack = (Frame("repro.py", line, "<module>"), *helper)
    return Outcome(Ending.RAISED, exception=Raised("AssertionError", (), message), stacks=(stack,))


def crashing(signal, line=1):
    return Outcome(Ending.SIGNAL, signal=signal, stacks=raising("", line).stacks)


def judged(seen, *taught):
    return judge([seen], learn(taught, SCRIPT), SCRIPT)


@settings(max_examples=100)
@given(st.lists(st.sampled_from(PIECES)).map("".join) | st.text())
def test_a_failure_shows_the_symptom_learnt_from_it(message):
    found = judged(raising(message), raising(message))
    assert (found.verdict, found.near_match) == ("reproduced", "")


@pytest.mark.parametrize(
    ("known", "seen", "near"),
    [
        ("got -1 at 0x7f3a in /tmp/a/b.h5", "got 2.5 at 0xbeef in /var/c", False),
        (
            "no job 0b1d6c1e-7c1f-4a55-9d0e-3f2a6b7c8d9e here",
            "no job f47ac10b-58cc-4372-a567-0e02b2c3d479 here",
            False,
        ),
        ("cannot trace tmpk3j_x9ab here", "cannot trace tmp0zzq81lm here", False),
        (
            "in onnx::Model::Model(onnx::Proto&&, const Logger&) Unsupported IR version: 10",
            "in onnx::Model::Load(const Path&, bool) Unsupported IR version: 10",
            False,
        ),
        ("Recieved a bad axis for the layer", "Received a bad axis for the layer", True),
        ("expected one of {'a', 'b'}", "expected one of {'b', 'a'}", True),
        ("the axis is out of bounds", "the axis is out of bounds for this array", True),
    ],
)
def test_the_same_failure_in_other_words(known, seen, near):
    found = judged(raising(seen), raising(known))
    assert (found.verdict, bool(found.near_match)) == ("reproduced", near)
    assert ("near match" in found.detail) == near


@pytest.mark.parametrize(
    ("known", "seen"),
    [
        (raising("no kernel for float32"), raising("no kernel for float64")),
        (raising("has no attribute 'tril'"), raising("has no attribute 'triu'")),
        (raising("the axis is valid"), raising("the axis is invalid")),
        (raising("bad axis"), raising("cannot double")),
        (raising("expected 2 dimensions, got 3"), raising("expected 3 dimensions, got 2")),
        (raising("7", name="KeyError"), raising("0", name="KeyError")),
        (raising("the rank must be 2"), raising("the rank must not be 2")),
        (raising(IN_A_GRAPH + "Matrix size is wrong"), raising(IN_A_GRAPH + "No kernel found")),
        (raising("", code="assert x.ndim == 1"), raising("", code="assert y.ndim == 1")),
        (asserting("add is wrong", line=9), asserting("mul is wrong", line=9)),
        (raising("bad axis"), raising("bad axis", name="TypeError")),
        (raising("bad axis"), raising("bad axis", line=2)),
        (raising("bad axis"), raising("bad axis", line=7)),
        (raising("list index out of range"), raising("list index out of range", function="g")),
        (raising("division by zero"), raising("division by zero", code="rate = total / n")),
        (asserting(""), asserting("", line=6)),
        (asserting(NUMPY_2, helper=[IN_NUMPY]), asserting(NUMPY_2, 6, [IN_NUMPY])),
        (crashing("SIGSEGV"), crashing("SIGSEGV", line=2)),
    ],
)
def test_another_failure_that_looks_alike(known, seen):
    assert judged(seen, known).verdict == "different"


def test_a_failure_that_differs_only_in_its_place_says_where_it_is():
    found = judged(raising("bad axis", line=2, function="g"), raising("bad axis"))
    assert found.detail == "ValueError: bad axis, from g(), at line 2"


def test_a_check_is_known_by_its_statement_whatever_it_prints():
    known = asserting(NUMPY_2, helper=[IN_NUMPY])
    assert judged(asserting(NUMPY_1, helper=[IN_NUMPY]), known).verdict == "reproduced"
    assert judged(asserting("", line=3), asserting("", line=2)).verdict == "reproduced"


def test_words_that_vary_between_runs_are_no_part_of_the_symptom():
    runs = [raising(f"layer {name} is not built") for name in ("alpha", "omega")]
    assert judged(raising("layer gamma is not built"), *runs).verdict == "reproduced"
    assert str(learn(runs, SCRIPT)[0]).startswith('ValueError like "layer ... is not built"')


def test_every_way_of_failing_is_learnt():
    runs = [asserting(""), crashing("SIGABRT"), Outcome(Ending.FINISHED), asserting("")]
    assert len(learn(runs, SCRIPT)) == 2
    assert judged(crashing("SIGABRT"), *runs).verdict == "reproduced"


@pytest.mark.parametrize(
    "outcome",
    [
        raising("invalid syntax", name="SyntaxError", function=None),
        raising("1", name="SystemExit"),
        raising("[Errno 28] No space left on device", name="OSError"),
        Outcome(Ending.SIGNAL, signal="SIGKILL"),
        Outcome(Ending.TIMEOUT, importing=True),
        Outcome(Ending.EXITED, code=0),
        Outcome(Ending.MEMORY),
    ],
)
def test_what_says_nothing_of_a_bug_is_not_learnt(outcome):
    with pytest.raises(NothingToLearn):
        learn([outcome], SCRIPT)


def test_wrong_values_are_not_the_wrong_shape_that_the_same_check_found():
    shapes = "\nNot equal to tolerance rtol=1e-07, atol=0\n\n(shapes (12, 7), (5, 2) mismatch)"
    known, other = (asserting(text, helper=[IN_NUMPY]) for text in (shapes, NUMPY_2))
    assert judged(known, known).verdict == "reproduced"
    assert judged(other, known).verdict == judged(known, other).verdict == "different"
