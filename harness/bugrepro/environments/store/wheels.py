"""What wheels and installed distributions say about themselves."""

import base64
import csv
import email
import importlib.metadata
import re
import zipfile
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from bugrepro.environments.store.model import Wheel
from bugrepro.support.errors import Untestable
from bugrepro.support.files import file_sha256

_LARGE_FILE_BYTES = 5_000_000
_SELDOM_THE_POINT = ("test", "tests", "doc", "docs", "examples", "benchmarks")


def metadata_of(wheel: Path) -> bytes:
    try:
        with zipfile.ZipFile(wheel) as archive:
            found = [n for n in archive.namelist() if re.fullmatch(r"[^/]+-info/METADATA", n)]
            if len(found) == 1:
                return archive.read(found[0])
    except zipfile.BadZipFile as error:
        raise Untestable(f"{wheel.name} is not a whole wheel: {error}") from None
    raise Untestable(f"{wheel.name} is not a whole wheel: it has {len(found) or 'no'} METADATA")


def read_wheel(path: Path) -> Wheel:
    try:
        name, version, _, _ = parse_wheel_filename(path.name)
    except ValueError as error:
        raise Untestable(f"{path.name} is not a whole wheel: {error}") from None
    metadata = email.message_from_bytes(metadata_of(path))
    requires = tuple(_readable(metadata.get_all("Requires-Dist", [])))
    python = metadata.get("Requires-Python")
    return Wheel(str(path), name, str(version), file_sha256(path), requires, python)


def _readable(lines: list[str]) -> list[str]:
    """As much of each requirement as today's rules can read: at the least, its name."""
    found = []
    for line in map(str, lines):
        wanted, _, marker = line.partition(";")
        if re.search(r"\bextra\b", marker) or not (bare := re.match(r"[\w.-]+", wanted.strip())):
            continue
        bounds = ",".join(map("".join, re.findall(r"([<>=!~]=|[<>])\s*(\d+(?:\.\d+)*)", wanted)))
        tidy = bare[0] + bounds
        found.append(next(filter(_is_valid, (line, f"{tidy};{marker}", tidy)), bare[0]))
    return found


def installed_files(site_packages: Path) -> dict[str, list[str]]:
    """Each distribution's files, relative to site-packages."""
    found = {}
    for folder in site_packages.glob("*.dist-info"):
        # Not Distribution.files, which makes a Path of each of ten thousand.
        record = importlib.metadata.Distribution.at(folder).read_text("RECORD") or ""
        files = (row[0] for row in csv.reader(record.splitlines()) if row)
        name = canonicalize_name(folder.name.split("-")[0])
        found[str(name)] = [file for file in files if not file.startswith("..")]
    return found


def file_digests(site_packages: Path, package: str) -> dict[str, str]:
    """The SHA-256 of each file of one distribution, without its metadata and its bytecode."""
    found = {}
    for folder in site_packages.glob("*.dist-info"):
        is_own = canonicalize_name(folder.name.split("-")[0]) == package
        for file in (importlib.metadata.Distribution.at(folder).files or ()) if is_own else ():
            path = site_packages / file
            if file.parts[0] in ("..", folder.name) or file.suffix == ".pyc" or not path.is_file():
                continue
            # What a wheel records may be out of date. It is taken only where reading is slow.
            if file.hash and file.hash.mode == "sha256" and (file.size or 0) > _LARGE_FILE_BYTES:
                found[str(file)] = base64.urlsafe_b64decode(file.hash.value + "==").hex()
            else:
                found[str(file)] = file_sha256(path)
    return found


def import_names(distribution: str, files: list[str]) -> list[str]:
    """The outermost packages and modules, the likeliest first: `sklearn`, `google.protobuf`."""
    packages = {tuple(f.split("/")[:-1]) for f in files if f"/{f}".endswith("/__init__.py")}
    outermost = [p for p in packages if not any(p[:n] in packages for n in range(1, len(p)))]
    modules = [(f.split(".")[0],) for f in files if f.endswith((".py", ".so")) and "/" not in f]
    names = {".".join(p) for p in (*outermost, *modules) if p and all(map(str.isidentifier, p))}
    own = distribution.replace("-", "_")
    return sorted(
        names,
        key=lambda name: (
            name.lower().replace(".", "_") != own,
            name.startswith("_") or name in _SELDOM_THE_POINT,
            name.lower() not in own,
            -sum(file.startswith(name.replace(".", "/") + "/") for file in files),
            name,
        ),
    )


def _is_valid(text: str) -> bool:
    """An address is not followed: it could name any server, or a folder of this machine."""
    try:
        return not Requirement(text).url
    except InvalidRequirement:
        return False
