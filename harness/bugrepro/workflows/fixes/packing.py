"""Makes a wheel of a pure-Python checkout with no build: its package's files, as they are."""

import email
import re
import zipfile
from collections.abc import Callable, Collection, Sequence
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
    """The folders of a checkout from which the module can be imported, each like "" or "src/"."""
    path = module.replace(".", "/")
    ends = (f"/{path}/__init__.py", f"/{path}.py")
    found = {f"/{n}".removesuffix(e)[1:] for n in names for e in ends if f"/{n}".endswith(e)}
    return {
        f"{folder}/".lstrip("/")
        for folder in found
        if not looks_like_test_or_doc(f"{folder}/")
        if not any(f"{up}/__init__.py" in names for up in PurePosixPath(folder, path).parents)
    }


def pack(source: Path, project: Project, model: Model, into: Path) -> Path | None:
    """The wheel, or None for a checkout that has to be built."""
    names = set(files_of_checkout(source))
    holders = holders_of(model.modules[0], names) if model.modules else set()
    if len(holders) != 1 or any(map(is_library, model.files)):
        return None
    [holder] = holders
    paths = [module.replace(".", "/") for module in model.modules]
    tops = tuple(path + ending for path in paths for ending in ("/", ".py"))
    inside = (name.removeprefix(holder) for name in names if name.startswith(holder))
    own = {name: source / holder / name for name in inside if name.startswith(tops)}
    lacking = [name for name in model.files if name.startswith(tops) and name not in own]
    version_files = list(filter(_VERSION_FILE.search, lacking))
    may_be_generated = [holder + name for name in lacking if name not in version_files]
    # Without a release to show what is installed, any source for a compiler may be needed.
    new = own.keys() - set(model.files) if model.files else names
    if (
        any(looks_compiled(name) and not looks_like_test_or_doc(name) for name in new)
        or any(path.is_dir() for path in own.values())  # a submodule, or a link to a folder
        or ignored_among(source, [n for n in may_be_generated if not n.endswith(".pyc")])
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
    entry_points = "".join(
        f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
        for group, entries in project.entry_points.items()
    )
    return {
        "METADATA": "\n".join([*lines, ""]).encode(),
        "WHEEL": _WHEEL,
        "entry_points.txt": entry_points.encode() or released.get("entry_points.txt", b""),
    }
