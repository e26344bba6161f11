"""repro matrix: runs cases on many releases, and compares the verdicts with their histories."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from packaging.version import Version

from bugrepro.cases.histories import boundary_sides, newest_patches
from bugrepro.cases.model import within
from bugrepro.cases.variants import own_first, variants_of
from bugrepro.environments.planning.releases import Release
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import Cell, Results
from bugrepro.results.ranges import spans
from bugrepro.support.errors import Exit, NoAnswer, UsageError, most_urgent
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.verdict import JUDGED, Verdict
from bugrepro.workflows.axes.nightlies import nightly_axis
from bugrepro.workflows.axes.releases import ReleaseAxis, release_axes
from bugrepro.workflows.known_bad import (
    checked_against_sightings,
    find_known_bad,
    run_known_bad,
    unproven,
    with_symptom,
)
from bugrepro.workflows.options import MatrixOptions
from bugrepro.workflows.survey import Survey
from bugrepro.workflows.survey.holding import LEAST_SERVED
from bugrepro.workflows.watching import watch_of, without_declared


def matrix(session: Session, options: MatrixOptions) -> Results:
    axes, latest = [], options.latest
    if options.good and not options.watch:
        raise UsageError("--good: matrix needs it only for --watch. Add that, or leave it out.")
    for case in options.cases(over_releases=True):
        session.add_case(case := without_declared(session, case, options))
        own = release_axes(session, case, options)
        axes += [
            each
            for axis in (own[:1] if latest else own)
            for each in _variants_with_symptom(axis, options)
        ]
    nightlies = _nightlies(axes, options) if options.nightly else []
    chosen = [
        (axis, [_latest(axis, options)] if latest else _chosen(axis, options, nightlies))
        for axis in axes
    ]
    rows = [_Row.of(axis, releases, options) for axis, releases in chosen]
    alone = [
        axis.trial(release)
        for (axis, releases), row in zip(chosen, rows, strict=True)
        for release in (() if row else releases)
    ]
    tasks = session.tasks_of_shard(list(map(session.cell_task, alone + nightlies)), options.shard)
    ran = [pair for row in filter(None, rows) for pair in row.run_all()]
    ran += zip(
        (task.trial for task in tasks), session.run_tasks(tasks, session.record), strict=True
    )
    trials, found = [trial for trial, _ in ran], [result for _, result in ran]
    found = checked_against_sightings(session, trials, found)
    cells = [result.cell for result in found]
    if latest:
        by_case = {axis.case.name: axis for axis in axes}
        cells = [_expecting_last_claim(by_case[cell.case], cell) for cell in cells]
    results = session.results
    results.cells, results.ranges, results.axes = cells, [], []
    for axis in axes:
        mine = [c for c in cells if (c.case, c.history) == (axis.case.name, axis.history.name)]
        mine = [cell for cell in mine if cell.axis == "release"]
        verdicts = {Version(str(cell.release)): cell.verdict for cell in mine}
        versions = sorted({*(release.version for release in axis.points), *verdicts})
        results.ranges += spans(axis.case.name, axis.history, versions, verdicts)
        results.axes.append(replace(axis.info(verdicts), newest_only=latest))
    for axis in axes:
        axis.check_listing_is_current()
        if refusal := unproven(axis.case, [cell for cell in cells if cell.case == axis.case.name]):
            raise refusal
    if cells and all(cell.verdict is Verdict.UNTESTABLE for cell in cells):
        return session.finish(Exit.NO_ANSWER)
    return session.finish(most_urgent(cell.exit_code for cell in cells))


class _Row(Survey):
    """The releases of a pure-Python package. Those that were not `chosen` run if they are cheap."""

    side_risk = Risk.PROBE
    axis: ReleaseAxis

    def __init__(self, axis: ReleaseAxis, chosen: Sequence[Release]) -> None:
        super().__init__(axis, hold=True)
        self._chosen = list(map(axis.points.index, chosen))
        expected = {at: self.trial(at).location.expected for at in range(self.size)}
        self.said = {at: verdict for at, verdict in expected.items() if verdict}

    @classmethod
    def of(
        cls, axis: ReleaseAxis, chosen: Sequence[Release], options: MatrixOptions
    ) -> Self | None:
        """None if each release is to have its own environment."""
        others = () if options.minors or options.releases else axis.points
        points = sorted([*chosen, *(r for r in others if r not in chosen)], key=axis.order)
        is_split = options.shard or options.latest
        if is_split or not options.holds or sum(each.is_pure for each in points) < LEAST_SERVED:
            return None
        return cls(replace(axis, chosen=points), chosen)

    def run_all(self) -> list[tuple[Trial, TrialResult]]:
        def is_likely_bad(at: int) -> bool:
            learnt_here = self.axis.name(self.axis.points[at]) == self.axis.case.learnt_on
            return learnt_here or self.said.get(at) is Verdict.REPRODUCED

        first = max(self._chosen, key=lambda at: (is_likely_bad(at), at))
        case = self.session.learnt(self.axis.case, self.visit_in_own_environment(first))
        self.axis = replace(self.axis, case=case)
        self.run()
        return [(self.trial(at), self.results[at]) for at in sorted(self.results)]

    def choose(self) -> list[int]:
        return self.cheap_positions() or [at for at in self._chosen if at not in self.results]

    def deciding(self, wanted: Sequence[int]) -> list[int]:
        sides = {at for pair in self.flips for at in pair}
        cells = {at: each.cell for at, each in self.results.items() if each.cell.forked}
        return [] if wanted else [at for at, cell in cells.items() if at in sides or cell.exit_code]

    def trial(self, at: int) -> Trial:
        return replace(self.axis.trial(self.axis.points[at]), rate=self.rate)


def _variants_with_symptom(axis: ReleaseAxis, options: MatrixOptions) -> list[ReleaseAxis]:
    """One for each variant. All get the symptom of the first on which the bug shows."""
    variants = variants_of(options.vary)
    if not options.vary:
        return [_with_symptom(axis, options)]
    refusals = []
    for variant in own_first(axis.case, variants):
        try:
            learnt = _with_symptom(axis.varied(variant), options).case
        except NoAnswer as refusal:
            refusals.append(refusal)
        else:
            case = replace(learnt, pins=learnt.pins | axis.case.pins)
            return [replace(axis, case=case).varied(each) for each in variants]
    raise NoAnswer(f"no variant shows a bug. {refusals[0]}")


def _with_symptom(axis: ReleaseAxis, options: MatrixOptions) -> ReleaseAxis:
    """With a symptom: the declared one, or the one on the known-bad release."""
    session = axis.session
    if axis.case.symptoms:
        return axis
    if not options.bad and not axis.case.pin().spec.requires:
        raise UsageError(f"{axis.case.source}: has no symptom. Name a release with --bad.")
    if not (options.bad or options.watch):
        return replace(axis, case=with_symptom(session, axis.case))
    watch = watch_of(
        options, axis.trial(axis.find(options.good, "--good")) if options.good else None
    )
    bad = axis.known_bad(options.bad)
    if options.vary:
        return replace(axis, case=run_known_bad(session, axis.trial(bad), watch=watch)[0])
    return find_known_bad(axis, bad, watch=watch)[0]


def _nightlies(axes: Sequence[ReleaseAxis], options: MatrixOptions) -> list[Trial]:
    """The newest build of each, or those that --releases names."""
    profile = axes[0].session.engine.profiles.of
    having = [axis for axis in axes if profile(axis.history.package).nightlies]
    if not having and not options.latest:
        having = list(axes)  # nothing of what was asked for exists, and nightly_axis says so
    if lacking := sorted({axis.history.package for axis in axes if axis not in having}):
        axes[0].session.note(f"no profile names the nightly builds of {', '.join(lacking)}")
    trials: list[Trial] = []
    for axis in map(nightly_axis, having):
        exact = options.releases if "dev" in (options.releases or "") else None
        named = [each for each in axis.points if exact and within(each.version, [exact])]
        trials += map(axis.trial, named or axis.points[-1:])
    return trials


def _releases(axis: ReleaseAxis) -> list[Release]:
    if not axis.points:
        raise UsageError(
            f"{axis.case.source}: no release of {axis.history.package} matches '{axis.bounds}'. "
            "Widen it, or add --pre."
        )
    return axis.points


def _chosen(axis: ReleaseAxis, options: MatrixOptions, nightlies: Sequence[Trial]) -> list[Release]:
    if nightlies and not axis.points:
        return []
    bad = axis.known_bad(options.bad) if options.bad else None
    if bad and not options.releases:
        axis = axis.including([bad], widen=True)
    releases = _releases(axis)
    if bad and bad not in releases and not axis.case.learnt_on:
        axis.session.note(f"--bad {options.bad} is outside --releases, and is not run")
    if options.minors or not options.releases:
        usable = [release.version for release in releases if release.files]
        wanted = newest_patches(usable) | boundary_sides(axis.history, usable)
        wanted |= {bad.version} if bad else set()
        wanted |= {axis.find(options.good, "--good").version} if options.good else set()
        releases = [release for release in releases if release.version in wanted] or releases
    return releases


def _latest(axis: ReleaseAxis, options: MatrixOptions) -> Release:
    releases = _releases(axis) if options.releases else replace(axis, bounds="").points
    usable = [release for release in releases if release.files and not release.yanked]
    return (usable or releases or axis.published)[-1]


def _expecting_last_claim(axis: ReleaseAxis, cell: Cell) -> Cell:
    """Past a history's range a script may well fail otherwise, but the bug should not flip."""
    if cell.expected or cell.variant or cell.verdict not in JUDGED:
        return cell
    claimed = [
        claim
        for release in replace(axis, bounds=axis.history.releases).points
        if (claim := axis.history.expects(release.version))
    ]
    return replace(cell, expected=claimed[-1]) if claimed else cell
