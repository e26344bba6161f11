"""What a backend must do. Planning, locks, the store and the worker are the same for all."""

import contextlib
import datetime
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol, runtime_checkable

from bugrepro.environments.planning.locks import Lock
from bugrepro.environments.planning.planner import Plan
from bugrepro.environments.planning.profiles import Repair
from bugrepro.environments.store.model import Command, Environment, Host, Recipe, Wheel
from bugrepro.support.cache_usage import CacheUsage
from bugrepro.support.cancellation import stoppable
from bugrepro.support.errors import TransientError
from bugrepro.support.steps import ReportStep

WORKER = Path(__file__).parent.parent / "worker" / "_repro_main.py"
# Of isolated code: its user, and how many processes and threads it may have.
NOBODY = 65534
MAX_PROCESSES = 2048


class StoreAccess(Protocol):
    """bugrepro.environments.store.store.Store, here or in a container."""

    def host(self) -> Host: ...
    def resolve(self, plan: Plan) -> Lock: ...
    def borrow(self, recipe: Recipe) -> Environment: ...
    def give_back(self, environment: Environment, compare: bool) -> list[str]: ...
    def note_imports(self, environment: Environment, names: list[str]) -> None: ...
    def compile(self, environment: Environment) -> None: ...
    def files_of(self, environment: Environment) -> dict[str, list[str]]: ...
    def digests(self, environment: Environment, package: str) -> dict[str, str]: ...
    def read(self, environment: Environment, paths: list[str]) -> dict[str, bytes]: ...
    def build_wheel(
        self, source: str, inside: str, python: str, date: datetime.date | None
    ) -> Wheel: ...
    def keep_wheel(self, path: str) -> Wheel: ...
    def usage(self) -> CacheUsage: ...
    def prune(self, limit: int) -> None: ...


class Channel(Protocol):
    """Lines to and from a process."""

    def send(self, line: bytes) -> None: ...

    def receive(self) -> bytes:
        """Empty once the process is gone. Raises OutOfMemory if it was ended for that."""

    def hang_up(self) -> None:
        """Tells the process to end. Safe from any thread."""

    def close(self) -> str:
        """Returns once nothing of it is left, with what it wrote to standard error.

        It may be called again.
        """


class Backend(Protocol):
    worker: str  # the path of its main file, where scripts run
    passed_on: Mapping[str, str]  # variables that describe the machine

    def store(self, say: ReportStep) -> AbstractContextManager[StoreAccess]: ...

    def system(self, image: str | None) -> str:
        """Names the operating system that a script would run on."""

    def suits(self, repair: Repair) -> bool:
        """Whether that system is known to have the C library that the repair asks for."""

    def start(self, command: Command, memory: int) -> Channel: ...

    def shell(
        self, command: Command, files: Mapping[str, bytes], modes: Mapping[str, int], memory: int
    ) -> int:
        """A shell in the place of the command's words, in a folder with these files."""

    def close(self) -> None: ...


@runtime_checkable
class IsolatingBackend(Backend, Protocol):
    def own_module(self, name: str, say: ReportStep) -> Command:
        """Runs one of bugrepro's modules, with Hypothesis and NumPy at hand."""


def ask(channel: Channel, request: bytes, seconds: float, who: str) -> bytes:
    """Sends one line, and returns the next that comes. A process that is lost is a fault."""
    with stoppable(channel.hang_up, after=seconds) as expired:
        channel.send(request + b"\n")
        line = channel.receive()
    if expired.is_set():
        raise TransientError(f"{who} did not answer in {seconds:g} s")
    if not line.endswith(b"\n"):
        last = channel.close().strip().splitlines()[-1:] or ["it was killed"]
        raise TransientError(f"{who} ended without an answer: {last[0]}")
    return line


def answer_of(backend: Backend, command: Command, memory: int, seconds: float) -> bytes:
    """The one line that a step of a build prints."""
    with contextlib.closing(backend.start(command, memory)) as channel:
        return ask(channel, b"", seconds, "the build")
