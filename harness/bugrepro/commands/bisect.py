"""repro bisect: where a bug began and ended, and what is to blame."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from bugrepro.cases.model import Case, Verdict
from bugrepro.commands.boundaries import conclude, confirm_known_bad, place_boundaries
from bugrepro.commands.hunt import Hunt
from bugrepro.commands.walks import Walk, WalkRequest, walks_of
from bugrepro.errors import Exit, UsageError
from bugrepro.history.ranges import branch, measured, spans
from bugrepro.history.search import Point
from bugrepro.results import Boundary
from bugrepro.session import Session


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
        session,
        lambda at: walk.trial(releases[at]),
        len(releases),
        releases.index(bad),
        session.lab.runs(case),
        points,
    )

    walk = replace(walk, case=confirm_known_bad(hunt, case))
    if good:
        [checked] = hunt.visit([releases.index(named[1])])
        if checked.cell.verdict is not Verdict.PASSED:
            session.document.say(
                f"--good {good} is {checked.cell.verdict}, so it was not relied on."
            )
    found = hunt.finish()

    names = [str(release.version) for release in releases]
    blank = Boundary(
        case.name, "release", walk.history.package, "", None, None, history=walk.history.name
    )
    place_boundaries(hunt, found, names, blank)
    versions = [release.version for release in releases]
    verdicts = {versions[at]: finding.cell.verdict for at, finding in hunt.findings.items()}
    session.results.ranges = spans(case.name, walk.history, versions, verdicts)
    if repo:
        from bugrepro.commands.commits import add_commits

        add_commits(session, hunt, found, repo)
    again = session.replay("bisect", case, *_arguments(walk, request, str(bad.version), good, repo))
    code = conclude(hunt, walk.case, again, walk.bounds, walk.held)
    if save and code is Exit.OK:
        _save(walk, hunt, versions)
    return code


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
