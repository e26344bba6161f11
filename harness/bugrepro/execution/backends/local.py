"""Runs scripts as processes of this user, on this machine. It is no sandbox."""

import contextlib
import os
import platform
import signal
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from packaging.version import Version

from bugrepro.cases.model import within
from bugrepro.environments.planning.profiles import Repair
from bugrepro.environments.store.model import Environment
from bugrepro.execution.backends.base import WORKER, Channel, StoreAccess
from bugrepro.support.errors import NoAnswer, TransientError
from bugrepro.support.files import write_tree
from bugrepro.support.settings import Settings
from bugrepro.support.steps import ReportStep

# They describe the machine, not the user: old OpenBLAS builds misjudge some new processors.
_MACHINE_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "CUDA_VISIBLE_DEVICES")
_LONGEST_ANSWER = 300 * 10**6


class LocalBackend:
    read_only = False

    def __init__(self, settings: Settings) -> None:
        if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
            raise NoAnswer(
                f"old releases were built for Linux on x86-64, and this is {platform.system()} "
                f"on {platform.machine()}. Use --backend docker."
            )
        self._settings = settings
        self.passed_on: Mapping[str, str] = {
            name: os.environ[name] for name in _MACHINE_VARIABLES if name in os.environ
        }

    def store(self, say: ReportStep) -> contextlib.AbstractContextManager[StoreAccess]:
        # Imported here because it needs Linux.
        from bugrepro.environments.store.store import Store

        return contextlib.nullcontext(Store(self._settings, say))

    def system(self, image: str | None) -> str:
        return " ".join(platform.libc_ver())

    def suits(self, repair: Repair) -> bool:
        return within(Version(platform.libc_ver()[1] or "0"), [repair.glibc])

    def spawn(
        self,
        environment: Environment,
        variables: Mapping[str, str],
        image: str | None,
        *,
        memory: int,
        writable: bool = False,
    ) -> Channel:
        try:
            command = [environment.python, str(WORKER)]
            return Process(command, {"TMPDIR": tempfile.gettempdir(), **variables})
        except OSError as error:
            raise TransientError(f"the worker could not be started: {error}") from None

    def shell(
        self,
        environment: Environment,
        variables: Mapping[str, str],
        image: str | None,
        files: Mapping[str, bytes],
        modes: Mapping[str, int],
        *,
        memory: int,
    ) -> int:
        with tempfile.TemporaryDirectory(prefix="repro-") as scratch:
            write_tree(folder := Path(scratch, "case"), files, modes)
            own = {"HOME": scratch, "TERM": os.environ.get("TERM", "dumb")}
            command = ["/bin/bash", "--norc"] if os.path.exists("/bin/bash") else ["/bin/sh"]
            return run_shell(command, folder, {**own, **variables})

    def lacks_bytecode(self, environment: Environment, paths: Sequence[str]) -> None:
        pass

    def close(self) -> None:
        pass


def run_shell(command: list[str], folder: Path, variables: Mapping[str, str]) -> int:
    # Ctrl-C belongs to what runs in the shell.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return subprocess.call(command, cwd=folder, env=variables)
    finally:
        signal.signal(signal.SIGINT, before)


class Process:
    def __init__(self, command: list[str], variables: Mapping[str, str]) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._closing = threading.Lock()
        self._child = subprocess.Popen(
            command,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            start_new_session=True,
        )
        assert self._child.stdin and self._child.stdout
        self._requests, self._answers = self._child.stdin, self._child.stdout

    def send(self, line: bytes) -> None:
        with contextlib.suppress(BrokenPipeError, ValueError):
            self._requests.write(line)
            self._requests.flush()

    def receive(self) -> bytes:
        return self._answers.readline(_LONGEST_ANSWER)

    def hang_up(self) -> None:
        with self._closing, contextlib.suppress(BrokenPipeError):
            self._requests.close()

    def close(self) -> str:
        self.hang_up()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(10)
        # The worker cleans up after a script, unless the script killed or froze it.
        with contextlib.suppress(ProcessLookupError):
            if self._child.returncode != 0:
                os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()
        with self._errors, self._answers:
            self._errors.seek(0)
            return self._errors.read(10_000).decode("utf-8", "replace")
