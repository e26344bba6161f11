"""Runs one trial: resolves its lock, runs its script in that environment, and judges the runs."""

import datetime
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from bugrepro.cases.contents import contents_of, stamps
from bugrepro.cases.model import Case, Keywords, Spec, name_of
from bugrepro.environments.planning.cpu_index import cpu_indexes
from bugrepro.environments.planning.index import Index
from bugrepro.environments.planning.locks import Lock
from bugrepro.environments.planning.planner import Plan, Planner
from bugrepro.environments.planning.profiles import Profiles, load_profiles
from bugrepro.environments.planning.releases import Release
from bugrepro.execution.assessment import Assessment, Question, assess, script_of
from bugrepro.execution.backends.base import Backend
from bugrepro.execution.job import (
    DEFAULT_TIMEOUT,
    IMPORT_SECONDS,
    Job,
    Limits,
    Overlay,
    Runs,
    may_read_headers,
    misses_headers,
    setup_for,
)
from bugrepro.execution.lock_cache import LockCache
from bugrepro.execution.measuring import add_rounds
from bugrepro.execution.outcome_cache import OutcomeCache
from bugrepro.execution.runner import Runner
from bugrepro.execution.stored_locks import stored_lock
from bugrepro.results.model import Cell
from bugrepro.support.errors import TransientError, Untestable
from bugrepro.support.files import digest
from bugrepro.support.settings import Settings
from bugrepro.support.steps import ReportStep
from bugrepro.symptoms.failures import Failure
from bugrepro.symptoms.fingerprint import Fingerprint
from bugrepro.symptoms.mistakes import missing_modules
from bugrepro.symptoms.outcome import Ending, Outcome
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.symptom import Symptom
from bugrepro.symptoms.usage import ROUNDS
from bugrepro.symptoms.verdict import Reason, Verdict

_SHOWN_TRACEBACK = 12_000
# A symptom is learnt from several runs, to see what varies. More are made if the ending does.
LEARNING_RUNS = 3
UNSTEADY_RUNS = 10


@dataclass(frozen=True)
class Trial:
    """A request to run one script in one environment."""

    case: Case
    spec: Spec
    blank: Cell  # the cell to fill in; it has the names, and what is expected
    symptoms: tuple[Symptom, ...]
    lock: Lock | None = None  # resolved from the spec and the release when absent
    release: Release | None = None
    keywords: Keywords | None = None
    runs: int | None = None
    reuse: bool = False  # stored outcomes may stand in for new runs
    patched: dict[str, bytes | None] = field(default_factory=dict)  # installed files to replace
    traced: tuple[str, ...] = ()  # modules whose files are to be reported
    calls_in: tuple[str, ...] = ()  # names in site-packages, whose calls are to be reported
    overlay: Overlay = field(default_factory=dict)
    observes: bool = False  # record what it prints and warns, even if no symptom needs that
    learn: bool = False  # take the failure that it shows for the symptom
    first_failure_ends_it: bool = False  # the other runs could not change the answer

    def learning(self) -> Self:
        """Takes its own failure for the bug, unless the case declares a symptom."""
        return replace(self, learn=not self.symptoms)

    def expecting(self, verdict: Verdict | None) -> Self:
        return replace(self, blank=replace(self.blank, expected=verdict))

    @property
    def reference(self) -> str | None:
        """The pin beside which it is measured, if it is."""
        return next(filter(None, (each.capture().reference for each in self.symptoms)), None)

    @property
    def group(self) -> str:
        """Equal for trials that share an environment."""
        if self.lock:
            return digest(self.lock.python, self.lock.packages)
        return digest(replace(self.spec, variables={}), self.release and self.release.requirement)


@dataclass(frozen=True)
class TrialResult:
    cell: Cell
    lock: Lock | None = None
    outcome: Outcome | None = None
    learnt: tuple[Symptom, ...] = ()
    doubt: str = ""  # why the learnt symptom may not be the package's doing
    observed: tuple[Sequence[Outcome], Script] | None = None  # all its runs, if they were observed
    when_held: Cell | None = None  # what it did first, beside another release's dependencies
    reason: Reason | None = None  # why it is untestable, if it is
    fingerprint: Fingerprint | None = None  # of all its runs


class Engine:
    def __init__(
        self,
        settings: Settings,
        note: Callable[[str], None] = lambda _: None,
        profiles: Profiles | None = None,
    ) -> None:
        self.note = note
        self.profiles = profiles or load_profiles()
        self.settings = settings = replace(
            settings, cpu_indexes=cpu_indexes(settings, self.profiles)
        )
        self.index = Index(settings, note)
        self.today = datetime.datetime.now(datetime.UTC).date()
        self.runner = Runner(settings, note)
        self.locks = LockCache(settings, self.index, self.profiles, self.runner, self.today)
        self._outcomes = OutcomeCache(settings, self.runner)

    @property
    def backend(self) -> Backend:
        return self.runner.backend

    @property
    def planner(self) -> Planner:
        return Planner(self.index.files, self.profiles, self.today, self.index.name)

    def lock_of(self, trial: Trial, say: ReportStep) -> Lock:
        self._check_isolation(trial.case)
        lock = trial.lock or self.locks.of_spec(trial.spec, say, trial.release)
        if trial.case.tests is None or "pytest" in lock.versions:
            return lock
        held = tuple(f"{each.name}=={each.version}" for each in lock.packages if not each.wheel)
        tools = self.locks.of_plan(Plan(lock.python, None, ("pytest",), held), say)
        added = (each for each in tools.packages if each.name not in lock.versions)
        return replace(lock, packages=tuple(sorted([*lock.packages, *added])))

    def job(self, trial: Trial, lock: Lock) -> Job:
        self._check_isolation(trial.case)
        contents = contents_of(trial.case, lock.versions)
        for extra in lock.absent_extras:
            self.note(f"{extra} has no effect where the release has no such extra. Check its name")
        if lock.fallback:
            self.note(f"taking the larger builds from the main index, since {lock.fallback}")
        for name in contents.too_large:
            self.note(f"{trial.case.path} does not get '{name}' beside it, which is too large")
        subject = self.profiles.installed(trial.blank.package or "", lock.versions)
        profiles = [each for each in self.profiles.known if lock.versions.keys() & each.all_names]
        named = (*contents.texts, *trial.spec.variables.values())
        return Job(
            setup=setup_for(
                trial.spec,
                lock,
                self.profiles,
                self.backend.suits,
                trial.blank.package,
                trial.patched,
                with_headers=trial.case.needs.headers or may_read_headers(contents.files),
                isolated=self.settings.isolates,
            ),
            files=contents.files,
            script=trial.blank.script,
            keywords=trial.keywords,
            limits=self._limits(trial),
            needs=trial.case.needs,
            tests=trial.case.tests,
            observes=trial.observes or any(each.capture().observes for each in trial.symptoms),
            measures=bool(trial.reference),
            traced=trial.traced,
            calls_in=trial.calls_in,
            overlay=trial.overlay,
            same_output=tuple(pair for each in profiles for pair in each.same_output.items()),
            log_lines=tuple(regex for each in profiles for regex in each.log_lines),
            modes=contents.modes,
            outside=stamps(named) if not self.settings.isolates else (),
            lone=trial.case.lone,
            subject=subject and subject[0],
        )

    def runs(self, case: Case) -> int:
        return self.settings.repeat or case.repeat

    def run_trial(self, trial: Trial, say: ReportStep) -> TrialResult:
        """Runs it again, in a fuller environment, if it misses a header or an on-demand module."""
        host = self.runner.host
        cell = replace(trial.blank, backend=self.settings.backend, cores=host.cores, cpu=host.cpu)
        variant, where = trial.spec.variant, cell.coordinates | trial.spec.variant
        cell = replace(cell, variables=trial.spec.variables, variant=variant, coordinates=where)
        lock = trial.lock
        try:
            lock = self.lock_of(trial, say)
            while True:
                cell = self._with_lock_details(cell, lock)
                made, stored, found = self._run(trial, job := self.job(trial, lock), say)
                if misses_headers(job, made):
                    needs = replace(trial.case.needs, headers=True)
                    trial = replace(trial, case=replace(trial.case, needs=needs))
                    continue
                shown = found.judgement.verdict is Verdict.REPRODUCED
                failures = [] if shown else [*made.outcomes, made.unhealthy]
                if (fuller := self.with_missing_module(trial, lock, failures, say)) == lock:
                    break
                lock = fuller
        except Untestable as error:
            cell = replace(cell, detail=str(error), transient=isinstance(error, TransientError))
            reason = Reason.FAULT if cell.transient else Reason.CANNOT_INSTALL
            return TrialResult(cell, lock, reason=reason)
        judged = found.judgement
        is_expected = judged.verdict is cell.expected
        cell = replace(
            cell,
            python=made.python,
            verdict=judged.verdict,
            detail=judged.detail,
            seen=judged.seen,
            symptoms=tuple(map(str, found.learnt or trial.symptoms)),
            runs=len(made.outcomes),
            sightings=judged.sightings,
            seconds=round(sum(outcome.seconds for outcome in made.outcomes), 2),
            stored=stored,
            without_headers=bool(job.setup.recipe.left_out),
            transient=judged.transient,
            traceback=judged.outcome.stack_text()[-_SHOWN_TRACEBACK:],
            output=judged.outcome.output if job.observes or not is_expected else "",
            measure=judged.measure,
            log=judged.outcome.log,
            near_match=judged.near_match,
            other_failures=judged.other_failures,
        )
        fingerprint = Fingerprint.of(made.outcomes, script_of(job))
        observed = (made.outcomes, script_of(job)) if job.observes else None
        return TrialResult(
            cell,
            lock,
            judged.outcome,
            found.learnt,
            found.doubt,
            observed,
            reason=judged.reason,
            fingerprint=fingerprint,
        )

    def with_missing_module(
        self, trial: Trial, lock: Lock, failures: Iterable[Outcome | None], say: ReportStep
    ) -> Lock:
        """The lock, with what a profile offers for a module that one of these failures missed."""
        for module in (name for each in failures if each for name in missing_modules(each)):
            if module not in lock.repairs and (text := self.profiles.provider(module, trial.spec)):
                if name_of(text) in map(name_of, (*trial.spec.requires, *trial.spec.overrides)):
                    continue  # the case has chosen its own
                plan = Plan(lock.python, lock.date, (text,), dependencies=False)
                self.note(f"added {text} where {module} is imported and was not installed")
                return lock.with_added(self.locks.of_plan(plan, say), module)
        return lock

    def _check_isolation(self, case: Case) -> None:
        if case.isolated and not self.settings.isolates:
            raise RuntimeError(f"{case.name} is isolated, and was given to the local backend")

    def _run(self, trial: Trial, job: Job, say: ReportStep) -> tuple[Runs, bool, Assessment]:
        """Adds runs for as long as those so far call for more."""
        question = Question(job, trial.symptoms, trial.learn, trial.case.probe, bool(trial.release))
        asked = trial.runs or self.runs(trial.case)
        runs = 1 if trial.first_failure_ends_it else asked
        made, stored = None, trial.reuse
        if reference := self._reference_job(trial, say):
            runs, stored = max(ROUNDS[0], self.runs(trial.case)), False
        while True:
            if reference:
                made = add_rounds(self.runner, made, job, reference, runs, say)
            elif trial.reuse and (stored or not made):
                made, stored = self._outcomes.gather(job, runs, say)
            else:
                made = self._outcomes.add_to(made, job, runs, say, store=trial.reuse)
            found = assess(made, question)
            runs = _runs_wanted(trial, asked, made, found)
            if runs <= len(made.outcomes):
                break
        # A probe in the failed script's process misses what fails only the first time.
        if found.learnt and question.probe and not (made.probed_anew or made.unhealthy):
            made = self._outcomes.probed_anew(made, job, say, store=trial.reuse)
            found = assess(made, question)
        return made, stored, found

    def _reference_job(self, trial: Trial, say: ReportStep) -> Job | None:
        if not trial.reference:
            return None
        case, pin = trial.case, trial.case.pin(trial.reference)
        blank = replace(trial.blank, script=case.script)
        lock = stored_lock(case, pin, self.profiles)
        own = Trial(case, pin.spec, blank, trial.symptoms, lock, keywords=trial.keywords)
        return self.job(own, self.lock_of(own, say))

    def _with_lock_details(self, cell: Cell, lock: Lock) -> Cell:
        found = self.profiles.installed(cell.package or "", lock.versions)
        return replace(
            cell,
            python=lock.python,
            packages=lock.versions,
            package_release=found and str(found[1]),
            date=cell.date or (str(lock.date) if lock.date else None),
            repairs=lock.repairs,
        )

    def _limits(self, trial: Trial) -> Limits:
        captures = [symptom.capture() for symptom in trial.symptoms]
        hangs = [each.hang_seconds for each in captures if each.hang_seconds]
        stalls = [each.import_hang_seconds for each in captures if each.import_hang_seconds]
        given = self.settings.timeout or trial.case.timeout
        if hangs and (self.settings.timeout or 0) > max(hangs):
            self.note(f"--timeout has no effect: {trial.case.name} hangs after {max(hangs):g} s")
        seconds = min(filter(None, (given, max(hangs, default=None))), default=DEFAULT_TIMEOUT)
        return Limits(seconds, max(stalls, default=max(seconds, IMPORT_SECONDS)))


def _runs_wanted(trial: Trial, asked: int, made: Runs, found: Assessment) -> int:
    """How many runs there should be in all, given those so far. `asked` is by the caller."""
    judged, count = found.judgement, len(made.outcomes)
    if trial.reference or judged.runs_wanted > count:
        return judged.runs_wanted
    if trial.first_failure_ends_it:
        return min(2 * count + 1, asked) if judged.verdict is Verdict.PASSED else count
    if found.learnt and (trial.reuse or trial.runs):
        # Each run of a hang takes the whole time-out, and has no message that could vary.
        if judged.outcome.ending is Ending.TIMEOUT:
            return count
        unsteady = len(found.learnt) > 1 or judged.sightings < count
        return UNSTEADY_RUNS if unsteady else LEARNING_RUNS
    several_ways = sum(isinstance(s, Failure) and s.recorded for s in trial.symptoms) > 1
    if several_ways and judged.verdict in (Verdict.DIFFERENT, Verdict.FLAKY):
        return min(2 * count + 1, UNSTEADY_RUNS)
    return count
