"""Resolves, builds, lends and evicts environments. Every backend uses this one class."""

import contextlib
import datetime
import functools
import os
import shutil
import tarfile
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from bugrepro.environments.planning.index import Index
from bugrepro.environments.planning.locks import Lock
from bugrepro.environments.planning.planner import Plan
from bugrepro.environments.store.budget import Budget
from bugrepro.environments.store.bytecode import Bytecode
from bugrepro.environments.store.directory import EnvironmentDirectory
from bugrepro.environments.store.host import this_host
from bugrepro.environments.store.integrity import Fingerprint, differ_in_shared_files, fingerprint
from bugrepro.environments.store.interpreters import Interpreters, is_legacy, use_c_library
from bugrepro.environments.store.locking import locked
from bugrepro.environments.store.model import (
    Environment,
    Host,
    Recipe,
    RunIsolated,
    Wheel,
)
from bugrepro.environments.store.uv import Uv, check, tool_variables
from bugrepro.environments.store.wheels import (
    file_digests,
    import_names,
    installed_files,
    read_wheel,
)
from bugrepro.support.cache_usage import CacheUsage
from bugrepro.support.errors import TransientError, Unresolvable, Untestable
from bugrepro.support.files import file_sha256
from bugrepro.support.processes import run_tool
from bugrepro.support.settings import Settings
from bugrepro.support.steps import ReportStep

if TYPE_CHECKING:
    from bugrepro.environments.store.sealed_builds import SealedBuilder

_BUILDS = 4


class _SharedFileModified(TransientError):
    """A new environment may hold a file that a script has changed."""


class Store:
    """One is used by one thread at a time, and lends at most one environment."""

    _recovering = threading.Lock()

    def __init__(
        self, settings: Settings, say: ReportStep, run_isolated: RunIsolated | None = None
    ) -> None:
        """With `run_isolated`, no package's code runs in any other way: see containment.py."""
        self._settings = settings
        self._say = say
        self._run_isolated = run_isolated
        self._bytecode = Bytecode(settings.root, settings.jobs)
        self._uv = Uv(settings, say)
        self._interpreters = Interpreters(settings.root / "pythons", settings.channel, say)
        self._directory = EnvironmentDirectory(settings.root)
        self._budget = Budget(settings, say)
        self._loan = contextlib.ExitStack()
        self._mark: Path | None = None

    def host(self) -> Host:
        return this_host()

    def resolve(self, plan: Plan) -> Lock:
        """The lock or the Unresolvable says how many files the index listed of each package."""
        # Imported here because a warm run never needs them, and they are slow to load.
        from bugrepro.environments.store.legacy import LegacyPip
        from bugrepro.environments.store.resolver import Resolver

        index = self._new_index()
        with _disk_errors(), self._budget.room_for():
            interpreter = self._interpreters.python(plan.python)
            self._say(f"resolving for Python {plan.python}", slow=True)
            builder = self._builder(index, plan.python, plan.date)
            resolver = (
                LegacyPip(index, builder)
                if is_legacy(plan.python)
                else Resolver(self._uv, index, builder)
            )
            try:
                lock = resolver.resolve(plan, interpreter)
            except Unresolvable as conflict:
                conflict.file_counts = index.file_counts()
                raise
        return replace(lock, file_counts=index.file_counts())

    def borrow(self, recipe: Recipe) -> Environment:
        """Builds it if need be. It is not evicted until it is given back."""
        with _disk_errors(), contextlib.ExitStack() as loan:
            self._recover()
            loan.enter_context(self._directory.lease(recipe.key))
            with self._directory.building(recipe.key, self._say):
                environment = self._directory.get(recipe.key) or self._build_unmodified(recipe)
            with self._recovering:
                self._mark = self._directory.begin_use(environment)
                loan.enter_context(locked(self._mark))
            self._loan = loan.pop_all()
            return environment

    def give_back(self, environment: Environment, compare: bool) -> list[str]:
        """Returns the files that changed since it was built. If any did, it is withdrawn."""
        self._budget.note_use()
        with _disk_errors(), self._loan:
            changed = self._inspect(environment) if compare else []
            if self._mark:
                self._mark.unlink(missing_ok=True)
        if changed:
            self._directory.remove_modified()
        return changed

    def note_imports(self, environment: Environment, names: list[str]) -> None:
        """Of files that a run had to compile. An isolated one could not keep the bytecode."""
        with _disk_errors():
            self._bytecode.note_imports(environment, names)
            if self._run_isolated:
                Path(f"{environment.path}.uncompiled").touch()

    def compile(self, environment: Environment) -> None:
        """What the last run lacked. It waits until now, since there may be no other run."""
        if (mark := Path(f"{environment.path}.uncompiled")).exists():
            with _disk_errors(), self._directory.building(environment.key, self._say):
                if mark.exists():
                    bare = self._interpreters.python(environment.asked_python)
                    self._bytecode.provide(environment, bare)
                    mark.unlink()

    def files_of(self, environment: Environment) -> dict[str, list[str]]:
        return installed_files(Path(environment.site_packages))

    def digests(self, environment: Environment, package: str) -> dict[str, str]:
        with _disk_errors():
            return file_digests(Path(environment.site_packages), package)

    def read(self, environment: Environment, paths: list[str]) -> dict[str, bytes]:
        return {path: Path(environment.site_packages, path).read_bytes() for path in paths}

    def build_wheel(
        self, source: str, inside: str, python: str, date: datetime.date | None
    ) -> Wheel:
        """The source folder is written to, so it must be a copy."""
        with _disk_errors(), self._budget.room_for(), tempfile.TemporaryDirectory() as folder:
            if builder := self._builder(self._new_index(), python, None):
                with tarfile.open(archive := Path(folder, "source.tar"), "w") as packed:
                    packed.add(source, "source")
                wheel = builder.build(archive, inside, Path(folder, "out"), "the checkout")
                return self.keep_wheel(str(wheel))
            interpreter = self._interpreters.python(python)
            build = [
                "build",
                "--wheel",
                f"{source}/{inside}",
                f"--python={interpreter}",
                f"--out-dir={folder}",
            ]
            # A checkout may be newer than the pin, and need newer build tools.
            index = self._new_index()
            run = functools.partial(self._uv.run_with_index, index, index.current_files, *build)
            done = run(*self._uv.sources(None))
            if done.code and date:
                done = run(*self._uv.sources(date))
            if done.code and "Failed to fetch" not in done.output:
                raise Untestable(f"it does not build: {done.summary()}")
            check(done)
            return self.keep_wheel(str(next(Path(folder).glob("*.whl"))))

    def keep_wheel(self, path: str) -> Wheel:
        """Files it under its hash: uv would take a changed wheel at an old path for the old one."""
        kept = self._settings.root / "wheels" / file_sha256(Path(path))[:20] / Path(path).name
        with _disk_errors(), locked(self._settings.root / "leases" / "wheels"):
            self._budget.keep_for_command(kept.parent)
            kept.parent.mkdir(parents=True, exist_ok=True)
            os.replace(shutil.copyfile(path, kept.with_suffix(".part")), kept)
        return read_wheel(kept)

    def usage(self) -> CacheUsage:
        with _disk_errors():
            size, stored = self._budget.size(), self._directory.stored()
        return CacheUsage(self._settings.cache, size, self._settings.budget, stored)

    def end_command(self) -> None:
        self._budget.end_command()

    def prune(self, limit: int) -> None:
        with _disk_errors():
            self._recover()
            self._budget.shrink(limit)

    def _builder(
        self, index: Index, python: str, date: datetime.date | None
    ) -> "SealedBuilder | None":
        if not self._run_isolated:
            return None
        from bugrepro.environments.store.sealed_builds import SealedBuilder

        interpreter = self._interpreters.python(python)
        return SealedBuilder(self._uv, index, self._run_isolated, interpreter, python, date)

    def _new_index(self) -> Index:
        return Index(self._settings, lambda _: None)

    def _recover(self) -> None:
        with self._recovering:
            for mark in self._directory.abandoned_marks():
                if environment := self._directory.get(self._directory.key_of(mark)):
                    self._inspect(environment)
                mark.unlink(missing_ok=True)

    def _inspect(self, environment: Environment) -> list[str]:
        changed = self._directory.changed_files(environment)
        if changed and self._directory.get(environment.key) == environment:
            # If this fails, the mark stays, and nothing is lent until a later try succeeds.
            # All downloads go, since uv links equal files of any two wheels to each other.
            self._uv.forget()
            self._directory.withdraw(environment, changed)
        if in_python := self._interpreters.discard_if_changed(environment.asked_python):
            self._directory.withdraw_all(lambda each: each.asked_python == environment.asked_python)
        return changed + in_python

    def _build_unmodified(self, recipe: Recipe) -> Environment:
        for _ in range(_BUILDS - 1):
            with contextlib.suppress(_SharedFileModified):
                return self._build(recipe)
        return self._build(recipe)

    def _check_unmodified(self, files: Fingerprint, last_withdrawal: int) -> None:
        """A running script may have written, through its links, to the downloads just used."""
        for other in self._directory.unchecked():
            if differ_in_shared_files(files, self._directory.files_as_built(other)):
                self._inspect(other)
        if self._directory.last_withdrawal() != last_withdrawal:
            raise _SharedFileModified(
                "other scripts kept writing to files that this environment shares"
            )

    def _build(self, recipe: Recipe) -> Environment:
        last_withdrawal = self._directory.last_withdrawal()
        with self._budget.room_for(recipe.lock.versions), self._directory.draft(recipe.key) as path:
            self._install(recipe, path)
            site_packages = next(path.glob("lib/python*/site-packages")).resolve()
            # Each file is unlinked first: writing through a hard link would change other wheels.
            for name, package in recipe.libraries.items():
                (path / "libraries").mkdir(exist_ok=True)
                (path / "libraries" / name).unlink(missing_ok=True)
                shutil.copy(self._interpreters.library(name, package), path / "libraries")
            _patch(site_packages, recipe.patched)
            if recipe.loader:
                use_c_library(path, self._interpreters.c_library(recipe.loader))
            owned = installed_files(site_packages)
            # Not the environment's own, which a package could have replaced.
            python = self._interpreters.python(recipe.lock.python)
            asked = run_tool([python, "--version"], variables=tool_variables())
            if asked.code:
                raise Untestable(f"Python {recipe.lock.python} does not start: {asked.summary()}")
            files = fingerprint(str(path))
            environment = Environment(
                key=recipe.key,
                path=str(path),
                site_packages=str(site_packages),
                python_version=asked.output.split()[1],
                asked_python=recipe.lock.python,
                packages=recipe.lock.versions,
                modules={name: import_names(name, owned[name]) for name in owned},
                size=sum(size for size, _, _ in files.values()),
            )
            self._bytecode.provide(environment, python)
            self._check_unmodified(files, last_withdrawal)
            self._directory.publish(environment, files)
        return environment

    def _install(self, recipe: Recipe, path: Path) -> None:
        lock = recipe.lock
        interpreter = self._interpreters.python(lock.python)
        count = len(lock.packages)
        self._say(f"installing {count} package{'s' * (count != 1)}", slow=not recipe.shelf)
        builder = self._builder(self._new_index(), lock.python, lock.date)
        if not is_legacy(lock.python):
            lock = builder.built(lock) if builder else lock
            self._uv.create(path, interpreter, lock, recipe.left_out)
            return
        from bugrepro.environments.store.legacy import LegacyPip, copy_prefix

        # A virtualenv of conda-forge's 2.7 cannot find libpython, so each gets a whole prefix.
        copy_prefix(interpreter.parent.parent, path)
        if lock.packages:
            LegacyPip(self._new_index(), builder).install(path, lock)


def _patch(site_packages: Path, files: dict[str, bytes | None]) -> None:
    for name, content in files.items():
        # A wheel's own list of its files may have given the name.
        if not (path := site_packages / name).resolve().is_relative_to(site_packages):
            raise Untestable(f"{name} cannot be changed, since it is not in site-packages")
        path.unlink(missing_ok=True)
        if content is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    for folder in sorted({each for name in files for each in Path(name).parents}, reverse=True):
        with contextlib.suppress(OSError):
            (site_packages / folder).rmdir()  # if empty, it could be imported as a namespace


@contextlib.contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TransientError(f"the cache cannot be used: {error}") from None
