"""Does tasks on an existing Dask cluster. Its workers share no files with the client."""

import functools
import pickle
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from bugrepro.cases.contents import without_folder
from bugrepro.environments.planning.profiles import Profiles
from bugrepro.execution.engine import Engine
from bugrepro.execution.trial import Trial
from bugrepro.support.cancellation import check_cancelled
from bugrepro.support.credentials import may_be_private
from bugrepro.support.errors import NoAnswer, UsageError
from bugrepro.support.scheduling import run_grouped
from bugrepro.support.settings import Settings, load_settings
from bugrepro.support.steps import ReportStep, unreported

R = TypeVar("R")
Work = Callable[[Engine, Trial, ReportStep], R]
PATIENCE = 30


@dataclass(frozen=True)
class _Command:
    """What every task of one command shares."""

    settings: Settings
    profiles: Profiles
    token: str
    is_index_private: bool  # as the client found it


class Cluster:
    def __init__(self, settings: Settings, profiles: Profiles) -> None:
        if settings.find_links:
            raise UsageError("--find-links: a cluster's workers cannot see it. Use --index-url.")
        try:
            import distributed
        except ImportError:
            raise UsageError("--scheduler needs the 'dask' extra: pip install '.[dask]'.") from None
        try:
            self._client: Any = distributed.Client(
                settings.scheduler, timeout=10, set_as_default=False
            )
        except (OSError, ValueError):
            raise NoAnswer(f"no Dask scheduler answers at {settings.scheduler}.") from None
        self._lost = (distributed.KilledWorker, distributed.CancelledError)
        self._profiles, self._token = profiles, uuid.uuid4().hex
        self._homes: dict[str, str] = {}

    def close(self) -> None:
        self._client.close()

    def run_tasks(
        self, tasks: Sequence[tuple[Work[R], Trial, Settings]], finish: Callable[[R], R]
    ) -> list[R]:
        threads = sum(self._workers().values())
        groups = sorted({trial.group for _, trial, _ in tasks})
        for address, held in self._client.run(_groups_run_here, groups, on_error="ignore").items():
            self._homes.update(dict.fromkeys(held, address))
        return run_grouped(
            lambda task: finish(self._do(*task)), tasks, lambda t: t[1].group, threads
        )

    def _workers(self) -> dict[str, int]:
        deadline = time.monotonic() + PATIENCE
        while not (threads := self._client.nthreads()):
            check_cancelled()
            if time.monotonic() > deadline:
                raise NoAnswer(f"the Dask cluster has had no worker for {PATIENCE} s.")
            time.sleep(0.5)
        return dict(threads)

    def _do(self, work: Work[R], trial: Trial, settings: Settings) -> R:
        """Dask itself repeats a lost task, unless it was tied to the worker that was lost."""
        parcel = pickle.dumps((work, replace(trial, case=without_folder(trial.case))))
        shared = _Command(settings, self._profiles, self._token, may_be_private(settings))
        command = pickle.dumps(shared)
        home = self._homes.get(trial.group)
        home = home if home in self._workers() else None
        future = self._client.submit(_on_worker, command, parcel, workers=home, pure=False)
        # Dask's own time-out can strike while it fetches the result, and then it crashes.
        fetching = (pool := ThreadPoolExecutor(1)).submit(future.result)
        pool.shutdown(wait=False)
        try:
            while not wait([fetching], timeout=0.5).done:
                check_cancelled()
                if home not in self._workers() and home:
                    return self._do(work, trial, settings)
            result: R
            self._homes[trial.group], result = fetching.result()
            return result
        except self._lost as error:
            raise NoAnswer(f"the Dask cluster lost {trial.case.name} for good: {error}") from None
        finally:
            future.cancel()


def _mark(group: str) -> Path:
    return load_settings().root / "placed" / group


def _groups_run_here(groups: list[str]) -> list[str]:
    return [group for group in groups if _mark(group).exists()]


@functools.lru_cache(maxsize=4)
def _engine(pickled: bytes) -> Engine:
    """The command's settings, but this machine's cache and limits."""
    command, own = pickle.loads(pickled), load_settings()
    kept = {"cache": own.cache, "budget": own.budget, "memory": own.memory, "jobs": own.jobs}
    settings = replace(command.settings, **kept, scheduler=None)
    # What a stranger's code may install was decided by the index as the client sees it.
    if not settings.isolates:
        settings = replace(settings, index_url=settings.index_url or own.index_url)
    elif may_be_private(settings) and not command.is_index_private:
        raise NoAnswer(
            "a Dask worker has credentials for the index in its .netrc, and this machine has none. "
            "Isolated code must get no more there than here. Give both the same."
        )
    return Engine(settings, profiles=command.profiles)


def _on_worker(command: bytes, parcel: bytes) -> tuple[str, Any]:
    from distributed import get_worker

    work, trial = pickle.loads(parcel)
    engine = _engine(command)
    try:
        result = work(engine, trial, unreported)
    finally:
        engine.backend.close()  # its parents serve the next tasks, and end once they are idle
    _mark(trial.group).parent.mkdir(parents=True, exist_ok=True)
    _mark(trial.group).touch()
    return get_worker().address, result
