"""Builds source in the sandbox or a sealed container, so that uv and pip only handle wheels."""

import datetime
import json
import shutil
import tempfile
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec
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
from bugrepro.environments.store.interpreters import is_legacy
from bugrepro.environments.store.locking import locked
from bugrepro.environments.store.model import Command, RunIsolated
from bugrepro.environments.store.scratch import scratch_folder
from bugrepro.environments.store.uv import MACHINE_TROUBLE, Uv, check
from bugrepro.environments.store.wheels import read_wheel
from bugrepro.support import values
from bugrepro.support.errors import TransientError, Untestable
from bugrepro.support.files import digest, file_sha256
from bugrepro.support.settings import package_of_file

BUILD_SECONDS = 600
_STEP = Path(__file__).with_name("steps") / "build_wheel.py"


class DoesNotBuild(Untestable):
    pass


class _BuildSystem(msgspec.Struct, rename="kebab"):
    """That table of pyproject.toml. The defaults are for a project with only setup.py."""

    requires: tuple[str, ...] = ("setuptools>=40.8.0", "wheel")
    build_backend: str = "setuptools.build_meta:__legacy__"
    backend_path: tuple[str, ...] = ()


class _Answer(msgspec.Struct):
    """Of one step. A stranger's code may have written it."""

    failure: str = ""
    killed: bool = False
    settings: str = ""
    requires: tuple[str, ...] = ()
    name: str = ""
    wheel: bytes = b""


@dataclass(frozen=True)
class SealedBuilder:
    uv: Uv
    index: Index
    run_isolated: RunIsolated
    interpreter: Path
    python: str
    date: datetime.date | None
    # By the name of each one's stand-in. None for one that is not worth building.
    sources: dict[str, File | None] = field(default_factory=dict)
    failed: set[str] = field(default_factory=set)
    declined: set[str] = field(default_factory=set)

    def with_stand_ins(self, plan: Plan, package: str, files: list[File]) -> list[File]:
        """A source archive is shown to the resolver as a wheel, and built if that is asked for."""
        if package in plan.wheels_only:
            return files
        releases = distribution_releases(lambda _: files, Profile(package), package)
        wheels = {r.exact for r in releases if any(map(_is_wheel, r.files_for(self.python)))}
        too_long = long_builds(files, self.date)
        # One for each release, although it may have both a .tar.gz and a .zip.
        archives = {version_of(file): file for file in reversed(files) if not _is_wheel(file)}
        found = list(files)
        for version, file in archives.items():
            if version and version not in wheels:
                tag = "py" + "".join(self.python.split(".")[:2])
                name = f"{package.replace('-', '_')}-{version}-0source-{tag}-none-any.whl"
                self.sources[name] = None if version in too_long else file
                found.append(replace(file, name=name, local=False, metadata_sha256=None))
        return found

    def wheel_behind(self, file: File) -> Path | None:
        """What a stand-in stands for. None for any other file."""
        if file.name not in self.sources:
            return None
        package = file.name.partition("-")[0].replace("_", "-")
        if not (source := self.sources[file.name]):
            # Were it hidden, uv would take an older source release, and not a later wheel.
            self.declined.add(package)
            raise DoesNotBuild(f"{package} would take long to build")
        try:
            return self._wheel_of(source)
        except DoesNotBuild:
            self.failed.add(package)
            raise

    def built(self, lock: Lock) -> Lock:
        """The lock, with a wheel in the place of each source archive."""
        return replace(lock, packages=tuple(map(self._built, lock.packages)))

    def build(self, archive: Path, inside: str, into: Path, label: str) -> Path:
        """Returns the wheel, which is all that the new folder `into` holds."""
        with scratch_folder(self.uv.settings.root) as folder:
            Path(shutil.copyfile(archive, folder / "source")).chmod(0o644)
            system = _BuildSystem()
            # Python 2.7 builds with the tools that its own pip brings.
            if not is_legacy(self.python):
                system = _build_system(self._step("read", folder, inside, system, label), label)
                self._install(folder / "tools", system.requires)
                if more := self._step("ask", folder, inside, system, label).requires:
                    self._install(folder / "tools", [*system.requires, *more])
            made = self._step("build", folder, inside, system, label)
        if not (made.name.endswith(".whl") and "/" not in made.name and package_of_file(made.name)):
            raise DoesNotBuild(f"the build of {label} gave no wheel")
        into.mkdir()
        (into / made.name).write_bytes(made.wheel)
        return into / made.name

    def _wheel_of(self, source: File) -> Path:
        key = digest(source.name, source.sha256 or source.url, source.size, self.python)
        kept = self.uv.settings.root / "built" / key
        with locked(kept.with_suffix(".lock")):
            if not kept.exists():
                self.uv.say(f"building {source.name}, isolated", slow=True)
                with scratch_folder(self.uv.settings.root) as folder:
                    archive = self.index.download(source, folder)
                    wheel = read_wheel(self.build(archive, "", folder / "wheel", source.name))
                    expected = package_of_file(source.name), version_of(source)
                    if (wheel.name, Version(wheel.version)) != expected:
                        raise DoesNotBuild(f"{source.name} builds {Path(wheel.path).name} instead")
                    (folder / "wheel").rename(kept)
            return next(kept.glob("*.whl"))

    def _built(self, package: Locked) -> Locked:
        files = [] if package.wheel else self.index.files(package.name)
        own = [file for file in files if version_of(file) == Version(package.version)]
        if any(_is_wheel(file) and file.sha256 in package.hashes for file in own):
            return package
        for source in (file for file in own if not _is_wheel(file)):
            with tempfile.TemporaryDirectory() as folder:
                known = source.sha256 or file_sha256(self.index.download(source, Path(folder)))
            if known in package.hashes:
                wheel = self._wheel_of(source)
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
            self.uv.make_empty(tools, self.interpreter)
            if not wanted:
                return
            words = [*install, *self.uv.sources(date), "--", *wanted]
            if not (
                done := self.uv.run_with_index(self.index, self.index.current_files, *words)
            ).code:
                return
        check(done, lasting=DoesNotBuild)

    def _step(
        self, name: str, folder: Path, inside: str, system: _BuildSystem, label: str
    ) -> _Answer:
        tools = folder / "tools"
        python = tools / "bin" / "python" if tools.exists() else self.interpreter
        step = {
            "name": name,
            "archive": str(folder / "source"),
            "inside": inside,
            "backend": system.build_backend,
            "backend_path": system.backend_path,
        }
        command = Command(
            (str(python), "-c", _STEP.read_text(encoding="utf-8"), json.dumps(step)),
            {"PATH": f"{python.parent}:/usr/bin:/bin", "HOME": "/tmp", "LANG": "C.UTF-8"},
            readable=(str(folder),),
        )
        memory = self.uv.settings.memory or this_host().memory // 2
        try:
            answer = msgspec.json.decode(
                self.run_isolated(command, memory, BUILD_SECONDS), type=_Answer
            )
        except msgspec.DecodeError:
            raise DoesNotBuild(f"the build of {label} gave no wheel") from None
        if answer.failure:
            is_a_fault = answer.killed or MACHINE_TROUBLE.search(answer.failure)
            reason = f"{label} does not build: ...{' '.join(answer.failure.split())[-300:]}"
            raise (TransientError if is_a_fault else DoesNotBuild)(reason)
        return answer


def _build_system(read: _Answer, label: str) -> _BuildSystem:
    try:
        return msgspec.convert(tomllib.loads(read.settings).get("build-system", {}), _BuildSystem)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise DoesNotBuild(f"{label}: its pyproject.toml cannot be read: {error}") from None


def _is_wheel(file: File) -> bool:
    return file.name.endswith(".whl")
