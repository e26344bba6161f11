"""Runs scripts on this machine, cut off from its network and from the user's files."""

import functools
import importlib.util
import os
import sys
import tempfile
from collections.abc import Mapping
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from pathlib import Path

from bugrepro.environments.store.interpreters import Interpreters
from bugrepro.environments.store.model import Command
from bugrepro.environments.store.store import Store
from bugrepro.execution.backends.base import WORKER, Channel, StoreAccess, answer_of
from bugrepro.execution.backends.bubblewrap import Bubblewrap
from bugrepro.execution.backends.local import LocalBackend, Process, run_shell
from bugrepro.execution.backends.memory_watch import MemoryWatch
from bugrepro.support.errors import OutOfMemory, TransientError
from bugrepro.support.files import write_tree
from bugrepro.support.settings import Settings
from bugrepro.support.steps import ReportStep, unreported


class SandboxBackend(LocalBackend):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._interpreters = Interpreters(settings.root / "pythons", settings.channel, unreported)
        try:
            self._bubblewrap = Bubblewrap.find(self._interpreters)
        except OSError as error:
            raise TransientError(f"the cache cannot be used: {error}") from None

    def store(self, say: ReportStep) -> AbstractContextManager[StoreAccess]:
        return nullcontext(Store(self._settings, say, functools.partial(answer_of, self)))

    def start(self, command: Command, memory: int) -> Channel:
        watch = MemoryWatch(memory)
        try:
            return _Sandboxed(self._words(command, memory, watch), watch)
        except BaseException:
            watch.close()
            raise

    def own_module(self, name: str, say: ReportStep) -> Command:
        """Of the harness's installation it sees the code, and not the settings."""
        specs = map(importlib.util.find_spec, ("hypothesis", "numpy", "msgspec", "packaging"))
        sites = {str(Path(spec.origin).parents[1]) for spec in specs if spec and spec.origin}
        package, python = WORKER.parents[2], os.path.realpath(sys.executable)
        libraries = (f"{sys.base_prefix}/{folder}" for folder in ("lib", "lib64"))
        path = os.pathsep.join([str(package.parent), *sorted(sites)])
        variables = {"PYTHONPATH": path, "LANG": "C.UTF-8", "HOME": "/tmp"}
        readable = (python, *libraries, *sorted(sites), str(package))
        return Command((python, "-S", "-m", name), variables, readable)

    def shell(
        self, command: Command, files: Mapping[str, bytes], modes: Mapping[str, int], memory: int
    ) -> int:
        with (
            tempfile.TemporaryDirectory(prefix="repro-") as scratch,
            closing(MemoryWatch(memory)) as watch,
        ):
            write_tree(folder := Path(scratch, "case"), files, modes)
            for path in (folder, *folder.rglob("*")):
                path.chmod(path.stat().st_mode | (0o555 if path.is_dir() else 0o444))
            start = 'cp -a "$0" /tmp/case && cd /tmp/case && exec /bin/bash --norc'
            command = replace(
                command,
                words=("/bin/sh", "-c", start, str(folder)),
                variables={"HOME": "/tmp", **command.variables},
                readable=(*command.readable, str(folder)),
            )
            return run_shell(self._words(command, memory, watch), folder, {}, watch.descriptor)

    def _words(self, command: Command, memory: int, watch: MemoryWatch) -> list[str]:
        readable = (*command.readable, str(self._interpreters.folder), str(WORKER.parent))
        command = replace(command, readable=readable)
        return self._bubblewrap.words(command, memory=memory, info=watch.descriptor)


class _Sandboxed(Process):
    def __init__(self, words: list[str], watch: MemoryWatch) -> None:
        super().__init__(words, {}, watch.descriptor)
        self._watch = watch

    def receive(self) -> bytes:
        line = super().receive()
        if self._watch.exceeded:
            self._watch.exceeded = False  # any later run is merely lost
            raise OutOfMemory
        return line

    def hang_up(self) -> None:
        """A stranger's code is not asked to end."""
        self.kill()
        super().hang_up()

    def close(self) -> str:
        with closing(self._watch):
            return super().close()
