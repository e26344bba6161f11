"""A pass counts only if the bug's statement ran, and an error that ends nothing is still seen."""

import textwrap

import pytest

import toy

pytestmark = pytest.mark.slow

HELPERS = """
import inspect, sys, textwrap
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
"""
# In the later release the call still fails, but a script may no longer come to it.
OLD = HELPERS + toy.BROKEN + "legacy = True\nitems = [1]\nvalue = 1\napply = lambda f: f()\n"
NEW = HELPERS + toy.BROKEN + "legacy = False\nitems = []\nvalue = 2\napply = lambda f: None\n"
LEAVES = "    if not toy.legacy:\n        return\n    toy.double(1)\n"
METHOD = "    def test(self):\n" + textwrap.indent(LEAVES, "    ")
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


def test_run_holds_one_pin_to_the_place_that_another_shows(repro, make_case):
    pins = TWO_PINS.format(python="3.11").replace("symptoms = []", f"[[symptoms]]\n{toy.SYMPTOM}")
    case = make_case(pins, f"import toy\ntoy.nothing()\n{NOT_REACHED['early-return']}\n")
    assert repro("run", case).verdicts == ["reproduced", "untestable"]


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
