"""Runs scripts as processes of this user, on this machine. It is no sandbox."""

import contextlib
import os
import platform
import signal
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packaging.version import Version

from bugrepro.cases.model import within
from bugrepro.environments.planning.profiles import Repair
from bugrepro.environments.store.model import Command
from bugrepro.execution.backends.base import WORKER, Channel, StoreAccess
from bugrepro.support.errors import NoAnswer, TransientError
from bugrepro.support.files import write_tree
from bugrepro.support.settings import Settings
from bugrepro.support.steps import ReportStep, unreported

# They describe the machine, not the user: old OpenBLAS builds misjudge some new processors.
_MACHINE_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "CUDA_VISIBLE_DEVICES")
_LONGEST_ANSWER = 300 * 10**6
# The kernel ends a sandbox with the thread that started it, and this thread outlives all others.
_STARTER = ThreadPoolExecutor(1, "starter")


def check_platform() -> None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise NoAnswer(
            f"old releases were built for Linux on x86-64, and this is {platform.system()} "
            f"on {platform.machine()}. Use --backend docker."
        )


class LocalBackend:
    worker = str(WORKER)

    def __init__(self, settings: Settings) -> None:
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

    def start(self, command: Command, memory: int) -> Channel:
        return Process(command.words, {"TMPDIR": tempfile.gettempdir(), **command.variables})

    def shell(
        self, command: Command, files: Mapping[str, bytes], modes: Mapping[str, int], memory: int
    ) -> int:
        with tempfile.TemporaryDirectory(prefix="repro-") as scratch:
            write_tree(folder := Path(scratch, "case"), files, modes)
            words = ["/bin/bash", "--norc"] if os.path.exists("/bin/bash") else ["/bin/sh"]
            return run_shell(words, folder, {"HOME": scratch, **command.variables})

    def close(self) -> None:
        from bugrepro.environments.store.budget import Budget

        Budget(self._settings, unreported).end_command()


def run_shell(words: list[str], folder: Path, variables: Mapping[str, str], *kept: int) -> int:
    """`kept` are descriptors that it inherits."""
    # Ctrl-C belongs to what runs in the shell.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return subprocess.call(words, cwd=folder, env=variables, pass_fds=kept)
    finally:
        signal.signal(signal.SIGINT, before)


class Process:
    def __init__(self, words: Sequence[str], variables: Mapping[str, str], *kept: int) -> None:
        """`kept` are descriptors that it inherits."""
        self._closing = threading.Lock()

        def start() -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                words,
                env=variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
                pass_fds=kept,
            )

        try:
            self._child = _STARTER.submit(start).result()
        except OSError as error:
            raise TransientError(f"{Path(words[0]).name} could not be started: {error}") from None
        assert self._child.stdin and self._child.stdout
        self._requests, self._answers = self._child.stdin, self._child.stdout
        self._errors = b""
        self._listener = threading.Thread(target=self._keep_errors, daemon=True)
        self._listener.start()

    def send(self, line: bytes) -> None:
        with contextlib.suppress(BrokenPipeError, ValueError):
            self._requests.write(line)
            self._requests.flush()

    def receive(self) -> bytes:
        return self._answers.readline(_LONGEST_ANSWER)

    def hang_up(self) -> None:
        with self._closing, contextlib.suppress(BrokenPipeError):
            self._requests.close()

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            if not self._answers.closed:  # or its id may be another's by now
                os.killpg(self._child.pid, signal.SIGKILL)

    def close(self) -> str:
        self.hang_up()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(10)
        # The worker cleans up after a script, unless the script killed or froze it.
        if self._child.returncode != 0:
            self.kill()
        self._child.wait()
        self._answers.close()
        self._listener.join(1)
        return self._errors.decode("utf-8", "replace")

    def _keep_errors(self) -> None:
        """Only their end. In a file, a flood of them could fill the disk."""
        assert self._child.stderr
        with self._child.stderr as stream:
            while chunk := os.read(stream.fileno(), 65536):
                self._errors = (self._errors + chunk)[-10_000:]
