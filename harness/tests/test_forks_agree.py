"""Forks and fresh processes give the same verdict on the real frameworks. See `nox -s forks`."""

import contextlib
from dataclasses import replace
from pathlib import Path

import pytest

from bugrepro.cases.targets import find_cases
from bugrepro.execution.reporter import SilentReporter
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Forking
from bugrepro.support.settings import load_settings
from bugrepro.workflows.axes.releases import release_axes
from bugrepro.workflows.options import Releases
from bugrepro.workflows.pins import pin_trial

CASES = [
    pytest.param(case, id=case.name, marks=[pytest.mark.core] if "core" in case.tags else [])
    for case in find_cases([str(Path(__file__).parents[2] / "cases")], [])
]

# Its bug is in the imports that a parent has done already. A search finds that out, as this does.
NOT_IN_A_FORK = {"tf-keras27-duplicate-metric"}


@pytest.mark.frameworks
@pytest.mark.parametrize("case", CASES)
def test_a_fork_gives_the_verdict_of_each_pin(case):
    if case.is_measured or case.repeat > 1:
        pytest.skip("forks are no samples, so they are never used for this case")
    with contextlib.closing(Session(load_settings(), SilentReporter())) as session:
        trials = [pin_trial(session, case, pin) for pin in case.pins.values()]
        reported = release_axes(session, case, Releases())[0].reported()
        layer = (reported.distribution,) if reported and reported.is_pure else ()
        forks = [
            replace(each, forking=Forking(layer if set(layer) <= each.lock.versions.keys() else ()))
            for each in trials
        ]
        cells = [each.cell for each in session.run_trials([*trials, *forks])]
    fresh, forked = cells[: len(trials)], cells[len(trials) :]
    assert [each.verdict for each in fresh] == [each.expected for each in fresh]
    if not any(each.forked for each in forked):
        pytest.skip("its forks hang, or its imports cannot be repeated in a parent")
    differing = [
        one.pin for one, other in zip(fresh, forked, strict=True) if one.verdict != other.verdict
    ]
    assert differing == (["reported"] if case.name in NOT_IN_A_FORK else [])
