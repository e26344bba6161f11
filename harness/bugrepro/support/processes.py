"""Runs another program, and stops it on cancellation or when its time is up."""

import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from bugrepro.support.cancellation import stoppable
from bugrepro.support.errors import TransientError, UsageError, redact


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
    answer_to: IO[bytes] | None = None,
) -> Finished:
    """Runs a program to its end. With `answer_to`, standard output goes to that file instead.

    Without `folder` it starts in an empty one, so paths must be absolute. Tools take modules,
    settings and packages from where they start, and the user may stand in a stranger's case.
    """
    with contextlib.ExitStack() as stack:
        folder = folder or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="repro-")))
        return _run(command, variables, folder, on_line, timeout, answer_to)


def _run(
    command: Sequence[str | Path],
    variables: Mapping[str, str] | None,
    folder: Path,
    on_line: Callable[[str], None] | None,
    timeout: float,
    answer_to: IO[bytes] | None,
) -> Finished:
    try:
        child = subprocess.Popen(
            command,
            env=variables,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=answer_to or subprocess.PIPE,
            stderr=subprocess.PIPE if answer_to else subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
            umask=0o022 if os.name == "posix" else -1,  # isolated code may run as another user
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
                for line in child.stdout or child.stderr or ():
                    lines.append(redact(line))
                    if on_line:
                        on_line(lines[-1].strip())
        except BaseException:
            kill()
            raise
    if expired.is_set():
        raise TransientError(f"{Path(command[0]).name} did not finish in {timeout:g} s")
    return Finished(child.returncode, "".join(lines))
