"""A case and its parts, as plain values."""

import functools
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from bugrepro.cases.assignments import Assignment
from bugrepro.support.errors import UsageError, suggest
from bugrepro.support.values import When
from bugrepro.symptoms.symptom import Symptom
from bugrepro.symptoms.verdict import Verdict

REPORTED = "reported"
REMEDY = "fixed.py"
INPUTS = "inputs.py"

Keywords = dict[str, Any]


@dataclass(frozen=True)
class Spec:
    """What a pin or a history asks of its environment."""

    requires: tuple[str, ...] = ()
    python: str | None = None
    python_range: str = ""
    preferred_python: str | None = None  # a reporter's: it is used wherever a release can have it
    date: When = "release"
    overrides: tuple[str, ...] = ()
    without_repairs: tuple[str, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)
    gpu: bool = False  # from the case's `needs`
    assignments: tuple[Assignment, ...] = ()  # from its script
    variant: dict[str, str] = field(default_factory=dict)  # what --vary has set in it
    secrets: tuple[str, ...] = ()  # names of variables from --env that no file may hold

    @property
    def without_secrets(self) -> "Spec":
        variables = {k: v for k, v in self.variables.items() if k not in self.secrets}
        return replace(self, variables=variables, secrets=())

    @property
    def effective_requirements(self) -> tuple[str, ...]:
        """The overrides, and then the requirements that no override replaces."""
        overridden = set(map(name_of, self.overrides))
        return (*self.overrides, *(r for r in self.requires if name_of(r) not in overridden))


@dataclass(frozen=True)
class Pin:
    name: str
    spec: Spec
    expect: Verdict = Verdict.REPRODUCED
    symptom: str | None = None
    inputs: Keywords | None = None


@dataclass(frozen=True)
class History:
    package: str
    spec: Spec
    name: str
    releases: str = ""
    affected: tuple[str, ...] | None = None  # None where nothing is claimed
    unjudged: tuple[str, ...] = ()

    def expects(self, release: Version) -> Verdict | None:
        if self.affected is None or within(release, self.unjudged):
            return None
        return Verdict.REPRODUCED if within(release, self.affected) else Verdict.PASSED


@dataclass(frozen=True)
class Needs:
    cores: int = 1
    cpu_flags: tuple[str, ...] = ()
    gpu: bool = False
    headers: bool = False  # the C and C++ headers that a profile would leave out


@dataclass(frozen=True)
class Case:
    name: str
    path: Path  # the directory, or the lone script
    pins: dict[str, Pin]
    lone: bool = False
    # Its scripts, by name. Data files are read when it runs, unless it has no folder.
    files: dict[str, bytes] = field(default_factory=dict, repr=False)
    modes: dict[str, int] = field(default_factory=dict)  # of programs and of empty folders
    on_disk: bool = True  # False if `files` is all of it, and `path` only a name for messages
    title: str = ""
    report: str | None = None
    cause: str | None = None
    tags: tuple[str, ...] = ()
    symptoms: tuple[Symptom, ...] = ()
    histories: tuple[History, ...] = ()
    # A package -> where its bug was seen to be fixed, before any release had the fix.
    fixed_in: dict[str, str] = field(default_factory=dict)
    repeat: int = 1
    timeout: float | None = None
    needs: Needs = Needs()
    probe: bool = True  # False where the bug itself makes the health probe fail
    isolated: bool = False  # its code is a stranger's, and never runs as the user
    gets_neighbours: bool = True  # False for a lone script in which a stranger names the files
    notes: tuple[str, ...] = ()  # of what is there and has no effect
    learnt_on: str | None = None  # the release on which an undeclared symptom was seen
    learnt_with: tuple[str, ...] = ()  # the flags that said what to watch there
    tests: tuple[str, ...] | None = None  # for pytest to run; () for all in the script
    finishing_is_right: bool = True  # False for a report that wants another error in its place
    root: Path | None = None  # of a lone test's project
    doubt: str = ""  # why that symptom may be a mistake of the script, unless some release passes

    @property
    def folder(self) -> Path:
        return self.root or (self.path.parent if self.lone else self.path)

    @property
    def script(self) -> str:
        if self.root:
            return Path(os.path.relpath(self.path, self.root)).as_posix()
        return self.path.name if self.lone else "repro.py"

    @property
    def source(self) -> Path:
        """The file that declares the case."""
        return self.path if self.lone else self.path / "case.toml"

    @property
    def code(self) -> bytes:
        return self.files[self.script]

    @property
    def knows_right(self) -> bool:
        """Whether a script that ends without a symptom has behaved rightly."""
        return self.finishing_is_right and all(symptom.knows_right for symptom in self.symptoms)

    @property
    def is_measured(self) -> bool:
        return any(symptom.capture().reference for symptom in self.symptoms)

    def has(self, name: str) -> bool:
        return not self.lone and name in self.files

    def lock_path(self, pin: Pin) -> Path:
        folder = self.path.with_suffix(".locks") if self.lone else self.path / "locks"
        return folder / f"{pin.name}.txt"

    def pin(self, name: str | None = None) -> Pin:
        name = name or REPORTED
        if name not in self.pins:
            raise UsageError(f"{self.source}: no pin '{name}'. {suggest(name, self.pins)}")
        return self.pins[name]

    def scripts_on(self, pin: Pin) -> list[str]:
        remedy = self.has(REMEDY) and pin.expect is Verdict.REPRODUCED
        return [self.script, REMEDY] if remedy else [self.script]

    def symptoms_on(self, pin: Pin) -> tuple[Symptom, ...]:
        return tuple(s for s in self.symptoms if pin.symptom in (None, s.name))


def within(release: Version, specifiers: Iterable[str]) -> bool:
    return any(_specifier(text).contains(release, prereleases=True) for text in specifiers)


_specifier = functools.lru_cache(maxsize=4096)(SpecifierSet)


@functools.lru_cache(maxsize=4096)
def name_of(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def exact_version(requirement: Requirement) -> Version | None:
    exact = [s for s in requirement.specifier if s.operator == "==" and "*" not in s.version]
    return Version(exact[0].version) if exact else None
