"""What only looks like the reported behaviour must not be called so."""

import json

import pytest

from toy import BROKEN, WORKING

pytestmark = pytest.mark.slow

WRONG = "double = lambda n: 5 if n == 3 else 2 * n"
ERROR = "```\nValueError: cannot double 3\n```\n"


def code(*lines):
    return "\n```python\nimport toy\n" + "\n".join(lines) + "\n```\n"


def block(*lines):
    return "\n```\n" + "\n".join(lines) + "\n```\n"


def raising(error):
    return f"def double(n):\n    if n == 3: raise {error}\n    return 2 * n"


IN_A_THREAD = code(
    "import threading",
    "def work():\n    assert toy.double(3) == 6",
    "thread = threading.Thread(target=work)",
    "thread.start()",
    "thread.join()",
)


CALL = code("print(toy.double(3))")
BOTH = code("print(toy.double(2))", "print(toy.double(3))")
LOOKALIKES = {
    "a right line beside a progress bar": (
        f"# The progress bar is wrong\n{CALL}Output:" + block("10/10 ━━━━━━━━ 3s - loss: 9", "6"),
        WORKING,
    ),
    "a check of the version": (
        "It fails." + code("assert toy.__version__ == '0.9'", "toy.double(3)"),
        f"__version__ = '1.0'\n{WORKING}",
    ),
    "a denial": (f"{CALL}This should not return `5`.", WORKING),
    "a denial in Chinese": (f"{CALL}结果不应该是 `5`。", WORKING),
    "the expected value first": (f"{CALL}Instead of `6`, `5` is printed.", WORKING),
    "another package's value": (f"{CALL}NumPy gives `6` here.", WORKING),
    "the docs' value": (
        "The docs promise:" + block(">>> import toy", ">>> toy.double(3)", "6"),
        WORKING,
    ),
    "a control": (f"{BOTH}It prints `4`. Then it gives `float32`, and I get no more.", WORKING),
    "a control in a comment": (
        code("print(toy.double(2))", "print(toy.double(3))  # got 4, expected 6"),
        WORKING,
    ),
    "another type in its own check": (
        code("print('actual:', toy.double(3.0))", "print('expected:', 6)"),
        WORKING,
    ),
    "another order": (f"{BOTH}Output:{block('6', '4')}", WORKING),
    "another count": (f"{CALL}Output:{block('6', '6')}", WORKING),
    "another nesting": (
        code("print([toy.double(1), 4])") + f"Output:{block('[[2], [4]]')}",
        WORKING,
    ),
    "a value that is not printed": (
        code("x = toy.double(3)", "print(1)") + "`x` should be `6`.",
        WORKING,
    ),
    "a rounded value": (f"{CALL}Expected output:{block('0.33')}", "double = lambda n: 1 / n"),
    "fewer digits": (f"{CALL}Output:{block('0.30000000000000004')}", "double = lambda n: 0.3"),
    "an error that is denied": (f"{CALL}It runs without errors, but is it right?", BROKEN),
    "the wanted error": (f"{CALL}It raises KeyError instead of ValueError.", BROKEN),
    "another key": (CALL + block("KeyError: 3"), raising("KeyError('v3')")),
    "other words": (CALL + ERROR, raising("ValueError('cannot double None: call init() first')")),
    "another signal": (
        CALL + block("Segmentation fault"),
        "import os\ndouble = lambda n: n == 3 and os.kill(os.getpid(), 4) or 4",
    ),
    "another assertion": (
        code("assert toy.double(3) == 6", "assert toy.double(4) == 8")
        + block(
            'File "x.py", line 3, in <module>', "  assert toy.double(4) == 8", "AssertionError"
        ),
        WRONG,
    ),
    "an assertion of the bug": (
        code("assert toy.double(3) == 5") + "The assertion passes.",
        WORKING,
    ),
    "an error that is only named": (
        f"{CALL}It silently rounds. It once had a ValueError.",
        WORKING,
    ),
    "a warning that is missed": (
        f"{CALL}It no longer warns. Expected:{block('x.py:2: UserWarning: odd')}",
        "import warnings\ndouble = lambda n: warnings.warn('odd') or 2 * n",
    ),
    "the sandbox's doing": (
        f"{CALL}It fails.",
        "double = lambda n: n == 3 and open(__file__, 'w') or 4",
    ),
}
# The script prints another value in the very place of the quoted one.
SEEN_TO_BE_ABSENT = {
    "a denial",
    "a denial in Chinese",
    "the expected value first",
    "fewer digits",
}


@pytest.mark.parametrize("name", LOOKALIKES)
def test_it_is_not_taken_for_the_bug(triage, name):
    text, release = LOOKALIKES[name]
    ran = triage(f"toy 1.1.0. {text}", {"1.1.0": release})
    assert ran.status == ("not-reproduced" if name in SEEN_TO_BE_ABSENT else "observed"), ran.out
    assert not any(cell["sightings"] for cell in ran.cells) or name == "the sandbox's doing"


@pytest.mark.parametrize(
    ("text", "on_reported", "on_newest", "status"),
    [
        (
            code("print(toy.double(2))") + f"The bug:{CALL}Expected:{block('6')}",
            WRONG,
            WORKING,
            "fixed",
        ),
        (code("print(toy.double(3))  # should be 6, not 5"), WRONG, WORKING, "fixed"),
        (
            f"{CALL}I get `5.9999999`, expected `6.0`.",
            "double = lambda n: 5.9999999",
            "double = lambda n: 6.0",
            "fixed",
        ),
        (code("print('actual:', toy.double(3))", "print('expected:', 6)"), WRONG, WORKING, "fixed"),
        (f"{CALL}{ERROR}Expected output:{block('6')}", BROKEN, WRONG, "observed"),
        (
            f"{CALL}{ERROR}What an unhelpful error message.",
            BROKEN,
            raising("ValueError('cannot double 3: it is odd')"),
            "observed",
        ),
        (
            code("import threading", "threading.Thread(target=toy.double, args=[3]).start()")
            + ERROR,
            BROKEN,
            BROKEN,
            "confirmed",
        ),
        (IN_A_THREAD + ERROR, BROKEN, WORKING, "fixed"),
        (IN_A_THREAD + ERROR, BROKEN, raising("KeyError(n)"), "observed"),
    ],
)
def test_the_bug_beside_them_is_found(triage, text, on_reported, on_newest, status):
    ran = triage(f"toy 1.1.0\n{text}", {"1.1.0": on_reported, "1.2.0": on_newest})
    assert (ran.status, ran.cells[0]["verdict"]) == (status, "reproduced"), ran.out


def test_a_change_of_output_is_no_hang(triage):
    ran = triage(
        f"It works in toy 1.0.0, and hangs in 1.1.0.{CALL}", {"1.0.0": WORKING, "1.1.0": WRONG}
    )
    assert ran.status == "not-reproduced"


def test_a_notebooks_earlier_cell_is_not_the_bug(triage):
    def cell(source, shown):
        return {"cell_type": "code", "source": source, "outputs": [{"text": shown}]}

    cells = [cell("import toy\ntoy.double(2)", "4"), cell("str(toy.double(3))", "'five'")]
    ran = triage(json.dumps({"cells": cells}), {"1.1.0": WORKING}, name="report.ipynb")
    assert ran.status in ("observed", "not-reproduced")


def test_a_later_pre_release_is_the_newest(triage):
    releases = {"1.1.0": WORKING, "1.2.0rc1": BROKEN, "1.2.0rc2": WORKING}
    assert triage(f"toy 1.2.0rc1{CALL}{ERROR}", releases).status == "fixed"


def test_a_check_that_fails_for_a_new_reason_is_not_the_bug_still_there(triage):
    report = "toy 1.0 gives a wrong result." + code("assert toy.double(3) == 6, toy.why()")
    releases = {
        "1.0": f"{WRONG}\nwhy = lambda: 'the length is wrong'",
        "1.1": f"{WRONG}\nwhy = lambda: 'off by a rounding error'",
    }
    ran = triage(report, releases)
    assert ran.status == "observed" and ran.boundaries[-1] == ("changed", "1.0", "1.1")
