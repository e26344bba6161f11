"""Stops a block of work, with its threads and child processes, and leaves other work running.

Work that was cancelled raises KeyboardInterrupt, as it does on Ctrl-C.
"""

import contextlib
import contextvars
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import ParamSpec, TypeVar

from bugrepro.support.errors import OutOfTime

P = ParamSpec("P")
R = TypeVar("R")


class Cancellation:
    def __init__(self) -> None:
        self.cancelled = False
        self.stoppers: set[Callable[[], None]] = set()

    def cancel(self) -> None:
        if not self.cancelled:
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


def abandonable(call: Callable[[], R]) -> R:
    """For a call that cannot be stopped, such as one that waits for a server.

    On cancellation it is left to end by itself, and does not keep the program from exiting.
    """
    future, over = Future[R](), threading.Event()

    def work() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)
        over.set()

    with _on_cancel(over.set):
        threading.Thread(target=for_another_thread(work), daemon=True).start()
        over.wait()
    check_cancelled()
    return future.result()


def pause(seconds: float) -> None:
    """Like time.sleep, but cancellation ends it."""
    with _on_cancel((cancelled := threading.Event()).set):
        cancelled.wait(seconds)
    check_cancelled()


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
def time_limit(seconds: float | None, *, since: float | None = None) -> Iterator[None]:
    """Stops whatever is running when time is up, and raises OutOfTime.

    The seconds count from now, or from the time.monotonic() that `since` gives.
    """
    if seconds is None:
        yield
        return
    left = seconds if since is None else since + seconds - time.monotonic()
    expired = threading.Event()
    try:
        with cancellable() as block:

            def expire() -> None:
                expired.set()
                block.cancel()

            timer = threading.Timer(left, expire)
            timer.daemon = True
            timer.start()
            try:
                yield
            finally:
                timer.cancel()
                check_cancelled()  # whatever was cut short is no result
    except KeyboardInterrupt:
        if not expired.is_set():
            raise
        check_cancelled()  # the block around this one has been stopped too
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
