"""repro bisect: where a bug began and ended, and what is to blame."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bugrepro.cases.histories import branch, claim_of, measured
from bugrepro.cases.model import History, within
from bugrepro.environments.planning.releases import Release, is_compiled
from bugrepro.execution.session import Session
from bugrepro.results.model import Boundary, Results
from bugrepro.results.ranges import spans
from bugrepro.results.text.boundaries import PRE_RELEASE
from bugrepro.search.bisection import Edge, Point, SearchLimit
from bugrepro.support.errors import Exit, OutOfTime, UsageError
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.bisect.bisection import ANSWERS, Bisection
from bugrepro.workflows.bisect.boundaries import (
    Boundaries,
    confirm_known_bad,
    time_limit,
    within_budget,
)
from bugrepro.workflows.bisect.dates import bisect_dates
from bugrepro.workflows.options import Options
from bugrepro.workflows.release_axis import ReleaseAxis, release_axes


def bisect(session: Session, options: Options) -> Results:
    [case] = options.cases(one=True, over_releases=True)
    if options.by == "date":
        return bisect_dates(session, case, options)
    if options.save and case.lone:
        raise UsageError(f"--save: {case.path} is a lone script. `repro new` makes a case of it.")
    if options.repo:
        from bugrepro.workflows.fixes.git import check_repository

        check_repository(options.repo)
    session.add_case(case)
    search = None
    try:
        with time_limit(options.budget):
            search = _Search(release_axes(session, case, options)[0], options)
            search.run()
    except OutOfTime as stop:
        if search and search.boundaries:
            search.boundaries.exit_code()
        if options.save:
            session.note("--save wrote nothing, because the search is not complete")
        return within_budget(session, stop)
    assert search.boundaries
    code = search.boundaries.exit_code()
    search.axis.check_listing_is_current()
    if options.save and code is Exit.OK:
        search.save()
    return session.finish(code)


class _Search:
    def __init__(self, axis: ReleaseAxis, options: Options) -> None:
        self.bad = bad = axis.known_bad(options.bad)
        self.good = good = axis.find(options.good, "--good") if options.good else None
        if good == bad:
            raise UsageError(f"--good: {options.good} is the known-bad release. Name another.")
        named = [bad, *filter(None, [good])]
        self.axis = axis = axis.including(named, widen=not options.releases)
        self._options = options
        self.releases = [
            release
            for release in sorted({*axis.releases, *named}, key=lambda each: each.version)
            if self._is_on_the_side(release)
        ]
        if good and good not in self.releases:
            raise UsageError(
                f"--good {options.good} is on the side that --only {options.only} does not search."
            )
        self.boundaries: Boundaries | None = None
        points = [Point(branch(each.version), each.uploaded()) for each in self.releases]
        old = self._earlier_history()
        claims = (old and claim_of(old, release.version) for release in self.releases)
        self.bisection = Bisection(
            axis.session,
            lambda at: self.axis.trial(self.releases[at]),
            len(self.releases),
            self.releases.index(bad),
            axis.session.engine.runs(axis.case),
            points,
            self._reach(points),
            {at: ANSWERS[claim] for at, claim in enumerate(claims) if claim},
        )

    def run(self) -> None:
        bisection, session, options = self.bisection, self.bisection.session, self._options
        self.axis = axis = replace(self.axis, case=confirm_known_bad(bisection, self.axis.case))
        history, names = axis.history, [str(release.version) for release in self.releases]
        blank = Boundary(
            axis.case.name, "release", history.package, "", None, None, history=history.name
        )
        self.boundaries = Boundaries(bisection, axis.case, names, blank, self._amend)
        try:
            if self.good:
                [checked] = bisection.visit([self.releases.index(self.good)])
                if (verdict := checked.cell.verdict) is not Verdict.PASSED:
                    session.remark(f"--good {options.good} is {verdict}, so it was not relied on.")
            self.boundaries.search()
            if options.repo:
                from bugrepro.workflows.bisect.commits import add_commits

                add_commits(session, bisection, self.boundaries.edges, options.repo)
        finally:
            if session.results.boundaries:
                versions = [release.version for release in self.releases]
                verdicts = {
                    versions[at]: each.cell.verdict for at, each in bisection.results.items()
                }
                session.results.ranges = spans(axis.case.name, history, versions, verdicts)
            again = session.replay("bisect", axis.case, *self._arguments())
            info = axis.info([release.version for release in self.releases])
            self.boundaries.record(replace(info, replay=again))

    def save(self) -> None:
        from bugrepro.cases.saving import save_history

        axis, bisection = self.axis, self.bisection
        verdicts = {
            self.releases[at].version: f.cell.verdict for at, f in bisection.results.items()
        }
        history = measured(
            self._earlier_history() or self._new_history(),
            [release.version for release in axis.published],
            verdicts,
            [release.version for release in self.releases],
        )
        # With fewer runs, `matrix` would take a lucky pass for a fix.
        repeat = 2 * bisection.runs if bisection.flaky else 1
        save_history(axis.case, history, repeat)
        bisection.session.remark(
            f"Saved the history '{history.name}' in {axis.case.source}"
            + (f", with repeat = {repeat}." if repeat > axis.case.repeat else ".")
        )

    def _earlier_history(self) -> History | None:
        """The case's history of this package in these very environments."""
        own = self.axis.history
        alike = [
            h for h in self.axis.case.histories if (h.package, h.spec) == (own.package, own.spec)
        ]
        return min(alike, key=lambda history: history.name != own.name, default=None)

    def _new_history(self) -> History:
        """Flags changed the environments, so what an earlier history claims must stay beside it."""
        own = self.axis.history
        taken = {each.name for each in self.axis.case.histories if each.affected is not None}
        names = (own.name, *(f"{own.name}-{number}" for number in range(2, len(taken) + 2)))
        name = next(name for name in names if name not in taken)
        return replace(own, name=name, releases="", affected=None, unjudged=())

    def _is_on_the_side(self, release: Release) -> bool:
        if self._options.only == "fixed":
            return release.version >= self.bad.version
        return self._options.only != "introduced" or release.version <= self.bad.version

    def _reach(self, points: Sequence[Point]) -> SearchLimit:
        branches = tuple(point.branch for point in points)
        if re.search("[>~]|==", self.axis.bounds):
            return SearchLimit(branches, whole=True)
        # Before a compiled package had wheels, each release would be a long build.
        with_wheels = (
            at
            for at, release in enumerate(self.releases)
            if any(file.name.endswith(".whl") for file in release.files)
        )
        compiled = any(map(is_compiled, self.bad.files))
        return SearchLimit(branches, oldest=next(with_wheels) if compiled else 0)

    def _amend(self, edge: Edge, boundary: Boundary) -> Boundary | None:
        if not edge.closed and self._options.only not in (None, boundary.kind):
            return None
        low, high = (
            None if at is None else self.releases[at].version for at in (edge.before, edge.after)
        )
        hidden = [
            release.version
            for release in self.axis.published
            if release not in self.releases
            and (low is None or low < release.version)
            and (high is None or release.version < high)
        ]
        outside = f"outside '{self.axis.bounds}'"
        left_out = {
            str(version): PRE_RELEASE if within(version, [self.axis.bounds]) else outside
            for version in hidden
        }
        # Unlike a pre-release, a final one in between makes the boundary an interval.
        gaps = {
            str(v): outside
            for v in hidden
            if edge.closed and (self.axis.pre or not v.is_prerelease)
        }
        return replace(
            boundary,
            left_out=left_out,
            skipped=(*boundary.skipped, *gaps),
            reasons={**boundary.reasons, **gaps},
            stopped=self._why_stopped(edge, boundary),
        )

    def _why_stopped(self, edge: Edge, boundary: Boundary) -> str:
        if boundary.partial or not boundary.untried:
            return ""
        untried = [
            at for at in edge.between(self.bisection.size) if at not in self.bisection.results
        ]
        first, last = (self.releases[at].version for at in (untried[0], untried[-1]))
        why = "none near them could be judged" if boundary.skipped else "they have no wheels"
        if self.bisection.reach and self.bisection.reach.whole or not edge.introduced:
            return f"{why}. `repro matrix --releases '>={first},<={last}'` runs them all"
        return f"{why}. --releases '>={first}' sends the search further"

    def _arguments(self) -> list[str]:
        options = self._options
        flags = {
            "--history": options.history,
            "--package": None if options.history else self.axis.history.package,
            "--bad": str(self.bad.version),
            "--good": options.good,
            "--releases": options.releases,
            "--only": options.only,
            "--repo": options.repo and str(options.repo),
        }
        words = [word for flag, value in flags.items() if value for word in (flag, value)]
        return [*words, "--pre"] if options.pre else words
