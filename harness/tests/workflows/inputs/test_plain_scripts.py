"""Inputs that are lifted from a script with no main() and no inputs.py."""

import subprocess
import sys
from pathlib import Path

import pytest

import toy

pytestmark = pytest.mark.slow

AREA = "def area(rows, columns=1, exact=True):\n    {}\n    return rows * columns\n"
RIGHT = AREA.format("pass")
RAISES = AREA.format("if rows > columns: raise ValueError('cannot double')")
WRONG = AREA.format("if rows > columns: return -1")
CALL = "import toy\ngot = toy.area(rows=5, columns=3, exact=False)\n"
RULES = ("rows is more than columns", "columns is less than rows")
INPUTS = "it passes for generated inputs"


@pytest.fixture
def shapes(repro, index, script):
    def run(bad, text, *flags):
        index.publish("toy", "1.0", bad)
        index.publish("toy", "1.1", RIGHT)
        return repro("shapes", script(text), "--package=toy", "--release=1.0", "--seed=1", *flags)

    return run


def test_an_exception_gets_its_rule_in_the_sandbox(shapes, repro):
    ran = shapes(RAISES, CALL, "--examples=30", "--json=found.json")
    found = repro("report", "found.json", "--html=page.html").results["trigger"]
    assert ran.code == 0 and found["rule"] in RULES and found["checked"] >= 30
    assert [each["matters"] for each in found["literals"]] == [True, True, False]
    assert "rows=2, columns=1" in found["smallest"] and "--backend sandbox" in ran.err
    assert 'class="on-map reproduced"' in Path("page.html").read_text()
    Path("toy.py").write_text(RAISES)
    for name, code in (("smallest", 1), ("nearest", 0)):
        done = subprocess.run([sys.executable, "-c", found[name]], capture_output=True)
        assert done.returncode == code


@pytest.mark.parametrize(
    ("check", "flags"), [("assert got == 15", []), ("print(got)", ["--watch=output"])]
)
def test_a_stale_expected_value_gives_way_to_the_good_release(shapes, check, flags):
    ran = shapes(WRONG, CALL + check, "--good=1.1", "--examples=20", "--backend=local", *flags)
    assert ran.results["trigger"]["rule"] in RULES


def test_without_a_good_release_it_is_no_answer(shapes):
    ran = shapes(WRONG, CALL + "assert got == 15", "--backend=local")
    assert ran.code == 125 and "--good" in ran.out and "trigger" not in ran.results


def test_verify_tries_the_neighbours(verify, index, make_case, wheel):
    index.publish("toy", "1.0", RAISES)
    case = make_case(script=CALL)

    def run(line):
        return verify(case, "--wheel", wheel(AREA.format(line)), "--examples=30", "--backend=local")

    assert run("pass").out.strip().endswith("The fix holds. Not checked: that nothing else broke.")
    assert (
        "cannot double"
        in run("if columns < rows != 5: raise ValueError('cannot double')").unmet[INPUTS]
    )
    assert "KeyError" in run("if rows <= columns: raise KeyError").unmet[INPUTS]
    ran = run("if rows <= columns: return 0.5")
    assert ran.code == 0 and "The fix holds" not in ran.out and ran.results["batches"][0]["changed"]


@pytest.mark.parametrize(
    ("call", "bug", "left", "named"),
    [
        ("dtype='float16'", "dtype != 'float32'", "dtype == 'float64'", "float64"),
        ("scale=float('nan')", "scale - scale", "scale > 1e99", "inf"),
        ("axis=-1", "axis < 0", "axis < -1 and {}[0]", "KeyError"),
        ("1000", "n > 256", "n > 1024", "cannot double"),
        ("7", "n == 7", "n + 1 < 0", "left out"),
    ],
)
def test_half_fixes_do_not_hold(verify, index, make_case, wheel, call, bug, left, named):
    code = "def f(shape, n=None, dtype='float32', scale=1.0, axis=0):\n"
    code += "    if {}: raise ValueError('cannot double')\n"
    index.publish("toy", "1.0", code.format(bug))
    case = make_case(script=f"import toy\nshape = (2, 3)\ntoy.f(shape, {call})\n")
    flags = ("--examples=20", "--backend=local", "--repeat=1", "--seed=1")
    assert named in verify(case, "--wheel", wheel(code.format(left)), *flags).unmet[INPUTS]


def test_an_input_that_fails_an_earlier_check_does_not_have_the_bug(shapes):
    bad = "def f(n):\n    return 0 if n > 6 else n * 2 + (n > 3)\n"
    text = "import toy\nn = 5\ngot = toy.f(n)\nassert got or not n\nassert got == n * 2\n"
    ran = shapes(bad, text, "--examples=10", "--backend=local")
    assert ran.results["trigger"]["counts"]["different"] > 0


def test_other_numbers_that_still_fail_the_check_are_listed(verify, index, make_case, wheel):
    index.publish("toy", "1.0", "works = lambda x: False")
    text = toy.CASE.replace(toy.SYMPTOM, 'raises = "AssertionError"')
    case = make_case(text, "import toy\nassert toy.works(2.5)\n")
    flags = ("--examples=10", "--backend=local", "--repeat=1")
    ran = verify(case, "--wheel", wheel("works = lambda x: x > 2"), *flags)
    assert ran.results["batches"][0]["doubtful"] and "The fix holds" not in ran.out


def test_a_changed_default_comes_first(verify, index, make_case, wheel):
    index.publish("toy", "1.0", WRONG.replace("rows > columns", "columns == 3"))
    case = make_case(
        toy.CASE.replace(toy.SYMPTOM, 'raises = "AssertionError"'), CALL + "assert got == 15"
    )
    ran = verify(case, "--wheel", wheel(AREA.format("columns = 3")), "--repeat=1")
    first = ran.results["batches"][0]["changed"][0]
    assert "default" in first["where"] and "columns left out" in first["examples"]


def test_triage_tells_the_rule_and_saves_the_inputs(repro, index):
    index.publish("toy", "1.0", RAISES)
    index.publish("toy", "1.1", RIGHT)
    Path("report.md").write_text(f"toy 1.0\n```\n{CALL}```\n```\nValueError: cannot double\n```")
    ran = repro("triage", "report.md", "--examples=20", "--case=case")
    assert any(f"It shows only when {rule}" in ran.out for rule in RULES)
    assert "rows=2, columns=1" in Path("case/inputs/smallest.py").read_text()
    assert repro("run", "case").code == 0
