"""Locks between processes. The kernel drops them when their holder dies, however it dies."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from bugrepro.support.cancellation import check_cancelled
from bugrepro.support.steps import ReportStep

_QUIET_SECONDS = 1


@contextlib.contextmanager
def locked(
    path: Path,
    *,
    shared: bool = False,
    wait: bool = True,
    say: ReportStep | None = None,
    holder: str = "",
) -> Iterator[bool]:
    """Yields whether the lock is held, which it always is with `wait`."""
    import fcntl  # Windows lacks it, and loads this module to read a report or to use Docker

    path.parent.mkdir(parents=True, exist_ok=True)
    started = time.monotonic()
    with path.open("a") as file:
        while True:
            try:
                fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
                held = True
            except BlockingIOError:
                held = False
            if held or not wait:
                break
            if say and time.monotonic() - started > _QUIET_SECONDS:
                say(f"waiting for {holder}", slow=True)
                say = None
            check_cancelled()
            time.sleep(0.05)
        yield held
