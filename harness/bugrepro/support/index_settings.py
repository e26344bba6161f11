"""Finds the index that uv or pip is set up to use. Their other settings would change results."""

import configparser
import os
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs

from bugrepro.support.errors import UsageError
from bugrepro.support.files import read_text

_REMEDY = "Mend it, or pass --index-url."


def configured_index() -> tuple[str, str] | None:
    """The address of the index that is set up, and the variable or the file that gives it."""
    return next(((address, source) for address, source in _candidates() if address), None)


def _candidates() -> Iterator[tuple[str | None, str]]:
    for name in ("REPRO_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"):
        value = os.environ.get(name, "").strip()
        # uv allows a name before the address.
        yield re.sub(r"^[\w.-]+=", "", value) if name == "UV_DEFAULT_INDEX" else value, name
    for path in _uv_files():
        yield _uv_index(path), str(path)
    yield from _pip_indexes()


def _uv_files() -> list[Path]:
    """The files of settings that uv would read, the most specific first."""
    if named := os.environ.get("UV_CONFIG_FILE"):
        if not os.path.exists(named):
            raise UsageError(f"UV_CONFIG_FILE: {named} does not exist. {_REMEDY}")
        return [Path(named)]
    if os.environ.get("UV_NO_CONFIG", "").lower() in ("1", "true", "yes", "on", "y", "t"):
        return []
    if sys.platform == "win32":
        user, system = os.environ.get("APPDATA", ""), [os.environ.get("PROGRAMDATA", "")]
    else:
        user = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        system = [*(os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]
    system_files = [Path(folder, "uv", "uv.toml") for folder in system]
    paths = [_uv_project_file(), Path(user, "uv", "uv.toml")]
    paths.append(next(filter(os.path.isfile, system_files), None))
    return [path for path in paths if path and os.path.isfile(path)]


def _uv_project_file() -> Path | None:
    try:
        here = Path.cwd()
    except OSError:
        return None
    for folder in (here, *here.parents):
        if os.path.isfile(path := folder / "uv.toml"):
            return path
        if os.path.isfile(path := folder / "pyproject.toml") and _uv_table(path):
            return path
    return None


def _uv_table(path: Path) -> Any:
    in_project = path.name == "pyproject.toml"
    try:
        table = tomllib.loads(read_text(path))
        return table.get("tool", {}).get("uv", {}) if in_project else table
    except (UsageError, tomllib.TOMLDecodeError, RecursionError, AttributeError):
        # As uv does. During `git bisect`, a commit's broken pyproject.toml must not stop us.
        if in_project:
            return {}
        raise UsageError(f"{path}: cannot be read as TOML. {_REMEDY}") from None


def _uv_index(path: Path) -> str | None:
    table = _uv_table(path)
    try:
        defaults = [index["url"] for index in table.get("index", []) if index.get("default")]
        found = [*defaults, table.get("pip", {}).get("index-url"), table.get("index-url")]
        return next((str(address) for address in found if address), None)
    except (AttributeError, KeyError, TypeError):
        raise UsageError(f"{path}: its index is not in the form that uv reads. {_REMEDY}") from None


def _pip_indexes() -> Iterator[tuple[str | None, str]]:
    """Each index in pip's files, with its file. [install] in any file comes before [global]."""
    parsers = {}
    for path in _pip_files():
        parsers[path] = configparser.RawConfigParser(strict=False)
        try:
            parsers[path].read(path, encoding="utf-8-sig")
        except (configparser.Error, UnicodeDecodeError):
            raise UsageError(f"{path}: cannot be read. {_REMEDY}") from None
    for section in ("install", "global"):
        for path, parser in parsers.items():
            for key in ("index-url", "index_url"):
                yield parser.get(section, key, fallback="").strip(), str(path)


def _pip_files() -> list[Path]:
    """The files of settings that pip would read, the most specific first."""
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return []
    home, name = Path(os.path.expanduser("~")), "pip.conf"
    user = [platformdirs.user_config_path("pip", appauthor=False, roaming=True), home / ".pip"]
    system = platformdirs.site_config_dir("pip", appauthor=False, multipath=True).split(os.pathsep)
    if sys.platform == "win32":
        user[1], name = home / "pip", "pip.ini"
    elif sys.platform != "darwin":
        system.append("/etc")
    elif not os.path.isdir(user[0]):
        user[0] = home / ".config" / "pip"
    if named and os.path.exists(named):
        user = []
    folders = [Path(sys.prefix), *user, *map(Path, reversed(system))]
    files = [folder / name for folder in folders]
    return [Path(named), *files] if named else files
