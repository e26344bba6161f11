"""Runs one trial: resolves its lock, runs its script in that environment, and judges the runs."""

import datetime
import functools
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from bugrepro.cases.contents import Contents, contents_of, stamps
from bugrepro.cases.model import Case, name_of
from bugrepro.environments.planning.cpu_index import cpu_indexes
from bugrepro.environments.planning.index import Index
from bugrepro.environments.planning.locks import Lock
from bugrepro.environments.planning.planner import Plan, Planner
from bugrepro.environments.planning.profiles import Profiles, load_profiles
from bugrepro.execution.assessment import Assessment, assess
from bugrepro.execution.backends.base import Backend
from bugrepro.execution.cells import tested, unjudged_cell, untested
from bugrepro.execution.forks import fork_for, imports_key
from bugrepro.execution.job import (
    DEFAULT_TIMEOUT,
    IMPORT_SECONDS,
    Job,
    Limits,
    Runs,
    may_read_headers,
    misses_headers,
    setup_for,
)
from bugrepro.execution.lock_cache import LockCache
from bugrepro.execution.measuring import rounds_of
from bugrepro.execution.outcome_cache import OutcomeCache
from bugrepro.execution.runner import Runner
from bugrepro.execution.settling import settle
from bugrepro.execution.stored_locks import stored_lock
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import Cell
from bugrepro.support.errors import Untestable
from bugrepro.support.settings import Settings
from bugrepro.support.steps import ReportStep
from bugrepro.symptoms.mistakes import missing_modules
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.outcome import Reach
from bugrepro.symptoms.verdict import Reason, Verdict

# A run that is traced to its end gets so many times as long.
_TRACING_SLOWDOWN = 5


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
        self._last_read = deque[tuple[Case, frozenset[str], Contents]](maxlen=4)

    @property
    def backend(self) -> Backend:
        return self.runner.backend

    @property
    def planner(self) -> Planner:
        return Planner(self.index.files, self.profiles, self.today, self.index.name)

    def lock_of(self, trial: Trial, say: ReportStep) -> Lock:
        self._check_isolation(trial.case)
        lock = trial.lock or self.locks.of_spec(trial.spec, say, trial.release)
        if self.settings.find_links:
            lock = self.locks.with_own_wheels(lock, self.note)
        if trial.case.tests is None or "pytest" in lock.versions:
            return lock
        held = tuple(f"{each.name}=={each.version}" for each in lock.packages if not each.wheel)
        tools = self.locks.of_plan(Plan(lock.python, None, ("pytest",), held), say)
        added = (each for each in tools.packages if each.name not in lock.versions)
        return replace(lock, packages=tuple(sorted([*lock.packages, *added])))

    def job(self, trial: Trial, lock: Lock) -> Job:
        self._check_isolation(trial.case)
        contents = self._contents_of(trial.case, frozenset(lock.versions))
        for extra in lock.absent_extras:
            self.note(f"{extra} has no effect where the release has no such extra. Check its name")
        if lock.fallback:
            self.note(f"taking the larger builds from the main index, since {lock.fallback}")
        for name in contents.too_large:
            self.note(f"{trial.case.path} does not get '{name}' beside it, which is too large")
        subject = self.profiles.installed(trial.location.package or "", lock.versions)
        profiles = [each for each in self.profiles.known if lock.versions.keys() & each.all_names]
        named = (*contents.texts, *trial.spec.variables.values())
        source = {} if trial.source is None else {trial.location.script: trial.source}
        job = Job(
            setup=setup_for(
                trial.spec,
                lock,
                self.profiles,
                self.backend.suits,
                trial.location.package,
                with_headers=trial.case.needs.headers or may_read_headers(contents.files),
                isolated=self.settings.isolates,
                patched=trial.overlay if trial.installs_overlay else {},
            ),
            files=contents.files | source,
            script=trial.location.script,
            keywords=trial.keywords,
            seed=trial.seed,
            limits=self._limits(trial),
            needs=trial.case.needs,
            tests=trial.case.tests,
            test_seconds=trial.test_seconds,
            observes=trial.observes or any(each.capture().observes for each in trial.symptoms),
            at_prompt=trial.at_prompt,
            tells_values=trial.tells_values,
            tells_misses=trial.tells_misses,
            measures=bool(trial.reference),
            traced=trial.traced,
            calls_in=trial.calls_in,
            overlay={} if trial.installs_overlay else trial.overlay,
            same_output=tuple(pair for each in profiles for pair in each.same_output.items()),
            log_lines=tuple(regex for each in profiles for regex in each.log_lines),
            modes=contents.modes,
            outside=stamps(named) if not self.settings.isolates else (),
            lone=trial.case.lone,
            subject=subject and subject[0],
            imports_key=imports_key(trial, lock, subject and subject[0], self.settings.isolates),
        )
        return replace(job, fork=fork_for(trial, job, profiles)) if self.may_fork(trial) else job

    def may_fork(self, trial: Trial) -> bool:
        """Forks share a hash seed, addresses and memory, so they are no samples."""
        needs_samples = trial.rate.is_flaky or trial.reference or self.repeat(trial.case) > 1
        return bool(trial.forking) and trial.risk is Risk.PROBE and not needs_samples

    def repeat(self, case: Case) -> int:
        """How many runs the user or the case asks for."""
        return self.settings.repeat or case.repeat

    def run_trial(self, trial: Trial, say: ReportStep) -> TrialResult:
        """Runs a script until its verdict is settled. Every command's runs come through here."""
        lock = trial.lock
        try:
            lock = self.lock_of(trial, say)
            job = self.job(trial, lock)
            runs = self._runs_of(trial, job, say)
            test = functools.partial(assess, trial, job)
            made, found = settle(runs, test, trial, self.repeat(trial.case))
            # A health probe in the failed script's process misses what fails only the first time.
            if found.learnt and trial.case.probe and not (made.probed_anew or made.unhealthy):
                found = test(made := self._outcomes.probed_anew(made, job, say, reuse=trial.reuse))
            if watched := self._watched_in_full(trial, job, made, found, say):
                found = test(made := watched)
            if fuller := self._with_what_was_missed(trial, job, made, found, say):
                return self.run_trial(fuller, say)
        except Untestable as error:
            return untested(self._described(trial, lock), lock, error)
        return tested(trial, self._described(trial, lock), job, made, found)

    def _runs_of(self, trial: Trial, job: Job, say: ReportStep) -> Callable[[int], Runs]:
        """Time and memory are measured in rounds, each beside a run of the reference."""
        if reference := self._reference_job(trial, say):
            return rounds_of(self.runner, job, reference, say)
        return self._outcomes.runs_of(job, say, reuse=trial.reuse)

    def _watched_in_full(
        self, trial: Trial, job: Job, made: Runs, found: Assessment, say: ReportStep
    ) -> Runs | None:
        """The runs with the lines that one more has run, if theirs were not watched to the end."""

        def reach_of(job: Job, *, reuse: bool) -> Reach:
            limits = replace(job.limits, seconds=job.limits.seconds * _TRACING_SLOWDOWN)
            job = replace(job, measures=False, traces_all=True, limits=limits)
            return self._outcomes.runs_of(job, say, reuse=reuse)(1).outcomes[0].reach

        judged = found.judgement
        if judged.reason is Reason.NOTHING_CHECKED and judged.outcome.reach.cut_short:
            reach = reach_of(job, reuse=trial.reuse)
        elif judged.verdict is Verdict.PASSED and judged.measure:
            reach, reference = reach_of(job, reuse=trial.reuse), self._reference_job(trial, say)
            if reference and reference.files[reference.script] == job.files[job.script]:
                reach = replace(reach, on_reference=reach_of(reference, reuse=True))
        else:
            return None
        return replace(made, outcomes=[replace(each, reach=reach) for each in made.outcomes])

    def _with_what_was_missed(
        self, trial: Trial, job: Job, made: Runs, found: Assessment, say: ReportStep
    ) -> Trial | None:
        """The trial in a fuller environment, if it missed a header or an on-demand module."""
        lock = job.setup.recipe.lock
        if misses_headers(job, made):
            needs = replace(trial.case.needs, headers=True)
            return replace(trial, case=replace(trial.case, needs=needs))
        if found.judgement.verdict is Verdict.REPRODUCED:
            return None
        failures = filter(None, (*made.outcomes, made.unhealthy))
        for module in (name for each in failures for name in missing_modules(each)):
            if module not in lock.repairs and (text := self.profiles.provider(module, trial.spec)):
                if name_of(text) in map(name_of, (*trial.spec.requires, *trial.spec.overrides)):
                    continue  # the case has chosen its own
                plan = Plan(lock.python, lock.date, (text,), dependencies=False)
                self.note(f"added {text} where {module} is imported and was not installed")
                return replace(trial, lock=lock.with_added(self.locks.of_plan(plan, say), module))
        return None

    def _contents_of(self, case: Case, packages: frozenset[str]) -> Contents:
        """A search makes hundreds of jobs of one case, which may have 100 MB of data."""
        for known, installed, contents in list(self._last_read):
            if (known, installed) == (case, packages):
                return contents
        self._last_read.append((case, packages, contents := contents_of(case, packages)))
        return contents

    def _check_isolation(self, case: Case) -> None:
        if case.isolated and not self.settings.isolates:
            raise RuntimeError(f"{case.name} is isolated, and was given to the local backend")

    def _reference_job(self, trial: Trial, say: ReportStep) -> Job | None:
        if not trial.reference:
            return None
        case, pin = trial.case, trial.case.pin(trial.reference)
        location = replace(trial.location, script=case.script)
        lock = trial.reference_lock or stored_lock(case, pin, self.profiles)
        own = Trial(case, pin.spec, location, trial.symptoms, lock, keywords=trial.keywords)
        return self.job(own, self.lock_of(own, say))

    def _described(self, trial: Trial, lock: Lock | None) -> Cell:
        """Its cell, with where it ran and what was installed."""
        host, variables = self.runner.host, trial.spec.variables
        cell = replace(unjudged_cell(trial), backend=self.settings.backend, variables=variables)
        cell = replace(cell, cores=host.cores, cpu=host.cpu)
        if not lock:
            return cell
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
