"""Builds, on cores that would be idle, the environments that a search is likely to want next."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from bugrepro.execution.engine import Engine, Trial
from bugrepro.execution.reporter import Reporter
from bugrepro.support import processes

# A step that ends sooner came from the store, or is of a package so small that nothing is gained.
PATIENCE = 2


class Lookahead:
    def __init__(self, engine: Engine, progress: Reporter) -> None:
        self._engine, self._progress = engine, progress
        self._pool = ThreadPoolExecutor(engine.settings.jobs)
        self._builds: dict[str, Future[None]] = {}
        self._wanted: list[str] = []

    @contextlib.contextmanager
    def foreground(self, trial: Trial) -> Iterator[None]:
        """Counts this trial as using a job slot, so that building ahead uses only idle ones."""
        self._wanted.append(group := trial.group)
        try:
            yield
        finally:
            self._wanted.remove(group)

    @contextlib.contextmanager
    def meanwhile(self, likely: Sequence[Trial]) -> Iterator[None]:
        """A build that has begun goes on after the block."""
        over = threading.Event()
        thread = threading.Thread(target=self._offer, args=(likely, over))
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()

    def close(self) -> None:
        if self._building():
            processes.stop_everything()
            self._pool.shutdown()
            processes.resume()

    def _offer(self, likely: Sequence[Trial], over: threading.Event) -> None:
        waiting = [trial for trial in likely if trial.group not in self._builds]
        over.wait(PATIENCE)
        while waiting and not over.wait(0.1):
            if 0 < len({*self._wanted, *self._building()}) < self._engine.settings.jobs:
                trial = waiting.pop(0)
                self._builds[trial.group] = self._pool.submit(self._build, trial)

    def _building(self) -> list[str]:
        return [group for group, build in self._builds.items() if not build.done()]

    def _build(self, trial: Trial) -> None:
        """A failure is left in its future: the trial meets it again, if it is ever wanted."""
        with self._progress.task(f"{trial.case.name} {trial.blank.place} ahead") as say:
            self._engine.prepare(trial, say)
