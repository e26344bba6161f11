"""Candidates that fix nothing, and look as if they did."""

import pytest

import toy
from toy import BROKEN, WORKING

pytestmark = pytest.mark.slow

PASSES, HELD = "the candidate passes", "other packages are held, as far as it allows"
IN_BACKGROUND = """
import {0}
def fail():
    raise ValueError('cannot double')
def double(n):
    worker = {0}.{1}(target=fail)
    worker.start()
    worker.join()
    return 2 * n
"""
# Prints while the traceback is being made, as another thread may.
AMID_OUTPUT = """
import os, threading
class Chatty(ValueError):
    def __str__(self):
        os.write(1, b'step 2\\n')
        return 'cannot double'
def fail():
    raise Chatty
Chatty.__name__ = Chatty.__qualname__ = 'ValueError'
def double(n):
    worker = threading.Thread(target=fail)
    worker.start()
    worker.join()
    return 2 * n
"""
SILENCES = "import io, sys\nsys.stderr = io.StringIO()\n"
IN_POOL = f"""{BROKEN}
from concurrent.futures import ThreadPoolExecutor
fail, double = double, lambda n: ThreadPoolExecutor().submit(fail, n)
"""


@pytest.mark.parametrize(
    ("code", "seen"),
    [
        (IN_BACKGROUND.format("threading", "Thread"), "in a thread"),
        (IN_BACKGROUND.format("multiprocessing", "Process"), "in a child process"),
        (IN_BACKGROUND.format("threading", "Thread") + SILENCES, "in a thread"),
        (IN_POOL, "in a thread"),
        (AMID_OUTPUT, "cannot double, in a thread"),
        (BROKEN + "import atexit\nf, double = double, lambda n: atexit.register(f, n)", "at exit"),
        ("import os\ndouble = lambda n: os._exit(0)", "exited early"),
        ("double = lambda n: exit()", "exited early"),
    ],
    ids=["thread", "child", "silenced", "future", "amid-output", "at-exit", "hard-exit", "exit"],
)
def test_a_failure_that_only_moved_is_not_fixed(verify, index, make_case, wheel, code, seen):
    index.publish("toy", "1.0", BROKEN)
    ran = verify(make_case(script="import toy\ntoy.double(3)\n"), "--wheel", wheel(code))
    assert ran.code == 1 and seen in ran.unmet[PASSES]


def test_a_decorator_that_quits_has_not_fixed_it(verify, index, make_case, wheel):
    index.publish("toy", "1.0", BROKEN + "jit = lambda f: double")
    case = make_case(script="import toy\n@toy.jit\ndef step(n):\n    pass\nstep(3)\n")
    assert verify(case, "--wheel", wheel("jit = lambda f: lambda n: f(n) or exit()")).code == 1


def test_what_main_returns_to_exit_counts_for_inputs(verify, index, make_case, wheel):
    index.publish("toy", "1.0", BROKEN)
    script = "import toy\ndef main(n=3):\n    return toy.double(n) != 2 * n\n"
    case = make_case(script=script + "if __name__ == '__main__':\n    exit(main())")
    ran = verify(case, "--wheel", wheel("double = lambda n: 6"))
    assert ran.code == 1 and "it passes for generated inputs" in ran.unmet


def test_a_bug_that_shows_every_other_time_is_caught(verify, index, make_case, wheel, tmp_path):
    index.publish("toy", "1.0", BROKEN)
    code = f"""
        def double(n):
            with open({str(tmp_path / "runs")!r}, "a") as runs:
                runs.write(".")
                if runs.tell() > 8:
                    raise ValueError("cannot double")
            return 2 * n
    """
    assert verify(make_case(), "--wheel", wheel(code)).code == 1


def test_inputs_that_never_show_the_bug_check_nothing(verify, index, make_case, wheel):
    index.publish("toy", "1.0", "def double(n):\n    assert n != 3\n    return 2 * n")
    inputs = "from hypothesis import strategies as st\nstrategy = st.just({'n': 1})"
    case = make_case(toy.CASE.replace(toy.SYMPTOM, 'raises = "AssertionError"'), inputs=inputs)
    ran = verify(case, "--wheel", wheel(WORKING))
    assert ran.code == 0 and "it passes for generated inputs" in ran.unchecked


def test_the_remedy_must_still_work(verify, index, make_case, wheel):
    index.publish("toy", "1.0", BROKEN + "old_double = lambda n: 2 * n")
    case = make_case(fixed=toy.SCRIPT.replace("toy.double", "toy.old_double"))
    ran = verify(case, "--wheel", wheel(WORKING))
    assert ran.code == 1 and "fixed.py on reported is different" in ran.unmet["nothing else broke"]


def test_the_remedy_is_repeated_too(verify, index, make_case, wheel, tmp_path):
    index.publish("toy", "1.0", BROKEN + "other = int")
    counts = f"with open({str(tmp_path / 'runs')!r}, 'a') as f: f.write('.'); assert f.tell() < 10"
    case = make_case(script="import toy\ntoy.double(1)", fixed="import toy\ntoy.other()")
    ran = verify(case, "--wheel", wheel(f"{WORKING}def other():\n    {counts}"))
    assert ran.code == 1 and "1 of 10 runs" in ran.unmet["nothing else broke"]


def test_a_dependency_that_cures_the_bug_gets_the_credit(verify, index, make_case, wheel):
    index.publish("dep", "1.0", BROKEN)
    index.publish("toy", "1.0", "from dep import double", requires=["dep"])
    index.publish("dep", "2.0", WORKING)
    ran = verify(make_case(), "--wheel", wheel("from dep import double", requires=["dep>=2"]))
    assert ran.code == 125 and "that alone cures the baseline" in ran.unmet[HELD]


def test_git_bisect_hears_1_only_for_the_symptom(repro, index, make_case, wheel):
    index.publish("toy", "1.0", BROKEN)
    case = make_case()
    for code, expected in ((BROKEN, 1), (WORKING, 0), (toy.OTHER_FAILURE, 125)):
        assert repro("verify", case, "--wheel", wheel(code), "--bisect").code == expected
    assert repro("verify", "absent", "--wheel", wheel(BROKEN), "--bisect").code == 125
    assert repro("lock", case).code == 0
    stale = make_case(toy.CASE.replace("toy==1.0", "toy>=1"))
    assert repro("verify", stale, "--wheel", wheel(BROKEN), "--bisect").code == 125
