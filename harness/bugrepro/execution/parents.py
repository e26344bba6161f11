"""Keeps processes that have imported a base's packages, so that a probe costs only a fork."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bugrepro.environments.store.model import Environment
from bugrepro.execution.worker_client import WorkerClient
from bugrepro.support.errors import Untestable

# One that nobody needs for so long ends, and frees its memory and its environment.
_IDLE_SECONDS = 20


@dataclass(eq=False)
class Parent:
    key: str
    base: Environment
    worker: WorkerClient
    resources: contextlib.ExitStack

    def close(self) -> None:
        # It has served only probes, and an environment that was written to is discarded anyway.
        with contextlib.suppress(Untestable):
            self.resources.close()


class Parents:
    def __init__(self, most_idle: int) -> None:
        self._most_idle = most_idle
        self._idle: dict[Parent, threading.Timer] = {}  # the longest idle first
        self._turn = threading.Lock()

    @contextlib.contextmanager
    def lend(self, key: str, start: Callable[[], Parent]) -> Iterator[Parent]:
        """One that fails, or whose run is cancelled, is not used again."""
        with self._turn:
            parent = next((each for each in reversed(self._idle) if each.key == key), None)
            if parent:
                self._idle.pop(parent).cancel()
        parent = parent or start()
        try:
            yield parent
        except BaseException:
            parent.close()
            raise
        if parent.worker.is_alive:
            self._keep(parent)
        else:
            parent.close()

    def close(self) -> None:
        for parent in list(self._idle):
            self._end(parent)

    def _keep(self, parent: Parent) -> None:
        timer = threading.Timer(_IDLE_SECONDS, self._end, [parent])
        timer.daemon = True
        with self._turn:
            self._idle[parent] = timer
            surplus = list(self._idle)[: -self._most_idle]
            timer.start()
        for each in surplus:
            self._end(each)

    def _end(self, parent: Parent) -> None:
        with self._turn:
            timer = self._idle.pop(parent, None)
        if timer:
            timer.cancel()
            parent.close()
