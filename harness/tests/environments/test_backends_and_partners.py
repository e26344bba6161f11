"""Packages that a framework needs and does not declare, with real uv."""

import datetime

import pytest

from toy import BROKEN, FIRST_DAY, SCRIPT, WORKING

pytestmark = pytest.mark.slow

BACKENDS = """
    probe = "import toy"
    [[companions]]
    requires = "motor"
    when = { ENGINE = "motor" }
    [[companions]]
    requires = "sail"
    [[unsupported]]
    releases = "<1"
    when = { ENGINE = "motor" }
    reason = "motors came with 1.0"
"""
CHOOSING = """
    import os
    engine = __import__(os.environ.get("ENGINE", "sail"))
    def double(n):
        return engine.double(n)
"""
SETS_MOTOR = "import os\nos.environ['ENGINE'] = 'motor'\n"
IN_STEP = '[[companions]]\nrequires = "lib"\nin_step = "release"'


def day(number):
    return FIRST_DAY + datetime.timedelta(days=number)


@pytest.fixture
def backends(index, profiles):
    profiles(toy=BACKENDS)
    index.publish("sail", "1.0", WORKING)
    index.publish("motor", "1.0", BROKEN)
    for version in ("0.9", "1.0"):
        index.publish("toy", version, CHOOSING)


def test_a_script_chooses_its_backend(repro, backends, script):
    ran = repro("bisect", script(SETS_MOTOR + SCRIPT), "--package=toy", "--bad=1.0")
    assert ran.boundaries == [("introduced", None, "1.0"), ("fixed", "1.0", None)]
    assert ran.cells[-1]["packages"] == {"motor": "1.0", "toy": "1.0"}
    assert "with ENGINE=motor: motors came with 1.0" in ran.out


def test_a_lock_is_stale_once_the_script_chooses_another(repro, backends, make_case):
    assert repro("lock", make_case()).code == 0
    ran = repro("run", make_case(script=SETS_MOTOR + SCRIPT))
    assert ran.code == 2 and "with ENGINE=motor, toy needs motor" in ran.err


def test_a_choice_after_the_import_is_too_late(repro, backends, script):
    ran = repro("run", script("import toy\n" + SETS_MOTOR + SCRIPT), "--requires=toy==1.0")
    assert ran.verdicts == ["passed"] and "too late to count" in ran.err


def publish_pair(index, version, code, number, **more):
    """Each refuses to run with another release of the other."""
    check = f"import lib\nif lib.release != {version!r}: raise OSError('out of step')\n"
    index.publish("toy", version, check + "double = lib.double\n", date=day(number), **more)
    index.publish("lib", version, f"release = {version!r}\n{code}", date=day(number + 5))


@pytest.mark.parametrize("declared", [False, True], ids=["by a profile", "by an exact dependency"])
def test_packages_that_cannot_run_apart_are_blamed_as_one(repro, index, profiles, script, declared):
    profiles(toy="" if declared else IN_STEP)
    for number, (version, code) in enumerate({"1.0": BROKEN, "2.0": WORKING}.items()):
        index.publish("other", version, date=day(20 * number))
        requires = ["other", f"lib=={version}"] if declared else ["other"]
        publish_pair(index, version, code, 20 * number, requires=requires)
    ran = repro("bisect", script(), "--package=toy", "--bad=1.0", "--only=fixed")
    assert ran.boundaries == [("fixed", "1.0", "2.0")]
    assert "Fixed in toy 2.0 with lib 2.0; the last bad one is 1.0." in ran.out
    assert "toy with lib, confirmed" in ran.out


def test_a_companion_stays_in_step_with_what_the_resolver_chose(repro, index, profiles, script):
    profiles(toy=IN_STEP)
    publish_pair(index, "1.0", BROKEN, 0)
    index.publish("lib", "2.0", "release = '2.0'", date=day(6))
    index.publish("app", "1.0", requires=["toy"], date=day(9))
    ran = repro("run", script(), "--requires=app==1.0")
    assert ran.cells[0]["packages"] == {"app": "1.0", "lib": "1.0", "toy": "1.0"}


def test_a_dependency_whose_companion_is_missing_does_not_stop_the_run(
    repro, index, profiles, script
):
    profiles(toy=IN_STEP)
    index.publish("toy", "1.0", BROKEN)
    index.publish("lib", "2.0")
    index.publish("app", "1.0", requires=["toy"])
    ran = repro("run", script(), "--requires=app==1.0")
    assert ran.cells[0]["packages"] == {"app": "1.0", "toy": "1.0"}


def test_a_missing_companion_is_said_at_once(repro, index, profiles, script, cache):
    profiles(toy=IN_STEP)
    index.publish("toy", "1.0", BROKEN)
    index.publish("lib", "2.0")
    ran = repro("run", script(), "--requires=toy==1.0")
    assert ran.code == 125 and "no wheel of lib from the time of toy 1.0" in ran.out
    assert not any(path.startswith("/files/") for path in index.requests)


@pytest.mark.parametrize("late", [{"date": day(30)}, {"date": day(0), "yanked": True}], ids=str)
def test_an_exact_dependency_may_be_late_or_yanked(repro, index, script, late):
    index.publish("toy", "1.0", BROKEN, requires=["dep==1.0", "other"], date=day(1))
    index.publish("dep", "1.0", **late)
    index.publish("other", "1.0", date=day(0))
    index.publish("other", "2.0", date=day(10))
    ran = repro("run", script(), "--requires=toy==1.0")
    assert ran.cells[0]["packages"] == {"dep": "1.0", "other": "1.0", "toy": "1.0"}


def test_an_old_package_gets_pkg_resources(repro, index, script):
    index.publish("setuptools", "60.0", files={"pkg_resources/__init__.py": ""})
    index.publish("toy", "1.0", "import pkg_resources\n" + BROKEN)
    ran = repro("run", script(), "--requires=toy==1.0")
    assert "cannot double" in ran.cells[0]["detail"]
    assert ran.cells[0]["repairs"] == ["pkg_resources"]
    ran = repro("run", script(), "--requires=toy==1.0", "--without-repair=pkg_resources")
    assert ran.verdicts == ["untestable"]


def test_a_choice_that_cannot_be_read_is_said(repro, backends, script):
    source = "import os\nos.environ['ENGINE'] = 'MOTOR'.lower()\n" + SCRIPT
    assert "Pass --env ENGINE=VALUE" in repro("run", script(source), "--requires=toy==1.0").err


def test_a_leader_stays_in_step_with_a_companion_that_is_walked(repro, index, profiles, make_case):
    profiles(toy=IN_STEP)
    for number, (version, code) in enumerate({"1.0": BROKEN, "2.0": WORKING}.items()):
        index.publish("lib", version, date=day(20 * number))
        index.publish("toy", version, "import lib\n" + code, date=day(20 * number + 5))
    ran = repro("matrix", make_case(), "--package=lib")
    assert [cell["packages"] for cell in ran.cells] == [
        {"lib": v, "toy": v} for v in ("1.0", "2.0")
    ]


def test_being_out_of_step_is_not_taken_for_the_bug(repro, index, script):
    for number, version in enumerate(("1.0", "2.0")):
        index.publish("other", version, f"error = {number}", date=day(20 * number))
        index.publish("lib", version, f"offset = {number}", date=day(20 * number))
        code = f"import lib, other\ndouble = lambda n: 2 * n + lib.offset - {number} + other.error"
        requires = ["other", f"lib=={version}"]
        index.publish("toy", version, code, requires=requires, date=day(20 * number + 1))
    ran = repro("bisect", script(), "--package=toy", "--bad=2.0", "--only=introduced")
    assert "Introduced by other 2.0 (in place of 1.0), not by toy." in ran.out
