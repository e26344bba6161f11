"""Days as an axis: the reported pin's requirements and Python, as they resolved on each."""

import datetime
from collections.abc import Collection
from dataclasses import dataclass, replace

from bugrepro.cases.model import Case, Spec
from bugrepro.environments.planning.releases import version_of
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial
from bugrepro.results.model import AxisInfo, Boundary, Change
from bugrepro.search.bisection import Edge
from bugrepro.support import values
from bugrepro.support.errors import UsageError
from bugrepro.workflows.axes.base import Axis, Search
from bugrepro.workflows.options import BisectOptions
from bugrepro.workflows.pins import pin_trial, reported_lock

_REFUSED = ("package", "history", "releases", "repo", "save", "date", "pre", "only", "nightly")


@dataclass(frozen=True)
class DateAxis(Axis[datetime.date]):
    spec: Spec
    days: list[datetime.date]
    replay: str

    @property
    def points(self) -> list[datetime.date]:
        return self.days

    def trial(self, point: datetime.date) -> Trial:
        own = pin_trial(self.session, self.case, self.case.pin(), locked=False)
        location = replace(own.location.at(date=str(point)), replay=self.replay)
        return replace(own, spec=replace(self.spec, date=point), location=location, reuse=True)

    def info(self) -> AxisInfo:
        return AxisInfo(self.case.name, "date", size=len(self.days))

    def amend(self, edge: Edge, boundary: Boundary, tried: Collection[int]) -> Boundary | None:
        return _with_uploads(self.session, boundary) if edge.closed else None


def date_search(session: Session, case: Case, options: BisectOptions) -> Search[datetime.date]:
    if given := options.as_flags(*_REFUSED):
        raise UsageError(f"{given[0]} does not go with --by date. Leave it out.")
    spec = options.case_flags.apply(case.pin().spec)
    bad = _day(options.bad or str(spec.date), "--bad", session)
    good = _day(options.good or "", "--good", session)
    if good == bad:
        raise UsageError("--good and --bad are the same day. Name two different ones.")
    first, last = sorted((good, bad))
    days = [first + datetime.timedelta(days=n) for n in range((last - first).days + 1)]
    if not spec.python:
        lock = reported_lock(session, case, replace(spec, date=first))
        spec = replace(spec, python=lock.python)
    arguments: tuple[str, ...] = ("--by", "date", "--good", str(good), "--bad", str(bad))
    arguments += tuple(options.as_flags("watch", "explain"))
    axis = DateAxis(session, case, spec, days, session.replay("bisect", case, *arguments))
    return Search(axis, bad, good, arguments, needs_good=True)


def _day(text: str, flag: str, session: Session) -> datetime.date:
    try:
        day = session.engine.today if text == "today" else values.day(text)
    except ValueError:
        raise UsageError(f"--by date needs {flag} with a date, like 2021-06-29.") from None
    if not datetime.date(2005, 1, 1) <= day <= session.engine.today:
        raise UsageError(f"{flag}: {day} must be between 2005 and today.")
    return day


def _with_uploads(session: Session, boundary: Boundary) -> Boundary:
    def dated(change: Change) -> Change:
        files = session.engine.index.files(change.package) if change.after else []
        times = [f.uploaded for f in files if f.uploaded and str(version_of(f)) == change.after]
        # A wheel may come days after its release, and then it is the wheel that did it.
        recent = [time for time in times if str(time.date()) > str(boundary.before)] or times
        return replace(change, uploaded=f"{min(recent):%Y-%m-%dT%H:%M:%SZ}" if recent else None)

    culprits = tuple(map(dated, boundary.culprits))
    sole = culprits[0].package if len(culprits) == 1 and boundary.blame == "confirmed" else None
    return replace(boundary, culprits=culprits, package=sole)
