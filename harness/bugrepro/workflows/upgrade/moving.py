"""One package of an environment, moved to another release along with what that one needs."""

import datetime
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from packaging.requirements import Requirement
from packaging.version import Version

from bugrepro.environments.planning import pythons
from bugrepro.environments.planning.locks import Lock
from bugrepro.environments.planning.planner import Plan
from bugrepro.execution.cells import unjudged_cell, untested
from bugrepro.execution.engine import Engine
from bugrepro.execution.session import Task
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import PRE_RELEASE, AxisInfo, Boundary
from bugrepro.search.bisection import Edge
from bugrepro.search.blame import PYTHON
from bugrepro.support.errors import Unresolvable, Untestable
from bugrepro.support.python_versions import minor_of
from bugrepro.support.scheduling import run_grouped
from bugrepro.support.steps import ReportStep
from bugrepro.workflows.axes.base import Axis
from bugrepro.workflows.upgrade.listed import Listed, without_marker


@dataclass(frozen=True)
class MovingAxis(Axis[str]):
    """Releases of a package, or Pythons, in an environment that shows the bug."""

    listed: Listed
    own: Trial
    package: str
    versions: list[str]
    failing: Lock
    passing: Lock | None = None  # the known environment at the other end
    held: Collection[str] = ()  # they are never taken back, since that would hide the bug

    @property
    def points(self) -> list[str]:
        return self.versions

    @property
    def kind(self) -> str:
        return "python" if self.package == PYTHON else "release"

    def info(self) -> AxisInfo:
        return AxisInfo(self.case.name, self.kind, self.package, self.package, len(self.versions))

    def trial(self, point: str) -> Trial:
        ends = filter(None, (self.failing, self.passing))
        lock = next((each for each in ends if version_in(each, self.package) == point), None)
        location = self.own.location.at(**{self.kind: point, "history": self.package})
        return replace(self.own, lock=lock, location=replace(location, history=self.package))

    def task(self, trial: Trial) -> Task[TrialResult]:
        label = f"{self.case.name} {self.package} {trial.location.point}"
        return Task(label, self._run, trial, is_local=True)

    def amend(self, edge: Edge, boundary: Boundary, tried: Collection[int]) -> Boundary | None:
        if not (boundary.before and boundary.after):
            return None
        releases = self.listed.releases_of(self.package) if self.kind == "release" else []
        low, high = Version(boundary.before), Version(boundary.after)
        early = (r.version for r in releases if r.version.is_prerelease and low < r.version < high)
        return replace(boundary, left_out=dict.fromkeys(map(str, early), PRE_RELEASE))

    def _run(self, engine: Engine, trial: Trial, say: ReportStep) -> TrialResult:
        point = trial.location.point
        try:
            if trial.lock or self.kind == "python":
                lock = trial.lock or on_python(
                    self.listed, self.failing.versions, point, self.passing
                )
            else:
                lock = self._moved(Version(point), say)
            found = self.session.run_trial(engine, replace(trial, lock=lock), say)
        except Untestable as error:
            found = untested(unjudged_cell(trial), None, error)
        return replace(found, cell=replace(found.cell, package=self.package, package_release=point))

    def _moved(self, version: Version, say: ReportStep) -> Lock:
        lock, listed = self.failing, self.listed
        if not (release := listed.release(self.package, version, lock.python)):
            raise Unresolvable(f"it has no file for Python {lock.python}")
        packages = {each.name: each for each in lock.packages}
        # What the user's own environment disregards stays so.
        held = {*self.held, *(r.name for _, r in unmet(listed, lock, lock, [self.package]))}
        packages[self.package] = listed.locked(release, lock.python)
        moved = replace(lock, packages=tuple(sorted(packages.values())))
        needed = [r for _, r in unmet(listed, moved, moved, [self.package])]
        if needed := [each for each in needed if each.name in packages or each.name not in held]:
            uploaded = release.uploaded()
            day = uploaded and uploaded.date() + datetime.timedelta(days=1)
            # What has to be added is of the release's day, when the two were known to work.
            kept = tuple(f"{name}=={version}" for name, version in lock.versions.items())
            plan = Plan(lock.python, day, tuple(map(without_marker, needed)), preferred=kept)
            plan = replace(plan, excludes=(self.package,), exempt=kept)
            for each in self.session.engine.locks.of_plan(plan, say).packages:
                old = packages.get(each.name)
                is_later = not old or Version(each.version) > Version(old.version)
                if is_later or (each.name not in held and old and each.version != old.version):
                    packages[each.name] = each
        return replace(lock, packages=tuple(sorted(packages.values())))


def on_python(listed: Listed, versions: Mapping[str, str], python: str, other: Lock | None) -> Lock:
    """A release that has no file for this Python gives way to the other lock's."""
    packages, others = [], other.versions if other else {}
    for name, version in {**others, **versions}.items():
        choices = map(Version, (version, others.get(name, version)))
        if release := next(filter(None, (listed.release(name, v, python) for v in choices)), None):
            packages.append(listed.locked(release, python))
        elif name in versions:
            raise Unresolvable(f"{name} {version} has no file for Python {python}")
    return Lock(python, other.date if other else None, tuple(sorted(packages)))


def versions_between(listed: Listed, package: str, ends: Collection[str]) -> list[str]:
    """With the ends."""
    if package == PYTHON:
        known = set(map(Version, pythons.available(listed.session.engine.today)))
    else:
        releases = listed.releases_of(package)
        known = {Version(r.exact.public) for r in releases if not r.exact.is_prerelease}
    low, high = sorted(map(Version, ends))
    return list(map(str, [low, *sorted(each for each in known if low < each < high), high]))


def version_in(lock: Lock, package: str) -> str | None:
    """Without the mark of a build."""
    if package == PYTHON:
        return minor_of(lock.python)
    return Version(lock.versions[package]).public if package in lock.versions else None


def unmet(
    listed: Listed, own: Lock, other: Lock, names: Collection[str] | None = None
) -> Iterator[tuple[str, Requirement]]:
    """What the packages of one lock declare, and the other does not fulfil."""
    family = listed.session.engine.profiles.of
    exact = other.versions
    versions = {family(name).name: version for name, version in exact.items()}
    packages = [each for each in own.packages if names is None or each.name in names]
    declared = run_grouped(lambda each: listed.needs(each, own.python), packages, repr, 8)
    for package, needs in zip(packages, declared, strict=True):
        for each in needs:
            version = exact.get(each.name) or versions.get(family(each.name).name)
            if not (version and each.specifier.contains(version, prereleases=True)):
                yield package.name, each
