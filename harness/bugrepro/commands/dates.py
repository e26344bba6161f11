"""repro bisect --by date: the day on which an upload broke or mended a pin."""

import datetime
from dataclasses import replace

from bugrepro.cases import values
from bugrepro.cases.model import Case, Verdict
from bugrepro.commands.boundaries import conclude, confirm_known_bad, place_boundaries
from bugrepro.commands.hunt import Hunt
from bugrepro.commands.pins import pin_trial, stored_lock
from bugrepro.commands.walks import WalkRequest
from bugrepro.errors import Exit, NoAnswer, UsageError
from bugrepro.lab import Trial
from bugrepro.planning.releases import version_of
from bugrepro.results import Boundary, Change
from bugrepro.session import Session


def bisect_dates(session: Session, case: Case, request: WalkRequest, *, good: str | None) -> Exit:
    """The reported pin's requirements and Python, as they resolved on each day."""
    session.introduce(case)
    pin = case.pin()
    spec = request.amendments.apply(pin.spec)
    bad_day = _day(request.bad or str(spec.date), "--bad", session)
    good_day = _day(good or "", "--good", session)
    if good_day == bad_day:
        raise UsageError("--good and --bad are the same day. Name two different ones.")
    first, last = sorted((good_day, bad_day))
    days = [first + datetime.timedelta(days=n) for n in range((last - first).days + 1)]
    if not spec.python:
        with session.progress.task(case.name) as say:
            lock = stored_lock(case, pin, session.lab.profiles)
            spec = replace(
                spec,
                python=(
                    lock or session.lab.resolutions.of_spec(replace(spec, date=first), say)
                ).python,
            )
    again = session.replay(
        "bisect", case, "--by", "date", "--good", str(good_day), "--bad", str(bad_day)
    )

    def trial(at: int) -> Trial:
        own = pin_trial(session, case, pin, locked=False)
        blank = replace(own.blank, pin=None, date=str(days[at]), replay=again)
        return replace(own, spec=replace(spec, date=days[at]), blank=blank, reuse=True)

    hunt = Hunt(session, trial, len(days), days.index(bad_day), session.lab.runs(case))
    case = confirm_known_bad(hunt, case)
    [checked] = hunt.visit([days.index(good_day)])
    if checked.cell.verdict is not Verdict.PASSED:
        raise NoAnswer(
            f"{case.name} does not pass as of {good_day}: {checked.cell.verdict}, "
            f"{checked.cell.detail}. Give a --good date on which it does."
        )
    found = hunt.finish()
    closed = [edge for edge in found if edge.closed]
    blank = Boundary(case.name, "date", None, "", None, None)
    boundaries = place_boundaries(hunt, closed, list(map(str, days)), blank)
    session.results.boundaries = [_with_uploads(session, boundary) for boundary in boundaries]
    return conclude(hunt, case, again)


def _day(text: str, flag: str, session: Session) -> datetime.date:
    try:
        day = session.lab.today if text == "today" else values.day(text)
    except ValueError:
        raise UsageError(f"--by date needs {flag} with a date, like 2021-06-29.") from None
    if not datetime.date(2005, 1, 1) <= day <= session.lab.today:
        raise UsageError(f"{flag}: {day} must be between 2005 and today.")
    return day


def _with_uploads(session: Session, boundary: Boundary) -> Boundary:
    def dated(change: Change) -> Change:
        files = session.lab.index.files(change.package) if change.after else []
        times = [f.uploaded for f in files if f.uploaded and str(version_of(f)) == change.after]
        # A wheel may come days after its release, and then it is the wheel that did it.
        recent = [time for time in times if str(time.date()) > str(boundary.before)] or times
        return replace(change, uploaded=f"{min(recent):%Y-%m-%dT%H:%M:%SZ}" if recent else None)

    culprits = tuple(map(dated, boundary.culprits))
    sole = culprits[0].package if len(culprits) == 1 and boundary.blame == "confirmed" else None
    return replace(boundary, culprits=culprits, package=sole)
