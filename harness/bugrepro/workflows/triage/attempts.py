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
from bugrepro.environments.planning.releases import Release, all_releases, releases_called
from bugrepro.execution.session import Session
from bugrepro.issues.code import Script
from bugrepro.issues.cues import Concern
from bugrepro.issues.reading import Reading
from bugrepro.issues.requirements import requirements_of
from bugrepro.support import values
from bugrepro.support.errors import Untestable, UsageError
from bugrepro.symptoms.source import leaves_tests_to_a_runner
from bugrepro.workflows.allowed_packages import Rationed, limits_reports, ration
from bugrepro.workflows.axes.nightlies import nightly_axis
from bugrepro.workflows.axes.releases import ReleaseAxis
from bugrepro.workflows.options import TriageOptions
from bugrepro.workflows.reports import vocabulary_of

SCRIPT = "bug.py"
HANG_SECONDS = 60
MAX_RELEASES = 4
MAX_HELD = 8
_SLACK = datetime.timedelta(days=180)
_YEAR = datetime.timedelta(days=365)


@dataclass(frozen=True)
class Attempt:
    script: Script
    release: Release
    variables: tuple[tuple[str, str], ...] = ()
    held: tuple[str, ...] = ()  # requirements with the versions that the report gives
    added: tuple[str, ...] = ()  # what turned out to be needed too
    python: str | None = None
    date: values.When = "release"


class Attempts:
    def __init__(self, session: Session, reading: Reading, options: TriageOptions) -> None:
        assert reading.package
        self.session, self.reading, self.options = session, reading, options
        self.package, engine = reading.package, session.engine
        self.profile, self.vocabulary = (
            engine.profiles.of(self.package),
            vocabulary_of(engine.profiles),
        )
        self._is_limited = limits_reports(engine, options)
        self.published = all_releases(engine.index.files, self.profile, self.package)
        self.usable = [each for each in self.published if each.files]
        self.finals = [
            each for each in self.usable if not each.version.is_prerelease
        ] or self.usable

    def needs(self, script: Script) -> tuple[list[str], list[str]]:
        """Its other requirements, and the modules that no package provides."""
        wanted, own = requirements_of(script.text, self.reading, self.vocabulary)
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
        wanted = (*others, *attempt.held, *attempt.added)
        if not (self._is_limited and wanted):
            return Rationed(wanted)
        alone = self._axis(attempt, ()).trial(attempt.release)
        installed = list(map(name_of, alone.spec.effective_requirements))
        with contextlib.suppress(Untestable):  # the attempt's own run will tell why
            installed += self.session.lock_of(alone).versions
        return ration(self.session.engine, wanted, installed)

    def axis(self, attempt: Attempt) -> ReleaseAxis:
        return self._axis(attempt, self.requirements(attempt).allowed)

    def _axis(self, attempt: Attempt, others: Sequence[str]) -> ReleaseAxis:
        source = attempt.script.text.encode()
        spec = Spec(
            requires=(f"{self.package}=={attempt.release.version}", *others),
            python=attempt.python,
            date=attempt.date,
            variables=dict(attempt.variables),
            assignments=assignments_in(source),
        )
        spec = self.options.case_flags.apply(spec)
        case = Case(
            name="report",
            path=Path(SCRIPT),
            pins={REPORTED: Pin(REPORTED, spec)},
            lone=True,
            files={SCRIPT: source},
            on_disk=False,
            title=self.reading.title or "report",
            report=self.reading.url,
            timeout=HANG_SECONDS if Concern.HANG in self.reading.concerns else None,
            probe=not self.options.no_probe,
        )
        if leaves_tests_to_a_runner(source):
            case = replace(under_pytest(replace(case, lone=False), None), lone=True)
        history = History(self.package, spec, self.package)
        is_early = attempt.release.version.is_prerelease
        axis = ReleaseAxis(self.session, case, history, self.published, "", is_early)
        axis = replace(axis, date_is_earliest=not self.options.date)
        return axis if attempt.release in self.published else nightly_axis(axis)

    def bad_releases(self) -> list[Release]:
        """The likeliest first. Empty if the report names only releases that cannot be had."""
        stated = [self.options.bad] if self.options.bad else self._stated()
        found = [release for text in stated for release in self._meant_by(text)]
        if self.options.bad and not found:
            raise UsageError(
                f"--bad: the index has no {self.package} {self.options.bad}. Check it."
            )
        if not stated or (not found and any("dev" in text for text in stated)):
            day = self.reading.date
            earlier = (
                self._current(self.finals, (day or self.session.engine.today) - n * _YEAR)
                for n in (1, 2, 4)
            )
            found = [self._current(self.finals, day), *earlier] if self.finals else []
        elif found and self.reading.date and not self.options.bad:
            # "2.0 and later" names its first release, and its author may have had the newest.
            current = self._current(self.finals, self.reading.date)
            found += [current] * (current.version > found[0].version)
        good, day = self.good_release(), self.reading.date
        # A release that came after the report is misread, or was a nightly then.
        found.sort(
            key=lambda r: bool(day and (when := r.uploaded()) and when.date() > day + _SLACK)
        )
        return [each for each in dict.fromkeys(found) if each != good][:MAX_RELEASES]

    def good_release(self) -> Release | None:
        stated = [self.options.good] if self.options.good else self.reading.releases.good
        found = [release for text in stated for release in self._meant_by(text)[:1]]
        if self.options.good and not found:
            raise UsageError(
                f"--good: the index has no {self.package} {self.options.good}. Check it."
            )
        bad = self.options.bad or next(iter(self.reading.releases.bad), None)
        return next((r for r in found if r in self.usable and str(r.version) != bad), None)

    def other_settings(self, attempt: Attempt, installed: Sequence[str]) -> Iterator[Attempt]:
        """What the reporter may have had, in the place of what came with the release."""
        family = self.session.engine.profiles.family
        present = set(map(family, installed)) - {self.package}
        stated = sorted(self.reading.packages.items(), key=lambda pair: pair[1].listed)
        held = tuple(
            f"{family(name)}=={Version(found.value).public}{'.*' * (found.value.count('.') < 2)}"
            for name, found in stated
            if family(name) in present and "dev" not in found.value
        )[:MAX_HELD]
        day, uploaded = self.reading.date, attempt.release.uploaded()
        if day and uploaded and day > uploaded.date() + datetime.timedelta(days=14):
            yield replace(attempt, date=min(day, self.session.engine.today))
        yield replace(attempt, held=held)
        with contextlib.suppress(ValueError):
            python = self.reading.python.value if self.reading.python else ""
            yield replace(attempt, held=held, python=values.python(".".join(python.split(".")[:2])))
        if not day:
            yield replace(attempt, date="today")

    def backends(self) -> list[tuple[tuple[str, str], ...]]:
        """Those that the report names, and then the usual ones."""
        return [
            ((variable, value),)
            for variable, usual in self.profile.backends.items()
            for value in dict.fromkeys([*usual, *self.reading.named_backends])
        ]

    def _stated(self) -> list[str]:
        pinned = [
            str(version)
            for text in self.reading.installs
            if self.vocabulary.package(name_of(text)) == self.package
            if (version := exact_version(Requirement(text)))
        ]
        releases = self.reading.releases
        return [
            *releases.bad,
            *(text for text in pinned if text not in releases.good),
            *releases.others,
        ]

    def _meant_by(self, text: str) -> list[Release]:
        try:
            version = self.profile.plain(self.profile.names[-1], Version(Version(text).public))
        except ValueError:
            return []
        if version.is_devrelease:
            return self._near_a_development_build(version)
        is_partial = len(version.release) < 3 and not version.is_prerelease
        if not is_partial:
            final = Version(version.base_version)
            return releases_called(self.usable, version) or releases_called(self.usable, final)
        patches = [
            r for r in self.finals if r.version.release[: len(version.release)] == version.release
        ]
        return (
            [self._current(patches, self.reading.date), patches[0], patches[-1]] if patches else []
        )

    def _near_a_development_build(self, version: Version) -> list[Release]:
        files, nightlies = self.session.engine.index.files, self.profile.nightlies
        builds = all_releases(files, self.profile, nightlies[-1]) if nightlies else []
        around = (
            [r for r in self.finals if r.version < version][-1:] if any(version.release) else []
        )
        around += [r for r in self.finals if r.version > version][:1] if around else []
        return [*around, *(each for each in releases_called(builds, version) if each.files)]

    def _current(self, releases: Sequence[Release], day: datetime.date | None) -> Release:
        """The newest on that day."""
        out = [r for r in releases if not day or ((when := r.uploaded()) and when.date() <= day)]
        return next((each for each in reversed(out) if not each.yanked), (out or releases)[0])
