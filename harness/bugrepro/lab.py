"""The parts that every command shares, joined: spec -> lock -> evidence -> cell."""

import datetime
from dataclasses import dataclass, field, replace
from typing import Self

from bugrepro.backends.base import Backend, Say
from bugrepro.backends.local import LocalBackend
from bugrepro.cases.model import Case, Keywords, Spec, Symptom, Verdict
from bugrepro.cases.scripts import case_files
from bugrepro.errors import Fault, Untestable
from bugrepro.files import digest
from bugrepro.planning.index import Index
from bugrepro.planning.locks import Lock
from bugrepro.planning.profiles import Profiles, load_profiles
from bugrepro.planning.releases import Release
from bugrepro.resolutions import Resolutions
from bugrepro.results import Cell
from bugrepro.running.archive import Archive
from bugrepro.running.job import DEFAULT_TIMEOUT, IMPORT_SECONDS, Evidence, Job, Limits, setting_for
from bugrepro.running.judging import Script, judge
from bugrepro.running.learning import learn
from bugrepro.running.outcome import Outcome
from bugrepro.running.runner import Runner
from bugrepro.settings import Settings

_SHOWN_TRACEBACK = 12_000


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
    learnt: Symptom | None = None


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
        return Job(
            setting=setting_for(
                trial.spec,
                lock,
                self.profiles,
                self.backend.suits,
                trial.blank.package,
                trial.patched,
            ),
            files=case_files(trial.case),
            script=trial.blank.script,
            keywords=trial.keywords,
            limits=self._limits(trial),
            needs=trial.case.needs,
            watch=trial.watch,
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
        lock = trial.lock
        try:
            lock = self.lock_of(trial, say)
            cell = self._placed(cell, lock)
            job = self.job(trial, lock)
            runs = trial.runs or self.runs(trial.case)
            if trial.reuse:
                evidence, stored = self._archive.gather(job, runs, say)
            else:
                evidence, stored = self.runner.execute(job, runs, say), False
        except Untestable as error:
            cell = replace(cell, detail=str(error), transient=isinstance(error, Fault))
            return Finding(cell, lock)
        script = Script(job.script, job.files[job.script])
        learnt, refusal = (None, "") if trial.symptoms else _learn(evidence, script)
        symptoms = (learnt,) if learnt else trial.symptoms
        judged = judge(evidence.outcomes, symptoms, script, evidence.unhealthy)
        cell = replace(
            cell,
            python=evidence.python,
            verdict=judged.verdict,
            detail=judged.detail + refusal,
            symptoms=tuple(map(str, symptoms)),
            runs=len(evidence.outcomes),
            sightings=judged.sightings,
            seconds=round(sum(outcome.seconds for outcome in evidence.outcomes), 2),
            stored=stored,
            transient=judged.verdict is Verdict.UNTESTABLE and judged.outcome.lacked_space,
            traceback=judged.outcome.stack_text()[-_SHOWN_TRACEBACK:],
            output="" if judged.verdict is cell.expected else judged.outcome.output,
            log=judged.outcome.log,
        )
        return Finding(cell, lock, judged.outcome, learnt)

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
        seconds = min(filter(None, (given, max(hangs, default=None))), default=DEFAULT_TIMEOUT)
        return Limits(seconds, max(stalls, default=max(seconds, IMPORT_SECONDS)))


def _open_backend(settings: Settings, note: Say) -> Backend:
    if settings.backend == "local":
        return LocalBackend(settings)
    from bugrepro.backends.docker import DockerBackend

    return DockerBackend(settings, note)


def _learn(evidence: Evidence, script: Script) -> tuple[Symptom | None, str]:
    failure = next((outcome for outcome in evidence.outcomes if not outcome.finished), None)
    if failure is None or failure.lacked_space:
        return None, ""
    if evidence.unhealthy:
        return None, '. If the broken import is the bug, declare a symptom with during = "import"'
    try:
        return learn(failure, script), ""
    except ValueError as refusal:
        return None, f". No symptom was learnt: {refusal}"
