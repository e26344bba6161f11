"""The releases on which a report is run first. A version is a hint, and never a reason to stop."""

import datetime
from collections.abc import Sequence

from packaging.requirements import Requirement
from packaging.version import Version

from bugrepro.cases.model import exact_version, name_of
from bugrepro.environments.planning.releases import Release, all_releases, releases_called
from bugrepro.execution.engine import Engine
from bugrepro.issues.findings import Roles
from bugrepro.issues.reading import Reading
from bugrepro.support.errors import UsageError
from bugrepro.workflows.options import TriageOptions

MAX_NAMED = 4


class Candidates:
    def __init__(self, engine: Engine, reading: Reading, options: TriageOptions) -> None:
        assert reading.package
        self._engine, self._reading, self.package = engine, reading, reading.package
        self._profile = engine.profiles.of(self.package)
        self.published = all_releases(engine.index.files, self._profile, self.package)
        self.usable = [each for each in self.published if each.files]
        self.finals = [
            each for each in self.usable if not each.version.is_prerelease
        ] or self.usable
        # As the report has them, whether or not they exist.
        self.stated = [options.bad] if options.bad else self._stated()
        good = self._resolved([options.good] if options.good else reading.releases.good, 1)
        named = self._resolved(self.stated, MAX_NAMED)
        for flag, text, found in (("--bad", options.bad, named), ("--good", options.good, good)):
            if text and not found:
                raise UsageError(f"{flag}: the index has no {self.package} {text}. Check it.")
        self.is_on_the_index = bool(named)
        self.good = next((each for each in good if each not in named[:1]), None)
        named = [each for each in named if each != self.good][:MAX_NAMED]
        # One that came after the report was a development build then, or is from a later comment.
        self.named = [each for each in named if options.bad or self._was_out(each)]
        # One for each that the report names. The others only fit an incomplete version too.
        self.each_named = [each for each in self._resolved(self.stated, 1) if each in self.named]
        self.likely = list(dict.fromkeys([*(self.named or self._in_its_place()), *named]))

    @property
    def newest(self) -> Release:
        last = max((self.finals[-1], *self.likely), key=lambda each: each.version)
        later = [each for each in self.usable if each.version >= last.version]
        pool = later if last.version.is_prerelease and later else self.finals
        return _current(pool, None)

    @property
    def roles(self) -> Roles:
        groups = (self.named, self.likely, [self.good] if self.good else [])
        return Roles(*(tuple(each.version for each in group) for group in groups))

    @property
    def further(self) -> list[Release]:
        """Where the report may be from, if it does not show on the likeliest release."""
        current = _current(self.finals, self._reading.date)
        following = [each for each in self.finals if each.version > current.version][:1]
        others = self._resolved(self._reading.releases.others, 1)
        return [*self.likely[1:], *others[:2], current, *following]

    def named_beside(self, version: Version) -> list[Release]:
        """Without the other meanings of an incomplete version that this one fits."""
        meanings = (self._meant_by(text) for text in self.stated)
        same = [r for own in meanings if any(each.version == version for each in own) for r in own]
        return [each for each in self.each_named if each not in same]

    def is_stated(self, release: Release) -> bool:
        """Whether the report names this very release, and not a development build near it."""
        texts = (
            text for text in self.stated if "dev" not in text or Version(text) == release.version
        )
        return release in self.named and release in self._resolved(list(texts), MAX_NAMED)

    def _stated(self) -> list[str]:
        reading = self._reading
        pinned = [
            str(version)
            for text in reading.installs
            if reading.vocabulary.package(name_of(text)) == self.package
            if (version := exact_version(Requirement(text)))
        ]
        return [
            *reading.releases.bad,
            *(text for text in pinned if text not in reading.releases.good),
        ]

    def _resolved(self, texts: Sequence[str], most: int) -> list[Release]:
        return list(dict.fromkeys(each for text in texts for each in self._meant_by(text)[:most]))

    def _was_out(self, release: Release) -> bool:
        day, uploaded = self._reading.date, release.uploaded()
        return not (day and uploaded) or uploaded.date() <= day

    def _in_its_place(self) -> list[Release]:
        """The next one after a release that has no wheel, or else that of the report's day."""
        gone = [
            each
            for each in self.published
            if str(each.version) in self.stated[:1] and not each.files
        ]
        later = [each for each in self.finals if gone and each.version > gone[0].version]
        return later[:1] or [_current(self.finals, self._reading.date)] if self.finals else []

    def _meant_by(self, text: str) -> list[Release]:
        try:
            version = self._profile.plain(self._profile.names[-1], Version(Version(text).public))
        except ValueError:
            return []
        if version.is_devrelease:
            return self._near_a_development_build(version)
        if len(version.release) > 2 or version.is_prerelease:
            final = Version(version.base_version)
            return releases_called(self.usable, version) or releases_called(self.usable, final)
        patches = [r for r in self.finals if r.version.release[:2] == version.release]
        return [_current(patches, self._reading.date), patches[0], patches[-1]] if patches else []

    def _near_a_development_build(self, version: Version) -> list[Release]:
        files, nightlies = self._engine.index.files, self._profile.nightlies
        builds = all_releases(files, self._profile, nightlies[-1]) if nightlies else []
        older = [r for r in self.finals if r.version < version]
        around = [_current(older, self._reading.date)] if older and any(version.release) else []
        around += [r for r in self.finals if r.version > version][:1] if around else []
        return [*around, *(each for each in releases_called(builds, version) if each.files)]


def _current(releases: Sequence[Release], day: datetime.date | None) -> Release:
    """The newest on that day."""
    out = [r for r in releases if not day or ((when := r.uploaded()) and when.date() <= day)]
    return next((each for each in reversed(out) if not each.yanked), (out or releases)[0])


def oldest_worth_trying(releases: Sequence[Release], start: int) -> int:
    """Those from before the first wheel each take a build, which seldom works."""
    has_wheel = (any(file.name.endswith(".whl") for file in each.files) for each in releases)
    return max(min(next((at for at, has_one in enumerate(has_wheel) if has_one), 0), start - 1), 0)
