"""repro bisect --by date: the day on which an upload broke or mended a pin."""

import datetime
from dataclasses import replace

from bugrepro.cases.model import Case
from bugrepro.environments.planning.releases import version_of
from bugrepro.execution.engine import Trial
from bugrepro.execution.session import Session
from bugrepro.results.model import AxisInfo, Boundary, Cell, Change, Results
from bugrepro.search.bisection import Edge
from bugrepro.support import values
from bugrepro.support.errors import Exit, NoAnswer, OutOfTime, UsageError
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.bisect.bisection import Bisection
from bugrepro.workflows.bisect.boundaries import (
    Boundaries,
    confirm_known_bad,
    time_limit,
    within_budget,
)
from bugrepro.workflows.options import Options
from bugrepro.workflows.pins import pin_trial, stored_lock


def bisect_dates(session: Session, case: Case, options: Options) -> Results:
    """The reported pin's requirements and Python, as they resolved on each day."""
    for name in ("package", "history", "releases", "repo", "save", "date", "pre", "only"):
        if getattr(options, name):
            raise UsageError(f"--{name} does not go with --by date. Leave it out.")
    try:
        with time_limit(options.budget):
            return session.finish(_search(session, case, options, options.good))
    except OutOfTime as stop:
        return within_budget(session, stop)


def _search(session: Session, case: Case, options: Options, good: str | None) -> Exit:
    session.add_case(case)
    pin = case.pin()
    spec = options.case_flags.apply(pin.spec)
    bad_day = _day(options.bad or str(spec.date), "--bad", session)
    good_day = _day(good or "", "--good", session)
    if good_day == bad_day:
        raise UsageError("--good and --bad are the same day. Name two different ones.")
    first, last = sorted((good_day, bad_day))
    days = [first + datetime.timedelta(days=n) for n in range((last - first).days + 1)]
    if not spec.python:
        with session.reporter.task(case.name) as say:
            lock = stored_lock(case, pin, session.engine.profiles)
            spec = replace(
                spec,
                python=(
                    lock or session.engine.locks.of_spec(replace(spec, date=first), say)
                ).python,
            )
    again = session.replay(
        "bisect", case, "--by", "date", "--good", str(good_day), "--bad", str(bad_day)
    )

    def trial(at: int) -> Trial:
        own = pin_trial(session, case, pin, locked=False)
        blank = replace(own.blank, pin=None, date=str(days[at]), replay=again)
        return replace(own, spec=replace(spec, date=days[at]), blank=blank, reuse=True)

    def closed_only(edge: Edge, boundary: Boundary) -> Boundary | None:
        return _with_uploads(session, boundary) if edge.closed else None

    bisection = Bisection(session, trial, len(days), days.index(bad_day), session.engine.runs(case))
    case = confirm_known_bad(bisection, case)
    bisection.visit([days.index(good_day)])
    _check_passes(bisection.results[days.index(good_day)].cell)
    blank = Boundary(case.name, "date", None, "", None, None)
    boundaries = Boundaries(bisection, case, list(map(str, days)), blank, closed_only)
    try:
        boundaries.search()
    finally:
        boundaries.record(AxisInfo(case.name, "date", size=len(days), replay=again))
    if not session.results.boundaries:
        _check_passes(bisection.results[days.index(good_day)].cell)  # it passed by luck at first
    return boundaries.exit_code()


def _check_passes(cell: Cell) -> None:
    if cell.verdict is not Verdict.PASSED:
        raise NoAnswer(
            f"{cell.case} does not pass as of {cell.date}: {cell.verdict}, {cell.detail}. "
            "Give a --good date on which it does."
        )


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
