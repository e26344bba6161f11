"""A pass counts only if the bug's statement ran, and an error that ends nothing is still seen."""

import textwrap

import pytest

import toy

pytestmark = pytest.mark.slow

HELPERS = """
import inspect, subprocess, sys, textwrap, time, warnings
def command(function):
    return lambda: sys.exit(function())
def copied(function):
    body = textwrap.dedent(inspect.getsource(function)).split("\\n", 1)[1]
    names = dict(function.__globals__)
    exec(compile(body, "<copy>", "exec"), names)
    return names[function.__name__]
def bytecode(function):
    return function.__code__.co_names
def work():
    for _ in range(400000):
        nothing()
def nothing():
    pass
def wait_for_a_child():
    subprocess.call(["true"])
def in_a_child(function):
    call = "import runpy; runpy.run_path(%r)[%r]()" % (sys.argv[0], function.__name__)
    subprocess.call([sys.executable, "-c", call])
def warn():
    warnings.warn("doubling is going away", FutureWarning)
"""
# In the later release the call still fails, but a script may no longer come to it.
OLD = HELPERS + toy.BROKEN + "legacy = True\nitems = [1]\nvalue = 1\napply = lambda f: f()\n"
NEW = HELPERS + toy.BROKEN + "legacy = False\nitems = []\nvalue = 2\napply = lambda f: None\n"
LEAVES = "    if not toy.legacy:\n        return\n    toy.double(1)\n"
METHOD = "    def test(self):\n" + textwrap.indent(LEAVES, "    ")
CALLBACK = "def f():\n    toy.double(1)\n"
NOT_REACHED = {
    "early-return": f"def main():\n{LEAVES}main()",
    "after-much-work": f"def main():\n    toy.work()\n{LEAVES}main()",
    "empty-loop": "for item in toy.items:\n    assert item == 2",
    "guard-in-empty-loop": "for item in toy.items:\n    if item != 2:\n        raise ValueError",
    "generator": "def g():\n    yield toy.double(1)\nrest = g()\nif toy.legacy:\n    list(rest)",
    "one-line-if": "if toy.legacy: toy.double(1)",
    "short-circuit": "toy.legacy and toy.double(1)",
    "comprehension": "[toy.double(n) for n in toy.items]",
    "lambda": "toy.apply(lambda: toy.double(1))",
    "callback-and-warning": "import warnings\ndef f():\n    toy.double(1)\ntoy.apply(f)\n"
    "warnings.warn('ignored')",
    "callback": "def f():\n    toy.double(1)\ntoy.apply(f)",
    "method": f"class Model(object):\n{METHOD.replace('test', 'call')}Model().call()",
    "second-call": "def check(n):\n    assert n\ncheck(1)\nif toy.legacy:\n    check(0)",
    "unittest": f"import unittest\nclass T(unittest.TestCase):\n{METHOD}unittest.main()",
    "after-tracing-ends": "def f():\n    toy.work()\n    assert toy.value == 2\nif toy.legacy:\n"
    "    toy.apply(f)",
    "callback-after-a-child": f"{CALLBACK}toy.wait_for_a_child()\ntoy.apply(f)",
    "callback-after-much-work": f"{CALLBACK}toy.work()\ntoy.apply(f)",
    "callback-that-is-read": f"{CALLBACK}import inspect\ninspect.getsource(f)\ntoy.apply(f)",
    "lambda-after-a-child": "toy.wait_for_a_child()\ntoy.apply(lambda: toy.double(1))",
    "lambda-after-much-work": "toy.work()\ntoy.apply(lambda: toy.double(1))",
}
REACHED = {
    "if-wrong": "if toy.value != 2:\n    raise AssertionError('wrong')",
    "one-line-if-wrong": "if toy.value != 2: raise AssertionError('wrong')",
    "branch-never-taken": "x = [0, 0, 0][4 - toy.value] if toy else len([])",
    "nothing-is-wrong": "assert not [str(n) for n in [toy.value] if abs(n) != 2]",
    "elif-wrong": "if toy.value == 2:\n    pass\nelif toy.value:\n    assert False",
    "in-helper": "def check(n):\n    assert n == 2\ncheck(toy.value)",
    "failing-helper": "def stop():\n    raise AssertionError\nif toy.value != 2:\n    stop()",
    "in-handler": "try:\n    1 / (toy.value - 1)\nexcept ZeroDivisionError:\n    assert False",
    "must-refuse": "try:\n    toy.items[0]\n    assert False\nexcept IndexError:\n    pass",
    "returns-if-right": "def main():\n    if toy.value == 2:\n        return\n    assert 0\nmain()",
    "copy": "@toy.copied\ndef f():\n    assert toy.value == 2\nf()",
    "command": "@toy.command\ndef main():\n    assert toy.value == 2\nmain()",
    "own-trace": "import sys\nsys.settrace(lambda *_: None)\ndef f():\n    assert toy.value == 2\n"
    "(lambda: f())()",
    "costly-method": "class A:\n    def f(self):\n        toy.work()\n"
    "        assert toy.value == 2\nA().f()",
    "method-after-a-child": "class A:\n    def f(self):\n        assert toy.value == 2\n"
    "toy.wait_for_a_child()\nA().f()",
    "bytecode-is-untouched": "def f():\n    pass\nassert not toy.bytecode(f) and toy.value == 2",
}
CATCHES = "try:\n    toy.double(1)\nexcept ValueError:\n"
HOLDER = "class Holder(object):\n    def {}(self):\n{}\n"
IN_A_THREAD = "import threading\ndef f():\n{}\nthreading.Thread(target=f).start()"
ERRORS = {
    "swallowed": (CATCHES + "    pass", "reproduced"),
    "in-method": (
        HOLDER.format("f", textwrap.indent(CATCHES + "    pass", " " * 8)) + "Holder().f()",
        "reproduced",
    ),
    "in-thread": (IN_A_THREAD.format(textwrap.indent(CATCHES + "    pass", "    ")), "reproduced"),
    "del": (HOLDER.format("__del__", "        toy.double(1)") + "Holder()", "reproduced"),
    "cleanup": (
        "def g():\n    try:\n        yield\n    finally:\n        toy.double(1)\nnext(g())",
        "reproduced",
    ),
    "weakref": (
        "import weakref\nclass A: pass\nr = weakref.ref(A(), lambda _: toy.double(1))",
        "reproduced",
    ),
    "cleanup-at-exit": (
        "def g():\n    try:\n        yield\n    finally:\n        print(1)\nkept = g()\nnext(kept)",
        "passed",
    ),
    "else-fails": (CATCHES + "    pass\nelse:\n    assert False", "passed"),
    "flag": ("refused = False\n" + CATCHES + "    refused = True\nassert refused", "passed"),
    "assert-raises": (
        "import unittest\nunittest.TestCase('run').assertRaises(ValueError, toy.double, 1)",
        "passed",
    ),
    "never-called": ("def f():\n    toy.double(1)\nprint(toy)", "untestable"),
    "never-consumed": ("def g():\n    yield toy.double(1)\ng()", "untestable"),
}
ON_PYTHON_3 = {
    "suppressed": (
        "import contextlib\nwith contextlib.suppress(ValueError):\n    toy.double(1)",
        "reproduced",
    ),
    "never-awaited": ("async def f():\n    toy.double(1)\nf()", "untestable"),
}
TWO_PINS = """
format = 1
symptoms = []
[pins.reported]
python = "{python}"
requires = ["toy==1.0"]
expect = "reproduced"
[pins.later]
python = "{python}"
requires = ["toy==1.1"]
expect = "passed"
"""
PYTHONS = ["2.7", "3.6", "3.11", "3.14"]


@pytest.fixture(autouse=True)
def releases(index):
    index.publish("toy", "1.0", OLD, tag="py2.py3-none-any")
    index.publish("toy", "1.1", NEW, tag="py2.py3-none-any")


@pytest.mark.parametrize("python", PYTHONS)
def test_a_release_passes_only_if_it_comes_to_the_bug(repro, make_case, tmp_path, python):
    for name, script in (NOT_REACHED | REACHED).items():
        make_case(TWO_PINS.format(python=python), f"import toy\n{script}\n", name=name)
    cells = repro("run", tmp_path).cells
    assert {cell["verdict"] for cell in cells if cell["pin"] == "reported"} == {"reproduced"}
    [late] = [c for c in cells if (c["case"], c["pin"]) == ("after-tracing-ends", "reported")]
    assert "line 4, in f" in late["traceback"]
    later = {cell["case"]: cell["verdict"] for cell in cells if cell["pin"] == "later"}
    assert later == dict.fromkeys(NOT_REACHED, "untestable") | dict.fromkeys(REACHED, "passed")


@pytest.mark.parametrize("python", PYTHONS)
def test_an_error_that_does_not_end_the_script(repro, make_case, tmp_path, python):
    scripts = ERRORS if python == "2.7" else ERRORS | ON_PYTHON_3
    for name, (script, _) in scripts.items():
        make_case(toy.CASE.replace("3.11", python), f"import toy\n{script}\n", name=name)
    cells = repro("run", tmp_path).cells
    assert {c["case"]: c["verdict"] for c in cells} == {n: v for n, (_, v) in scripts.items()}
    assert not [cell for cell in cells if cell.get("other_failures")]


@pytest.mark.parametrize("command", ["bisect", "matrix"])
def test_a_declared_symptom_is_placed_by_the_run_that_shows_it(repro, make_case, command):
    case = make_case(script=f"import toy\ntoy.nothing()\n{NOT_REACHED['early-return']}\n")
    assert repro(command, case).verdicts == ["reproduced", "untestable"]


def declaring(symptom):
    return TWO_PINS.format(python="3.11").replace("symptoms = []", f"[[symptoms]]\n{symptom}")


@pytest.mark.parametrize("name", ["early-return", "callback-after-much-work"])
def test_run_holds_one_pin_to_the_place_that_another_shows(repro, make_case, name):
    case = make_case(declaring(toy.SYMPTOM), f"import toy\ntoy.nothing()\n{NOT_REACHED[name]}\n")
    assert repro("run", case, "--pin=later").verdicts == ["untestable"]
    assert repro("run", case).verdicts == ["reproduced", "untestable"]


def test_a_late_statement_or_one_in_a_child_can_pass(repro, make_case, tmp_path):
    in_a_child = "def f():\n    assert toy.value == 2\nif __name__ == '__main__':\n"
    scripts = {"late": REACHED["costly-method"], "child": f"{in_a_child}    toy.in_a_child(f)"}
    for name, script in scripts.items():
        make_case(declaring('raises = "AssertionError"'), f"import toy\n{script}\n", name=name)
    assert repro("run", tmp_path).verdicts == ["reproduced", "passed"] * 2


def test_output_and_warnings_have_a_place_too(repro, make_case, tmp_path):
    prints, warns = 'prints = "got 1"', 'warns = "FutureWarning"'
    main = "def main():\n    if not toy.legacy:\n        return\n    {}\nmain()"
    shows = "print('got', toy.value)"
    skipped = {
        "print-after-return": (prints, main.format(shows)),
        "print-in-branch": (prints, "n = toy.value\nif toy.legacy:\n    print('got', n)"),
        "warn-after-return": (warns, main.format("toy.warn()")),
        "warn-in-callback": (warns, "def f():\n    toy.warn()\ntoy.apply(f)"),
    }
    reached = {
        "print": (prints, shows),
        "print-if-wrong": (prints, "n = toy.value\nif n != 2:\n    print('got', n)"),
        "print-if-right": (
            f'{prints}\ninstead = "fine"',
            f"if toy.value == 2:\n    print('fine')\nelse:\n    {shows}",
        ),
        "warn-if-wrong": (
            'warns = "UserWarning"',
            "import warnings\nif toy.value != 2:\n    warnings.warn('wrong')",
        ),
    }
    for name, (symptom, script) in (skipped | reached).items():
        make_case(declaring(symptom), f"import toy\ntoy.nothing()\n{script}\n", name=name)
    cells = repro("run", tmp_path).cells
    assert {cell["verdict"] for cell in cells if cell["pin"] == "reported"} == {"reproduced"}
    later = {cell["case"]: cell["verdict"] for cell in cells if cell["pin"] == "later"}
    assert later == dict.fromkeys(skipped, "untestable") | dict.fromkeys(reached, "passed")


@pytest.mark.parametrize(
    ("what", "call"), [("output", "print(toy.value)"), ("warning", "toy.warn()")]
)
def test_what_is_watched_is_not_fixed_by_skipping_it(repro, script, what, call):
    name = script(f"import toy\ntoy.nothing()\nif toy.legacy:\n    {call}\n")
    ran = repro("bisect", name, "--package=toy", "--bad=1.0", f"--watch={what}")
    assert ran.verdicts == ["reproduced", "untestable"]


@pytest.mark.parametrize(
    "work", ["if timed.legacy:\n    timed.run()", "timed.legacy and timed.run()"]
)
def test_a_release_that_skips_the_work_is_not_quick(repro, index, script, work):
    slow = "import time\nlegacy = {}\ndef run():\n    time.sleep({})\n"
    for minor, own in enumerate([(True, 0), (True, 1), (False, 1), (True, 0)]):
        index.publish("timed", f"1.{minor}", slow.format(*own))
    name = script(f"import timed\n{work}\n")
    ran = repro("matrix", name, "--package=timed", "--bad=1.1", "--good=1.0", "--watch=time")
    assert ran.verdicts == ["passed", "reproduced", "untestable", "passed"]


def test_a_candidate_that_avoids_the_statement_is_no_fix(verify, make_case, wheel):
    case = make_case(script=f"import toy\ntoy.nothing()\n{NOT_REACHED['early-return']}\n")
    assert verify(case, "--wheel", wheel(NEW)).code == 125


@pytest.mark.parametrize("decorator", ["", "@pytest.mark.parametrize('n', [1])\n"])
def test_a_test_that_returns_early_has_not_passed(repro, script, with_pytest, decorator):
    name = script(f"import pytest, toy\n{decorator}def test({'n' if decorator else ''}):\n{LEAVES}")
    ran = repro("matrix", name, "--package=toy", "--bad=1.0")
    assert ran.verdicts == ["reproduced", "untestable"]


def test_another_error_under_the_same_handler_is_no_fix(repro, index, make_case):
    index.publish("toy", "1.2", toy.OTHER_FAILURE)
    index.publish("toy", "1.3", toy.WORKING)
    case = make_case(script="import toy\ntry:\n    toy.double(1)\nexcept Exception:\n    pass\n")
    assert repro("bisect", case).verdicts[-2:] == ["different", "passed"]


def test_a_crash_has_a_place_too(repro, script):
    name = script("import ctypes, toy\nif toy.legacy:\n    ctypes.string_at(0)\n")
    ran = repro("matrix", name, "--package=toy", "--bad=1.0")
    assert ran.verdicts == ["reproduced", "untestable"]


def test_a_remedy_may_catch_the_error(repro, make_case):
    case = make_case(fixed=f"import toy\n{CATCHES}    pass\n")
    assert repro("run", case).verdicts == ["reproduced", "passed"]
