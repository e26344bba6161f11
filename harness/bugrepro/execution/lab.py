"""The parts that every command shares, joined: spec -> lock -> evidence -> cell."""

import datetime
from dataclasses import dataclass, field, replace
from typing import Self

from bugrepro.cases.contents import contents_of, stamps
from bugrepro.cases.model import Case, Keywords, Spec
from bugrepro.environments.planning.index import Index
from bugrepro.environments.planning.locks import Lock
from bugrepro.environments.planning.profiles import Profiles, load_profiles
from bugrepro.environments.planning.releases import Release
from bugrepro.execution.archive import Archive
from bugrepro.execution.assessment import Assessment, Question, assess
from bugrepro.execution.backends.base import Backend, Say
from bugrepro.execution.backends.local import LocalBackend
from bugrepro.execution.job import (
    DEFAULT_TIMEOUT,
    IMPORT_SECONDS,
    Evidence,
    Job,
    Limits,
    setting_for,
)
from bugrepro.execution.resolutions import Resolutions
from bugrepro.execution.runner import Runner
from bugrepro.results.model import Cell
from bugrepro.support.errors import Fault, Untestable
from bugrepro.support.files import digest
from bugrepro.support.settings import Settings
from bugrepro.symptoms.outcome import Ending, Outcome
from bugrepro.symptoms.symptom import Symptom
from bugrepro.symptoms.verdict import Verdict

_SHOWN_TRACEBACK = 12_000
# A symptom is learnt from several runs, to see what varies. More are made if the ending does.
LEARNING_RUNS = 3
UNSTEADY_RUNS = 10


@dataclass(frozen=True)
class Trial:
    """A cell that is yet to be run."""

    case: Case
    spec: Spec
    blank: Cell  # its names, and what is expected
    symptoms: tuple[Symptom, ...]
    lock: Lock | None = None  # resolved from the spec and the release when absent
    release: Release | None = None
    keywords: Keywords | None = None
    runs: int | None = None
    reuse: bool = False  # stored outcomes may stand in for new runs
    patched: dict[str, bytes | None] = field(default_factory=dict)
    watch: tuple[str, ...] = ()
    first_failure_ends_it: bool = False  # the other runs could not change the answer

    def expecting(self, verdict: Verdict | None) -> Self:
        return replace(self, blank=replace(self.blank, expected=verdict))

    @property
    def group(self) -> str:
        """Equal for trials that share an environment."""
        if self.lock:
            return digest(self.lock.python, self.lock.packages)
        return digest(replace(self.spec, variables={}), self.release and self.release.requirement)


@dataclass(frozen=True)
class Finding:
    cell: Cell
    lock: Lock | None = None
    outcome: Outcome | None = None
    learnt: tuple[Symptom, ...] = ()
    doubt: str = ""  # why the learnt symptom may not be the package's doing


class Lab:
    def __init__(
        self, settings: Settings, note: Say = lambda _: None, profiles: Profiles | None = None
    ) -> None:
        self.settings = settings
        self.note = note
        self.profiles = profiles or load_profiles()
        self.index = Index(settings, note)
        self.today = datetime.datetime.now(datetime.UTC).date()
        self.backend = _open_backend(settings, note)
        self.runner = Runner(settings, self.backend)
        self.resolutions = Resolutions(settings, self.index, self.profiles, self.runner, self.today)
        self._archive = Archive(settings, self.runner)

    def lock_of(self, trial: Trial, say: Say) -> Lock:
        return trial.lock or self.resolutions.of_spec(trial.spec, say, trial.release)

    def job(self, trial: Trial, lock: Lock) -> Job:
        contents = contents_of(trial.case, lock.versions)
        for extra in lock.absent_extras:
            self.note(f"{extra} has no effect where the release has no such extra. Check its name")
        for name in contents.too_large:
            self.note(f"{trial.case.path} does not get '{name}' beside it, which is too large")
        subject = self.profiles.installed(trial.blank.package or "", lock.versions)
        return Job(
            setting=setting_for(
                trial.spec,
                lock,
                self.profiles,
                self.backend.suits,
                trial.blank.package,
                trial.patched,
            ),
            files=contents.files,
            script=trial.blank.script,
            keywords=trial.keywords,
            limits=self._limits(trial),
            needs=trial.case.needs,
            watch=trial.watch,
            modes=contents.modes,
            outside=(*contents.outside, *stamps(trial.spec.variables.values())),
            lone=trial.case.lone,
            subject=subject and subject[0],
        )

    def runs(self, case: Case) -> int:
        return self.settings.repeat or case.repeat

    def prepare(self, trial: Trial, say: Say) -> None:
        """All but the run itself. The probe also compiles the bytecode that the script needs."""
        job = self.job(trial, self.lock_of(trial, say))
        if not self._archive.has(job):
            with self.runner.bench(job, say) as bench:
                self.runner.probe(bench, say)

    def examine(self, trial: Trial, say: Say) -> Finding:
        host = self.runner.host
        cell = replace(trial.blank, backend=self.settings.backend, cores=host.cores, cpu=host.cpu)
        cell = replace(cell, variables=trial.spec.variables)
        lock = trial.lock
        try:
            lock = self.lock_of(trial, say)
            cell = self._placed(cell, lock)
            evidence, stored, found = self._run(trial, self.job(trial, lock), say)
        except Untestable as error:
            cell = replace(cell, detail=str(error), transient=isinstance(error, Fault))
            return Finding(cell, lock)
        judged = found.judgement
        cell = replace(
            cell,
            python=evidence.python,
            verdict=judged.verdict,
            detail=judged.detail,
            symptoms=tuple(map(str, found.learnt or trial.symptoms)),
            runs=len(evidence.outcomes),
            sightings=judged.sightings,
            seconds=round(sum(outcome.seconds for outcome in evidence.outcomes), 2),
            stored=stored,
            transient=judged.transient,
            traceback=judged.outcome.stack_text()[-_SHOWN_TRACEBACK:],
            output="" if judged.verdict is cell.expected else judged.outcome.output,
            log=judged.outcome.log,
            near_match=judged.near_match,
            other_failures=judged.other_failures,
        )
        return Finding(cell, lock, judged.outcome, found.learnt, found.doubt)

    def _run(self, trial: Trial, job: Job, say: Say) -> tuple[Evidence, bool, Assessment]:
        """Adds runs for as long as those so far call for more."""
        question = Question(job, trial.symptoms, trial.case.probe, bool(trial.release))
        asked = trial.runs or self.runs(trial.case)
        runs = 1 if trial.first_failure_ends_it else asked
        evidence, stored = None, trial.reuse
        while True:
            if trial.reuse and (stored or not evidence):
                evidence, stored = self._archive.gather(job, runs, say)
            else:
                evidence = self._archive.add_to(evidence, job, runs, say, store=trial.reuse)
            found = assess(evidence, question)
            runs = _runs_wanted(trial, asked, evidence, found)
            if runs <= len(evidence.outcomes):
                return evidence, stored, found

    def _placed(self, cell: Cell, lock: Lock) -> Cell:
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
        hangs = [s.hangs for s in trial.symptoms if s.hangs and not s.during]
        stalls = [s.hangs for s in trial.symptoms if s.hangs and s.during]
        given = self.settings.timeout or trial.case.timeout
        if hangs and (self.settings.timeout or 0) > max(hangs):
            self.note(f"--timeout has no effect: {trial.case.name} hangs after {max(hangs):g} s")
        seconds = min(filter(None, (given, max(hangs, default=None))), default=DEFAULT_TIMEOUT)
        return Limits(seconds, max(stalls, default=max(seconds, IMPORT_SECONDS)))


def _open_backend(settings: Settings, note: Say) -> Backend:
    if settings.backend == "local":
        return LocalBackend(settings)
    from bugrepro.execution.backends.docker import DockerBackend

    return DockerBackend(settings, note)


def _runs_wanted(trial: Trial, asked: int, evidence: Evidence, found: Assessment) -> int:
    judged, made = found.judgement, len(evidence.outcomes)
    if trial.first_failure_ends_it:
        return min(2 * made + 1, asked) if judged.verdict is Verdict.PASSED else made
    if found.learnt and (trial.reuse or trial.runs):
        # Each run of a hang takes the whole time-out, and has no message that could vary.
        if judged.outcome.ending is Ending.TIMEOUT:
            return made
        unsteady = len(found.learnt) > 1 or judged.sightings < made
        return UNSTEADY_RUNS if unsteady else LEARNING_RUNS
    several_ways = sum(symptom.recorded for symptom in trial.symptoms) > 1
    if several_ways and judged.verdict in (Verdict.DIFFERENT, Verdict.FLAKY):
        return min(2 * made + 1, UNSTEADY_RUNS)
    return made
