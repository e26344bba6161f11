"""Sends jobs to one worker process, and reads the outcomes of their runs."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from bugrepro.cases.keywords import to_wire
from bugrepro.execution.active import ActiveEnvironment
from bugrepro.execution.backends.base import Channel, ask
from bugrepro.execution.job import Job
from bugrepro.support.errors import OutOfMemory, TransientError
from bugrepro.support.settings import Settings
from bugrepro.symptoms.background import background_failures, finalizer_failures
from bugrepro.symptoms.observed import MAX_PRINTED_BYTES, Observed, Warned, Writer
from bugrepro.symptoms.outcome import Ending, Outcome
from bugrepro.symptoms.output.transcript import Write, printed_lines
from bugrepro.symptoms.source import random_functions

SHOWN_OUTPUT_BYTES = 4000


@dataclass(frozen=True)
class _Lookup:
    """While the parent imported `preloaded`, the module `importer` asked for `wanted`."""

    preloaded: str
    importer: str
    wanted: str


@dataclass(frozen=True)
class _Answer:
    outcome: Outcome
    output: bytes
    streams: list[bytes]  # standard output and error, where they were kept apart
    journal: list[list[Any]]
    missed: list[_Lookup]  # what the layer has, and the parent did not find


class WorkerLost(TransientError):
    """It was killed, or the script has damaged its answer."""


class LayerMissed(Exception):
    """The parent holds modules that looked for the layer in vain, so its forks prove nothing."""

    def __init__(self, modules: set[str]) -> None:
        self.modules = modules


class WorkerClient:
    """A worker makes one fresh run, or as a parent any number of forked ones."""

    def __init__(self, channel: Channel, settings: Settings, memory: int) -> None:
        self.is_alive = True
        self._channel, self._is_isolated, self._memory = channel, settings.isolates, memory
        self._asked_for: set[str] = set()
        self._to_import: list[str] = []
        self._files: dict[str, bytes] = {}  # as it has them from the last run

    def preload(self, modules: Iterable[str]) -> None:
        """It imports these before its next fork, and keeps them."""
        self._to_import += (name for name in modules if name not in self._asked_for)
        self._asked_for.update(self._to_import)

    def run(
        self, active: ActiveEnvironment, job: Job, *, probe: str, lists_imports: bool
    ) -> tuple[Outcome, bytes]:
        """With all that it printed. `probe` runs in its process, if it fails."""
        job, limits = active.without_hiding_files(job), job.limits
        code = job.files[job.script]
        request = {
            "forked": bool(job.fork),
            "preload": self._to_import,
            "files": {n: None if self._files.get(n) == v else v for n, v in job.files.items()},
            "modes": job.modes,
            "script": job.script,
            "overlay": job.overlay,
            "site_packages": active.environment.site_packages,
            "layer": active.layer and active.layer.site_packages,
            "own_variables": list(job.fork.variables if job.fork else job.setup.variables),
            "held_variables": job.setup.held_variables,
            "owns_temporary_folders": self._is_isolated,
            "memory": self._memory,
            "seconds": limits.seconds,
            "import_seconds": limits.import_seconds,
            "probe": probe,
            "lists_imports": lists_imports,
            "calls_in": job.calls_in,
            "keywords": None if job.keywords is None else to_wire(job.keywords),
            "seed": job.seed,
            "traced": job.traced,
            "tests": job.tests,
            "test_seconds": job.test_seconds,
            "observes": job.observes,
            "at_prompt": job.at_prompt,
            "tells_values": job.tells_values,
            "tells_misses": job.tells_misses,
            "measures": job.measures,
            "traces_all": job.traces_all,
            "own_draws": random_functions(code) if job.observes or job.tells_values else [],
            "modules": active.modules.get(job.subject or "", []),
        }
        self._to_import, self._files, started = [], job.files, time.time()
        # The worker keeps the time. This limit is for a worker that is itself stuck.
        seconds = 10 * (limits.seconds + limits.import_seconds) + 60
        try:
            line = ask(self._channel, msgspec.json.encode(request), seconds, "the worker")
            answer = msgspec.json.decode(line, type=_Answer)
        except OutOfMemory:
            self.is_alive = False
            return Outcome(Ending.MEMORY, time.time() - started), b""
        except TransientError as fault:
            raise WorkerLost(str(fault)) from None
        except msgspec.DecodeError:
            raise WorkerLost("the script has damaged the worker's answer") from None
        harmless = job.fork.early_imports if job.fork else ()
        if missed := [
            each for each in answer.missed if (each.importer, each.wanted) not in harmless
        ]:
            raise LayerMissed({name for each in missed for name in (each.preloaded, each.importer)})
        outcome = replace(
            answer.outcome,
            background=background_failures(answer.output, job.script),
            in_finalizers=finalizer_failures(answer.output, job.script),
            observed=self._observed(answer, code, started) if job.observes else None,
            output=answer.output[-SHOWN_OUTPUT_BYTES:].decode("utf-8", "replace"),
        )
        return outcome, answer.output

    def _observed(self, answer: _Answer, source: bytes, started: float) -> Observed:
        entries = {
            kind: [entry[1:] for entry in answer.journal if entry[0] == kind]
            for kind in ("write", "warning")
        }
        warnings = tuple(
            Warned(tuple(kinds), message, importing, hidden, tuple(lines))
            for kinds, message, importing, hidden, lines in entries["warning"]
        )
        stdout, stderr = answer.streams
        if len(stdout) > MAX_PRINTED_BYTES:
            return Observed((), True, warnings, started)
        writes = [Write(n, Writer(writer), *rest) for n, writer, *rest in entries["write"]]
        lines = printed_lines(stdout, stderr, writes, source)
        return Observed(lines, False, warnings, started)

    def close(self) -> None:
        self._channel.close()
