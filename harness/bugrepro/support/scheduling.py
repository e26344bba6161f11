"""Runs tasks on threads, so that each environment is built once and used while it is at hand."""

import contextlib
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from bugrepro.support.cancellation import (
    Cancellation,
    cancellable,
    check_cancelled,
    for_another_thread,
)
from bugrepro.support.errors import ReproError

T = TypeVar("T")
R = TypeVar("R")


class Slots:
    """Keeps to a number of things at once."""

    def __init__(self, count: int) -> None:
        self._count, self._free = count, threading.Semaphore(count)
        self._taking = threading.Lock()

    @contextlib.contextmanager
    def take(self, *, alone: bool = False) -> Iterator[None]:
        with contextlib.ExitStack() as taken:
            # One at a time, or two that each want all could each hold some.
            with _waiting_for(self._taking):
                for _ in range(self._count if alone else 1):
                    taken.enter_context(_waiting_for(self._free))
            yield

    @contextlib.contextmanager
    def spare(self, most: int) -> Iterator[int]:
        """Takes those that are idle, and yields how many."""
        with contextlib.ExitStack() as taken:
            count = 0
            while count < most and not self._taking.locked() and self._free.acquire(blocking=False):
                taken.callback(self._free.release)
                count += 1
            yield count


@contextlib.contextmanager
def _waiting_for(lock: "threading.Lock | threading.Semaphore") -> Iterator[None]:
    """Its holder may be part of other work, which goes on when this is cancelled."""
    while not lock.acquire(timeout=0.1):
        check_cancelled()
    try:
        yield
    finally:
        lock.release()


def run_grouped(
    work: Callable[[T], R], items: Sequence[T], group: Callable[[T], str], jobs: int
) -> list[R]:
    """A thread stays with its group, then takes an untouched one, and at last helps the others."""
    queues: dict[str, deque[int]] = {}
    for position, item in enumerate(items):
        queues.setdefault(group(item), deque()).append(position)
    untouched, taken = deque(queues.values()), list[deque[int]]()
    results: dict[int, R] = {}
    turn = threading.Lock()

    def serve() -> None:
        own: deque[int] = deque()
        while True:
            check_cancelled()
            with turn:
                if not own and untouched:
                    taken[:] = [*filter(None, taken), own := untouched.popleft()]
                if not (own := own or max(taken, key=len, default=own)):
                    return
                position = own.popleft()
            results[position] = work(items[position])

    together([serve] * min(jobs, len(items)))
    return [results[position] for position in range(len(items))]


def together(calls: Iterable[Callable[[], R]]) -> list[R]:
    """Gives each call a thread. If one fails, or on Ctrl-C, stops the others and waits for them."""
    with cancellable() as block, ThreadPoolExecutor(max_workers=4096) as pool:
        try:
            futures = [pool.submit(for_another_thread(call)) for call in calls]
            for future in as_completed(futures):
                future.result()
        except BaseException:
            block.cancel()
            raise
    return [future.result() for future in futures]


@contextlib.contextmanager
def meanwhile(call: Callable[[], object]) -> Iterator[Cancellation]:
    """Does work that may be needed later. The block's end waits for it, unless it is cancelled."""
    own = Cancellation()

    def work() -> None:
        # Whatever it fails at is done again, and then reported, if it is needed.
        with contextlib.suppress(KeyboardInterrupt, ReproError), cancellable() as block:
            own.stoppers.add(block.cancel)
            if not own.cancelled:
                call()

    with ThreadPoolExecutor(1) as pool:
        try:
            future = pool.submit(for_another_thread(work))
            yield own
            future.result()
        finally:
            own.cancel()


def shard_of(groups: Sequence[str], index: int, total: int) -> set[str]:
    """The groups of shard `index`, counted from 1. The largest go first, each to the emptiest."""
    sizes = Counter(groups)
    loads, chosen = [0] * total, set()
    for group in sorted(sizes, key=lambda name: (-sizes[name], name)):
        emptiest = loads.index(min(loads))
        # A build costs about as much as a few cells.
        loads[emptiest] += sizes[group] + 3
        if emptiest == index - 1:
            chosen.add(group)
    return chosen
