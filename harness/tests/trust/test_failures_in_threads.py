"""A release whose code dies in a thread has not passed, whichever way it dies."""

import pytest

from toy import BROKEN, OTHER_FAILURE, WORKING

IN_A_THREAD = (
    "import threading, toy\n{}\nthread = threading.Thread({})\nthread.start()\nthread.join()"
)
CHECKS = IN_A_THREAD.format("def check():\n    assert toy.double(3) == 6", "target=check")
COMPLAINS = CHECKS.replace(
    "assert toy.double(3) == 6", "if toy.double(3) != 6:\n        raise OSError"
)
CALLS = IN_A_THREAD.format("", "target=toy.double, args=[3]")
RAISES = IN_A_THREAD.format("def quits():\n    raise OSError\ntoy.double(3)", "target=quits")
NOISY = IN_A_THREAD.format("import json\ntoy.double(3)", "target=json.loads, args=[None]")
HOOKED = IN_A_THREAD.format("threading.excepthook = id", "target=toy.double, args=[3]")
MOVED = f"""{BROKEN}
import threading
fail, double = double, lambda n: (t := threading.Thread(target=fail, args=[n])).start() or t.join()
"""


@pytest.mark.parametrize(
    ("text", "code", "verdict"),
    [
        (CHECKS, "double = abs", "different"),
        (COMPLAINS, "double = abs", "different"),
        (CHECKS, "", "different"),
        (CALLS, OTHER_FAILURE, "different"),
        (HOOKED, BROKEN, "reproduced"),
        (RAISES, WORKING, "passed"),
        (NOISY, WORKING, "passed"),
    ],
    ids=["assert", "raise", "gone", "another error", "hook", "on purpose", "not the package's"],
)
def test_its_verdict(repro, index, make_case, text, code, verdict):
    index.publish("toy", "1.0", code)
    assert repro("run", make_case(script=text)).verdicts == [verdict]


@pytest.mark.slow
def test_a_failure_that_moved_to_a_thread_of_a_test_is_no_fix(repro, index, script, with_pytest):
    for number, code in enumerate((BROKEN, MOVED, WORKING)):
        index.publish("toy", f"1.{number}", code)
    test = script("import toy\ndef test_it():\n    toy.double(3)\n", "test_toy.py")
    ran = repro("bisect", f"{test}::test_it", "--package=toy", "--bad=1.0")
    assert ran.verdicts[1] != "passed" and ran.boundaries[-1][::2] == ("fixed", "1.2")
