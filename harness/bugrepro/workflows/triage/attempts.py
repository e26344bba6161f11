"""The ways in which a report may be meant: its script, its release, its backend and its setting."""

import contextlib
import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from bugrepro.cases.assignments import assignments_in
from bugrepro.cases.load import under_pytest
from bugrepro.cases.model import REPORTED, Case, History, Pin, Spec, exact_version, name_of
from bugrepro.environments.planning.releases import Release, releases_called
from bugrepro.execution.session import Session
from bugrepro.issues.reading import Reading
from bugrepro.issues.script import Script
from bugrepro.support import values
from bugrepro.support.errors import Untestable
from bugrepro.symptoms.source import leaves_tests_to_a_runner
from bugrepro.workflows.allowed_packages import Rationed, limits_reports, ration
from bugrepro.workflows.axes.nightlies import NightlyAxis, nightly_axis
from bugrepro.workflows.axes.releases import ReleaseAxis
from bugrepro.workflows.options import TriageOptions
from bugrepro.workflows.triage.releases import Candidates

SCRIPT = "bug.py"
HANG_SECONDS = 60
MAX_HELD = 8


@dataclass(frozen=True)
class Attempt:
    script: Script
    release: Release
    variables: tuple[tuple[str, str], ...] = ()
    held: tuple[str, ...] = ()  # requirements with the versions that the report gives
    is_forced: bool = False  # they are held even against what other packages declare
    added: tuple[str, ...] = ()  # what turned out to be needed too
    python: str | None = None
    date: values.When = "release"
    is_alone: bool = False  # the script's other requirements are left out, as they cannot be had

    def on(self, release: Release) -> "Attempt":
        return replace(self, release=release)

    def is_like(self, other: "Attempt") -> bool:
        """Whether the two differ only in their release."""
        return self.on(other.release) == other


class Attempts:
    def __init__(
        self, session: Session, reading: Reading, options: TriageOptions, name: str
    ) -> None:
        """`name` is that of its cells."""
        assert reading.package
        self.session, self.reading, self.options, self.name = session, reading, options, name
        self.package, engine = reading.package, session.engine
        self.profile, self.releases = (
            engine.profiles.of(self.package),
            Candidates(engine, reading, options),
        )
        self._is_limited = limits_reports(engine, options)

    def needs(self, script: Script) -> tuple[list[str], list[str]]:
        """Its other requirements, and the modules that no package provides."""
        wanted, own = self.reading.needs(script)
        known = [text for text in wanted if self.may_exist(name_of(text))]
        return known, [*own, *(name_of(text) for text in wanted if text not in known)]

    def may_exist(self, package: str) -> bool:
        """A private index is not asked, since the answer would show in the comment."""
        engine = self.session.engine
        return self._is_limited or any(map(engine.index.files, engine.profiles.of(package).names))

    def requirements(self, attempt: Attempt) -> Rationed:
        """All that the report chooses beside the package itself."""
        held = set(map(name_of, attempt.held))
        others = [text for text in self.needs(attempt.script)[0] if name_of(text) not in held]
        wanted = (*([] if attempt.is_alone else others), *attempt.held, *attempt.added)
        if not (self._is_limited and wanted):
            return Rationed(wanted)
        alone = self._axis(attempt, ()).trial(attempt.release)
        installed = list(map(name_of, alone.spec.effective_requirements))
        with contextlib.suppress(Untestable):  # the attempt's own run will tell why
            installed += self.session.lock_of(alone).versions
        return ration(self.session.engine, wanted, installed)

    def axis(self, attempt: Attempt) -> ReleaseAxis:
        return self._axis(attempt, self.requirements(attempt).allowed)

    def axis_over(
        self, attempt: Attempt, axis: ReleaseAxis, since: Version | None = None
    ) -> ReleaseAxis:
        """With the final releases, and those that the report names."""
        releases = self.releases
        finals = (each for each in releases.published if not each.version.is_prerelease)
        older = (
            each
            for each in finals
            if each.version < releases.newest.version and (each.files or not since)
        )
        named = {*older, releases.newest, attempt.release, *filter(None, [releases.good])}
        points = (each for each in named if not since or each.version >= since)
        return (
            axis
            if isinstance(axis, NightlyAxis)
            else replace(axis, chosen=sorted(points, key=axis.order))
        )

    def _axis(self, attempt: Attempt, others: Sequence[str]) -> ReleaseAxis:
        source = attempt.script.text.encode()
        spec = Spec(
            requires=(f"{self.package}=={attempt.release.version}", *others),
            overrides=tuple(r for r in others if attempt.is_forced and r in attempt.held),
            python=attempt.python,
            preferred_python=self.reading.python,
            date=attempt.date,
            variables=dict(attempt.variables),
            assignments=assignments_in(source),
        )
        spec = self.options.case_flags.apply(spec)
        case = Case(
            name=self.name,
            path=Path(SCRIPT),
            pins={REPORTED: Pin(REPORTED, spec)},
            lone=True,
            files={SCRIPT: source},
            on_disk=False,
            title=self.reading.title or "report",
            report=self.reading.url,
            timeout=HANG_SECONDS if self.reading.is_about("hang") else None,
            probe=not self.options.no_probe,
        )
        if leaves_tests_to_a_runner(source):
            case = replace(under_pytest(replace(case, lone=False), None), lone=True)
        history = History(self.package, spec, self.package)
        is_early = attempt.release.version.is_prerelease
        axis = ReleaseAxis(self.session, case, history, self.releases.published, "", is_early)
        axis = replace(axis, date_is_earliest=not self.options.date)
        return axis if attempt.release in self.releases.published else nightly_axis(axis)

    def as_listed(self, attempt: Attempt, installed: Sequence[str]) -> Iterator[Attempt]:
        """With the versions of each of the report's two lists, the later one first."""
        family = self.session.engine.profiles.family
        for own in reversed(self.reading.lists):
            exact = ((family(t), exact_version(Requirement(t))) for t in own.requirements)
            versions = {name: Version(version.public) for name, version in exact if version}
            number = versions.pop(self.package, attempt.release.version)
            release = next(iter(releases_called(self.releases.published, number)), attempt.release)
            present = sorted(versions.keys() & set(map(family, installed)))
            held = tuple(f"{name}=={versions[name]}" for name in present)
            yield replace(attempt, release=release, held=held, is_forced=True, python=own.python)

    def other_settings(self, attempt: Attempt, installed: Sequence[str]) -> Iterator[Attempt]:
        """What the reporter may have had, in the place of what came with the release."""
        family, reading = self.session.engine.profiles.family, self.reading
        present = set(map(family, installed)) - {self.package}
        held = tuple(
            f"{family(name)}=={version}{'.*' * (version.count('.') < 2)}"
            for name, version in reading.versions.items()
            if family(name) in present and "dev" not in version
        )[:MAX_HELD]
        yield replace(attempt, held=held)
        day, uploaded = reading.date, attempt.release.uploaded()
        if day and uploaded and day > uploaded.date() + datetime.timedelta(days=14):
            yield replace(attempt, date=min(day, self.session.engine.today))
        if reading.python == "2.7":
            yield replace(attempt, python=reading.python)
        if not day:
            yield replace(attempt, date="today")

    def backends(self) -> list[tuple[tuple[str, str], ...]]:
        """Those that the report names, and then the usual ones."""
        return [
            ((variable, value),)
            for variable, usual in self.profile.backends.items()
            for value in dict.fromkeys([*usual, *self.reading.named_backends])
        ]
