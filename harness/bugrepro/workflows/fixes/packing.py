"""Makes a wheel of a pure-Python checkout with no build: its package's files, as they are."""

import email
import re
import zipfile
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from bugrepro.workflows.fixes.git import files_of_checkout, ignored_among
from bugrepro.workflows.fixes.installed_paths import (
    is_library,
    looks_compiled,
    looks_like_test_or_doc,
)
from bugrepro.workflows.fixes.project import Project

_WHEEL = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py2-none-any\nTag: py3-none-any\n"
_HOLDERS = ("", "src/", "lib/", "Lib/", "python/")
_VERSION_FILE = re.compile(r"(^|/)_*version_*(_meson)?\.py$")


@dataclass(frozen=True)
class Model:
    """A release of the package. It tells what the checkout cannot tell without a build."""

    name: str
    version: str
    modules: Sequence[str]  # the main one first
    files: Collection[str] = ()  # empty if there is no release
    read: Callable[[list[str]], dict[str, bytes]] = field(default=lambda _: {})


def holders_of(module: str, names: Collection[str]) -> set[str]:
    """Those of the usual folders of a checkout from which the module can be imported."""
    path = module.replace(".", "/")
    files = (f"{path}/__init__.py", f"{path}.py")
    return {holder for holder in _HOLDERS for file in files if holder + file in names}


def pack(source: Path, project: Project, model: Model, into: Path) -> Path | None:
    """The wheel, or None for a checkout that has to be built."""
    names = set(files_of_checkout(source))
    holders = holders_of(model.modules[0], names) if model.modules else set()
    if len(holders) != 1 or any(map(is_library, model.files)):
        return None
    [holder] = holders
    inside = {n.removeprefix(holder): source / n for n in names if n.startswith(holder)}
    tops = _starts_of(model.modules)
    own = {name: path for name, path in inside.items() if name.startswith(tops)}
    new_tops = _starts_of(_imported_neighbours(own, inside.keys() - own.keys()))
    own |= {name: path for name, path in inside.items() if name.startswith(new_tops)}
    lacking = (name for name in model.files if name.startswith(tops) and name not in own)
    asked = [holder + name for name in lacking if not name.endswith(".pyc")]
    generated = [name.removeprefix(holder) for name in ignored_among(source, asked)]
    version_files = list(filter(_VERSION_FILE.search, generated))
    # Without a release to show what is installed, any source for a compiler may be needed.
    new = own.keys() - set(model.files) if model.files else names
    if (
        any(looks_compiled(name) and not looks_like_test_or_doc(name) for name in new)
        or any(path.is_dir() for path in own.values())  # a submodule, or a link to a folder
        or generated != version_files
        or (project.requires is None and not model.files)
    ):
        return None
    stem = f"{model.name.replace('-', '_')}-{project.version or model.version}"
    others = model.read(version_files)
    others |= {f"{stem}.dist-info/{name}": text for name, text in _metadata(project, model).items()}
    record = f"{stem}.dist-info/RECORD"
    listed = (name.replace('"', '""') for name in (*sorted(own), *others, record))
    others[record] = "".join(f'"{name}",,\n' for name in listed).encode()
    # It has no times in it, so that the same files give the same environment.
    with zipfile.ZipFile(wheel := into / f"{stem}-py2.py3-none-any.whl", "w") as archive:
        for name, path in sorted(own.items()):
            (entry := zipfile.ZipInfo(name)).external_attr = path.stat().st_mode << 16
            archive.writestr(entry, path.read_bytes())
        for name, data in others.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return wheel


def _starts_of(modules: Iterable[str]) -> tuple[str, ...]:
    return tuple(each.replace(".", "/") + ending for each in modules for ending in ("/", ".py"))


def _imported_neighbours(own: Mapping[str, Path], others: Collection[str]) -> set[str]:
    """The modules beside the package that it imports. They may be newer than the release."""
    found = (re.fullmatch(r"(\w+)(/__init__)?\.py", name) for name in others)
    beside = {each[1] for each in found if each and not looks_like_test_or_doc(each[0])}
    pattern = re.compile(rf"(?m)^\s*(?:import|from) +({'|'.join(beside)})\b".encode())
    code = (path for name, path in own.items() if beside and name.endswith(".py"))
    return {name.decode() for path in code for name in pattern.findall(path.read_bytes())}


def _metadata(project: Project, model: Model) -> dict[str, bytes]:
    wanted = re.compile(r"[^/]+\.dist-info/(METADATA|entry_points\.txt)")
    theirs = model.read(list(filter(wanted.fullmatch, model.files)))
    released = {PurePosixPath(name).name: data for name, data in theirs.items()}
    requires = project.requires
    if requires is None:
        requires = tuple(
            email.message_from_bytes(released["METADATA"]).get_all("Requires-Dist", [])
        )
    lines = ["Metadata-Version: 2.1", f"Name: {model.name}"]
    lines += [f"Version: {project.version or model.version}"]
    lines += [f"Requires-Dist: {' '.join(text.split())}" for text in requires]
    entry_points = released.get("entry_points.txt", b"").decode()
    if project.entry_points is not None:
        entry_points = "".join(
            f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
            for group, entries in project.entry_points.items()
        )
    return {
        "METADATA": "\n".join([*lines, ""]).encode(),
        "WHEEL": _WHEEL,
        "entry_points.txt": entry_points.encode(),
    }
