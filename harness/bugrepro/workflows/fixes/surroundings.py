"""The environments in which a case may be run with the user's own code."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bugrepro.cases.model import Case, History, Pin
from bugrepro.environments.planning import pythons
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial
from bugrepro.support.errors import NoAnswer, OutOfTime, Untestable
from bugrepro.workflows.axes.releases import release_axes
from bugrepro.workflows.fixes.own_code import OwnCode
from bugrepro.workflows.options import Releases
from bugrepro.workflows.pins import pin_trial


def newest_trial(
    session: Session, case: Case, flags: Releases, history: History | None = None
) -> Trial | None:
    """The case on the newest `flags.package` within `flags.releases`. None if there is none."""
    try:
        axes = release_axes(session, case, flags)
    except OutOfTime:
        raise
    except NoAnswer:
        return None
    axis = next((each for each in axes if history and each.history.name == history.name), axes[0])
    usable = [
        each
        for each in replace(axis, bounds=flags.releases or "").points
        if each.files and not each.yanked
    ]
    return axis.trial((usable or axis.published)[-1]).expecting(None)


def trials_for(
    code: OwnCode, case: Case, pins: Sequence[Pin], flags: Releases, history: History | None = None
) -> Iterator[Trial]:
    """In these pins, and then beside the newest release's dependencies, on a Python that fits.

    Each is worked out only when it is asked for, since the first one usually tells.
    """
    session = code.session
    for pin in pins:
        yield pin_trial(session, case, pin).expecting(None)
    if not (trial := newest_trial(session, case, flags.replace(package=code.package), history)):
        return
    try:
        fits = code.fits(session.lock_of(trial).python)
    except Untestable:
        fits = not trial.spec.python or code.fits(trial.spec.python)
    today = session.engine.today
    usable = filter(code.fits, pythons.by_preference(pythons.available(today), today))
    if not (fits or flags.python) and (python := next(usable, None)):
        trial = replace(trial, spec=replace(trial.spec, python=python))
    yield trial
