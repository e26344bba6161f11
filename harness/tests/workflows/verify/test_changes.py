"""In a git checkout, verify judges the change."""

from pathlib import Path

import pytest

import toy
from bugrepro.support.files import write_tree

pytestmark = pytest.mark.slow

BASELINE, NEAREST = "the baseline reproduces", "the nearest tests still pass"
TRIPLE = "def triple(n):\n    return 3 * n\n"
NO_TRIPLE = "def triple(n):\n    raise ValueError('cannot triple')\n"
FIXED_PIN = '[pins.fixed]\npython = "3.11"\nrequires = ["toy==1.1"]\nexpect = "passed"\n'
SCRIPT = "import toy\nassert toy.double(3) == 6\n"


@pytest.fixture
def tree(index, tmp_path):
    index.publish("toy", "1.0", toy.BROKEN + NO_TRIPLE)
    index.publish("toy", "1.1", toy.WORKING + TRIPLE)
    toy.commit(toy.write_checkout(tmp_path / "tree", toy.BROKEN + TRIPLE), "Start")
    return tmp_path / "tree"


def base_of(ran):
    return ran.cells[0]["coordinates"]["base"]


def test_the_base_is_where_the_change_began(verify, make_case, tree, tmp_path):
    case, start = make_case(script=SCRIPT), toy.git(tree, "rev-parse", "HEAD").strip()

    def run(*flags, source=tree):
        return verify(case, "--source", source, "--repeat=1", *flags)

    toy.git(tree, "checkout", "--quiet", "-b", "fix")
    fix = toy.commit(toy.write_checkout(tree, toy.WORKING), "Mend it")
    (tree / "README.md").write_text("typo")
    toy.commit(tree, "Tell of it")
    ran = run()
    assert (ran.code, base_of(ran), [cell["runs"] for cell in ran.cells]) == (0, start, [1, 1])
    assert run("--base", fix).code == 125

    toy.git(tmp_path, "clone", "--quiet", "--depth=1", tree.as_uri(), "shallow")
    ran = run(source="shallow")
    assert ran.code in (2, 125) and "--base" in ran.err

    toy.git(tree, "checkout", "--quiet", "-B", "main")
    ran = run()
    assert ran.code == 125 and "no change to verify" in ran.err
    (tree / "README.md").write_text("another typo")
    ran = run()
    assert (ran.code, list(ran.unmet)) == (125, [BASELINE])


@pytest.mark.parametrize("is_released", [True, False])
def test_a_bug_that_no_release_has(verify, index, script, tmp_path, is_released):
    if is_released:
        index.publish("toy", "1.0", toy.WORKING)
    toy.commit(tree := toy.write_checkout(tmp_path / "tree", toy.BROKEN), "Break it")
    flags = ["--source", tree, "--package=toy", "--repeat=1"]
    toy.write_checkout(tree, toy.WORKING)
    assert verify(script(SCRIPT), *flags).code == 0
    toy.write_checkout(tree, toy.BROKEN + "# not yet\n")
    assert verify(script(SCRIPT), *flags).code == 1


TESTS = b"""
import toy
def test_triple():
    assert toy.triple(2) == 6
def test_that_never_passed():
    assert toy.triple(2) == 7
"""


def test_an_existing_test_that_newly_fails(verify, make_case, tree, with_pytest):
    plugin = b'pytest_plugins = ["bugrepro.pytest_plugin"]'
    write_tree(tree, {"tests/test_toy.py": TESTS, "conftest.py": plugin})
    toy.commit(tree, "Test it")
    flags = [make_case(script=SCRIPT), "--source", tree, "--repeat=1", "--backend=local"]
    toy.write_checkout(tree, toy.WORKING + TRIPLE)
    ran = verify(*flags)
    assert ran.code == 0 and "1 passed, in test_toy.py" in ran.out
    assert "the tests that it adds" not in ran.out
    toy.write_checkout(tree, toy.WORKING + TRIPLE.replace("3", "4"))
    ran = verify(*flags)
    assert ran.code == 1 and "test_toy.py::test_triple newly fails" in ran.unmet[NEAREST]
    (tree / "tests/test_toy.py").write_bytes(TESTS.replace(b"== 6", b"== 8"))
    assert "the tests that it rewrites were wrong" in verify(*flags).unchecked
    (tree / "tests/test_toy.py").unlink()
    assert "the change removes it" in verify(*flags).unmet[NEAREST]
    ran = verify(*flags, "--test-budget=0.001")
    assert NEAREST in ran.unchecked and "budget of 0.001 s ended" in ran.out


def test_the_other_cases_are_gated(verify, make_case, tree):
    make_case(script=SCRIPT, name="tree/cases/double")
    other = toy.CASE.replace("cannot double", "cannot triple") + FIXED_PIN
    make_case(other, "import toy\ntoy.triple(1)\n", name="tree/cases/triple")
    toy.commit(tree, "Add cases")
    for target in ("cases/double", "cases"):
        flags = [tree / target, "--source", tree, "--repeat=1", "--backend=local"]
        toy.write_checkout(tree, toy.WORKING + NO_TRIPLE)
        ran = verify(*flags)
        assert ran.code == 1 and "triple came back" in ran.unmet["no other case broke"]
    toy.write_checkout(tree, toy.WORKING + TRIPLE)
    assert verify(*flags).code == 0
    toy.write_checkout(tree, toy.BROKEN + TRIPLE + "# nothing\n")
    assert list(verify(*flags).unmet) == ["the change fixes a case"]

    toy.commit(toy.write_checkout(tree, toy.BROKEN + NO_TRIPLE), "Break the other")
    toy.write_checkout(tree, toy.WORKING + NO_TRIPLE)
    ran = verify(*flags)
    assert ran.code == 0 and "on the base already: triple (came back)" in ran.out


@pytest.mark.parametrize(
    ("first", "seen"),
    [
        ("for item in toy.items:\n    assert item\n", "`assert item`, no longer runs"),
        ("try:\n    toy.items[0]\nexcept Exception:\n    pass\n", "now catches IndexError"),
    ],
)
def test_what_the_script_no_longer_checks(verify, make_case, tree, first, seen):
    toy.commit(toy.write_checkout(tree, toy.BROKEN + "items = [1]\n"), "Add items")
    toy.write_checkout(tree, toy.WORKING + "items = []\n")
    ran = verify(make_case(script=f"import toy\n{first}toy.double(3)\n"), "--source", tree)
    assert ran.code == 125 and seen in ran.unmet["the candidate passes"]


def test_flags_that_cannot_be_obeyed_are_refused(repro, make_case, tree, wheel):
    for flags in (
        ["--wheel", wheel(toy.WORKING), "--base=main"],
        ["--source", tree, "--base=absent"],
        ["--source", toy.write_checkout(Path("plain"), toy.WORKING), "--base=main"],
    ):
        assert repro("verify", make_case(), *flags).code == 2
    assert "Leave out" in repro("verify", "bug", "--source", tree, "--bisect", "--seed=3").err
