"""Whether a smaller script still has the bug: on the bad release, and not on the good one."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bugrepro.execution.assessment import Question, assess, script_of
from bugrepro.execution.engine import Trial, TrialResult
from bugrepro.execution.job import Job, Limits, Runs
from bugrepro.execution.runner import ActiveEnvironment
from bugrepro.execution.session import Session
from bugrepro.execution.worker_client import WorkerClient
from bugrepro.support.errors import TransientError
from bugrepro.support.scheduling import together
from bugrepro.support.steps import ReportStep
from bugrepro.symptoms.fingerprint import Fingerprint, Level, alike
from bugrepro.symptoms.outcome import Ending, Frame, Outcome
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.verdict import Verdict

# Without the line that ends it, a loop goes on for ever. That must cost little.
_LEAST_SECONDS = 5
_TIMES_AS_LONG = 3


class Checker:
    """`trials` and `first` are those of the bad release, and then of any good one."""

    def __init__(
        self, session: Session, trials: Sequence[Trial], first: Sequence[TrialResult]
    ) -> None:
        self._session, self._first = session, first
        # A script that swallows a new kind of error would pass for the wrong reason.
        catches = b"except" in trials[0].case.code
        self._trials = [replace(each, observes=each.observes or catches) for each in trials]
        self._caught: list[set[str]] = []
        self.seconds = max(each.outcome.seconds for each in first if each.outcome)
        self._forks: list[_Forks] = []
        self.faults: list[str] = []  # of scripts that got no verdict, and so may have the bug
        failure = first[0].outcome
        assert failure
        self.script = self._script(trials[0].case.code)
        self._stack = _stack(failure, self.script)
        self._failure = Fingerprint.of([failure], self.script)
        self._limit = max(_LEAST_SECONDS, _TIMES_AS_LONG * self.seconds)
        self._waits_in_full = failure.ending is Ending.TIMEOUT or bool(trials[0].reference)

    @property
    def fails_in_a_package(self) -> bool:
        return bool(self._stack)

    def learn_from(self, again: Sequence[TrialResult], source: bytes) -> None:
        """More runs of the whole script, which show what varies and what it catches."""
        self._caught = [set(each.outcome.caught if each.outcome else ()) for each in again]
        first, other = self._first[0].outcome, again[0].outcome
        if first and other and again[0].cell.sightings:
            self._failure = Fingerprint.of([first, other], self._script(source))

    def run_fresh(self, source: bytes, runs: int | None = None) -> list[TrialResult]:
        trials = []
        for each in self._trials:
            case = replace(each.case, files=each.case.files | {each.case.script: source})
            if not (runs or self._waits_in_full):
                case = replace(case, timeout=min(case.timeout or self._limit, self._limit))
            trials.append(replace(each, case=case, runs=runs or each.runs, reuse=False))
        results = self._session.run_trials(trials, record=False)
        for cell in (each.cell for each in results if each.cell.transient and runs):
            raise TransientError(cell.detail)
        return results

    def holds(self, source: bytes) -> bool:
        """In forks, while `forking` lasts."""
        results = self._run_forked(source) if self._forks else self.run_fresh(source)
        if any(each.cell.transient for each in results):
            results = self.run_fresh(source)
        self.faults += [each.cell.detail for each in results if each.cell.transient]
        return self.show_the_bug(results, source)

    def _run_forked(self, source: bytes) -> list[TrialResult]:
        calls = [functools.partial(each.run, source) for each in self._forks]
        if self._session.engine.settings.jobs > 1:
            return together(calls)
        bad = calls[0]()
        return [bad, *(call() for call in calls[1:] if self.show_the_bug([bad], source))]

    def show_the_bug(self, results: Sequence[TrialResult], source: bytes) -> bool:
        bad, *good = results
        if bad.cell.verdict is not Verdict.REPRODUCED or not bad.outcome:
            return False
        if any(
            each.cell.verdict is not Verdict.PASSED
            or len(each.cell.other_failures) > len(first.cell.other_failures)
            for each, first in zip(good, self._first[1:], strict=False)
        ):
            return False
        for each, known in zip(results, self._caught, strict=False):
            if each.outcome and not known.issuperset(each.outcome.caught):
                return False
        # With no release to compare with, a call that is merely wrong could raise there too.
        script, is_alone = self._script(source), len(self._trials) == 1
        if is_alone and bad.outcome.exception and _stack(bad.outcome, script) != self._stack:
            return False
        return alike(self._failure, Fingerprint.of([bad.outcome], script), Level.SAME_FAILURE)

    @contextlib.contextmanager
    def forking(self, imports: bytes, say: ReportStep) -> Iterator[None]:
        """Runs `imports` once in each environment, and each script in a fork of that."""
        engine = self._session.engine
        with contextlib.ExitStack() as stack:
            forks = []
            for trial in self._trials:
                assert trial.lock
                job = engine.job(trial, trial.lock)
                if not self._waits_in_full:
                    seconds = min(job.limits.seconds, self._limit)
                    job = replace(job, limits=Limits(seconds, job.limits.import_seconds))
                job = replace(job, files=job.files | {job.script: imports})
                active = stack.enter_context(engine.runner.activate(job, say))
                forks.append(stack.enter_context(contextlib.closing(_Forks(trial, active))))
            self._forks = forks
            try:
                yield
            finally:
                self._forks = []

    def _script(self, source: bytes) -> Script:
        return replace(self._plain_script, source=source)

    @functools.cached_property
    def _plain_script(self) -> Script:
        trial = self._trials[0]
        assert trial.lock
        return script_of(self._session.engine.job(trial, trial.lock))


@dataclass
class _Forks:
    trial: Trial
    active: ActiveEnvironment
    _worker: WorkerClient | None = None

    def run(self, source: bytes) -> TrialResult:
        trial, environment = self.trial, self.active.environment
        job = replace(own := self.active.job, files=own.files | {own.script: source})
        question, outcomes = Question(job, trial.symptoms, about_a_release=True), list[Outcome]()
        wanted = trial.runs or 1
        try:
            while len(outcomes) < wanted:
                outcomes.append(self._fork(job, source))
                made = Runs(outcomes, environment.python_version, None, environment.modules)
                judged = assess(made, question).judgement
                is_settled = judged.verdict is not Verdict.PASSED
                wanted = max(judged.runs_wanted, 0 if is_settled else wanted)
        except TransientError:
            self.close()  # the script took its parent down, and the next gets a new one
            return TrialResult(replace(trial.blank, transient=True))
        cell = replace(trial.blank, verdict=judged.verdict, other_failures=judged.other_failures)
        return TrialResult(replace(cell, transient=judged.transient), trial.lock, judged.outcome)

    def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.close()

    def _fork(self, job: Job, source: bytes) -> Outcome:
        self._worker = self._worker or self.active.start_worker(preload=True).set_up()
        return self._worker.run(job.keywords, job.limits, source=source)


def _stack(outcome: Outcome, script: Script) -> list[Frame]:
    """The frames within packages, after the script's last."""
    return script.package_frames(script.causes(outcome)[0])
