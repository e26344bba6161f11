import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bugrepro.running.judging import Script, shows
from bugrepro.running.learning import learn
from bugrepro.running.outcome import Ending, Frame, Outcome, Raised

SCRIPT = Script("repro.py", b"assert a\nassert (\n    b\n)\n")
PIECES = [
    "bad",
    "shape",
    " ",
    "\n",
    "-1",
    "2.5e-3",
    "0x7f",
    "/tmp/x",
    "(",
    "[",
    "\\",
    "é",
    ":",
    ".",
]
PIECES += ["\x1b[31m", "\x1b[0m", "\r", "x" * 290, "Error: ", "Traceback:\n"]


def raising(message, line=1, name="AssertionError"):
    stack = (Frame("repro.py", line, "<module>"),)
    return Outcome(Ending.RAISED, exception=Raised(name, (), message), stacks=(stack,))


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES)).map("".join) | st.text())
def test_a_failure_shows_the_symptom_learnt_from_it(message):
    assert shows(raising(message), learn(raising(message), SCRIPT), SCRIPT)


def test_numbers_addresses_and_paths_may_vary_but_words_may_not():
    symptom = learn(raising("got -1 at 0x7f3a in /tmp/a/b.h5 for float32"), SCRIPT)
    assert shows(raising("got 2.5 at 0xbeef in /var/c for float32"), symptom, SCRIPT)
    assert not shows(raising("got -1 at 0x7f3a in /tmp/a/b.h5 for float64"), symptom, SCRIPT)
    assert not shows(raising("lost -1 at 0x7f3a in /tmp/a/b.h5 for float32"), symptom, SCRIPT)


def test_a_bare_assertion_is_known_by_its_statement():
    symptom = learn(raising("", line=2), SCRIPT)
    assert shows(raising("", line=3), symptom, SCRIPT)
    assert not shows(raising("", line=1), symptom, SCRIPT)


@pytest.mark.parametrize(
    "outcome",
    [
        raising("invalid syntax", name="SyntaxError"),
        raising("1", name="SystemExit"),
        Outcome(Ending.SIGNAL, signal="SIGKILL"),
        Outcome(Ending.TIMEOUT, importing=True),
        Outcome(Ending.EXITED, code=0),
        Outcome(Ending.MEMORY),
    ],
)
def test_what_says_nothing_of_a_bug_is_not_learnt(outcome):
    with pytest.raises(ValueError):
        learn(outcome, SCRIPT)
