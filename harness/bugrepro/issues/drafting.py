"""From what a report says to a pin, with an account of every choice."""

from collections.abc import Collection
from dataclasses import dataclass

from bugrepro.issues.reading import Reading
from bugrepro.support import values


@dataclass(frozen=True)
class Draft:
    python: str | None
    requires: tuple[str, ...]
    unused: tuple[str, ...]  # installed at the reporter's, with no sign that they matter
    found: tuple[str, ...]
    left: tuple[str, ...]


def draft_pin(reading: Reading, frameworks: Collection[str]) -> Draft:
    found, left, requires, unused = [], [], [], []
    python = None
    if reading.python:
        found.append(f"Python {reading.python.value} ({reading.python.source})")
        try:
            python = values.python(".".join(reading.python.value.split(".")[:2]))
        except ValueError as error:
            left.append(f"python: {error}")
    else:
        left.append("python: not stated, so the planner will choose")
    imported = {module.lower().replace("_", "-") for module in reading.imports}
    for name, version in reading.packages.items():
        try:
            requirement = values.requirement(f"{name}=={version.value}")
        except ValueError:
            left.append(f"requires: '{version.value}' is no version of {name}")
            continue
        if version.listed and name not in frameworks and name not in imported:
            unused.append(requirement)
        else:
            requires.append(requirement)
            found.append(f"{requirement} ({version.source})")
    for module in sorted(imported):
        if not any(name.startswith(module) for name in reading.packages):
            left.append(
                f"requires: '{module}' is used, with no version. Add it, unless another brings it"
            )
    if unused:
        found.append(f"{len(unused)} more installed packages, as comments in case.toml")
    left.append(
        "date: add the report's, like 2021-06-29, or it is that of the newest pinned release"
    )
    return Draft(python, tuple(requires), tuple(unused), tuple(found), tuple(left))
