"""The releases of one package, as an axis along which a case is run."""

import datetime
import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from bugrepro.cases.histories import branch, claim_of
from bugrepro.cases.model import Case, History, Spec, within
from bugrepro.cases.variants import Variant, flags_for, varied, varied_spec, with_variant
from bugrepro.environments.planning.releases import (
    Release,
    all_releases,
    is_compiled,
    releases_called,
)
from bugrepro.execution.session import Session
from bugrepro.execution.stored_locks import stored_lock
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import AxisInfo, Boundary, Location
from bugrepro.search.bisection import Edge, Point, SearchLimit
from bugrepro.support import values
from bugrepro.support.errors import NoAnswer, UsageError, suggest
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.axes.base import Alternative, Axis
from bugrepro.workflows.axes.left_out import has_lower_bound, with_what_was_left_out
from bugrepro.workflows.axes.pythons import both_ends, on_python
from bugrepro.workflows.options import Releases
from bugrepro.workflows.pins import subject_of


@dataclass(frozen=True)
class ReleaseAxis(Axis[Release]):
    history: History
    published: list[Release]  # all of them, in version order
    bounds: str
    pre: bool
    # The history's date then holds only for the releases that were out by it.
    date_is_earliest: bool = field(default=False, kw_only=True)
    chosen: list[Release] | None = field(default=None, kw_only=True)  # in the place of the bounds
    only: str | None = field(default=None, kw_only=True)  # the one kind of boundary that is wanted

    @functools.cached_property
    def points(self) -> list[Release]:
        return self.chosen or [
            release
            for release in self.published
            if within(release.version, [self.bounds])
            and (self.pre or not release.version.is_prerelease)
        ]

    @property
    def held(self) -> list[str]:
        """The requirements that bound a version while the package moves."""
        spec, family = self.history.spec, self.session.engine.profiles.family
        partners = self.session.engine.profiles.partners(self.history.package)
        others = (
            r
            for r in (*spec.requires, *spec.overrides)
            if family(r) != family(self.history.package)
            and (r in spec.overrides or family(r) not in partners)
        )
        return [text for text in dict.fromkeys(others) if Requirement(text).specifier]

    @property
    def newest(self) -> Release:
        finals = [each for each in self.published if not each.version.is_prerelease]
        return (finals or self.published)[-1]

    @property
    def is_of_nightlies(self) -> bool:
        return self._is_nightly(self.published[-1])

    def order(self, point: Release) -> tuple[float, Version]:
        """Some nightly builds carry the number of an earlier release, so those go by time."""
        uploaded = point.uploaded() if self._is_nightly(point) else None
        return uploaded.timestamp() if uploaded else 0, point.version

    def varied(self, variant: Variant) -> Self:
        if not variant:
            return self
        own = self.history
        name, spec = with_variant(own.name, variant), varied_spec(own.spec, variant)
        history = replace(own, name=name, spec=spec, affected=None)
        flags = (*self.flags, *flags_for(variant))
        return replace(self, case=varied(self.case, variant), history=history, flags=flags)

    def name(self, point: Release) -> str:
        return str(point.version)

    def branch(self, point: Release) -> Point:
        return Point(None if self._is_nightly(point) else branch(point.version), point.uploaded())

    @functools.cached_property
    def earlier_history(self) -> History | None:
        """The case's history of this package in these very environments."""
        own, spec = self.history, self.history.spec.without_secrets
        alike = [h for h in self.case.histories if (h.package, h.spec) == (own.package, spec)]
        return min(alike, key=lambda history: history.name != own.name, default=None)

    def claim(self, point: Release) -> Verdict | None:
        history = None if self._is_nightly(point) else self.earlier_history
        return claim_of(history, point.version) if history else None

    def limit(self, start: Release) -> SearchLimit | None:
        branches = tuple(branch(release.version) for release in self.points)
        if has_lower_bound(self.bounds) or not any(map(is_compiled, start.files)):
            return SearchLimit(branches, whole=has_lower_bound(self.bounds))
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
        untried = [self.points[at] for at in edge.between(len(self.points)) if at not in tried]
        return with_what_was_left_out(boundary, self.bounds, self.pre, hidden, untried)

    def info(self, also: Collection[Version] = ()) -> AxisInfo:
        """`also` are releases that were run although they are outside the bounds."""
        versions = {*(release.version for release in self.points), *also}
        hidden = tuple(str(r.version) for r in self.published if r.version not in versions)
        names = (self.case.name, "release", self.history.package, self.history.name)
        return AxisInfo(*names, len(versions), hidden, tuple(self.held), condition=self.condition)

    def including(self, named: Sequence[Release], *, widen: bool) -> Self:
        """Widens the axis to hold these releases and their neighbours, so that none is missed."""
        axis = replace(self, pre=self.pre or any(each.version.is_prerelease for each in named))
        outside = [each.version for each in named if not within(each.version, [self.bounds])]
        if not (widen and outside):
            return axis
        self.session.note(
            f"{outside[0]} is outside the history's releases, '{self.bounds}', so the search is "
            "not held to those"
        )
        return replace(axis, bounds="")

    def check_listing_is_current(self) -> None:
        engine = self.session.engine
        if engine.index.outdated & set(engine.profiles.of(self.history.package).all_names):
            raise NoAnswer(
                f"the index did not answer, so newer releases of {self.history.package} may be "
                "missing from this. Run it again, and it resumes."
            )

    def trial(self, point: Release) -> Trial:
        case, history = self.case, self.history
        name = history.name.removesuffix(with_variant("", history.spec.variant))
        declared = any(name == each.name for each in case.histories)
        choice = ("--history", name) if declared else ("--package", history.package)
        pre = ["--pre"] if point.version.is_prerelease else []
        only = ("--releases", f"=={point.version}", *pre)
        if self._is_nightly(point) and point.distribution != history.package:
            only = ("--releases", f"=={point.version}", "--nightly")
        claimed = within(point.version, [history.releases]) and not self._is_nightly(point)
        location = Location(
            case=case.name,
            script=case.script,
            expected=history.expects(point.version) if claimed else None,
            package=history.package,
            package_release=str(point.version),
            history=history.name,
            yanked=point.yanked,
            replay=self.session.replay(
                "matrix", case, *choice, *only, *self._bad_flag(), *self.flags
            ),
        ).at(release=str(point.version), history=history.name)
        keywords = case.pin().inputs
        spec, uploaded = history.spec, point.uploaded()
        if self.date_is_earliest and isinstance(spec.date, datetime.date) and uploaded:
            spec = spec if uploaded.date() < spec.date else replace(spec, date="release")
        return Trial(case, spec, location, case.symptoms, None, point, keywords, reuse=True)

    def alternatives(self, point: Release, passed: TrialResult) -> list[list[Alternative[Release]]]:
        """Reporters often have newer dependencies than the release's day, or an unusual Python."""
        own, lock = self.history.spec, passed.lock
        assert lock
        ways = [[replace(own, date="today")]] if own.date == "release" and lock.date else []
        if not own.python:
            ends = both_ends(self.session.engine.planner.pythons(own, point), lock.python)
            ways += ([on_python(own, each, lock.date) for each in end] for end in ends)
        return [[self._alternative(spec, point) for spec in way] for way in ways]

    def _alternative(self, spec: Spec, point: Release) -> Alternative[Release]:
        own, words, flags = self.history.spec, [], []
        if spec.python != own.python:
            words.append(f"on Python {spec.python}")
            flags += ["--python", str(spec.python)]
        if spec.date != own.date:
            words.append("with the newest dependencies that fit")
            flags += ["--date", str(spec.date)]
        history = replace(self.history, spec=spec, affected=None)
        return Alternative(
            " ".join(words), replace(self, history=history, flags=tuple(flags)), point
        )

    def find(self, text: str, flag: str) -> Release:
        try:
            version = values.version(text)
        except ValueError as error:
            raise UsageError(f"{flag}: {error} A commit needs `bisect --repo CLONE`.") from None
        profile = self.session.engine.profiles.of(self.history.package)
        plain = {version, *(profile.plain(name, version) for name in profile.names)}
        fitting = [
            found for each in sorted(plain) for found in releases_called(self.published, each)
        ]
        if not fitting:
            near = [str(r.version) for r in self.published if r.version < version][-2:]
            near += [str(r.version) for r in self.published if r.version > version][:2]
            raise UsageError(
                f"{flag}: the index has no {self.history.package} {text}. The nearest are "
                f"{', '.join(near)}; --find-links can bring a wheel that is gone."
            )
        return fitting[-1]

    def reported(self) -> Release | None:
        """The release in the case's reported pin."""
        engine, pin = self.session.engine, self.case.pin()
        lock = stored_lock(self.case, pin, engine.profiles)
        if lock is None and pin.spec.requires:
            with self.session.reporter.task(self.case.name) as say:
                lock = engine.locks.of_spec(pin.spec, say)
        reported = lock and engine.profiles.installed(self.history.package, lock.versions)
        return next((r for r in self.published if reported and r.version == reported[1]), None)

    def known_bad(self, given: str | None) -> Release:
        if given:
            return self.find(given, "--bad")
        own = self.reported()
        claimed = [r for r in self.points if self.history.expects(r.version) is Verdict.REPRODUCED]
        if own and within(own.version, [self.bounds]) and (own in claimed or not claimed):
            return own
        if claimed:
            return claimed[-1]
        raise UsageError(
            f"{self.case.source}: its reported pin has no {self.history.package} among the "
            "releases to search. Name one that has the bug, with --bad VERSION, or another "
            "package, with --package NAME."
        )

    def _bad_flag(self) -> tuple[str, ...]:
        case = self.case
        return ("--bad", case.learnt_on, *case.learnt_with) if case.learnt_on else ()

    def _is_nightly(self, point: Release) -> bool:
        return point.distribution in self.session.engine.profiles.of(self.history.package).nightlies


def release_axes(session: Session, case: Case, options: Releases) -> list[ReleaseAxis]:
    """All of the case's histories, unless the request chooses one."""
    return [
        _release_axis(session, case, history, options)
        for history in _histories(session, case, options)
    ]


def _histories(session: Session, case: Case, options: Releases) -> list[History]:
    profiles = session.engine.profiles
    if options.history:
        named = [history for history in case.histories if history.name == options.history]
        if not named:
            remedy = suggest(options.history, [history.name for history in case.histories])
            raise UsageError(f"{case.source}: no history is named '{options.history}'. {remedy}")
        return named
    if case.histories and not options.package:
        return list(case.histories)
    package = options.package or subject_of(case, case.pin(), profiles)
    if not package:
        raise UsageError(f"{case.source}: does not say whose releases to try. Add --package NAME.")
    names = {*profiles.of(package).listed_under(package), package}
    own = [h for h in case.histories if names & {*profiles.of(h.package).listed_under(h.package)}]
    # The pin's Python and date belong to one release; every other needs its own.
    spec = replace(case.pin().spec, python=None, date="release")
    return own or [History(package, spec, package)]


def _release_axis(session: Session, case: Case, history: History, options: Releases) -> ReleaseAxis:
    engine = session.engine
    profile = engine.profiles.of(history.package)
    spec = replace(history.spec, python_range=case.pin().spec.python_range)
    history = replace(history, spec=options.case_flags.apply(spec))
    published = all_releases(engine.index.files, profile, history.package)
    if not _mentions(published, options.bad):
        for name in profile.listed_under(history.package):
            engine.index.refresh(name)
        published = all_releases(engine.index.files, profile, history.package)
    if not published:
        raise NoAnswer(f"the index has no releases of '{history.package}'. Check the name.")
    family = engine.profiles.family
    for text in (*options.case_flags.requires, *options.case_flags.overrides):
        if family(text) == family(history.package) and Requirement(text).specifier:
            session.note(
                f"--requires or --override {text} does not hold {history.package}, which is the "
                "package that moves; --releases bounds it"
            )
    for text in history.spec.requires:
        if (
            family(text) in engine.profiles.partners(history.package)
            and Requirement(text).specifier
        ):
            session.note(f"{text} moves along with {history.package}; --override would hold it")
    pre = (
        options.pre
        or history.package in profile.nightlies
        or bool(SpecifierSet(options.releases or "").prereleases)
    )
    axis = ReleaseAxis(session, case, history, published, options.releases or history.releases, pre)
    if not options.bad or (options.nightly and not _mentions(published, options.bad)):
        return axis
    return axis.including([axis.find(options.bad, "--bad")], widen=False)


def _mentions(published: list[Release], text: str | None) -> bool:
    """False for a release that may have come out since the list was fetched."""
    try:
        version = Version(text or "")
    except ValueError:
        return True
    return bool(releases_called(published, version)) or any(r.exact == version for r in published)
