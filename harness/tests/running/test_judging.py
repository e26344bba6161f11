from dataclasses import replace

import pytest

from bugrepro.cases.model import Symptom
from bugrepro.running.judging import Script, judge
from bugrepro.running.outcome import Ending, Outcome, Raised

SCRIPT = Script("repro.py", b"")


def raising(name, message):
    return Outcome(Ending.RAISED, exception=Raised(name, ("Exception",), message))


PASS, BUG, OTHER = Outcome(Ending.FINISHED), raising("ValueError", "a (b)"), raising("KeyError", "")
FULL = raising("OSError", "[Errno 28] No space left on device")
HANG = Outcome(Ending.TIMEOUT, waited=5)
SYMPTOM = Symptom(raises="ValueError", contains="a (b)")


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
        ([HANG], Symptom(hangs=5), None, "reproduced"),
        ([HANG], Symptom(hangs=6), None, "different"),
        ([replace(HANG, importing=True)], Symptom(hangs=5), None, "different"),
        ([PASS, FULL], SYMPTOM, None, "untestable"),
        ([FULL], Symptom(raises="OSError", contains="No space"), None, "reproduced"),
    ],
)
def test_verdicts(outcomes, symptom, unhealthy, verdict):
    assert judge(outcomes, [symptom], SCRIPT, unhealthy).verdict == verdict
