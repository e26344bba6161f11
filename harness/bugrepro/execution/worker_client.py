"""Sends a job to one worker process, and reads the outcomes of its runs."""

import time
from dataclasses import dataclass, replace
from typing import Any, Self

import msgspec

from bugrepro.cases.keywords import to_wire
from bugrepro.cases.model import Keywords
from bugrepro.environments.store.model import Environment
from bugrepro.execution.backends.base import Channel, ask
from bugrepro.execution.job import Job, Limits
from bugrepro.execution.logs import Logs
from bugrepro.support.errors import OutOfMemory, TransientError
from bugrepro.symptoms.background import background_failures
from bugrepro.symptoms.observed import MAX_PRINTED_BYTES, Observed, Warned, Writer
from bugrepro.symptoms.outcome import Ending, Outcome
from bugrepro.symptoms.output.transcript import Write, printed_lines
from bugrepro.symptoms.source import random_functions

SHOWN_OUTPUT_BYTES = 4000


@dataclass(frozen=True)
class _Answer:
    outcome: Outcome
    output: bytes
    streams: list[bytes]  # standard output and error, where they were kept apart
    journal: list[list[Any]]


class WorkerClient:
    """With `preload`, the script is imported once and each run is a fork."""

    def __init__(
        self,
        channel: Channel,
        job: Job,
        memory: int,
        environment: Environment,
        *,
        preload: bool = False,
    ) -> None:
        self._channel = channel
        self._modules = environment.modules.get(job.subject or "", [])
        self._job = job
        self._setup = {
            "files": job.files,
            "modes": job.modes,
            "own_variables": list(job.setup.variables),
            "held_variables": job.setup.held_variables,
            "script": job.script,
            "memory": memory,
            "preload": preload,
            "overlay": job.overlay,
            "site_packages": environment.site_packages,
        }

    def __enter__(self) -> Self:
        return self.set_up()

    def __exit__(self, *_: object) -> None:
        self.close()

    def set_up(self) -> Self:
        try:
            self._ask(self._setup, self._job.limits.import_seconds + 60)
        except BaseException:
            self.close()
            raise
        return self

    def run(
        self,
        keywords: Keywords | None,
        limits: Limits,
        *,
        seed: int | None = None,
        logs: Logs | None = None,
        source: bytes | None = None,
        probe: str = "",
        keeps_imports: bool = False,
    ) -> Outcome:
        """`source` runs in the place of the script, which has then only done the imports.

        With `keeps_imports`, later forks start with what this one imports.
        """
        code = self._job.files[self._job.script] if source is None else source
        request = {
            "source": source,
            "probe": probe,
            "keeps_imports": keeps_imports,
            "calls_in": self._job.calls_in,
            "keywords": None if keywords is None else to_wire(keywords),
            "seconds": limits.seconds,
            "import_seconds": limits.import_seconds,
            "seed": seed,
            "traced": self._job.traced,
            "tests": self._job.tests,
            "observes": self._job.observes,
            "measures": self._job.measures,
            "own_draws": random_functions(code) if self._job.observes else [],
            "modules": self._modules,
        }
        started = time.time()
        # The worker keeps the time. This limit is for a worker that is itself stuck.
        try:
            line = self._ask(request, 10 * (limits.seconds + limits.import_seconds) + 60)
            answer = msgspec.json.decode(line, type=_Answer)
        except OutOfMemory:
            return Outcome(Ending.MEMORY, time.time() - started)
        except msgspec.DecodeError:
            raise TransientError("the script has damaged the worker's answer") from None
        outcome, output = answer.outcome, answer.output
        return replace(
            outcome,
            background=background_failures(output, self._job.script),
            observed=self._observed(answer, code, started) if self._job.observes else None,
            output=output[-SHOWN_OUTPUT_BYTES:].decode("utf-8", "replace"),
            log=logs.write(output) if logs and output else None,
        )

    def _observed(self, answer: _Answer, source: bytes, started: float) -> Observed:
        entries = {
            kind: [entry[1:] for entry in answer.journal if entry[0] == kind]
            for kind in ("write", "warning")
        }
        warnings = tuple(Warned(tuple(kinds), *rest) for kinds, *rest in entries["warning"])
        stdout, stderr = answer.streams
        if len(stdout) > MAX_PRINTED_BYTES:
            return Observed((), True, warnings, started)
        writes = [Write(n, Writer(writer), *rest) for n, writer, *rest in entries["write"]]
        lines = printed_lines(stdout, stderr, writes, source)
        return Observed(lines, False, warnings, started)

    def _ask(self, message: object, seconds: float) -> bytes:
        return ask(self._channel, msgspec.json.encode(message), seconds, "the worker")

    def close(self) -> None:
        self._channel.close()
