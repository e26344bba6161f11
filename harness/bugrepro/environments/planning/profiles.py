"""What is known of each framework's packaging. The knowledge itself is data, in envs/."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import force_setattr
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from bugrepro.cases.model import Spec, name_of, within
from bugrepro.support import values
from bugrepro.support.errors import UsageError, suggest
from bugrepro.support.files import bundled, read_text
from bugrepro.support.table import Table

_MISNAMED = re.compile(r"(?i)\.(toml\.txt|tml|tom|tmol)$|\.toml\s+$")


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
        _normalize_names(self, "distribution", "remove")


class Companion(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    releases: str
    requires: str
    unless: tuple[str, ...] = ()
    when: dict[str, str] = {}

    def __post_init__(self) -> None:
        values.specifier(self.releases)
        force_setattr(self, "requires", values.requirement(self.requires))
        _normalize_names(self, "unless")


class Profile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    distributions: tuple[str, ...] = ()
    post_is_build: tuple[str, ...] = ()
    cpu_only: tuple[str, ...] = ()  # requirements that cover the builds which cannot use a GPU
    probe: str | None = None
    gpu_probe: str | None = None  # Python code that raises unless the package sees a GPU
    source_paths: dict[str, str] = {}
    repairs: tuple[Repair, ...] = ()
    companions: tuple[Companion, ...] = ()

    def __post_init__(self) -> None:
        _normalize_names(self, "name", "distributions", "post_is_build")
        force_setattr(self, "cpu_only", tuple(map(values.requirement, self.cpu_only)))
        mentioned = {
            "post_is_build": self.post_is_build,
            "cpu_only": tuple(map(name_of, self.cpu_only)),
            "repairs.distribution": tuple(r.distribution for r in self.repairs if r.distribution),
        }
        for key, names in mentioned.items():
            if unknown := [name for name in names if name not in self.names]:
                raise ValueError(f"{key}: '{unknown[0]}' is not among the profile's distributions")

    @property
    def names(self) -> tuple[str, ...]:
        return self.distributions or (self.name,)

    def plain(self, distribution: str, version: Version) -> Version:
        if distribution not in self.post_is_build:
            return version
        return Version(re.sub(r"\.post\d+", "", str(version)))

    def is_cpu_only(self, distribution: str, version: Version) -> bool:
        ranges = [
            str(r.specifier) for r in map(Requirement, self.cpu_only) if r.name == distribution
        ]
        return within(self.plain(distribution, version), ranges)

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

    def companion(self, spec: Spec, distribution: str, version: Version) -> Companion | None:
        """What that release needs beside it, unless the spec names that or a replacement."""
        named = set(map(self.family, (*spec.requires, *spec.overrides)))
        for companion in self.of(distribution).companions:
            fits = within(version, [companion.releases])
            if fits and companion.when.items() <= spec.variables.items():
                covered = named & {self.family(companion.requires), *companion.unless}
                return None if covered else companion
        return None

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
    own = [path for folder in folders for path in _profile_files(folder)]
    return Profiles(tuple(map(_load, [*own, *sorted(bundled("envs").glob("*.toml"))])))


def _profile_files(folder: Path) -> list[Path]:
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError:
        raise UsageError(
            f"REPRO_PROFILES: {folder} is not a folder that can be read. Name one with profiles."
        ) from None
    profiles = [path for path in paths if path.suffix.lower() == ".toml"]
    # Beside real profiles, other files are notes. With none, they were meant to be profiles.
    for path in paths:
        if _MISNAMED.search(path.name) or not profiles:
            raise UsageError(
                f"REPRO_PROFILES: {path} is not read as a profile. "
                f"If it is one, rename it to {path.name.partition('.')[0]}.toml."
            )
    return profiles


def _normalize_names(struct: msgspec.Struct, *keys: str) -> None:
    """Or a profile for "Toy_GPU" would never apply to toy-gpu."""
    for key in keys:
        value = getattr(struct, key)
        if isinstance(value, tuple):
            force_setattr(struct, key, tuple(map(canonicalize_name, value)))
        elif value is not None:
            force_setattr(struct, key, canonicalize_name(value))


def _load(path: Path) -> Profile:
    try:
        return msgspec.convert(Table.parse(path, read_text(path)).data, Profile)
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: {error}. Mend that key; docs/environments.md has all.") from None
