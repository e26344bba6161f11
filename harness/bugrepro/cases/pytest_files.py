"""A pytest file as a case: where its project begins, and what it needs from there."""

import ast
import configparser
import contextlib
import os
import re
import tomllib
from pathlib import Path

from bugrepro.support.files import read_text
from bugrepro.symptoms.source import is_test, parse

SETTINGS = "pytest.ini"
# The files that may hold pytest's settings, each with its section.
_SECTIONS = {
    SETTINGS: "pytest",
    "pyproject.toml": "",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}
_RELATIVE_IMPORT = re.compile(rb"(?m)^([ \t]*from +)(\.+)([\w.]*)(?= +import\b)")


def project_root(test: Path) -> Path:
    """The top folder of a test's project, or else that of its package or of its conftest files."""
    folders = list(_absolute(test).parents)
    for folder in folders[:-1]:
        marks = (*_SECTIONS, "setup.py", ".git")
        if any((folder / name).exists() for name in marks) and not _is_package(folder):
            return folder
    top = folders[0]
    while top != top.parent and (_is_package(top) or (top.parent / "conftest.py").is_file()):
        top = top.parent
    return top


def files_above(test: Path, root: Path, name: str) -> list[Path]:
    """The files called `name` in the test's folder, and in each folder above it up to `root`."""
    folders = (each for each in _absolute(test).parents if each.is_relative_to(root))
    return [folder / name for folder in folders if (folder / name).is_file()]


def with_absolute_imports(source: bytes, path: Path) -> bytes:
    """The source with its relative imports made absolute.

    A test within a package must import the installed release, and not the checkout around it.
    """
    package: list[bytes] = []
    for folder in _absolute(path).parents:
        if not _is_package(folder):
            break
        package.insert(0, folder.name.encode())

    def absolute(found: re.Match[bytes]) -> bytes:
        kept = len(package) - len(found[2]) + 1
        return (
            found[1] + b".".join(filter(None, (*package[:kept], found[3])))
            if kept > 0
            else found[0]
        )

    return _RELATIVE_IMPORT.sub(absolute, source)


def settings_for(root: Path) -> bytes:
    """A pytest.ini with those of the project's settings that decide whether a test passes.

    The others would ask for plugins and reports.
    """
    own = _settings(root)
    kept = {
        key: "\n".join(value) if isinstance(value, list) else str(value)
        for key in ("filterwarnings", "python_classes", "python_functions", "usefixtures")
        if (value := own.get(key))
    }
    lines = (f"{key} = {value}".replace("\n", "\n    ") for key, value in kept.items())
    return "\n".join(["[pytest]", *lines, ""]).encode()


def tests_in(source: bytes) -> dict[str, str]:
    """Each test's name as pytest takes it, with its code and the tables of values that it names."""
    found = {}
    body = tree.body if (tree := parse(source)) else []
    tables = {ast.unparse(n.targets[0]): ast.unparse(n) for n in body if isinstance(n, ast.Assign)}
    for node in body:
        members = node.body if isinstance(node, ast.ClassDef) else [node]
        prefix = f"{node.name}::" if isinstance(node, ast.ClassDef) else ""
        for each in members:
            if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef) and is_test(each):
                named = (tables.get(n.id, "") for n in ast.walk(each) if isinstance(n, ast.Name))
                found[prefix + each.name] = "".join([ast.unparse(each), *named])
    return found


def _settings(root: Path) -> dict[str, object]:
    for name, section in _SECTIONS.items():
        if not (root / name).is_file():
            continue
        with contextlib.suppress(KeyError, configparser.Error, tomllib.TOMLDecodeError):
            if not section:
                table = tomllib.loads(read_text(root / name))["tool"]["pytest"]
                return dict(table.get("ini_options", table))
            parser = configparser.RawConfigParser(strict=False)
            parser.read_string(read_text(root / name))
            return dict(parser[section])
    return {}


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file()
