"""Versions of Python as an axis: the reported pin's requirements on each."""

import datetime
from dataclasses import dataclass, replace

from bugrepro.cases.model import Case, Spec
from bugrepro.environments.planning.pythons import released
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import AxisInfo
from bugrepro.search.blame import PYTHON
from bugrepro.support import values
from bugrepro.support.errors import UsageError
from bugrepro.support.python_versions import minor_of
from bugrepro.workflows.axes.base import Alternative, Axis, Search
from bugrepro.workflows.options import BisectOptions
from bugrepro.workflows.pins import pin_trial, reported_lock

_REFUSED = ("package", "history", "releases", "repo", "save", "python", "pre", "only", "nightly")
_TRIED_AT_EACH_END = 3


@dataclass(frozen=True)
class PythonAxis(Axis[str]):
    spec: Spec
    pythons: list[str]
    day: datetime.date | None  # of the reported pin
    replay: str
    bad_is_named: bool

    @property
    def points(self) -> list[str]:
        return self.pythons

    def trial(self, point: str) -> Trial:
        own = pin_trial(self.session, self.case, self.case.pin(), locked=False)
        location = replace(own.location.at(python=point), replay=self.replay)
        return replace(
            own, spec=on_python(self.spec, point, self.day), location=location, reuse=True
        )

    def info(self) -> AxisInfo:
        return AxisInfo(
            self.case.name, PYTHON, PYTHON, size=len(self.pythons), condition=self.condition
        )

    def alternatives(self, point: str, passed: TrialResult) -> list[list[Alternative[str]]]:
        ends = [] if self.bad_is_named else both_ends(self.pythons, point)
        return [[Alternative(f"on Python {each}", self, each) for each in end] for end in ends]


def python_search(session: Session, case: Case, options: BisectOptions) -> Search[str]:
    if given := options.as_flags(*_REFUSED):
        raise UsageError(
            f"{given[0]} does not go with --by python. Leave it out; --requires names the "
            "releases to hold, and --bad a Python that shows the bug."
        )
    spec = options.case_flags.apply(case.pin().spec)
    lock = reported_lock(session, case, spec)
    bad = _python(options.bad or lock.python, "--bad")
    good = _python(options.good, "--good") if options.good else None
    if good == bad:
        raise UsageError(f"--good: {good} is the known-bad Python. Name another.")
    pythons = sorted({*session.engine.planner.pythons(spec), bad, good or bad}, key=released)
    arguments = options.as_flags("by", "bad", "good", "watch", "explain")
    replay = session.replay("bisect", case, *arguments)
    axis = PythonAxis(session, case, spec, pythons, lock.date, replay, bool(options.bad))
    return Search(axis, bad, good, arguments)


def on_python(spec: Spec, python: str, day: datetime.date | None) -> Spec:
    """A Python that was not yet out on the spec's own day had no wheels then, and gets today's."""
    too_new = spec.date == "release" and day is not None and released(python) > day
    return replace(spec, python=python, date="today" if too_new else spec.date)


def both_ends(pythons: list[str], tried: str) -> list[list[str]]:
    """The oldest and the newest, each followed by some to try if it cannot be used."""
    older = [each for each in pythons if released(each) < released(tried)]
    newer = [each for each in reversed(pythons) if released(each) > released(tried)]
    return [end[:_TRIED_AT_EACH_END] for end in (older, newer)]


def _python(text: str, flag: str) -> str:
    try:
        return minor_of(values.python(text))
    except ValueError as error:
        raise UsageError(f"{flag}: with --by python, {error}") from None
