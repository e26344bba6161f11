"""What a checkout says of its package in files that can be read without running them."""

import ast
import configparser
import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from packaging.utils import canonicalize_name

from bugrepro.support import values
from bugrepro.support.files import read_text
from bugrepro.support.table import Table
from bugrepro.symptoms.source import parse

_SCRIPTS = {"scripts": "console_scripts", "gui-scripts": "gui_scripts"}


@dataclass(frozen=True)
class Project:
    """None stands for what only a build can tell."""

    name: str | None = None
    version: str | None = None
    requires: tuple[str, ...] | None = None
    requires_python: str | None = None
    entry_points: dict[str, dict[str, str]] | None = None

    @classmethod
    def of(cls, source: Path) -> Self:
        path = source / "pyproject.toml"
        whole = Table.parse(path, read_text(path) if path.is_file() else "")
        project = whole.table("project")
        name = project.get("name", values.text)
        name = name or whole.table("tool").table("poetry").get("name", values.text)
        name = name or _name_for_setuptools(source)

        def is_static(*keys: str) -> bool:
            return "name" in project.data and {*keys}.isdisjoint(project.each("dynamic", str))

        # One with an address, such as a sibling's in the same repository, is left to the pin.
        requires = tuple(r for r in project.each("dependencies", values.text) if "@" not in r)
        groups = project.table("entry-points")
        entry_points = {group: groups.table(group).data for group in groups.data}
        entry_points |= {group: project.table(key).data for key, group in _SCRIPTS.items()}
        return cls(
            name and canonicalize_name(name),
            project.get("version", lambda text: str(values.version(text))),
            requires if is_static("dependencies") else None,
            project.get("requires-python", values.specifier),
            entry_points if is_static("entry-points", *_SCRIPTS) else None,
        )


def _name_for_setuptools(source: Path) -> str | None:
    with contextlib.suppress(configparser.Error, UnicodeDecodeError):
        (settings := configparser.RawConfigParser()).read(source / "setup.cfg", "utf-8-sig")
        return settings.get("metadata", "name")
    script = source / "setup.py"
    for node in ast.walk(tree) if script.is_file() and (tree := parse(script.read_bytes())) else ():
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "setup":
            for each in node.keywords:
                if each.arg == "name" and isinstance(each.value, ast.Constant):
                    return str(each.value.value)
    return None
