"""repro matrix: cases by releases, held against each history."""

from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from bugrepro.cases.histories import boundary_sides, newest_patches
from bugrepro.cases.model import Case
from bugrepro.environments.planning.releases import Release
from bugrepro.execution.lab import Trial
from bugrepro.execution.session import Session, cell_task
from bugrepro.results.model import Cell
from bugrepro.results.ranges import spans
from bugrepro.results.text.cells import explain, tally
from bugrepro.results.text.histories import describe_spans, grids
from bugrepro.support.errors import Exit, UsageError, most_urgent
from bugrepro.symptoms.verdict import JUDGED, Verdict
from bugrepro.workflows.pins import not_reproduced, unproven, with_symptom
from bugrepro.workflows.walks import Walk, WalkRequest, walks_of


def matrix(
    session: Session,
    cases: Sequence[Case],
    request: WalkRequest,
    *,
    latest: bool = False,
    minors: bool = False,
    shard: tuple[int, int] | None = None,
) -> Exit:
    walks = []
    for case in cases:
        session.introduce(case)
        own = walks_of(session, case, request)
        walks += [_taught(walk, request) for walk in (own[:1] if latest else own)]
    trials = [
        trial
        for walk in walks
        for trial in ([_latest(walk, request)] if latest else _chosen(walk, request, minors))
    ]
    tasks = session.own_share(list(map(cell_task, trials)), shard)
    cells = [finding.cell for finding in session.perform(tasks, session.record)]
    if latest:
        by_case = {walk.case.name: walk for walk in walks}
        cells = [_held_to_last_claim(by_case[cell.case], cell) for cell in cells]
    session.results.cells, session.results.ranges = cells, []
    for cell in cells:
        if cell.exit_code is Exit.SURPRISE:
            explain(session.document, cell)
    grids(session.document, cells)
    for walk in walks:
        mine = [c for c in cells if (c.case, c.history) == (walk.case.name, walk.history.name)]
        verdicts = {Version(str(cell.release)): cell.verdict for cell in mine}
        versions = sorted({*(release.version for release in walk.releases), *verdicts})
        found = spans(walk.case.name, walk.history, versions, verdicts)
        session.results.ranges += found
        if not latest:
            hidden = [r.version for r in walk.published if r.version not in versions]
            describe_spans(session.document, found, mine, len(versions), hidden)
    if latest:
        unjudged = [cell for cell in cells if cell.verdict not in JUDGED]
        session.document.items([f"{c.case} is {c.verdict}: {c.detail}" for c in unjudged])
    session.document.say(tally(cells))
    for walk in walks:
        walk.check_listing_is_current()
        if refusal := unproven(walk.case, [cell for cell in cells if cell.case == walk.case.name]):
            raise refusal
    if cells and all(cell.verdict is Verdict.UNTESTABLE for cell in cells):
        return Exit.NO_ANSWER
    return most_urgent(cell.exit_code for cell in cells)


def _taught(walk: Walk, request: WalkRequest) -> Walk:
    """With a symptom: the declared one, or the one on the known-bad release."""
    session = walk.session
    if walk.case.symptoms:
        return walk
    if not request.bad:
        if not walk.case.pin().spec.requires:
            raise UsageError(f"{walk.case.source}: has no symptom. Name a release with --bad.")
        return replace(walk, case=with_symptom(session, walk.case))
    [finding] = session.examine([walk.trial(walk.known_bad(request.bad))], record=False)
    if not finding.learnt:
        session.record(finding)
        raise not_reproduced(finding, walk.case)
    return replace(walk, case=session.learnt(walk.case, finding))


def _releases(walk: Walk) -> list[Release]:
    if not walk.releases:
        raise UsageError(
            f"{walk.case.source}: no release of {walk.history.package} matches '{walk.bounds}'. "
            "Widen it, or add --pre."
        )
    return walk.releases


def _chosen(walk: Walk, request: WalkRequest, minors: bool) -> list[Trial]:
    bad = walk.known_bad(request.bad) if request.bad else None
    if bad and not request.releases:
        walk = walk.including([bad], widen=True)
    releases = _releases(walk)
    if bad and bad not in releases and not walk.case.learnt_on:
        walk.session.progress.note(f"--bad {request.bad} is outside --releases, and is not run")
    if minors or not request.releases:
        usable = [release.version for release in releases if release.files]
        wanted = newest_patches(usable) | boundary_sides(walk.history, usable)
        wanted |= {bad.version} if bad else set()
        releases = [release for release in releases if release.version in wanted] or releases
    return list(map(walk.trial, releases))


def _latest(walk: Walk, request: WalkRequest) -> Trial:
    releases = _releases(walk) if request.releases else replace(walk, bounds="").releases
    usable = [release for release in releases if release.files and not release.yanked]
    return walk.trial((usable or releases or walk.published)[-1])


def _held_to_last_claim(walk: Walk, cell: Cell) -> Cell:
    """Past a history's range a script may well fail otherwise, but the bug should not flip."""
    if cell.expected or cell.verdict not in JUDGED:
        return cell
    claimed = [
        claim
        for release in replace(walk, bounds=walk.history.releases).releases
        if (claim := walk.history.expects(release.version))
    ]
    return replace(cell, expected=claimed[-1]) if claimed else cell
