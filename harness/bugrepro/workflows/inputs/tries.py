"""The inputs that one script was run on, in one environment."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace

from bugrepro.cases.keywords import as_call
from bugrepro.cases.model import Keywords
from bugrepro.execution.assessment import script_of
from bugrepro.execution.engine import Engine
from bugrepro.execution.trial import Forking, Trial
from bugrepro.support.errors import TransientError, Untestable
from bugrepro.support.scheduling import run_grouped
from bugrepro.support.steps import ReportStep, unreported
from bugrepro.symptoms.outcome import Outcome
from bugrepro.symptoms.verdict import JUDGED, Reason, Verdict

# These speak of the environment, and so hold for every input.
_FOR_ALL_INPUTS = (Reason.CANNOT_INSTALL, Reason.PROBE_FAILED, Reason.SHADOWED)


@dataclass(frozen=True)
class InputResult:
    keywords: Keywords
    verdict: Verdict
    detail: str
    kind: str
    failure: Outcome | None  # kept only where it may have to be compared with another
    forked: bool


class Tries:
    def __init__(
        self, engine: Engine, trial: Trial, forking: Forking | None, say: ReportStep
    ) -> None:
        lock = engine.lock_of(trial, say)
        self.script = script_of(engine.job(trial, lock))
        self.forking = forking
        self.tried: dict[str, InputResult] = {}
        self._engine, self._say = engine, say
        self._trial = replace(trial, lock=lock, reuse=False)

    def __call__(self, keywords: Keywords) -> InputResult:
        if (call := as_call(keywords)) not in self.tried:
            self.tried[call] = self._run(keywords, self.forking)
        return self.tried[call]

    def side_by_side(self, inputs: Iterable[Keywords]) -> list[InputResult]:
        def run(keywords: Keywords) -> InputResult:
            self._say(f"{len(self.tried)} inputs")
            return self(keywords)

        distinct = list({as_call(each): each for each in inputs}.values())
        return run_grouped(run, distinct, as_call, self._engine.settings.jobs)

    def confirm(self, keywords: Keywords) -> bool:
        """In a fresh process. If that disagrees, all that forks have shown is forgotten."""
        if not (before := self(keywords)).forked:
            return True
        fresh = self.tried[as_call(keywords)] = self._run(keywords, None)
        agrees = (fresh.verdict, fresh.kind) == (before.verdict, before.kind)
        if not agrees:
            self.forking = None
            self.tried = {call: each for call, each in self.tried.items() if not each.forked}
        return agrees

    def _run(self, keywords: Keywords, forking: Forking | None) -> InputResult:
        call = as_call(keywords)
        seed = zlib.crc32(call.encode("utf-8", "replace"))
        trial = replace(self._trial, keywords=keywords, seed=seed, forking=forking)
        result = self._engine.run_trial(trial, unreported if self.tried else self._say)
        cell, ended = result.cell, result.outcome
        if cell.transient:
            raise TransientError(f"with {call}, {cell.detail}")
        if result.reason in _FOR_ALL_INPUTS or not ended:
            raise Untestable(cell.detail)
        self._trial = replace(self._trial, lock=result.lock)  # it may have needed more packages
        # A script runs to its end even if its thread or its child has failed.
        failed = ended.background[0] if ended.finished and ended.background else ended
        cause = self.script.causes(failed)[0]
        failure = None if cell.verdict in JUDGED else _slimmed(cause, self.script.name)
        return InputResult(keywords, cell.verdict, cell.detail, ended.kind, failure, cell.forked)


def _slimmed(outcome: Outcome, script: str) -> Outcome:
    own = tuple(frame for frame in outcome.frames if frame.file == script)
    return replace(
        outcome, output="", observed=None, traceback="", chain=(), behind=(), stacks=(own,)
    )
