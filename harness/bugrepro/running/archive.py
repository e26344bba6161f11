"""Stored outcomes. Verdicts are not stored, so a changed symptom is judged anew."""

import functools

from bugrepro.backends.base import WORKER, Say
from bugrepro.cases.keywords import to_wire
from bugrepro.files import digest
from bugrepro.records import Records
from bugrepro.running.job import Evidence, Job
from bugrepro.running.outcome import Ending, Outcome
from bugrepro.running.runner import Runner
from bugrepro.settings import Settings


class Archive:
    def __init__(self, settings: Settings, runner: Runner) -> None:
        self._backend_name = settings.backend
        self._runner = runner
        self._stored = Records(settings.root / "results", Evidence, fresh=settings.fresh)

    def has(self, job: Job) -> bool:
        return self._stored.get(self._key(job)) is not None

    def gather(self, job: Job, runs: int, say: Say) -> tuple[Evidence, bool]:
        """Makes only the runs that are lacking. Also returns whether none was."""
        key = self._key(job)
        known = self._stored.get(key)
        earlier = known.outcomes if known else []
        if known and len(earlier) >= runs:
            return known, True
        new = self._runner.execute(job, runs - len(earlier), say)
        unhealthy = new.unhealthy or (known.unhealthy if known else None)
        evidence = Evidence([*earlier, *new.outcomes], new.python, unhealthy)
        if not any(map(_is_circumstance, new.outcomes)):
            self._stored.put(key, evidence)
        return evidence, False

    def _key(self, job: Job) -> str:
        setting, backend = job.setting, self._runner.backend
        read = {name: job.files[name] for name in job.files.keys() - {"case.toml", "README.md"}}
        return digest(
            (read, job.script, to_wire(job.keywords), job.limits, job.needs, job.watch),
            (setting.recipe.key, setting.variables, setting.repairs, setting.probes),
            (self._backend_name, backend.system(setting.image), dict(backend.passed_on)),
            (self._runner.host, self._runner.memory, _worker_digest()),
        )


def _is_circumstance(outcome: Outcome) -> bool:
    """An ending that the state of the machine may have caused."""
    return (
        outcome.ending is Ending.MEMORY
        or outcome.kind in ("SIGKILL", "SIGTERM", "MemoryError")
        or outcome.lacked_space
    )


@functools.cache
def _worker_digest() -> str:
    return digest([path.read_bytes() for path in sorted(WORKER.parent.glob("*.py"))])
