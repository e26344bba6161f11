"""A package's releases, under all its distribution names, and the Pythons that each runs on."""

import datetime
import functools
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from bugrepro.environments.planning.pages import File
from bugrepro.environments.planning.profiles import Profile
from bugrepro.support.errors import TransientError

Listing = Callable[[str], list[File]]
_LINUX = re.compile(r"(many)?linux\w*_x86_64")
# A wrapper with one C file is well below this, and a numerical library well above.
SMALL_SOURCE_BYTES = 1_000_000
# A framework lists thousands of wheels, and each is looked at several times.
_parse_wheel = functools.cache(parse_wheel_filename)


@dataclass(frozen=True)
class Release:
    version: Version  # the profile's plain version
    distribution: str
    exact: Version
    files: tuple[File, ...]  # those that may be installed; none if it would take a long build

    @property
    def requirement(self) -> str:
        return f"{self.distribution}=={self.exact}"

    @property
    def yanked(self) -> bool:
        return bool(self.files) and all(file.yanked for file in self.files)

    @property
    def is_pure(self) -> bool:
        """Whether it has wheels, and none of them is compiled."""
        wheels = [file for file in self.files if file.name.endswith(".whl")]
        return bool(wheels) and not any(map(is_compiled, wheels))

    def files_for(self, python: str) -> list[File]:
        fitting = [file for file in self.files if _fits(file, python)]
        return [file for file in fitting if file.name.endswith(".whl")] or fitting

    def uploaded(self, python: str | None = None) -> datetime.datetime | None:
        files = self.files_for(python) if python else self.files
        return min((file.uploaded for file in files if file.uploaded), default=None)


def distribution_releases(listing: Listing, profile: Profile, distribution: str) -> list[Release]:
    files = listing(distribution)
    compiled = {version_of(file) for file in files if is_compiled(file)}
    by_version: dict[Version, list[File]] = defaultdict(list)
    for file in files:
        if version := version_of(file):
            if file.name.endswith(".whl"):
                usable = bool(_interpreters(file.name))
            else:
                # Where there are compiled wheels, a build may take hours.
                usable = not compiled or (version not in compiled and _is_small(file))
            by_version[version] += [file] if usable else []
    return [
        Release(profile.plain(distribution, version), distribution, version, tuple(found))
        for version, found in sorted(by_version.items())
    ]


def all_releases(listing: Listing, profile: Profile, asked: str) -> list[Release]:
    """One for each plain version, in PEP 440 order, from the most preferred distribution."""
    chosen: dict[Version, Release] = {}
    for name in profile.listed_under(asked):
        for release in distribution_releases(listing, profile, name):
            rival = chosen.get(release.version)
            # An extra index must not shadow the main one through another of the names.
            if not rival or not rival.files or (_is_extra(rival) and not _is_extra(release)):
                chosen[release.version] = release
    return [chosen[version] for version in sorted(chosen)]


def releases_called(releases: Sequence[Release], version: Version) -> list[Release]:
    """By PEP 440, 1.1 also names 1.1+cpu. A release with just that number is preferred."""
    exact = [each for each in releases if each.version == version]
    return exact or [each for each in releases if Version(each.version.public) == version]


def long_builds(files: list[File], day: datetime.date | None) -> set[Version]:
    """The versions of a dependency that are not worth building from source."""
    known = [(file, version) for file in files if (version := version_of(file))]
    compiled = [(file, version) for file, version in known if is_compiled(file)]
    first = min((version for _, version in compiled), default=None)
    had_wheels = {
        version
        for file, version in compiled
        if not (day and file.uploaded and file.uploaded.date() > day)
    }
    return had_wheels | {
        version
        for file, version in known
        if not file.name.endswith(".whl") and (file.size or 0) > SMALL_SOURCE_BYTES
        if first and first <= version
    }


def no_upload_times(index_name: str, package: str) -> TransientError:
    return TransientError(
        f"{index_name} gives no upload times for {package}, so nothing can be resolved as of "
        "a date. Use a lock, another index, or --date today"
    )


def is_compiled(file: File) -> bool:
    return file.name.endswith(".whl") and bool(_LINUX.search(file.name))


def version_of(file: File) -> Version | None:
    parse = _parse_wheel if file.name.endswith(".whl") else parse_sdist_filename
    try:
        return parse(file.name)[1]
    except ValueError:
        return None


def without_cpu_mark(version: Version) -> Version:
    return Version(version.public) if version.local == "cpu" else version


def _is_extra(release: Release) -> bool:
    return all(file.extra for file in release.files)


def _is_small(file: File) -> bool:
    return file.size is not None and file.size <= SMALL_SOURCE_BYTES


def _fits(file: File, python: str) -> bool:
    major, minor = map(int, python.split(".")[:2])
    if file.name.endswith(".whl") and not _interpreters(file.name) & _accepted(major, minor):
        return False
    try:
        # conda-forge gives the newest patch of a minor.
        return SpecifierSet(file.requires_python or "").contains(f"{major}.{minor}.99")
    except InvalidSpecifier:
        return True


@functools.cache
def _interpreters(wheel: str) -> frozenset[tuple[str, str]]:
    found = _parse_wheel(wheel)[3]
    usable = (tag for tag in found if tag.platform == "any" or _LINUX.fullmatch(tag.platform))
    return frozenset((tag.interpreter, tag.abi) for tag in usable)


@functools.cache
def _accepted(major: int, minor: int) -> frozenset[tuple[str, str]]:
    name = f"cp{major}{minor}"
    abi = name + ("mu" if major == 2 else "m" if minor < 8 else "")
    accepted = (
        *tags.cpython_tags((major, minor), [abi], ["any"]),
        *tags.compatible_tags((major, minor), name, ["any"]),
    )
    return frozenset((tag.interpreter, tag.abi) for tag in accepted)
