"""What is known of each framework's packaging. The knowledge itself is data, in envs/."""

import functools
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import force_setattr
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from bugrepro.cases.assignments import Assignment
from bugrepro.cases.model import Spec, exact_version, name_of, within
from bugrepro.support import values
from bugrepro.support.errors import UsageError, suggest
from bugrepro.support.files import bundled, read_text
from bugrepro.support.python_versions import minor_of
from bugrepro.support.settings import FROM_UV
from bugrepro.support.table import Table


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A rule that holds for some releases, and perhaps only where variables have certain values."""

    releases: str = ""
    when: dict[str, str | tuple[str, ...]] = {}

    def __post_init__(self) -> None:
        if self.releases:
            values.specifier(self.releases)

    def holds(self, version: Version, variables: Mapping[str, str]) -> bool:
        return _covers(self.releases, version) and all(
            variables.get(name) in ((wanted,) if isinstance(wanted, str) else wanted)
            for name, wanted in self.when.items()
        )


class Repair(Rule, frozen=True, kw_only=True):
    name: str
    reason: str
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
        super().__post_init__()
        for specifier in filter(None, (self.python, self.glibc)):
            values.specifier(specifier)
        for requirement in (*self.add, *self.constrain):
            values.requirement(requirement)
        _normalize_names(self, "distribution", "remove")

    def libraries_on(self, python: str) -> list[tuple[str, str]]:
        minor = minor_of(python)
        return [
            (name.replace("{python}", minor), package.replace("{python}", minor))
            for name, package in self.libraries.items()
        ]


class Unsupported(Rule, frozen=True, kw_only=True):
    reason: str


class Companion(Rule, frozen=True, kw_only=True):
    requires: str
    unless: tuple[str, ...] = ()
    in_step: Literal["minor", "release"] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        force_setattr(self, "requires", values.requirement(self.requires))
        _normalize_names(self, "unless")

    def wanted_by(self, version: Version) -> Requirement:
        wanted = Requirement(self.requires)
        if self.in_step:
            wanted.specifier &= f"=={version.major}.{version.minor}.*"
        if self.in_step == "release":
            wanted.specifier &= f"<={version.public}"
        return wanted


class Profile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    distributions: tuple[str, ...] = ()
    nightlies: tuple[str, ...] = ()  # its names for nightly builds, in order of preference
    known_as: tuple[str, ...] = ()  # other words for it in reports
    imports: tuple[str, ...] = ()
    aliases: dict[str, str] = {}  # the usual short name -> what it stands for
    assumed: dict[str, str] = {}  # a name that its users take for granted -> the code that makes it
    backends: dict[str, tuple[str, ...]] = {}  # a variable -> the values that triage tries
    moves_with: tuple[str, ...] = ()  # each release runs with only one release of these
    on_demand: dict[str, str] = {}  # a module that packages use undeclared -> its requirement
    early_imports: tuple[str, ...] = ()  # modules that it loads ahead, and looks up again on use
    cpu_index: str | None = None  # has builds without GPU libraries, as "1.0+cpu"
    post_is_build: tuple[str, ...] = ()
    cpu_only: tuple[str, ...] = ()  # requirements that cover the builds which cannot use a GPU
    probe: str | None = None
    gpu_probe: str | None = None  # Python code that raises unless the package sees a GPU
    commit_probe: str | None = None  # Python code that prints the commit that it was built from
    same_output: dict[str, str] = {}  # a regex for how some releases print a value -> another way
    log_lines: tuple[str, ...] = ()  # regexes for the starts of lines that only tell of progress
    source_paths: dict[str, str] = {}
    headers: tuple[str, ...] = ()  # folders of C and C++ headers, which it never reads itself
    repairs: tuple[Repair, ...] = ()
    companions: tuple[Companion, ...] = ()
    unsupported: tuple[Unsupported, ...] = ()

    def __post_init__(self) -> None:
        _normalize_names(self, "name", "distributions", "nightlies", "moves_with", "post_is_build")
        for requirement in self.on_demand.values():
            values.requirement(requirement)
        for regex in (*self.same_output, *self.log_lines):
            values.regex(regex)
        if not all(folder.strip("/") for folder in self.headers):
            raise ValueError('headers: each must be a folder, such as "toy/include"')
        force_setattr(self, "headers", tuple(f"{each.strip('/')}/" for each in self.headers))
        if self.cpu_index and not self.cpu_index.startswith(("http://", "https://", FROM_UV)):
            raise ValueError("cpu_index: must be an http or https address")
        force_setattr(self, "cpu_only", tuple(map(values.requirement, self.cpu_only)))
        mentioned = {
            "post_is_build": self.post_is_build,
            "cpu_only": tuple(map(name_of, self.cpu_only)),
            "repairs.distribution": tuple(r.distribution for r in self.repairs if r.distribution),
        }
        for key, names in mentioned.items():
            if unknown := [name for name in names if name not in self.all_names]:
                raise ValueError(f"{key}: '{unknown[0]}' is not among the profile's distributions")

    @property
    def names(self) -> tuple[str, ...]:
        return self.distributions or (self.name,)

    @property
    def all_names(self) -> tuple[str, ...]:
        return (*self.names, *self.nightlies)

    @property
    def modules(self) -> tuple[str, ...]:
        return self.imports or (self.name.replace("-", "_"),)

    @property
    def deciding_variables(self) -> list[str]:
        """The environment variables whose values change what is installed."""
        rules = (*self.companions, *self.repairs, *self.unsupported)
        return sorted({name for rule in rules for name in rule.when})

    def listed_under(self, asked: str) -> list[str]:
        """The distributions that hold the releases of `asked`, in order of preference."""
        names = self.nightlies if asked in self.nightlies else self.names
        is_general = asked == self.name or (asked in self.nightlies and asked == names[-1])
        return sorted(names, key=lambda name: name != asked or is_general)

    def variables(self, spec: Spec) -> dict[str, str]:
        """The environment variables that the package finds when the script imports it."""
        found = dict(spec.variables)
        for each in spec.assignments:
            if self.sees(each) and not (each.only_if_unset and each.name in found):
                found[each.name] = each.value
        return found

    def sees(self, assignment: Assignment) -> bool:
        """Whether the script makes this assignment before it imports the package."""
        return set(self.modules).isdisjoint(assignment.imported)

    def plain(self, distribution: str, version: Version) -> Version:
        """The version without a suffix that only names a build, such as +cpu or .post97."""
        if self.cpu_index:
            version = Version(version.public)
        if distribution not in self.post_is_build:
            return version
        return Version(re.sub(r"\.post\d+", "", str(version)))

    def is_cpu_only(self, distribution: str, version: Version) -> bool:
        ranges = [
            str(r.specifier) for r in map(Requirement, self.cpu_only) if r.name == distribution
        ]
        return within(self.plain(distribution, version), ranges)

    def repairs_for(
        self, spec: Spec, distribution: str, version: Version, python: str
    ) -> list[Repair]:
        return [
            repair
            for repair in self.repairs
            if repair.holds(self.plain(distribution, version), self.variables(spec))
            and repair.distribution in (None, distribution)
            and within(Version(python), [repair.python])
        ]


@dataclass(frozen=True)
class Profiles:
    known: tuple[Profile, ...]

    @functools.cached_property
    def _by_name(self) -> dict[str, Profile]:
        return {name: p for p in reversed(self.known) for name in (p.name, *p.all_names)}

    @property
    def frameworks(self) -> list[Profile]:
        """All but the profiles that only offer a module on demand, or help to read output."""
        return [
            each
            for each in self.known
            if each.probe or not (each.on_demand or each.assumed or each.same_output)
        ]

    @property
    def deciding_variables(self) -> set[str]:
        """The variables that change what is installed, for any known package."""
        return {name for profile in self.known for name in profile.deciding_variables}

    def of(self, distribution: str) -> Profile:
        """A distribution's profile, or an empty one if it has none."""
        return self._by_name.get(distribution) or _empty_profile(distribution)

    def family(self, requirement: str) -> str:
        """The one name for all the distributions of a framework."""
        return self.of(name_of(requirement)).name

    def installed(self, package: str, packages: Mapping[str, str]) -> tuple[str, Version] | None:
        """The distribution and the plain version under which a package is present."""
        profile = self.of(package)
        present = (n for n in (*profile.listed_under(package), *profile.all_names) if n in packages)
        return next(((n, profile.plain(n, Version(packages[n]))) for n in present), None)

    def companion(self, spec: Spec, distribution: str, version: Version) -> Companion | None:
        """What that release needs beside it, unless the spec names that or a replacement."""
        profile, texts = self.of(distribution), (*spec.requires, *spec.overrides)
        variables = profile.variables(spec)
        companion = next((c for c in profile.companions if c.holds(version, variables)), None)
        if not companion:
            return None
        # A name without a version would leave the resolver free to take one that is out of step.
        is_bounded = companion.requires != name_of(companion.requires)
        chosen = (
            t
            for t in texts
            if (
                exact_version(Requirement(t))
                if companion.in_step
                else t != name_of(t) or not is_bounded
            )
        )
        replaced = set(companion.unless) & set(map(self.family, texts))
        named = self.family(companion.requires) in map(self.family, chosen)
        return None if replaced or named else companion

    def partners(self, package: str) -> set[str]:
        """The packages of which only one release runs with each release of this one."""
        own, found = self.of(package).name, set()
        for profile in self.known:
            tied = [c.requires for c in profile.companions if c.in_step == "release"]
            for pair in ({profile.name, self.family(t)} for t in (*tied, *profile.moves_with)):
                found |= pair if own in pair else set()
        return found - {own}

    def provider(self, module: str, spec: Spec) -> str | None:
        """The requirement to add once a package turns out to import this module undeclared."""
        offered = (p.on_demand[module] for p in self.known if module in p.on_demand)
        return None if module in spec.without_repairs else next(offered, None)

    def repairs(self, spec: Spec, python: str, packages: Mapping[str, str]) -> list[Repair]:
        return [
            repair
            for name, version in packages.items()
            if self.of(name).repairs
            for repair in self.of(name).repairs_for(spec, name, Version(version), python)
            if repair.name not in spec.without_repairs
        ]

    def check_repair_names(self, names: Iterable[str], where: str) -> None:
        known = {repair.name for profile in self.known for repair in profile.repairs}
        known |= {module for profile in self.known for module in profile.on_demand}
        for name in names:
            if name not in known:
                raise UsageError(f"{where}: no repair is named '{name}'. {suggest(name, known)}")


def load_profiles() -> Profiles:
    """All profiles. The user's own, from REPRO_PROFILES, come before the bundled ones."""
    folders = [Path(p) for p in os.environ.get("REPRO_PROFILES", "").split(os.pathsep) if p]
    own = [path for folder in folders for path in _profile_files(folder)]
    return Profiles(tuple(map(_load, [*own, *sorted(bundled("envs").glob("*.toml"))])))


@functools.lru_cache(maxsize=4096)  # each package of each lock is looked up
def _empty_profile(distribution: str) -> Profile:
    return Profile(distribution)


def _profile_files(folder: Path) -> list[Path]:
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError:
        raise UsageError(
            f"REPRO_PROFILES: {folder} is not a folder that can be read. Name one with profiles."
        ) from None
    profiles = [path for path in paths if path.suffix.lower() == ".toml"]
    read = {path.name.partition(".")[0] for path in profiles}
    for path in paths:
        # Beside real profiles, other files are notes or backups, unless they hold another profile.
        if not profiles or (path.name.partition(".")[0] not in read and _holds_profile(path)):
            raise UsageError(
                f"REPRO_PROFILES: {path} is not read as a profile. "
                f"If it is one, rename it to {path.name.partition('.')[0]}.toml."
            )
    return profiles


def _holds_profile(path: Path) -> bool:
    try:
        return "name" in Table.parse(path, read_text(path)).data
    except UsageError:
        return False


def _normalize_names(struct: msgspec.Struct, *keys: str) -> None:
    """Normalizes the package names in these fields, so that "Toy_GPU" applies to toy-gpu."""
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


def _covers(releases: str, version: Version) -> bool:
    """Whether the specifier covers a version. A pre-release counts as its final release."""
    return within(Version(version.base_version) if version.is_prerelease else version, [releases])
