"""Reads what pip freeze, pip list and conda list print, and a file of requirements."""

import datetime
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import VERSION_PATTERN, Version

from bugrepro.support import values
from bugrepro.support.package_lists.model import (
    EDITABLE,
    FROM_AN_ADDRESS,
    FROM_GIT,
    LOCAL,
    PackageList,
)

# The heads of tables, and what tools print beside their lists.
_NOT_AN_ENTRY = re.compile(
    r"(Package|Name) +Version\b|[- ]+$|\[notice\]|(WARNING|DEPRECATION|Note): |You (are|should) "
    r"|Using Python |[$!%] ?\w"
)
# As pip-compile, uv and people say it.
_PYTHON = re.compile(r"(?i)(?:#(?:.* with | *|.*--)|Using )python(?:-version)?[ =:]+(\d\.\d+)")
# A row of pip list or of conda list, or a line of conda list --export.
_ROW = re.compile(
    r"(?P<name>\w[\w.-]*)(?: +|=|===?)(?P<version>\d[^\s=;,*]*)(?:[ =]+(?P<rest>.*))?"
)
_VERSION = re.compile(VERSION_PATTERN, re.VERBOSE | re.IGNORECASE)
_LOCATED = re.compile(r"(?:(?P<name>[\w.-]+)(?:\[.*\])? *@ *)?(?P<place>[\w+]+:\S+|\S*/\S*|\.\S*)")
# conda builds in a folder such as numpy_1707225380409/work, which holds the time in milliseconds.
_CONDA_BUILD = re.compile(r"_(1\d{12})/(work|test_tmp)")


def read_lines(name: str, lines: Iterable[str]) -> PackageList:
    """Raises ValueError, which names the line."""
    found, editable_column, above = PackageList(name), None, ""
    for number, line in _joined(lines):
        text = re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", line).strip()
        if said := _PYTHON.match(line.strip()[:500]):
            found.python = said[1]
        if head := re.match(r"\s*Package +Version .*?(Editable|Location$)", line.rstrip()[:500]):
            editable_column = head.start(1)
        try:
            if text and not _NOT_AN_ENTRY.match(text):
                is_editable = bool(editable_column and line[editable_column:][:1].strip())
                _read_entry(found, text, above, is_editable)
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
        above = line
    found.requirements = list(dict.fromkeys(found.requirements))
    exact = [each.partition("==") for each in found.requirements if ";" not in each]
    versions = {package: version for package, _, version in exact if version}
    for package, _, version in exact:
        if version and version != versions[package]:
            raise ValueError(f"it lists {package} twice, as {version} and as {versions[package]}")
    return found


def _joined(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    parts: list[str] = []
    for number, line in enumerate([*lines, ""], 1):
        parts.append(line.expandtabs().rstrip().removesuffix("\\"))
        if not line.rstrip().endswith("\\") or line.lstrip().startswith("#"):
            yield number - len(parts) + 1, " ".join(parts)
            parts = []


def _read_entry(found: PackageList, text: str, above: str, is_editable: bool) -> None:
    if len(text) > 2000:
        raise ValueError("it is too long to name a package")
    if editable := re.fullmatch(r"(?:-e|--editable)[ =]*(.+)", text):
        named = re.match(r"# Editable .*\(([\w.-]+)==", above)  # pip names it in a comment
        found.leave_out(named[1] if named else _name_in(editable[1]), EDITABLE)
    elif re.match(r"-[rc]|--(requirement|constraint)", text):
        raise ValueError("it includes another file, which is not read")
    elif text.startswith("-"):
        found.has_addresses |= "/" in text
    elif ";" not in text and (row := _ROW.fullmatch(text)):
        _read_row(found, row["name"], row["version"], row["rest"] or "", is_editable)
    elif located := _LOCATED.fullmatch(text.partition(" ;")[0].strip()):
        _read_place(found, located["name"] or _name_in(located["place"]), located["place"])
    else:
        try:
            found.requirements.append(values.requirement(text))
        except ValueError:
            raise ValueError(f"'{text[:60]}' is not a package with its version") from None


def _read_row(found: PackageList, name: str, version: str, rest: str, is_editable: bool) -> None:
    conda_build = "" if is_editable or re.search(r"[/\\]", rest.partition(" ")[0]) else rest
    if name.lower() == "python":
        found.python = values.python(".".join(version.split(".")[:2]))
    elif is_editable or "<develop>" in rest:
        found.leave_out(name, EDITABLE)
    elif conda_build and not re.search(r"py|<pip>|^\d+$", conda_build):
        return  # conda also installs libraries and programs
    elif _VERSION.fullmatch(version):
        # conda keeps the code of some packages in a second one.
        name = name.removesuffix("-base") if conda_build and "pypi" not in rest else name
        if name[0] != "_":
            found.requirements.append(f"{canonicalize_name(name)}=={Version(version)}")
    elif not conda_build:
        found.leave_out(name, f"whose version {version} no index can have")


def _read_place(found: PackageList, name: str, place: str) -> None:
    """A wheel's name holds its version, and often its Python."""
    file = PurePosixPath(unquote(urlsplit(place).path)).name
    build, is_remote = _CONDA_BUILD.search(place), place.startswith(("http:", "https:"))
    if file.endswith(".whl") and (build or is_remote):
        name, version, _, tags = parse_wheel_filename(file)
        found.requirements.append(str(Requirement(f"{name}=={version}")))
        found.has_addresses |= is_remote
        if python := re.match(r"cp(\d)(\d+)", min(tag.abi for tag in tags)):
            found.python = found.python or ".".join(python.groups())
    elif build:
        found.requirements.append(name := values.package(name))
        found.built[name] = datetime.datetime.fromtimestamp(
            int(build[1]) / 1000, datetime.UTC
        ).date()
    else:
        is_git = re.match(r"(git|hg|svn|bzr)\b", place)
        found.leave_out(name, FROM_GIT if is_git else FROM_AN_ADDRESS if is_remote else LOCAL)


def _name_in(place: str) -> str:
    """Never the whole address, which may hold a password."""
    if named := re.search(r"egg=([\w.-]+)|^([\w.-]+) *@", place):
        return named[1] or named[2]
    last = PurePosixPath(urlsplit(place).path.replace("\\", "/")).name
    return re.split(r"-\d|\.git|[@\[]", last)[0].strip(".") or "the project itself"
