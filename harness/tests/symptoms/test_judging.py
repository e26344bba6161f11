from dataclasses import replace

import pytest

from bugrepro.symptoms.failures import Hangs
from bugrepro.symptoms.judging import judge
from bugrepro.symptoms.outcome import Ending, Outcome, Raised
from bugrepro.symptoms.raises import Raises
from bugrepro.symptoms.script import Script

SCRIPT = Script("repro.py", b"")


def raising(name, message):
    return Outcome(Ending.RAISED, exception=Raised(name, ("Exception",), message))


PASS, BUG, OTHER = Outcome(Ending.FINISHED), raising("ValueError", "a (b)"), raising("KeyError", "")
FULL = raising("OSError", "[Errno 28] No space left on device")
HANG = Outcome(Ending.TIMEOUT, waited=5)
SYMPTOM = Raises(raises="ValueError", contains="a (b)")


@pytest.mark.parametrize(
    ("outcomes", "symptom", "unhealthy", "verdict"),
    [
        ([PASS, PASS], SYMPTOM, None, "passed"),
        ([PASS, OTHER, BUG], SYMPTOM, None, "reproduced"),
        ([OTHER, OTHER], SYMPTOM, None, "different"),
        ([PASS, OTHER], SYMPTOM, None, "flaky"),
        ([HANG, OTHER], SYMPTOM, None, "flaky"),
        ([BUG], replace(SYMPTOM, contains="A (b)"), None, "different"),
        ([BUG], replace(SYMPTOM, match="^b"), None, "different"),
        ([raising("ValueError", "\x1b[1ma\x1b[0m (b)")], SYMPTOM, None, "reproduced"),
        ([BUG], SYMPTOM, "ImportError", "untestable"),
        ([BUG], replace(SYMPTOM, during="import"), None, "different"),
        ([replace(BUG, importing=True)], replace(SYMPTOM, during="import"), "no", "reproduced"),
        ([HANG], Hangs(hangs=5), None, "reproduced"),
        ([HANG], Hangs(hangs=6), None, "different"),
        ([replace(HANG, importing=True)], Hangs(hangs=5), None, "different"),
        ([PASS, FULL], SYMPTOM, None, "untestable"),
        ([FULL], Raises(raises="OSError", contains="No space"), None, "reproduced"),
        ([FULL], Raises(raises="OSError"), None, "untestable"),
        ([replace(BUG, disk_full=True)], SYMPTOM, None, "untestable"),
        ([raising("URLError", "timed out")], SYMPTOM, None, "untestable"),
        ([Outcome(Ending.SIGNAL, signal="SIGKILL")], SYMPTOM, None, "untestable"),
        ([replace(PASS, tests_passed=0, tests_skipped=2)], SYMPTOM, None, "untestable"),
    ],
)
def test_verdicts(outcomes, symptom, unhealthy, verdict):
    assert judge(outcomes, [symptom], SCRIPT, unhealthy).verdict == verdict


def test_a_crash_is_named_beside_the_runs_that_show_the_symptom():
    crash = Outcome(Ending.SIGNAL, signal="SIGSEGV")
    judged = judge([BUG, crash, BUG, BUG], [SYMPTOM], SCRIPT)
    assert (judged.verdict, judged.sightings) == ("reproduced", 3)
    assert judged.detail == "ValueError: a (b) (3 of 4 runs); also SIGSEGV (1 of 4 runs)"
