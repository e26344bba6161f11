"""Builds source in the sandbox, so that uv itself only ever handles wheels."""

import datetime
import re
import shutil
import tempfile
import tomllib
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from backports import tarfile  # Debian 12's Python 3.11.2 has no extraction filters
from packaging.version import Version

from bugrepro.environments.planning.index import File, Index
from bugrepro.environments.planning.locks import Lock, Locked
from bugrepro.environments.planning.planner import Plan
from bugrepro.environments.planning.profiles import Profile
from bugrepro.environments.planning.releases import (
    distribution_releases,
    long_builds,
    version_of,
)
from bugrepro.environments.store.host import this_host
from bugrepro.environments.store.locking import locked
from bugrepro.environments.store.sandbox import Sandbox
from bugrepro.environments.store.uv import MACHINE_TROUBLE, Uv, check
from bugrepro.environments.store.wheels import read_wheel
from bugrepro.support import values
from bugrepro.support.errors import TransientError, Untestable
from bugrepro.support.files import digest, file_sha256
from bugrepro.support.processes import run_tool

BUILD_SECONDS = 600
MAX_SOURCE_BYTES = 2 * 10**9
_LEGACY = {
    "requires": ["setuptools>=40.8.0", "wheel"],
    "build-backend": "setuptools.build_meta:__legacy__",
}
# The two steps of PEP 517. Each begins with a copy of the source, in the sandbox's own /tmp.
_HOOKS = """
import functools, importlib, os, resource, shutil, sys
source, out, step, name, memory = sys.argv[1:6]
resource.setrlimit(resource.RLIMIT_DATA, (int(memory),) * 2)
resource.setrlimit(resource.RLIMIT_FSIZE, (int(memory),) * 2)
shutil.copytree(source, "/tmp/source", symlinks=True)
os.chdir(os.path.join("/tmp/source", sys.argv[6]))
sys.path[:0] = map(os.path.abspath, sys.argv[7:])
module, _, inside = name.partition(":")
backend = importlib.import_module(module)
backend = functools.reduce(getattr, filter(None, inside.split(".")), backend)
if step == "build":
    backend.build_wheel(out)
else:
    needs = getattr(backend, "get_requires_for_build_wheel", list)()
    print("".join("\\nrequires: " + each for each in needs))
"""


class DoesNotBuild(Untestable):
    pass


@dataclass(frozen=True)
class SealedBuilder:
    uv: Uv
    index: Index
    sandbox: Sandbox
    interpreter: Path
    python: str
    date: datetime.date | None
    # By the name of each one's stand-in. None for one that is not worth building.
    sources: dict[str, File | None] = field(default_factory=dict)
    failed: set[str] = field(default_factory=set)
    declined: set[str] = field(default_factory=set)

    def with_stand_ins(self, plan: Plan, package: str, files: list[File]) -> list[File]:
        """A source archive is shown to uv as a wheel, which is built if uv wants to read it."""
        found = list(files)
        releases = distribution_releases(lambda _: files, Profile(package), package)
        wheels = {r.exact for r in releases if any(map(_is_wheel, r.files_for(self.python)))}
        too_long = long_builds(files, self.date)
        for file in () if package in plan.wheels_only else files:
            version = version_of(file)
            if not version or _is_wheel(file) or version in wheels:
                continue
            tag = "py" + "".join(self.python.split(".")[:2])
            name = f"{package.replace('-', '_')}-{version}-0source-{tag}-none-any.whl"
            self.sources[name] = None if version in too_long else file
            found.append(replace(file, name=name, local=False, metadata_sha256=None))
        return found

    def metadata(self, file: File) -> bytes | None:
        """Of a stand-in. None for a real wheel."""
        if file.name not in self.sources:
            return None
        package = file.name.partition("-")[0].replace("_", "-")
        if not (source := self.sources[file.name]):
            # Were it hidden, uv would take an older source release, and not a later wheel.
            self.declined.add(package)
            raise DoesNotBuild(f"{package} would take long to build")
        try:
            wheel = self.wheel_of(source)
        except DoesNotBuild:
            self.failed.add(package)
            raise
        with zipfile.ZipFile(wheel) as archive:
            names = (n for n in archive.namelist() if re.fullmatch(r"[^/]+-info/METADATA", n))
            return archive.read(next(names))

    def built(self, lock: Lock) -> Lock:
        """The lock, with a wheel in the place of each source archive."""
        return replace(lock, packages=tuple(map(self._built, lock.packages)))

    def wheel_of(self, source: File) -> Path:
        key = digest(source.name, source.sha256 or source.url, source.size, self.python)
        kept = self.uv.settings.root / "built" / key
        with (
            locked(kept.with_suffix(".lock")),
            tempfile.TemporaryDirectory(dir=kept.parent) as name,
        ):
            if not kept.exists():
                self.uv.say(f"building {source.name} in the sandbox", slow=True)
                folder = _unpacked(self.index.download(source, Path(name)), Path(name, "source"))
                wheel = read_wheel(self.build(folder, "", Path(name, "wheel")))
                if not source.name.lower().replace("_", "-").replace(".", "-").startswith(
                    f"{wheel.name}-"
                ) or Version(wheel.version) != version_of(source):
                    raise DoesNotBuild(f"{source.name} builds {Path(wheel.path).name} instead")
                Path(name, "wheel").rename(kept)
        return next(kept.glob("*.whl"))

    def build(self, source: Path, inside: str, into: Path) -> Path:
        """Returns the wheel, which is all that the new folder `into` holds."""
        system = _build_system(source / inside)
        with tempfile.TemporaryDirectory(dir=self.uv.settings.root) as name:
            tools, out = Path(name, "tools"), Path(name, "out")
            out.mkdir()
            self._install(tools, system["requires"])
            asked = self._hook("ask", tools, source, inside, out, system)
            if more := re.findall(r"(?m)^requires: (.+)", asked):
                self._install(tools, [*system["requires"], *more])
            self._hook("build", tools, source, inside, out, system)
            wheel = next((p for p in out.glob("*.whl") if p.is_file() and not p.is_symlink()), None)
            if not wheel:
                raise DoesNotBuild(f"the build of {source.name} gave no wheel")
            into.mkdir()
            return Path(shutil.copyfile(wheel, into / wheel.name))

    def _built(self, package: Locked) -> Locked:
        files = [] if package.wheel else self.index.files(package.name)
        own = [f for f in files if not _is_wheel(f) and version_of(f) == Version(package.version)]
        for source in own if len(package.hashes) == 1 else ():
            with tempfile.TemporaryDirectory() as folder:
                known = source.sha256 or file_sha256(self.index.download(source, Path(folder)))
            if known in package.hashes:
                wheel = self.wheel_of(source)
                return replace(package, hashes=(file_sha256(wheel),), wheel=str(wheel))
        return package

    def _install(self, tools: Path, requirements: Sequence[str]) -> None:
        try:
            wanted = list(map(values.requirement, requirements))
        except ValueError as error:
            raise DoesNotBuild(f"its build asks for what cannot be installed: {error}") from None
        install = ["pip", "install", f"--python={tools}", "--link-mode=copy"]
        # The tools of its own day come first, since later ones refuse many old packages.
        for date in dict.fromkeys([self.date, None]):
            # Anew each time: uv starts its Python, which would run a .pth file that is there.
            fresh = ["venv", "--quiet", "--clear", "--no-project", f"--python={self.interpreter}"]
            check(self.uv.run(*fresh, tools))
            if not wanted:
                return
            words = [*install, *self.uv.sources(date), "--", *wanted]
            if not (
                done := self.uv.run_with_index(self.index, self.index.current_files, *words)
            ).code:
                return
        check(done, lasting=DoesNotBuild)

    def _hook(
        self, step: str, tools: Path, source: Path, inside: str, out: Path, system: "_System"
    ) -> str:
        memory = self.uv.settings.memory or this_host().memory // 2
        words: list[str | Path] = [tools / "bin" / "python", "-c", _HOOKS, source, out, step]
        words += [system["build-backend"], str(memory), inside, *system["backend-path"]]
        variables = {"PATH": f"{tools}/bin:/usr/bin:/bin", "HOME": "/tmp", "LANG": "C.UTF-8"}
        readable = [tools, source, self.interpreter.parent.parent]
        command = self.sandbox.command(
            words, variables, memory=memory, readable=readable, writable=[out]
        )
        done = run_tool(command, variables={}, timeout=BUILD_SECONDS)
        if done.code:
            kind = TransientError if MACHINE_TROUBLE.search(done.output) else DoesNotBuild
            raise kind(f"{source.name} does not build: ...{' '.join(done.output.split())[-300:]}")
        return done.output


_System = dict[str, Any]


def _build_system(folder: Path) -> _System:
    path = folder / "pyproject.toml"
    try:
        text = path.read_text("utf-8-sig") if path.is_file() and not path.is_symlink() else ""
        system = {**_LEGACY, "backend-path": [], **tomllib.loads(text).get("build-system", {})}
        return {
            "requires": list(map(str, system["requires"])),
            "build-backend": str(system["build-backend"]),
            "backend-path": list(map(str, system["backend-path"])),
        }
    except (ValueError, TypeError) as error:
        raise DoesNotBuild(f"{folder.name}: its pyproject.toml cannot be read: {error}") from None


def _unpacked(archive: Path, into: Path) -> Path:
    """The one folder in it."""
    try:
        if zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as zipped:
                _check_size(archive, sum(each.file_size for each in zipped.infolist()))
                zipped.extractall(into)
        else:
            with tarfile.open(archive) as tarred:
                plain = [each for each in tarred if each.isfile() or each.isdir()]
                _check_size(archive, sum(each.size for each in plain))
                tarred.extractall(into, plain, filter="data")
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise DoesNotBuild(f"{archive.name} cannot be unpacked: {error}") from None
    return next((path for path in into.iterdir() if path.is_dir()), into)


def _check_size(archive: Path, size: int) -> None:
    if size > MAX_SOURCE_BYTES:
        raise DoesNotBuild(f"{archive.name} holds more than {MAX_SOURCE_BYTES // 10**9} GB")


def _is_wheel(file: File) -> bool:
    return file.name.endswith(".whl")
