"""A package's nightly builds as an axis. They are in the order of their uploads."""

import datetime
from collections.abc import Collection
from dataclasses import dataclass, fields, replace

from packaging.version import Version

from bugrepro.environments.planning.releases import Release, all_releases
from bugrepro.execution.trial import Trial
from bugrepro.results.model import AxisInfo, Boundary
from bugrepro.search.bisection import Edge, SearchLimit
from bugrepro.support.errors import NoAnswer, UsageError
from bugrepro.workflows.axes.releases import ReleaseAxis

NIGHTLY = "nightly"


@dataclass(frozen=True)
class NightlyAxis(ReleaseAxis):
    # Its ends are known already, as when it only narrows a boundary between releases.
    is_window: bool = False

    def trial(self, point: Release) -> Trial:
        trial, name = super().trial(point), self.name(point)
        location = trial.location.at(nightly=name, history=self.history.name)
        return replace(trial, location=replace(location, release=name))

    def info(self, also: Collection[Version] = ()) -> AxisInfo:
        return replace(super().info(), kind=NIGHTLY, left_out=())

    def limit(self, start: Release) -> SearchLimit | None:
        return None

    def amend(self, edge: Edge, boundary: Boundary, tried: Collection[int]) -> Boundary | None:
        return boundary if edge.closed or not self.is_window else None

    def since(self, release: Release) -> list[Release]:
        """Those that came after it."""
        return self.points[len(self.until(release.uploaded())) :]

    def until(self, time: datetime.datetime | None) -> list[Release]:
        return [each for each in self.points if time and (each.uploaded() or time) <= time]


def nightly_axis(axis: ReleaseAxis) -> NightlyAxis:
    engine, package = axis.session.engine, axis.history.package
    profile = engine.profiles.of(package)
    if not profile.nightlies:
        raise UsageError(
            f"--nightly: no profile names the nightly builds of {package}. Give it one with "
            "'nightlies', or name their index with --index-url and add --pre."
        )
    builds = all_releases(engine.index.files, profile, profile.nightlies[-1])
    builds = sorted((each for each in builds if each.files and each.uploaded()), key=axis.order)
    if not builds:
        raise NoAnswer(f"{engine.index.name} has no dated builds of {profile.nightlies[-1]}.")
    history = replace(axis.history, affected=None)
    own = replace(axis, history=history, published=builds, bounds="", chosen=builds, only=None)
    return NightlyAxis(**{each.name: getattr(own, each.name) for each in fields(ReleaseAxis)})


def names_a_nightly(axis: ReleaseAxis, text: str | None) -> bool:
    return bool(text and "dev" in text and not any(str(r.version) == text for r in axis.published))
