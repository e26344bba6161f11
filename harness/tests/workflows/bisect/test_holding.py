"""A pure-Python package is searched beside the dependencies of its known-bad release."""

import shlex

import pytest

from toy import BROKEN, OTHER_FAILURE, WORKING

pytestmark = pytest.mark.slow

COMPILED = "cp311-cp311-manylinux2014_x86_64"
FROM_HEAVY = "from heavy import double\n"


@pytest.fixture
def bisect(repro, index, script):
    """Takes the code of toy and of heavy, for each release from 1.0 on."""

    def run(*releases, bad, flags=()):
        for number, (own, heavy, *bound) in enumerate(releases):
            index.publish("heavy", f"{number}.0", heavy)
            index.publish("toy", f"1.{number}", own, requires=[f"heavy{''.join(bound)}"])
        ran = repro("bisect", script(), "--package", "toy", "--bad", bad, *flags)
        ran.heavy = {cell["release"]: cell["packages"]["heavy"] for cell in ran.cells}
        closed = (each for each in ran.results["boundaries"] if each["before"] and each["after"])
        ran.found = [(each["after"], [c["package"] for c in each["culprits"]]) for each in closed]
        return ran

    return run


def test_the_heavy_package_is_held_and_the_cells_say_so(bisect, index, repro):
    codes = (WORKING, WORKING, BROKEN, BROKEN, WORKING, WORKING, WORKING)
    ran = bisect(*((code, "") for code in codes), bad="1.2")
    assert ran.found == [("1.2", ["toy"]), ("1.4", ["toy"])] and "swap" not in ran.err
    assert {path for path in index.requests if "/files/heavy" in path} == {
        "/files/heavy-2.0-py3-none-any.whl",
        "/files/heavy-0.0-py3-none-any.whl",  # for the checks of both ends
        "/files/heavy-6.0-py3-none-any.whl",
    }
    assert {cell["held_from"] for cell in ran.cells} == {None, "1.2"}
    assert "in the environment of toy 1.2" in ran.out
    [again] = [c for c in repro(*shlex.split(ran.cells[-1]["replay"])[1:]).cells if c["release"]]
    assert again["packages"] == ran.cells[-1]["packages"]


def test_a_dependency_that_broke_what_the_package_had_long_used_is_blamed(bisect):
    """Beside the new heavy, toy 1.1 fails too. In its day it did not."""
    ran = bisect((WORKING, WORKING), *[(FROM_HEAVY, WORKING)] * 2, (FROM_HEAVY, BROKEN), bad="1.3")
    assert ran.found == [("1.3", ["heavy"])]


@pytest.mark.parametrize("flags", [(), ("--good", "1.3")])
def test_a_fix_in_a_dependency_is_found_at_its_own_step(bisect, flags):
    heavies = (BROKEN, BROKEN, WORKING, WORKING, WORKING)
    ran = bisect(*((FROM_HEAVY, each) for each in heavies), bad="1.0", flags=flags)
    assert ran.found == [("1.2", ["heavy"])]


def test_a_release_that_cannot_run_beside_what_is_held_gets_its_own(bisect):
    needs_new = "from heavy import new\n" + WORKING
    releases = (BROKEN, ""), (needs_new, "new = 1"), (WORKING, "", ">=2")
    ran = bisect(*releases, bad="1.0")
    assert ran.heavy == {"1.0": "0.0", "1.1": "1.0", "1.2": "2.0"} and ran.found == [
        ("1.1", ["toy"])
    ]


NEEDS_NEW = "import heavy\ndef double(n):\n    heavy.new\n    "
FALLS_BACK = "import heavy\n" + WORKING + "if hasattr(heavy, 'new'):\n    from heavy import double"


def test_a_fix_that_works_only_beside_what_is_held_is_no_fix(bisect):
    ran = bisect((BROKEN, ""), *[(FALLS_BACK, BROKEN + "new = 1")] * 3, bad="1.0")
    assert ran.found == [] and "Still there in toy 1.3" in ran.out


def test_a_bug_that_a_dependency_brings_back_is_placed_at_its_own_step(bisect):
    back = [(FROM_HEAVY, BROKEN)] * 2 + [(FROM_HEAVY, BROKEN, ">=4")]
    ran = bisect((BROKEN, WORKING), (FROM_HEAVY, WORKING), *back, bad="1.0")
    assert ran.found == [("1.1", ["toy"]), ("1.2", ["heavy"])]


def test_a_newest_release_that_cannot_be_checked_is_not_said_to_have_the_bug(bisect):
    heavies = (BROKEN, WORKING, WORKING, OTHER_FAILURE)
    ran = bisect(*((FROM_HEAVY, each) for each in heavies), bad="1.0")
    assert ran.found == [("1.1", ["heavy"])]


def test_one_release_that_fails_either_way_does_not_hide_a_later_fix(bisect):
    bad, good = NEEDS_NEW + "raise ValueError('cannot double 3')", NEEDS_NEW + "return 2 * n"
    ran = bisect((BROKEN, ""), *[(bad, "")] * 2, (bad, "new = 1"), (good, "new = 1"), bad="1.0")
    assert ran.found == [("1.4", ["toy"])]


def test_a_dependency_that_came_later_is_not_taken_from_the_day_that_is_held(repro, index, script):
    index.publish("other", "0.1", BROKEN)
    index.publish("toy", "1.0", BROKEN)
    index.publish("toy", "1.1", BROKEN)
    index.publish("other", "1.0", WORKING)
    index.publish("toy", "1.2", "from other import double", requires=["other"])
    index.publish("toy", "1.3", WORKING, requires=["other"])
    ran = repro("bisect", script(), "--package", "toy", "--bad", "1.0")
    assert ran.boundaries[-1] == ("fixed", "1.1", "1.2")


def test_a_newest_release_that_passes_only_when_held_is_named(bisect):
    uses_new = f"import heavy\n{WORKING}if hasattr(heavy, 'double'):\n    {FROM_HEAVY}"
    ran = bisect((BROKEN, ""), (uses_new, OTHER_FAILURE), (uses_new, OTHER_FAILURE), bad="1.0")
    assert ran.found == [("1.1", ["toy"])]
    assert "With its own dependencies, toy 1.2 could not be judged" in ran.out


def test_releases_that_one_base_cannot_run_are_not_tried_on_a_base_beyond_it(bisect):
    old = ("from heavy import old\n" + WORKING, "old = 1")
    ran = bisect(*[old] * 8, *[(BROKEN, "")] * 2, *[(BROKEN, "", ">=10")] * 5, bad="1.8")
    assert ran.found == [("1.8", ["toy"])] and ran.verdicts[:8] == ["passed"] * 8
    assert ran.err.count("toy 1.3 bug.py: different") + ran.err.count("1.3 bug.py: untestable") == 1


def test_a_long_history_is_told_briefly_and_truly(bisect):
    lacks = "def double(n):\n    from toy import gone\n"  # its error names the environment's path
    opens = [(f"def double(n):\n    open('/no/{name}.conf')", "") for name in ("one", "two")]
    ran = bisect(*opens, *[(lacks, "")] * 3, *[(BROKEN, "")] * 16, bad="1.5")
    assert ran.out.count("Could not judge") == 3 and "Could not judge 1.2, 1.3, 1.4," in ran.out
    assert "/no/two.conf" in ran.results["boundaries"][0]["reasons"]["1.1"]
    assert "1.5 [3 of 3], all 15 from 1.6 to 1.20" in ran.out


def test_a_row_with_a_release_that_was_not_run_lists_each_one(repro, index, script):
    for number in range(20):
        index.publish("toy", f"1.{number}", BROKEN, tag=COMPILED if number == 9 else "py3-none-any")
    ran = repro("bisect", script(), "--package=toy", "--bad=1.0")
    assert ran.results["axes"][0]["not_run"] == ["1.9"] and "1.7, 1.8, 1.10, 1.11" in ran.out
