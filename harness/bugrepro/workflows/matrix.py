"""repro matrix: runs cases on many releases, and compares the verdicts with their histories."""

from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from bugrepro.cases.histories import boundary_sides, newest_patches
from bugrepro.cases.model import Case
from bugrepro.environments.planning.releases import Release
from bugrepro.execution.engine import Trial
from bugrepro.execution.session import Session, cell_task
from bugrepro.results.model import Cell
from bugrepro.results.ranges import spans
from bugrepro.results.text.cells import explain, tally
from bugrepro.results.text.histories import describe_spans, grids
from bugrepro.support.errors import Exit, UsageError, most_urgent
from bugrepro.symptoms.verdict import JUDGED, Verdict
from bugrepro.workflows.pins import not_reproduced, unproven, with_symptom
from bugrepro.workflows.release_axis import ReleaseAxis, ReleaseRequest, release_axes


def matrix(
    session: Session,
    cases: Sequence[Case],
    request: ReleaseRequest,
    *,
    latest: bool = False,
    minors: bool = False,
    shard: tuple[int, int] | None = None,
) -> Exit:
    axes = []
    for case in cases:
        session.add_case(case)
        own = release_axes(session, case, request)
        axes += [_with_symptom(axis, request) for axis in (own[:1] if latest else own)]
    trials = [
        trial
        for axis in axes
        for trial in ([_latest(axis, request)] if latest else _chosen(axis, request, minors))
    ]
    tasks = session.tasks_of_shard(list(map(cell_task, trials)), shard)
    cells = [result.cell for result in session.run_tasks(tasks, session.record)]
    if latest:
        by_case = {axis.case.name: axis for axis in axes}
        cells = [_held_to_last_claim(by_case[cell.case], cell) for cell in cells]
    session.results.cells, session.results.ranges = cells, []
    for cell in cells:
        if cell.exit_code is Exit.SURPRISE:
            explain(session.document, cell)
    grids(session.document, cells)
    for axis in axes:
        mine = [c for c in cells if (c.case, c.history) == (axis.case.name, axis.history.name)]
        verdicts = {Version(str(cell.release)): cell.verdict for cell in mine}
        versions = sorted({*(release.version for release in axis.releases), *verdicts})
        found = spans(axis.case.name, axis.history, versions, verdicts)
        session.results.ranges += found
        if not latest:
            hidden = [r.version for r in axis.published if r.version not in versions]
            describe_spans(session.document, found, mine, len(versions), hidden)
    if latest:
        unjudged = [cell for cell in cells if cell.verdict not in JUDGED]
        session.document.items([f"{c.case} is {c.verdict}: {c.detail}" for c in unjudged])
    session.document.say(tally(cells))
    for axis in axes:
        axis.check_listing_is_current()
        if refusal := unproven(axis.case, [cell for cell in cells if cell.case == axis.case.name]):
            raise refusal
    if cells and all(cell.verdict is Verdict.UNTESTABLE for cell in cells):
        return Exit.NO_ANSWER
    return most_urgent(cell.exit_code for cell in cells)


def _with_symptom(axis: ReleaseAxis, request: ReleaseRequest) -> ReleaseAxis:
    """With a symptom: the declared one, or the one on the known-bad release."""
    session = axis.session
    if axis.case.symptoms:
        return axis
    if not request.bad:
        if not axis.case.pin().spec.requires:
            raise UsageError(f"{axis.case.source}: has no symptom. Name a release with --bad.")
        return replace(axis, case=with_symptom(session, axis.case))
    [result] = session.run_trials([axis.trial(axis.known_bad(request.bad))], record=False)
    if not result.learnt:
        session.record(result)
        raise not_reproduced(result, axis.case)
    return replace(axis, case=session.learnt(axis.case, result))


def _releases(axis: ReleaseAxis) -> list[Release]:
    if not axis.releases:
        raise UsageError(
            f"{axis.case.source}: no release of {axis.history.package} matches '{axis.bounds}'. "
            "Widen it, or add --pre."
        )
    return axis.releases


def _chosen(axis: ReleaseAxis, request: ReleaseRequest, minors: bool) -> list[Trial]:
    bad = axis.known_bad(request.bad) if request.bad else None
    if bad and not request.releases:
        axis = axis.including([bad], widen=True)
    releases = _releases(axis)
    if bad and bad not in releases and not axis.case.learnt_on:
        axis.session.progress.note(f"--bad {request.bad} is outside --releases, and is not run")
    if minors or not request.releases:
        usable = [release.version for release in releases if release.files]
        wanted = newest_patches(usable) | boundary_sides(axis.history, usable)
        wanted |= {bad.version} if bad else set()
        releases = [release for release in releases if release.version in wanted] or releases
    return list(map(axis.trial, releases))


def _latest(axis: ReleaseAxis, request: ReleaseRequest) -> Trial:
    releases = _releases(axis) if request.releases else replace(axis, bounds="").releases
    usable = [release for release in releases if release.files and not release.yanked]
    return axis.trial((usable or releases or axis.published)[-1])


def _held_to_last_claim(axis: ReleaseAxis, cell: Cell) -> Cell:
    """Past a history's range a script may well fail otherwise, but the bug should not flip."""
    if cell.expected or cell.verdict not in JUDGED:
        return cell
    claimed = [
        claim
        for release in replace(axis, bounds=axis.history.releases).releases
        if (claim := axis.history.expects(release.version))
    ]
    return replace(cell, expected=claimed[-1]) if claimed else cell
