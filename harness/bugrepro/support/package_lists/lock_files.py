"""Reads uv.lock, poetry.lock and pylock.toml."""

import contextlib
import re
from collections.abc import Collection, Iterable
from typing import Any

import msgspec
from packaging.pylock import Pylock, PylockValidationError

from bugrepro.support import values
from bugrepro.support.package_lists.model import (
    EDITABLE,
    FROM_AN_ADDRESS,
    FROM_GIT,
    LOCAL,
    PackageList,
)

# uv names the kind of a source with a key, and Poetry with the value of "type".
_SOURCES = {
    "editable": EDITABLE,
    "git": FROM_GIT,
    **dict.fromkeys(("virtual", "directory", "path", "file"), LOCAL),
    "url": FROM_AN_ADDRESS,
}
_OF_AN_EXTRA = re.compile(
    r"""extra *== *["'].*?["']|["'][\w.-]+["'] in (extras|dependency_groups)"""
)
_FOR_ANOTHER_SYSTEM = re.compile(r"-(win|macosx)\w*(\.\w+)*\.whl$")


class _Package(msgspec.Struct, rename="kebab"):
    """Of uv or of Poetry."""

    name: str
    version: str | None = None
    source: dict[str, Any] = {}
    develop: bool = False
    resolution_markers: list[str] = []
    markers: str | dict[str, str] = ""
    sdist: dict[str, Any] | None = None
    wheels: list[dict[str, Any]] = []
    files: list[dict[str, Any]] = []


def read_lock_file(name: str, data: dict[str, Any]) -> PackageList:
    """Raises ValueError, which names the key."""
    found = PackageList(name)
    try:
        (_read_pylock if "packages" in data else _read_uv_or_poetry)(found, data)
    except (PylockValidationError, msgspec.ValidationError) as error:
        raise ValueError(str(error)) from None
    return found


def _read_pylock(found: PackageList, data: dict[str, Any]) -> None:
    lock = Pylock.from_dict(data)
    found.python_range = str(lock.requires_python or "")
    for each in lock.packages:
        if each.directory:
            found.leave_out(each.name, EDITABLE if each.directory.editable else LOCAL)
        elif each.vcs or each.archive:
            found.leave_out(each.name, FROM_GIT if each.vcs else FROM_AN_ADDRESS)
        else:
            files = [file.name or file.url or file.path or "" for file in each.wheels or ()]
            markers = [str(each.marker or "")]
            _add(found, each.name, each.version, markers, [] if each.sdist else files)


def _read_uv_or_poetry(found: PackageList, data: dict[str, Any]) -> None:
    metadata = msgspec.convert(data.get("metadata", {}), dict[str, Any])
    pythons = str(data.get("requires-python") or metadata.get("python-versions", ""))
    with contextlib.suppress(ValueError):  # Poetry has more operators, and it is only a hint
        found.python_range = values.specifier(
            re.sub(r"~([\d.]+)", r"==\1.*", pythons).replace("^", ">=")
        )
    for each in msgspec.convert(data.get("package", []), list[_Package]):
        kinds = [each.source["type"]] if "type" in each.source else each.source
        if why := next((_SOURCES[str(kind)] for kind in kinds if str(kind) in _SOURCES), None):
            found.leave_out(each.name, EDITABLE if each.develop else why)
            continue
        own = [each.markers] if isinstance(each.markers, str) else list(each.markers.values())
        files = (str(f.get("file") or f.get("url") or "") for f in (*each.wheels, *each.files))
        markers = each.resolution_markers or own
        _add(found, each.name, each.version, markers, [] if each.sdist else list(files))


def _add(
    found: PackageList, name: str, version: object, markers: Iterable[str], files: Collection[str]
) -> None:
    """It is for an environment in which any of the markers holds."""
    if not version:
        raise ValueError(f"the package {name} has no version")
    if files and all(map(_FOR_ANOTHER_SYSTEM.search, files)):
        return
    # A lock does not tell which extras were installed, so any may be.
    marker = " or ".join(f"({each})" for each in markers if each)
    marker = _OF_AN_EXTRA.sub("python_version > '0'", marker)
    found.requirements.append(values.requirement(f"{name}=={version}{marker and ';'}{marker}"))
