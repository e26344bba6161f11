"""What is known of each framework's packaging. The knowledge itself is data, in envs/."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
from packaging.version import Version

from bugrepro.cases import values
from bugrepro.cases.model import Spec, name_of, within
from bugrepro.cases.table import Table
from bugrepro.errors import UsageError, suggest
from bugrepro.files import bundled, read_text


class Repair(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    reason: str
    releases: str = ""
    distribution: str | None = None
    python: str = ""
    add: tuple[str, ...] = ()
    constrain: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    libraries: dict[str, str] = {}  # file name -> the conda-forge package that has it
    library_folders: tuple[str, ...] = ()  # within site-packages
    glibc: str = ""
    image: str | None = None
    loader: str | None = None  # a conda-forge sysroot, for a system whose glibc does not fit

    def __post_init__(self) -> None:
        for specifier in filter(None, (self.releases, self.python, self.glibc)):
            values.specifier(specifier)
        for requirement in (*self.add, *self.constrain):
            values.requirement(requirement)


class Companion(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    releases: str
    requires: str
    unless: tuple[str, ...] = ()
    when: dict[str, str] = {}

    def __post_init__(self) -> None:
        values.specifier(self.releases)
        values.requirement(self.requires)


class Profile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    distributions: tuple[str, ...] = ()
    post_is_build: tuple[str, ...] = ()
    probe: str | None = None
    source_paths: dict[str, str] = {}
    repairs: tuple[Repair, ...] = ()
    companions: tuple[Companion, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return self.distributions or (self.name,)

    def plain(self, distribution: str, version: Version) -> Version:
        if distribution not in self.post_is_build:
            return version
        return Version(re.sub(r"\.post\d+", "", str(version)))

    def repairs_for(self, distribution: str, version: Version, python: str) -> list[Repair]:
        return [
            repair
            for repair in self.repairs
            if within(self.plain(distribution, version), [repair.releases])
            and repair.distribution in (None, distribution)
            and within(Version(python), [repair.python])
        ]


@dataclass(frozen=True)
class Profiles:
    known: tuple[Profile, ...]

    def of(self, distribution: str) -> Profile:
        """A package that has no profile gets an empty one."""
        fitting = (p for p in self.known if distribution in (p.name, *p.names))
        return next(fitting, None) or Profile(distribution)

    def family(self, requirement: str) -> str:
        """The one name for all the distributions of a framework."""
        return self.of(name_of(requirement)).name

    def installed(self, package: str, packages: Mapping[str, str]) -> tuple[str, Version] | None:
        """The distribution and the plain version under which a package is present."""
        profile = self.of(package)
        present = (name for name in profile.names if name in packages)
        return next(((n, profile.plain(n, Version(packages[n]))) for n in present), None)

    def repairs(self, spec: Spec, python: str, packages: Mapping[str, str]) -> list[Repair]:
        return [
            repair
            for name, version in packages.items()
            for repair in self.of(name).repairs_for(name, Version(version), python)
            if repair.name not in spec.without_repairs
        ]

    def check_repair_names(self, names: Iterable[str], where: str) -> None:
        known = {repair.name for profile in self.known for repair in profile.repairs}
        for name in names:
            if name not in known:
                raise UsageError(f"{where}: no repair is named '{name}'. {suggest(name, known)}")


def load_profiles() -> Profiles:
    """The user's own, from REPRO_PROFILES, come before the bundled ones."""
    folders = [Path(p) for p in os.environ.get("REPRO_PROFILES", "").split(os.pathsep) if p]
    for folder in folders:
        if not folder.is_dir():
            raise UsageError(f"REPRO_PROFILES: {folder} is not a folder. Name one with profiles.")
    paths = [
        path for folder in (*folders, bundled("envs")) for path in sorted(folder.glob("*.toml"))
    ]
    return Profiles(tuple(map(_load, paths)))


def _load(path: Path) -> Profile:
    try:
        return msgspec.convert(Table.parse(path, read_text(path)).data, Profile)
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: {error}. Mend that key; docs/environments.md has all.") from None
