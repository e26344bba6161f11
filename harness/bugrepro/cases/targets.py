"""Finds the cases that a command names, and applies its flags to them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bugrepro.cases.load import load_case
from bugrepro.cases.model import REPORTED, Case, Spec, name_of
from bugrepro.cases.script_table import is_lone_case
from bugrepro.support.errors import UsageError, suggest
from bugrepro.support.files import bundled, readable_name
from bugrepro.support.values import When


@dataclass(frozen=True)
class CaseFlags:
    """Flags that stand in for a script's metadata."""

    requires: tuple[str, ...] = ()
    python: str | None = None
    date: When | None = None
    variables: dict[str, str] = field(default_factory=dict)
    secrets: tuple[str, ...] = ()  # the names of some of those
    overrides: tuple[str, ...] = ()
    without_repairs: tuple[str, ...] = ()
    no_probe: bool = False
    notes: tuple[str, ...] = ()  # of what a file of --requires has, and is not installed

    @property
    def change_what_is_installed(self) -> bool:
        return replace(self, variables={}, secrets=(), no_probe=False) != CaseFlags()

    def apply(self, spec: Spec) -> Spec:
        replaced = set(map(name_of, self.requires))
        return replace(
            spec,
            requires=(*(r for r in spec.requires if name_of(r) not in replaced), *self.requires),
            python=self.python or spec.python,
            date=self.date or spec.date,
            variables={**spec.variables, **self.variables},
            secrets=(*spec.secrets, *self.secrets),
            overrides=(*spec.overrides, *self.overrides),
            without_repairs=(*spec.without_repairs, *self.without_repairs),
        )

    def apply_to_pins(self, case: Case) -> Case:
        """The case with these flags applied. Pins that have locks take only the variables."""
        variables = CaseFlags(variables=self.variables, secrets=self.secrets)
        pins = {
            name: replace(
                pin, spec=(self if case.lone and name == REPORTED else variables).apply(pin.spec)
            )
            for name, pin in case.pins.items()
        }
        notes = (*case.notes, *self.notes)
        return replace(case, pins=pins, probe=case.probe and not self.no_probe, notes=notes)


def find_cases(targets: Sequence[str], tags: Sequence[str] = ()) -> list[Case]:
    """The cases that the targets name. With none: the working folder's, or the bundled ones."""
    if not targets:
        targets = [
            next(str(p) for p in (Path("cases"), Path(), bundled("cases")) if holds_cases(p))
        ]
    try:
        found = {
            (path.resolve(), test): path
            for name, test in map(split_test, targets)
            for path in _case_paths(name)
        }
        cases = [load_case(path, test) for (_, test), path in found.items()]
    except OSError as error:
        raise UsageError(
            f"{error.filename}: cannot be read ({error.strerror}). Check it."
        ) from None
    paths = {path for path, _ in found}
    folders = [Path(target) for target in targets if os.path.isdir(target)]
    if passed_over := [
        readable_name(script)
        for folder in folders
        for script in sorted(folder.glob("*.py"))
        if folder.resolve() not in paths and script.resolve() not in paths
        if script.name not in ("__init__.py", "conftest.py", "noxfile.py", "setup.py")
    ]:
        note = f"not run, for lack of a '# /// script' block: {', '.join(passed_over[:10])}"
        cases = [replace(case, notes=(*case.notes, note)) for case in cases]
    named: dict[str, Case] = {}
    for case in cases:
        if (other := named.setdefault(case.name, case)) is not case:
            raise UsageError(f"{other.path} and {case.path} have the same name. Rename one.")
    known = {tag for case in cases for tag in case.tags}
    for tag in tags:
        if tag.lower() not in known:
            raise UsageError(f"--tag: no case is tagged '{tag}'. {suggest(tag, known)}")
    return [case for case in cases if not tags or {t.lower() for t in tags} & set(case.tags)]


def find_case(target: str) -> Case:
    first, *others = find_cases([target])
    if others:
        raise UsageError(f"{target} holds {len(others) + 1} cases. Name one, like {first.path}.")
    return first


def split_test(target: str) -> tuple[str, str | None]:
    """Splits "file.py::Class::test" into the path and the test's name, which may be None."""
    path, _, test = (target, "", "") if os.path.exists(target) else target.partition("::")
    return path, test or None


def target_of(case: Case) -> str:
    """The shortest TARGET that finds the case again."""
    if test := case.name.partition("::")[2]:
        return f"{case.path}::{test}"
    namesake = bundled("cases") / case.name
    is_bundled = namesake.exists() and case.path.resolve() == namesake.resolve()
    return case.name if is_bundled and not Path(case.name).exists() else str(case.path)


def holds_cases(folder: Path) -> bool:
    """Whether there is a case.toml, even a misnamed one, in the folder or one level below."""
    name = "[cC][aA][sS][eE].[tT][oO][mM][lL]*"
    return any(folder.glob(name)) or any(folder.glob(f"*/{name}"))


def _case_paths(target: str) -> list[Path]:
    path = Path(target)
    if not os.path.exists(path):
        names = [file.parent.name for file in bundled("cases").glob("*/case.toml")]
        if target in names:
            return [bundled("cases") / target]
        remedy = "Check the path." if path.suffix or len(path.parts) > 1 else suggest(target, names)
        raise UsageError(f"{target}: no such file, folder or bundled case. {remedy}")
    if path.is_dir():
        if found := _cases_below(path):
            return found
        raise UsageError(f"{path}: holds no case.toml. Name a case, a folder of them or a script.")
    beside = (each.name.lower() for each in path.parent.iterdir())
    if path.name.lower() in ("case.toml", "repro.py") and "case.toml" in beside:
        return [path.parent]
    if path.suffix.lower() != ".py":
        raise UsageError(f"{path}: neither a case directory nor a .py script. Name one of those.")
    return [path]


def _cases_below(folder: Path) -> list[Path]:
    if _is_case_folder(folder):
        return [folder]
    found = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or (path / "pyvenv.cfg").exists():
            continue
        if path.is_dir() and (not path.is_symlink() or (path / "case.toml").exists()):
            found += _cases_below(path)
        elif is_lone_case(path):
            found.append(path)
    return found


def _is_case_folder(folder: Path) -> bool:
    """Whether the folder is meant as a case. A lost case.toml is an error, not one case fewer."""
    names = (path.name.lower() for path in folder.iterdir())
    return any(name == "repro.py" or name.startswith("case.toml") for name in names)
