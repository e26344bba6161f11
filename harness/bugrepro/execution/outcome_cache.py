"""Caches the outcomes of runs. Verdicts are not cached, so a changed symptom is judged anew."""

import functools
from collections.abc import Callable
from dataclasses import replace

from bugrepro.execution.backends.base import WORKER
from bugrepro.execution.job import Job, Runs
from bugrepro.execution.runner import Runner
from bugrepro.support.files import digest
from bugrepro.support.records import RecordCache
from bugrepro.support.settings import Settings
from bugrepro.support.steps import ReportStep
from bugrepro.symptoms.transient import may_not_recur, transient_cause


class OutcomeCache:
    def __init__(self, settings: Settings, runner: Runner) -> None:
        self._backend_name = settings.backend
        if settings.script_network:
            self._backend_name += " with the network"
        self._runner = runner
        self._stored = RecordCache(settings.root / "results", Runs, fresh=settings.fresh)
        self._made_here: set[str] = set()
        # What a quieter machine might not repeat. Later passes must not undo it in this command.
        self._unstored: dict[str, Runs] = {}

    def runs_of(self, job: Job, say: ReportStep, *, reuse: bool) -> Callable[[int], Runs]:
        """Returns a function that gives at least so many runs, and makes only those that lack."""
        key = self._key(job) if reuse else None
        made = key and (self._unstored.get(key) or self._stored.get(key))
        if made:
            made = replace(made, stored=key not in self._made_here)

        def at_least(count: int) -> Runs:
            nonlocal made
            earlier = made.outcomes if made else []
            if not made or len(earlier) < count:
                new = self._runner.run(job, count - len(earlier), say, earlier)
                made = self._keep(key, made.followed_by(new) if made else new)
            return made

        return at_least

    def probed_anew(self, known: Runs, job: Job, say: ReportStep, *, reuse: bool) -> Runs:
        with self._runner.fresh_processes(replace(job, fork=None), say) as bench:
            unhealthy = self._runner.probe(bench, say)
        key = self._key(job) if reuse else None
        return self._keep(key, replace(known, unhealthy=unhealthy, probed_anew=True))

    def _keep(self, key: str | None, made: Runs) -> Runs:
        ended = list(filter(None, (*made.outcomes, made.unhealthy)))
        if key and not any(map(may_not_recur, ended)):
            self._stored.put(key, made)
            self._made_here.add(key)
        elif key and not any(map(transient_cause, ended)):
            self._unstored[key] = made
            self._made_here.add(key)
        return made

    def _key(self, job: Job) -> str:
        backend = self._runner.backend
        return digest(
            job.key,
            (self._backend_name, backend.system(job.setup.image), dict(backend.passed_on)),
            (self._runner.host, self._runner.memory, _worker_digest()),
        )


@functools.cache
def _worker_digest() -> str:
    return digest([path.read_bytes() for path in sorted(WORKER.parent.glob("*.py"))])
