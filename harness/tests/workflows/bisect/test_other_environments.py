"""Bugs that do not show in the environment of their release's day."""

import pytest

from toy import BROKEN, SCRIPT, WORKING

pytestmark = pytest.mark.slow

TWO_PYTHONS = ">=3.10,<3.12"
ON_OLDEST = "import sys\nif sys.version_info < (3, 11):\n" + "".join(
    f"    {line}\n" for line in BROKEN.splitlines()
)


def test_the_newest_dependencies_are_tried(repro, index, script):
    index.publish("dep", "1.0", WORKING)
    index.publish("toy", "1.0", "from dep import double", requires=["dep"])
    index.publish("dep", "2.0", BROKEN)
    index.publish("toy", "2.0", WORKING, requires=["dep"])
    ran = repro("bisect", script(), "--package=toy", "--bad=1.0", "--only=fixed")
    assert ran.boundaries == [("fixed", "1.0", "2.0")]
    assert "The bug showed with the newest dependencies that fit" in ran.out
    assert ran.results["axes"][0]["replay"].endswith("--date today")


@pytest.mark.parametrize("command", ["bisect", "matrix"])
def test_the_oldest_python_is_tried(repro, index, script, command):
    index.publish("toy", "1.0", WORKING + ON_OLDEST, python=TWO_PYTHONS)
    index.publish("toy", "2.0", WORKING, python=TWO_PYTHONS)
    ran = repro(command, script(), "--package=toy", "--bad=1.0")
    assert ran.verdicts == ["reproduced", "passed"]
    assert all(cell["python"].startswith("3.10.") for cell in ran.cells)
    assert "The bug showed on Python 3.10" in ran.out


def test_what_was_chosen_is_not_varied_and_what_was_tried_is_said(repro, index, script):
    index.publish("toy", "1.0", WORKING + ON_OLDEST, python=TWO_PYTHONS)
    ran = repro("bisect", script(), "--package=toy", "--bad=1.0", "--python=3.11")
    assert (ran.code, ran.verdicts) == (125, ["passed"])
    assert "It also passes with the newest dependencies" in ran.err


def test_a_script_that_is_too_new_for_a_python_is_no_bug(repro, index, script):
    index.publish("toy", "1.0", WORKING, python=TWO_PYTHONS)
    zulu = "import datetime; datetime.datetime.fromisoformat('2024-01-01T00:00:00Z')"
    for line in ("import tomllib", "import typing; typing.Self", zulu):
        ran = repro("bisect", script(f"{line}\n{SCRIPT}"), "--package=toy", "--bad=1.0")
        assert ran.code == 125 and "could not be judged on Python 3.10" in ran.err


@pytest.mark.parametrize("flags", [[], ["--bad=3.10"]], ids=str)
def test_by_python(repro, index, script, flags):
    index.publish("toy", "1.0", WORKING + ON_OLDEST, python=TWO_PYTHONS)
    ran = repro("bisect", script(), "--by=python", "--requires=toy==1.0", *flags)
    assert ran.boundaries == [("introduced", None, "3.10"), ("fixed", "3.10", "3.11")]
    assert "Fixed in Python 3.11; the last bad one is 3.10." in ran.out
    assert ran.results["boundaries"][1]["culprits"][0]["package"] == "python"
    for wrong in ("--package=toy", "--bad=1.0", "--python=3.10"):
        assert repro("bisect", script(), "--by=python", wrong).code == 2


def test_a_script_that_is_too_old_for_a_dependency_is_no_bug(repro, index, script):
    index.publish("dep", "1.0", "old = 1")
    index.publish("toy", "1.0", WORKING, requires=["dep"], python="==3.11.*")
    index.publish("dep", "2.0")
    name = script("import toy, dep\nassert toy.double(dep.old) == 2\n")
    ran = repro("bisect", name, "--package=toy", "--bad=1.0")
    assert ran.code == 125 and "could not be judged with the newest dependencies" in ran.err


def test_wheels_that_change_with_the_python_are_named(repro, index, script):
    for python, code in {"cp310": BROKEN, "cp311": WORKING}.items():
        index.publish("toy", "1.0", code, tag=f"{python}-{python}-manylinux_2_17_x86_64")
    ran = repro("bisect", script(), "--by=python", "--requires=toy==1.0", "--bad=3.10")
    assert "built for each Python, and so changed with it: toy." in ran.out
