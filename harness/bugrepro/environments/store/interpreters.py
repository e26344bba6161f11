"""Interpreters and system libraries from conda-forge, each installed once."""

import contextlib
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from bugrepro.environments.store.conda import install_prefix
from bugrepro.environments.store.integrity import Fingerprint, changes, fingerprint
from bugrepro.environments.store.locking import locked
from bugrepro.support.errors import Untestable
from bugrepro.support.files import digest
from bugrepro.support.records import RecordCache
from bugrepro.support.steps import ReportStep

_AS_INSTALLED = "as-installed"


@dataclass(frozen=True)
class Interpreters:
    folder: Path
    channel: str
    say: ReportStep

    def python(self, version: str) -> Path:
        prefix = self.folder / version
        with self._making(prefix, f"Python {version}") as draft:
            if draft:
                self.install(version, draft, prefix)
            if not (record := _record(draft or prefix)).has(_AS_INSTALLED):
                record.put(_AS_INSTALLED, _standard_library(draft or prefix, version))
        return prefix / "bin" / "python"

    def discard_if_changed(self, version: str) -> list[str]:
        """Returns the changed files of its standard library. It is installed anew when needed."""
        prefix = self.folder / version
        installed = _record(prefix).get(_AS_INSTALLED)
        if changed := changes(installed, _standard_library(prefix, version)) if installed else []:
            with self._lock(prefix, f"Python {version}"), contextlib.suppress(FileNotFoundError):
                shutil.rmtree(prefix.rename(_draft_of(prefix)), ignore_errors=True)
        return [f"Python {version}'s own {name}" for name in changed]

    def install(self, version: str, prefix: Path, seen_as: Path) -> None:
        # uv does not support 2.7, so that one brings its own pip.
        extra = ["pip"] if is_legacy(version) else []
        install_prefix([f"python {version}.*", *extra], prefix, str(seen_as), self.channel)

    def program(self, package: str, name: str) -> Path:
        prefix = self.folder / f"program-{package}"
        with self._making(prefix, package) as draft:
            if draft:
                install_prefix([package], draft, str(prefix), self.channel)
        return prefix / "bin" / name

    def library(self, name: str, package: str) -> Path:
        """Only the one file is kept: its package may take a gigabyte."""
        folder = self.folder / f"library-{digest(name, package)}"
        with self._making(folder, package) as draft:
            if draft:
                install_prefix([package], draft / "all", str(folder), self.channel)
                if not (draft / "all" / "lib" / name).exists():
                    raise Untestable(f"conda-forge's {package} has no {name}")
                shutil.copy(draft / "all" / "lib" / name, draft / name)
                shutil.rmtree(draft / "all")
        return folder / name

    def c_library(self, sysroot: str) -> Path:
        folder = self.folder / f"library-{digest(sysroot)}"
        with self._making(folder, sysroot) as draft:
            if draft:
                install_prefix([sysroot], draft / "all", str(folder), self.channel)
                for library in draft.glob("all/*/sysroot/lib64/*.so.*"):
                    shutil.copy(library, draft)
                shutil.rmtree(draft / "all")
        return folder

    @contextlib.contextmanager
    def _making(self, target: Path, label: str) -> Iterator[Path | None]:
        """Yields a draft to fill, or None if the target exists. It appears only when whole."""
        with self._lock(target, label):
            if target.exists():
                yield None
                return
            self.say(f"downloading {label}", slow=True)
            for abandoned in self.folder.glob(f".{target.name}-*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            draft = _draft_of(target)
            try:
                yield draft
                draft.rename(target)
            finally:
                shutil.rmtree(draft, ignore_errors=True)

    def _lock(self, target: Path, label: str) -> contextlib.AbstractContextManager[bool]:
        path = self.folder / f".{target.name}.lock"
        return locked(path, say=self.say, holder=f"the download of {label}")


def _draft_of(target: Path) -> Path:
    return target.with_name(f".{target.name}-{uuid.uuid4().hex[:8]}")


def _record(prefix: Path) -> RecordCache[Fingerprint]:
    return RecordCache(prefix, Fingerprint)


def _standard_library(prefix: Path, version: str) -> Fingerprint:
    return fingerprint(f"{prefix}/lib/python{'.'.join(version.split('.')[:2])}")


def use_c_library(environment: Path, folder: Path) -> None:
    """Makes `python` start through that library's loader. Other programs keep the system's."""
    python = environment / "bin" / "python"
    real = python.resolve()
    (plain := python.with_name("python-on-system-libc")).symlink_to(real)
    loader, path = folder / "ld-linux-x86-64.so.2", f"{folder}:{real.parent.parent}/lib"
    python.unlink()
    python.write_text(
        f"#!/bin/sh\nexec {quote(str(loader))} --library-path "
        f'{quote(path)}"${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}" {quote(str(plain))} "$@"\n'
    )
    python.chmod(0o755)


def is_legacy(python: str) -> bool:
    return python.startswith("2.")
