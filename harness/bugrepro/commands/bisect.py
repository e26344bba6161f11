"""repro bisect: where a bug began and ended, and what is to blame."""

import datetime
import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from bugrepro.cases import values
from bugrepro.cases.model import Case, Verdict
from bugrepro.commands.hunt import Hunt
from bugrepro.commands.pins import not_reproduced, pin_trial, stored_lock
from bugrepro.commands.swaps import find_culprits
from bugrepro.commands.walks import Walk, WalkRequest, walks_of
from bugrepro.errors import Exit, NoAnswer, UsageError
from bugrepro.history.ranges import branch, measured, spans
from bugrepro.history.search import Edge, Point
from bugrepro.lab import Finding, Trial
from bugrepro.output.histories import describe_search
from bugrepro.planning.releases import version_of
from bugrepro.results import Boundary, Change
from bugrepro.scheduling import together
from bugrepro.session import Session

_ADVICE = (
    " If the bug depends on other packages' versions, pass --date or --requires;"
    " if it does not show every time, pass --repeat."
)


def bisect(
    session: Session,
    case: Case,
    request: WalkRequest,
    *,
    good: str | None = None,
    repo: Path | None = None,
    save: bool = False,
) -> Exit:
    if save and case.lone:
        raise UsageError(f"--save: {case.path} is a lone script. `repro new` makes a case of it.")
    if repo:
        from bugrepro.fixes.git import check_repository

        check_repository(repo)
    session.introduce(case)
    walk = walks_of(session, case, request)[0]
    bad = walk.known_bad(request.bad)
    named = [bad, *([walk.find(good, "--good")] if good else [])]
    if good and named[1] == bad:
        raise UsageError(f"--good: {good} is the known-bad release. Name another.")
    releases = sorted({*walk.releases, *named}, key=lambda release: release.version)
    points = [Point(branch(release.version), release.uploaded()) for release in releases]
    hunt = Hunt(
        session, lambda at: walk.trial(releases[at]), len(releases), session.lab.runs(case), points
    )

    walk = replace(walk, case=_confirm(hunt, case, releases.index(bad)))
    if good:
        [checked] = hunt.visit([releases.index(named[1])])
        if checked.cell.verdict is not Verdict.PASSED:
            session.document.say(
                f"--good {good} is {checked.cell.verdict}, so it was not relied on."
            )
    found = hunt.finish(releases.index(bad))

    names = [str(release.version) for release in releases]
    blank = Boundary(
        case.name, "release", walk.history.package, "", None, None, history=walk.history.name
    )
    _boundaries(hunt, found, names, blank)
    versions = [release.version for release in releases]
    verdicts = {versions[at]: finding.cell.verdict for at, finding in hunt.findings.items()}
    session.results.ranges = spans(case.name, walk.history, versions, verdicts)
    if repo:
        from bugrepro.commands.commits import add_commits

        add_commits(session, hunt, found, repo)
    again = session.replay("bisect", case, *_arguments(walk, request, str(bad.version), good, repo))
    code = _conclude(hunt, walk.case, again, walk.bounds)
    if save and code is Exit.OK:
        _save(walk, hunt, versions)
    return code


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
                spec, python=(lock or session.lab.resolve(replace(spec, date=first), say)).python
            )
    again = session.replay(
        "bisect", case, "--by", "date", "--good", str(good_day), "--bad", str(bad_day)
    )

    def trial(at: int) -> Trial:
        own = pin_trial(session, case, pin, locked=False)
        blank = replace(own.blank, pin=None, date=str(days[at]), replay=again)
        return replace(own, spec=replace(spec, date=days[at]), blank=blank, reuse=True)

    hunt = Hunt(session, trial, len(days), session.lab.runs(case))
    case = _confirm(hunt, case, days.index(bad_day))
    [checked] = hunt.visit([days.index(good_day)])
    if checked.cell.verdict is not Verdict.PASSED:
        raise NoAnswer(
            f"{case.name} does not pass as of {good_day}: {checked.cell.verdict}, "
            f"{checked.cell.detail}. Give a --good date on which it does."
        )
    found = hunt.finish(days.index(bad_day))
    closed = [edge for edge in found if edge.closed]
    blank = Boundary(case.name, "date", None, "", None, None)
    boundaries = _boundaries(hunt, closed, list(map(str, days)), blank)
    session.results.boundaries = [_with_uploads(session, boundary) for boundary in boundaries]
    return _conclude(hunt, case, again)


def _save(walk: Walk, hunt: Hunt, versions: Sequence[Version]) -> None:
    from bugrepro.cases.saving import save_history

    cells = {versions[at]: finding.cell for at, finding in hunt.findings.items()}
    verdicts = {version: cell.verdict for version, cell in cells.items() if not cell.transient}
    history = measured(replace(walk.history, releases=walk.bounds), versions, verdicts)
    # With fewer runs, `matrix` would take a lucky pass for a fix.
    repeat = 2 * hunt.runs if hunt.flaky else 1
    save_history(walk.case, history, repeat)
    hunt.session.document.say(
        f"Saved the history '{history.name}' in {walk.case.source}"
        + (f", with repeat = {repeat}." if repeat > walk.case.repeat else ".")
    )


def _confirm(hunt: Hunt, case: Case, start: int) -> Case:
    [finding] = hunt.visit([start])
    if finding.cell.verdict is not Verdict.REPRODUCED:
        raise not_reproduced(finding, _ADVICE if finding.cell.verdict is Verdict.PASSED else "")
    return hunt.session.learnt(case, finding)


def _boundaries(
    hunt: Hunt, found: Sequence[Edge], names: Sequence[str], blank: Boundary
) -> list[Boundary]:
    def boundary(edge: Edge) -> Boundary:
        between = edge.between(hunt.size)
        reasons = {names[at]: _reason(hunt.findings[at]) for at in between if at in hunt.findings}
        placed = replace(
            blank,
            kind="introduced" if edge.introduced else "fixed",
            before=None if edge.before is None else names[edge.before],
            after=None if edge.after is None else names[edge.after],
            skipped=tuple(reasons),
            reasons=reasons,
            untried=len(between) - len(reasons),
        )
        if edge.before is None or edge.after is None:
            return placed
        trial = replace(hunt.trial(edge.after), runs=hunt.runs if hunt.runs == 1 else 2 * hunt.runs)
        sides = hunt.findings[edge.before], hunt.findings[edge.after]
        culprits, confirmed = find_culprits(hunt.session, trial, *sides, blank.package)
        return replace(placed, culprits=culprits, blame="confirmed" if confirmed else "unconfirmed")

    hunt.session.results.boundaries = together(functools.partial(boundary, edge) for edge in found)
    return hunt.session.results.boundaries


def _conclude(hunt: Hunt, case: Case, again: str, bounds: str = "") -> Exit:
    session = hunt.session
    cells = [hunt.findings[at].cell for at in sorted(hunt.findings)]
    session.results.cells = [*cells, *(cell for cell in session.results.cells if cell.commit)]
    boundaries = session.results.boundaries or []
    describe_search(session.document, case, boundaries, cells, hunt.size, bounds, again)
    skipped = {name for boundary in boundaries for name in boundary.skipped}
    if faults := [
        cell for cell in cells if cell.transient and (cell.release or cell.date) in skipped
    ]:
        raise NoAnswer(
            f"the search is unfinished: a fault kept {faults[0].place} from being tested. "
            "Run it again, and it resumes."
        )
    unplaced = any(b.axis == "commit" and not b.after for b in boundaries)
    return Exit.NO_ANSWER if unplaced else Exit.OK


def _reason(finding: Finding) -> str:
    return f"{finding.cell.verdict}: {finding.cell.detail}"


def _arguments(
    walk: Walk, request: WalkRequest, bad: str, good: str | None, repo: Path | None
) -> list[str]:
    flags = {
        "--history": request.history,
        "--package": None if request.history else walk.history.package,
        "--bad": bad,
        "--good": good,
        "--releases": request.releases,
        "--repo": repo and str(repo),
    }
    return [word for flag, value in flags.items() if value for word in (flag, value)] + [
        "--pre"
    ] * request.pre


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
