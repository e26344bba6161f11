"""The releases that a bisection searches, and what it says of those that it left out."""

import functools
import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from bugrepro.cases.histories import branch, claim_of
from bugrepro.cases.model import Case, History, within
from bugrepro.environments.planning.releases import Release, is_compiled
from bugrepro.execution.session import Session
from bugrepro.results.model import PRE_RELEASE, Boundary
from bugrepro.search.bisection import Edge, SearchLimit
from bugrepro.support.errors import UsageError
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.axes.base import Search
from bugrepro.workflows.axes.chosen_releases import ChosenReleases
from bugrepro.workflows.axes.nightlies import NightlyAxis, names_a_nightly, nightly_axis
from bugrepro.workflows.axes.releases import ReleaseAxis, release_axes
from bugrepro.workflows.options import BisectOptions

_ARGUMENTS = (
    *("history", "package", "bad", "good", "releases", "only", "repo", "pre", "watch", "nightly"),
    "explain",
)


@dataclass(frozen=True)
class SearchedReleases(ChosenReleases):
    only: str | None  # the one kind of boundary that is asked for

    @functools.cached_property
    def earlier_history(self) -> History | None:
        """The case's history of this package in these very environments."""
        own = self.history
        alike = [h for h in self.case.histories if (h.package, h.spec) == (own.package, own.spec)]
        return min(alike, key=lambda history: history.name != own.name, default=None)

    def claim(self, point: Release) -> Verdict | None:
        return claim_of(self.earlier_history, point.version) if self.earlier_history else None

    def limit(self, start: Release) -> SearchLimit:
        branches = tuple(branch(release.version) for release in self.points)
        if self._has_lower_bound or not any(map(is_compiled, start.files)):
            return SearchLimit(branches, whole=self._has_lower_bound)
        # Before a compiled package had wheels, each release would be a long build.
        wheels = [any(file.name.endswith(".whl") for file in each.files) for each in self.points]
        return SearchLimit(branches, oldest=wheels.index(True))

    def amend(self, edge: Edge, boundary: Boundary, tried: Collection[int]) -> Boundary | None:
        if not edge.closed and self.only == ("fixed" if edge.introduced else "introduced"):
            return None
        low, high = (
            None if at is None else self.order(self.points[at]) for at in (edge.before, edge.after)
        )
        searched = {release.version for release in self.points}
        hidden = [
            release.version
            for release in self.published
            if release.version not in searched
            and (low is None or low < self.order(release))
            and (high is None or self.order(release) < high)
        ]
        outside = f"outside '{self.bounds}'"
        # Unlike a pre-release, a final one in between makes the boundary an interval.
        gaps = {
            str(v): outside for v in hidden if edge.closed and (self.pre or not v.is_prerelease)
        }
        return replace(
            boundary,
            left_out={str(v): PRE_RELEASE if within(v, [self.bounds]) else outside for v in hidden},
            skipped=(*boundary.skipped, *gaps),
            reasons={**boundary.reasons, **gaps},
            stopped=self._why_stopped(edge, boundary, tried),
        )

    @property
    def _has_lower_bound(self) -> bool:
        return bool(re.search("[>~]|==", self.bounds))

    def _why_stopped(self, edge: Edge, boundary: Boundary, tried: Collection[int]) -> str:
        if boundary.partial or not boundary.untried:
            return ""
        untried = [at for at in edge.between(len(self.points)) if at not in tried]
        first, last = (self.points[at].version for at in (untried[0], untried[-1]))
        why = "none near them could be judged" if boundary.skipped else "they have no wheels"
        if self._has_lower_bound or not edge.introduced:
            return f"{why}. `repro matrix --releases '>={first},<={last}'` runs them all"
        return f"{why}. --releases '>={first}' sends the search further"


def release_search(session: Session, case: Case, options: BisectOptions) -> Search[Release]:
    axis = release_axes(session, case, options)[0]
    if options.nightly:
        nightlies = nightly_axis(axis)
        if names_a_nightly(axis, options.bad):
            return _nightly_search(axis, nightlies, options)
    bad = axis.known_bad(options.bad)
    good = axis.find(options.good, "--good") if options.good else None
    if good == bad:
        raise UsageError(f"--good: {options.good} is the known-bad release. Name another.")
    named = [bad, good] if good else [bad]
    axis = axis.including(named, widen=not options.releases)
    both = sorted({*axis.points, *named}, key=axis.order)
    sides = {"introduced": both[: both.index(bad) + 1], "fixed": both[both.index(bad) :]}
    chosen = sides.get(options.only or "", both)
    if good and good not in chosen:
        raise UsageError(
            f"--good {options.good} is on the side that --only {options.only} does not search."
        )
    searched = SearchedReleases.of(axis, chosen, only=options.only)
    package = None if options.history else axis.history.package
    again = options.replace(package=package, bad=str(bad.version))
    return Search(searched, bad, good, again.as_flags(*_ARGUMENTS))


def _nightly_search(
    releases: ReleaseAxis, axis: NightlyAxis, options: BisectOptions
) -> Search[Release]:
    """For a bug that no release has yet."""
    if given := options.as_flags("releases", "only", "repo", "save"):
        raise UsageError(f"{given[0]} does not go with a nightly as --bad. Leave it out.")
    bad, arguments = axis.find(str(options.bad), "--bad"), options.as_flags(*_ARGUMENTS)
    if not options.good or names_a_nightly(releases, options.good):
        return Search(
            axis, bad, axis.find(options.good, "--good") if options.good else None, arguments
        )
    good = releases.find(options.good, "--good")
    of_its_day = [each for each in axis.until(good.uploaded())[-1:] if each != bad]
    return Search(
        axis, bad, next(iter(of_its_day), None), arguments, named_good=releases.trial(good)
    )
