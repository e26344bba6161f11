"""Stops a block of work, with its threads and child processes, and leaves other work running.

Work that was cancelled raises KeyboardInterrupt, as it does on Ctrl-C.
"""

import contextlib
import contextvars
import threading
from collections.abc import Callable, Iterator
from typing import ParamSpec, TypeVar

from bugrepro.support.errors import OutOfTime

P = ParamSpec("P")
R = TypeVar("R")


class Cancellation:
    def __init__(self) -> None:
        self.cancelled = False
        self.stoppers: set[Callable[[], None]] = set()

    def cancel(self) -> None:
        if not self.cancelled:  # a block's own timer is among its stoppers
            self.cancelled = True
            for stop in list(self.stoppers):
                stop()


_current = contextvars.ContextVar[Cancellation]("cancellation")


@contextlib.contextmanager
def cancellable() -> Iterator[Cancellation]:
    """A block that can be cancelled by itself, and is cancelled with the one around it."""
    own = Cancellation()
    with _on_cancel(own.cancel):
        token = _current.set(own)
        try:
            yield own
        finally:
            _current.reset(token)


def check_cancelled() -> None:
    if (current := _current.get(None)) and current.cancelled:
        raise KeyboardInterrupt


def for_another_thread(call: Callable[P, R]) -> Callable[P, R]:
    """Makes a call part of the present block, whichever thread it is made on."""
    context = contextvars.copy_context()
    return lambda *arguments, **keywords: context.copy().run(call, *arguments, **keywords)


@contextlib.contextmanager
def stoppable(stop: Callable[[], None], *, after: float) -> Iterator[threading.Event]:
    """Calls `stop` on cancellation or when time is up. The event says that time was up."""
    expired = threading.Event()

    def expire() -> None:
        expired.set()
        stop()

    timer = threading.Timer(after, expire)
    timer.daemon = True
    timer.start()
    try:
        with _on_cancel(stop):
            yield expired
    finally:
        timer.cancel()
        # Whatever a stopped child left must not be taken for a result.
        check_cancelled()


@contextlib.contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Stops whatever is running when time is up, and raises OutOfTime."""
    if seconds is None:
        yield
        return
    try:
        with cancellable() as block, stoppable(block.cancel, after=seconds) as expired:
            yield
    except KeyboardInterrupt:
        if not expired.is_set():
            raise
        raise OutOfTime(f"the budget of {seconds:g} s ran out") from None


@contextlib.contextmanager
def _on_cancel(stop: Callable[[], None]) -> Iterator[None]:
    current = _current.get(Cancellation())
    current.stoppers.add(stop)
    try:
        check_cancelled()
        yield
    finally:
        current.stoppers.discard(stop)
