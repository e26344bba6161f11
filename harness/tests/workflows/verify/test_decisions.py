"""What verify concludes, with its trials answered from a table."""

import pytest

import tables
from bugrepro.workflows.options import VerifyOptions
from bugrepro.workflows.verify import verify

BASELINE, PASSES = "the baseline reproduces", "the candidate passes"
RAN, HELD = "it was the candidate that ran", "other packages are held, as far as it allows"
REST = "nothing else broke"
FINE = {"old": "b", "new": "g", "old remedy": "g", "new remedy": "g"}


@pytest.fixture
def decide(cache, index, make_case, wheel):
    """The table's keys say which toy is installed, whether dep moved, and which script runs."""
    index.publish("dep", "1")
    index.publish("toy", "1.0", requires=["dep"])
    index.publish("dep", "2")
    case = make_case(script="import toy", fixed="import toy")

    def run(table, *, needs="dep", imported=True, **flags):
        def run_trial(engine, trial, say):
            lock = engine.lock_of(trial, say)
            key = "old" if lock.versions["toy"] == "1.0" else "new"
            key += " moved" if lock.versions["dep"] == "2" else ""
            key = f"{key[:3]} remedy" if trial.location.script == "fixed.py" else key
            loaded = []
            if trial.traced and imported:
                with engine.runner.borrow(engine.job(trial, lock).setup.recipe, say) as loan:
                    loaded = [f"{loan.environment.site_packages}/toy/__init__.py"]
            return tables.answer(trial, lock, (FINE | table)[key], loaded)

        given = {"targets": case, "wheel": wheel("", requires=[needs]), **flags}
        with tables.session_with(run_trial) as session:
            found = verify(session, VerifyOptions(**given))
        return found.exit_code, [check.name for check in found.checks if check.exit_code]

    return run


def test_verdicts(decide):
    for table, expected in [
        ({}, (0, [])),
        ({"old": "g"}, (125, [BASELINE])),
        ({"old": "d"}, (125, [BASELINE])),
        ({"old": "gb"}, (0, [])),
        ({"new": "b"}, (1, [PASSES])),
        ({"new": "d"}, (1, [PASSES])),
        ({"new": "u"}, (125, [PASSES])),
        ({"new": "g" * 9 + "b"}, (1, [PASSES])),
        ({"old": "bgggggg", "new": "g" * 25 + "b"}, (1, [PASSES])),  # a rare bug gets more runs
        ({"new remedy": "d"}, (1, [REST])),
        ({"new remedy": "g" * 9 + "d"}, (1, [REST])),
        ({"new remedy": "u"}, (125, [REST])),
        ({"old remedy": "f"}, (125, [REST])),
        ({"old remedy": "d", "new remedy": "d"}, (0, [])),
    ]:
        assert decide(table) == expected, table
    assert decide({}, imported=False) == (125, [RAN])


def test_the_control_for_a_dependency_that_moved(decide):
    for baseline_moved, candidate_unmoved, code in ["bu0", "gg0", "ug0", "gb1", "uu1"]:
        table = {"new moved": "g", "old moved": baseline_moved, "new": candidate_unmoved}
        expected = (0, []) if code == "0" else (125, [HELD])
        assert decide(table, needs="dep>=2") == expected, table


def test_what_git_bisect_hears(decide):
    for row, code in {"g": 0, "b": 1, "gggb": 1, "d": 125, "u": 125, "f": 125}.items():
        assert decide({"new": row}, bisect=True)[0] == code, row
