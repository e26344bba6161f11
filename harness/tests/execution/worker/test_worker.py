"""The worker, on the oldest and newest Pythons: every way in which a script can end."""

import os
import subprocess
import textwrap

import pytest

import toy

CRASH = """
import ctypes
def inner():
    ctypes.string_at(0)
"""
SPIN = "def spin():\n    while True:\n        pass\nspin()\n"
BOOM = 'raises = "ValueError"\ncontains = "boom"'
SEGV = 'signal = "SIGSEGV"'
# name: script, symptom, verdict, part of the detail
EVERYWHERE = {
    "raises": ("raise ValueError(u'boom \\u00e9')", BOOM, "reproduced", "ValueError: boom é"),
    "passes": ("import sys\nassert sys.stdin.read() == ''", BOOM, "passed", "ran to its end"),
    "importlib": ("import importlib\nimportlib.import_module('json')", BOOM, "passed", ""),
    "crashes": (CRASH + "inner()", SEGV, "reproduced", "SIGSEGV"),
    "hangs": (SPIN, 'hangs = 0.3\nat = "spin"', "reproduced", "in spin"),
    "hard-exit": ("import os\nos._exit(0)", BOOM, "different", "exited early with code 0"),
    "early-exit": ("import sys\nsys.exit(0)\nassert 0", BOOM, "different", "exited early"),
    "final-exit": ("def main():\n    exit(0)\nif 1:\n    main()", BOOM, "passed", ""),
    "not-text": ("import os\nos.write(1, b'\\xff\\0')\nraise KeyError(1)", BOOM, "different", ""),
}
ON_ONE = {
    "base-class": ("raise UnicodeError('boom')", BOOM, "reproduced", "UnicodeError"),
    "wrapped": ("raise KeyError() from ValueError('boom')", BOOM, "different", "KeyError"),
    "import-at-exit": ("import atexit\natexit.register(__import__, 'csv')", BOOM, "passed", ""),
    "only-printed": ("print('ValueError: boom')", BOOM, "passed", ""),
    "crash-at": (CRASH + "inner()", SEGV + '\nat = "inner"', "reproduced", "in string_at"),
    "crash-elsewhere": (CRASH + "inner()", SEGV + '\nat = "other"', "different", "SIGSEGV"),
    "crash-accented": (
        CRASH + "def é():\n    inner()\né()",
        SEGV + '\nat = "é"',
        "reproduced",
        "",
    ),
    "crash-at-exit": (CRASH + "import atexit\natexit.register(inner)", SEGV, "reproduced", ""),
    "crash-in-import": ("import toy.crash", SEGV, "different", "SIGSEGV, during an import"),
    "import-is-the-bug": ("import toy.crash", SEGV + '\nduring = "import"', "reproduced", ""),
    "own-handler": (
        "import toy.handler" + CRASH + "inner()",
        SEGV + '\nat = "inner"',
        "reproduced",
        "",
    ),
    "crash-while-child-imports": (
        CRASH
        + textwrap.dedent("""
        import os, time
        if not os.fork():
            import toy.slow
        while not os.path.exists("importing"):
            time.sleep(0.01)
        inner()
        """),
        SEGV,
        "reproduced",
        "",
    ),
    "slow-import": ("import toy.slow", "hangs = 1", "passed", ""),
    "hang-elsewhere": (SPIN, 'hangs = 0.2\nat = "other"', "different", "timeout"),
    "exit-in-assert": ("def f():\n    exit(0)\nassert f() == 1", BOOM, "different", "early"),
    "exit-before-else": (
        "try:\n    exit(0)\nexcept KeyError:\n    pass\nelse:\n    assert 0",
        BOOM,
        "different",
        "early",
    ),
    "exit-in-library": ("import toy\ntoy.leave()", BOOM, "different", "early"),
    "exit-code": ("raise SystemExit(3)", BOOM, "different", "SystemExit: 3"),
    "unittest": (
        "import unittest\nclass T(unittest.TestCase):\n    def test(self): pass\nunittest.main()",
        BOOM,
        "passed",
        "",
    ),
    "child-ends-first": (
        "import os\nif os.fork():\n    os.wait()\n    os._exit(0)",
        BOOM,
        "different",
        "early",
    ),
    "closes-stderr": ("import os\nos.close(2)\nraise ValueError('boom')", BOOM, "reproduced", ""),
    "signals-its-group": ("import os\nos.killpg(0, 15)", 'signal = "SIGTERM"', "reproduced", ""),
    "awaits-an-orphan": (
        """
        import os, subprocess, time
        orphan = int(subprocess.check_output("true & echo $!", shell=True))
        while os.path.exists(f"/proc/{orphan}"):
            time.sleep(0.01)
        """,
        "hangs = 10",
        "passed",
        "",
    ),
    "spawns": (
        """
        import multiprocessing
        def square(n):
            return n * n
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                assert pool.map(square, [3]) == [9]
        """,
        BOOM,
        "passed",
        "",
    ),
    "eats-memory": (
        "import time\nfood = b'x' * 150_000_000\ntime.sleep(60)",
        "hangs = 30",
        "different",
        "ran out of memory",
    ),
    "children-eat-memory": (
        "import os, time\nos.fork()\nfood = b'x' * 60_000_000\ntime.sleep(60)",
        "hangs = 30",
        "different",
        "ran out of memory",
    ),
    "children-share-memory": (
        "import os, time\nfood = b'x' * 60_000_000\nos.fork()\ntime.sleep(0.6)",
        BOOM,
        "passed",
        "",
    ),
    "unprintable": (
        "class E(Exception):\n    __str__ = None\nraise E",
        'raises = "E"',
        "reproduced",
        "",
    ),
}
TOY = {
    "toy/__init__.py": "import sys\ndef leave():\n    sys.exit(0)\n",
    "toy/crash.py": CRASH + "inner()\n",
    "toy/slow.py": "import time\nopen('importing', 'w').close()\ntime.sleep(1.5)\n",
    "toy/handler.py": "import signal\nsignal.signal(signal.SIGSEGV, signal.SIG_DFL)\n",
}


@pytest.fixture
def check(repro, make_case, tmp_path):
    def run(situations, pin):
        for name, (script, symptom, _, _) in situations.items():
            toml = f'format = 1\n[[symptoms]]\n{symptom}\n[pins.reported]\nexpect = "reproduced"\n'
            make_case(toml + pin, script + "\n", name=name)
        cells = {cell["case"]: cell for cell in repro("run", tmp_path).cells}
        wrong = {
            name: (cells[name]["verdict"], cells[name]["detail"])
            for name, (_, _, verdict, detail) in situations.items()
            if cells[name]["verdict"] != verdict or detail not in cells[name]["detail"]
        }
        assert not wrong
        return cells

    return run


@pytest.mark.parametrize("python", ["2.7", "3.6", "3.14"])
@pytest.mark.slow
def test_every_python_reports_how_a_script_ended(check, python):
    cells = check(EVERYWHERE, f'python = "{python}"')
    assert cells["passes"]["python"].startswith(python + ".")
    assert 'File "repro.py", line 1' in cells["raises"]["traceback"]
    assert "_repro_" not in cells["raises"]["traceback"] + cells["hangs"]["traceback"]
    assert python == "2.7" or "line 4, in inner" in cells["crashes"]["traceback"]


def test_endings_that_are_easily_mistaken(check, index, monkeypatch):
    monkeypatch.setenv("REPRO_MEMORY", "100MB")
    index.publish("toy", "1.0", files=TOY)
    check(ON_ONE, 'python = "3.11"\nrequires = ["toy==1.0"]')


@pytest.mark.slow
def test_work_in_a_thread_on_a_busy_machine_is_no_hang(repro, make_case):
    script = """
        import os, threading, time
        def work():
            while time.thread_time() < 0.4:
                pass
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    """
    core = {min(os.sched_getaffinity(0))}
    others = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(5)]
    try:
        for other in others:
            os.sched_setaffinity(other.pid, core)
        toml = toy.CASE.replace(toy.SYMPTOM, "hangs = 1.5").replace('"toy==1.0"', "")
        assert repro("run", make_case(toml, script)).verdicts == ["passed"]
    finally:
        for other in others:
            other.kill()
            other.wait()
