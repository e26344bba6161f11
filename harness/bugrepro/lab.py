"""The parts that every command shares, joined: spec -> lock -> evidence -> cell."""

import datetime
import functools
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from bugrepro.backends.base import WORKER, Backend, Say
from bugrepro.backends.local import LocalBackend
from bugrepro.cases.keywords import to_wire
from bugrepro.cases.model import Case, Keywords, Spec, Symptom, Verdict
from bugrepro.cases.scripts import case_files
from bugrepro.errors import Conflict, Fault, Untestable
from bugrepro.files import digest
from bugrepro.planning.index import Index
from bugrepro.planning.locks import Lock
from bugrepro.planning.planner import Plan, Planner
from bugrepro.planning.profiles import load_profiles
from bugrepro.planning.releases import Release
from bugrepro.records import Records
from bugrepro.results import Cell
from bugrepro.running.job import DEFAULT_TIMEOUT, IMPORT_SECONDS, Evidence, Job, Limits, setting_for
from bugrepro.running.judging import Script, judge
from bugrepro.running.learning import learn
from bugrepro.running.outcome import Ending, Outcome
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


@dataclass(frozen=True)
class _Resolution:
    lock: Lock | None = None
    conflict: str = ""
    day: datetime.date | None = None  # holds for that day only: the index may yet change it


class Lab:
    def __init__(self, settings: Settings, note: Say = lambda _: None) -> None:
        self.settings = settings
        self.note = note
        self.profiles = load_profiles()
        self.index = Index(settings, note)
        self.today = datetime.datetime.now(datetime.UTC).date()
        self.backend = _open_backend(settings, note)
        self.runner = Runner(settings, self.backend)
        self._resolutions = Records(settings.root / "resolutions", _Resolution)
        self._evidence = Records(settings.root / "results", Evidence)
        self._resolving: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._renewed: set[str] = set()  # what --fresh may use again

    def resolve(self, spec: Spec, say: Say, release: Release | None = None) -> Lock:
        asked = (spec, release and release.requirement, self.profiles)

        def plans() -> list[Plan]:
            return Planner(self.index.files, self.profiles, self.today).plans(spec, release)

        return self._remembered(asked, plans, say)

    def resolve_plan(self, plan: Plan, say: Say) -> Lock:
        return self._remembered(plan, lambda: [plan], say)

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

    def examine(self, trial: Trial, say: Say) -> Finding:
        host = self.runner.host
        cell = replace(trial.blank, backend=self.settings.backend, cores=host.cores, cpu=host.cpu)
        lock = trial.lock
        try:
            lock = lock or self.resolve(trial.spec, say, trial.release)
            cell = self._placed(cell, lock)
            job = self.job(trial, lock)
            evidence, stored = self._gather(
                job, trial.runs or self.runs(trial.case), trial.reuse, say
            )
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

    def _gather(self, job: Job, runs: int, reuse: bool, say: Say) -> tuple[Evidence, bool]:
        """Outcomes are stored, not verdicts, so a changed symptom is judged anew."""
        if not reuse:
            return self.runner.execute(job, runs, say), False
        key = self._key(job)
        known = self._evidence.get(key) if self._may_reuse(key) else None
        earlier = known.outcomes if known else []
        if known and len(earlier) >= runs:
            return known, True
        new = self.runner.execute(job, runs - len(earlier), say)
        unhealthy = new.unhealthy or (known.unhealthy if known else None)
        evidence = Evidence([*earlier, *new.outcomes], new.python, unhealthy)
        if not any(map(_is_circumstance, new.outcomes)):
            self._evidence.put(key, evidence)
            self._renewed.add(key)
        return evidence, False

    def _key(self, job: Job) -> str:
        setting = job.setting
        read = {name: job.files[name] for name in job.files.keys() - {"case.toml", "README.md"}}
        return digest(
            (read, job.script, to_wire(job.keywords), job.limits, job.needs, job.watch),
            (setting.recipe.key, setting.variables, setting.repairs, setting.probes),
            (
                self.settings.backend,
                self.backend.system(setting.image),
                dict(self.backend.passed_on),
            ),
            (self.runner.host, self.runner.memory, _worker_digest()),
        )

    def _may_reuse(self, key: str) -> bool:
        return not self.settings.fresh or key in self._renewed

    def _remembered(self, asked: object, plans: Callable[[], list[Plan]], say: Say) -> Lock:
        key = digest(asked, self.index.identity(), self.runner.host.glibc)
        with self._resolving[key]:
            known = self._resolutions.get(key) if self._may_reuse(key) else None
            if not known or known.day not in (None, self.today):
                known = self._first_solution(plans(), say)
                self._resolutions.put(key, known)
                self._renewed.add(key)
        if not known.lock:
            raise Conflict(known.conflict)
        return known.lock

    def _first_solution(self, plans: list[Plan], say: Say) -> _Resolution:
        conflicts = []
        with self.backend.store(say) as store:
            for plan in plans:
                try:
                    settled = plan.date and plan.date < self.today
                    return _Resolution(store.resolve(plan), day=None if settled else self.today)
                except Conflict as conflict:
                    conflicts.append(f"on Python {plan.python}: {conflict}")
        return _Resolution(conflict=conflicts[0], day=self.today)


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
