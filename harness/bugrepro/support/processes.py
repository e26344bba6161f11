"""Child processes, and stopping all of them at once on Ctrl-C."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bugrepro.support.errors import TransientError, UsageError
from bugrepro.support.settings import redact

_stopping = threading.Event()
_stoppers: set[Callable[[], None]] = set()


def stop_everything() -> None:
    """Ends the children of every thread. Those threads then raise KeyboardInterrupt."""
    _stopping.set()
    for stop in list(_stoppers):
        stop()


def resume() -> None:
    _stopping.clear()


def check_stopped() -> None:
    if _stopping.is_set():
        raise KeyboardInterrupt


@contextlib.contextmanager
def stop_after(seconds: float) -> Iterator[threading.Event]:
    """Stops everything when time is up, which the event then says."""
    expired = threading.Event()

    def expire() -> None:
        expired.set()
        stop_everything()

    timer = threading.Timer(seconds, expire)
    timer.daemon = True
    timer.start()
    try:
        yield expired
    finally:
        timer.cancel()


@contextlib.contextmanager
def stoppable(stop: Callable[[], None], *, after: float) -> Iterator[threading.Event]:
    """Calls `stop` on an interruption or when time is up. The event says that time was up."""
    expired = threading.Event()

    def expire() -> None:
        expired.set()
        stop()

    timer = threading.Timer(after, expire)
    timer.daemon = True
    _stoppers.add(stop)
    timer.start()
    try:
        check_stopped()
        yield expired
    finally:
        timer.cancel()
        _stoppers.discard(stop)
        # Whatever a stopped child left must not be taken for a result.
        check_stopped()


@dataclass(frozen=True)
class Finished:
    code: int
    output: str  # both streams, without credentials

    def summary(self, limit: int = 700) -> str:
        text = " ".join(self.output.split())
        return text if len(text) <= limit else f"{text[: limit // 2]} ... {text[-limit // 2 :]}"


def run_tool(
    command: Sequence[str | Path],
    *,
    variables: Mapping[str, str] | None = None,
    folder: Path | None = None,
    on_line: Callable[[str], None] | None = None,
    timeout: float = 1800,
) -> Finished:
    try:
        child = subprocess.Popen(
            command,
            env=variables,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
    except FileNotFoundError:
        raise UsageError(f"{command[0]} is needed and was not found. Install it.") from None

    def kill() -> None:
        with contextlib.suppress(ProcessLookupError):
            if hasattr(os, "killpg"):
                os.killpg(child.pid, signal.SIGKILL)
            else:
                child.kill()

    lines = []
    with child:
        try:
            with stoppable(kill, after=timeout) as expired:
                for line in child.stdout or ():
                    lines.append(redact(line))
                    if on_line:
                        on_line(lines[-1].strip())
        except BaseException:
            kill()
            raise
    if expired.is_set():
        raise TransientError(f"{Path(command[0]).name} did not finish in {timeout:g} s")
    return Finished(child.returncode, "".join(lines))
