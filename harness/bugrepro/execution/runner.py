"""Runs jobs on any backend: each run in a fresh process, or in a fork of a parent."""

import contextlib
import functools
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bugrepro.environments.store.model import Environment, Host, Recipe
from bugrepro.execution.active import ActiveEnvironment, Loan
from bugrepro.execution.backends.base import Backend
from bugrepro.execution.backends.choice import open_backend
from bugrepro.execution.forks import worth_preloading
from bugrepro.execution.host_checks import check_host
from bugrepro.execution.job import Job, Limits, Runs
from bugrepro.execution.logs import Logs
from bugrepro.execution.parents import Parent, Parents
from bugrepro.execution.worker_client import LayerMissed, WorkerClient, WorkerLost
from bugrepro.support.errors import Untestable
from bugrepro.support.files import digest
from bugrepro.support.records import RecordCache
from bugrepro.support.scheduling import Slots, together
from bugrepro.support.settings import Settings
from bugrepro.support.steps import ReportStep, unreported
from bugrepro.symptoms.outcome import Ending, Outcome
from bugrepro.symptoms.transient import was_stopped_from_outside

_PROBE_LIMITS = Limits(120, 300)
# Repeats of a script that takes longer than this run side by side, where a core is idle.
_LONG_RUN_SECONDS = 0.3


class EnvironmentModified(Untestable):
    """The environment changed while it was in use, so what ran in it proves nothing."""


@dataclass(frozen=True)
class Bench:
    """Where one job's runs are made. `run` takes a job, and a health probe for its process."""

    active: ActiveEnvironment
    run: Callable[[Job, str], Outcome]


class Runner:
    def __init__(self, settings: Settings, note: Callable[[str], None]) -> None:
        self.settings = settings
        self.slots = Slots(settings.jobs)  # for scripts
        self._backend: Backend | None = None
        self._note, self._opening = note, threading.Lock()
        self._logs = Logs(settings.root / "logs", settings.budget // 20)
        self._healthy = RecordCache(settings.root / "probes", bool)
        self._imported = RecordCache(settings.root / "probes", tuple[str, ...])
        self._second_try = threading.Lock()
        self._probing: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._parents = Parents(most_idle=2 * settings.jobs)
        self._forks_work: dict[str, bool] = {}  # by the parent's key, once that is known
        self._left_to_forks: dict[str, set[str]] = defaultdict(set)  # modules, by the same key

    @property
    def backend(self) -> Backend:
        """Opened at its first use, so that a command which runs nothing works on any system."""
        with self._opening:
            self._backend = self._backend or open_backend(self.settings, self._note)
            return self._backend

    def close(self) -> None:
        self._parents.close()
        if self._backend:
            self._backend.close()

    @functools.cached_property
    def host(self) -> Host:
        with self.backend.store(unreported) as store:
            return store.host()

    @property
    def memory(self) -> int:
        return self.settings.memory or self.host.memory // 2

    def run(self, job: Job, count: int, say: ReportStep, earlier: list[Outcome]) -> Runs:
        """Makes `count` more runs. Where forks are lost or stuck, fresh processes decide."""
        fresh = functools.partial(self._run_fresh, replace(job, fork=None), count, say, earlier)
        if not job.fork or self._forks_work.get(key := _parent_key(job)) is False:
            return fresh()
        with contextlib.suppress(WorkerLost, EnvironmentModified):
            made = self._run_forked(job, count, say, earlier)
            had_full_time = self._forks_work.get(key) and job.fork.seconds == job.limits.seconds
            if had_full_time or not _is_stuck(made):
                self._forks_work.setdefault(key, True)
                return made
        if not _is_stuck(made := fresh()):
            self._forks_work[key] = False
        return made

    @contextlib.contextmanager
    def borrow(self, recipe: Recipe, say: ReportStep) -> Iterator[Loan]:
        with self.backend.store(say) as store:
            environment = store.borrow(recipe)
            try:
                yield Loan(environment, store)
            finally:
                changed = store.give_back(environment, not self.settings.isolates)
        if changed:
            raise EnvironmentModified(
                f"the environment was written to ({changed[0]}), and has been discarded"
            )

    @contextlib.contextmanager
    def fresh_processes(self, job: Job, say: ReportStep) -> Iterator[Bench]:
        check_host(job, self.host, self.settings, self.backend)
        with self.borrow(job.setup.recipe, say) as loan:
            active = ActiveEnvironment(job, self.backend, loan.environment)

            def run(job: Job, probe: str) -> Outcome:
                loan.compile()
                with contextlib.closing(self._start_worker(replace(active, job=job))) as worker:
                    return self._run_in(worker, active, job, probe, loan)

            self._check_gpu_is_seen(bench := Bench(active, run))
            yield bench

    def probe(self, bench: Bench, say: ReportStep) -> Outcome | None:
        """Runs the health probe, unless it passed here before. Returns its failure, if any."""
        code, key = self._probe_of(bench.active)
        with self._probing[key]:
            if not code or self._healthy.get(key):
                return None
            say("probing its health")
            outcome = bench.run(_probe_job(bench.active.job, code), "")
            if outcome.finished:
                self._healthy.put(key, True)
        return None if outcome.finished else outcome

    def _run_fresh(self, job: Job, count: int, say: ReportStep, earlier: list[Outcome]) -> Runs:
        def attempt() -> Runs:
            with self.fresh_processes(job, say) as bench, self.slots.take():
                return self._run_on(bench, count, say, earlier)

        # The write may have been another cell's, so each gets a second try in a new environment.
        with contextlib.suppress(EnvironmentModified):
            return attempt()
        # One at a time, or the cell that writes would modify that one for the others again.
        with self._second_try:
            return attempt()

    def _run_forked(self, job: Job, count: int, say: ReportStep, earlier: list[Outcome]) -> Runs:
        """A parent whose modules have missed the layer gives way to one without them."""
        while True:
            try:
                with self._forks(job, say) as bench:
                    return replace(self._run_on(bench, count, say, earlier), forked=True)
            except LayerMissed as missed:
                self._left_to_forks[_parent_key(job)].update(missed.modules)

    @contextlib.contextmanager
    def _forks(self, job: Job, say: ReportStep) -> Iterator[Bench]:
        assert job.fork
        check_host(job, self.host, self.settings, self.backend)
        fork, (base, layer) = job.fork, job.setup.recipe.split(job.fork.layer, self.settings)
        with contextlib.ExitStack() as stack:
            loan = stack.enter_context(self.borrow(layer, say)) if layer else None
            laid = loan.environment if loan else None
            if loan:
                loan.compile()
            stack.enter_context(self.slots.take())
            start = functools.partial(self._start_parent, job, base, laid, say)
            parent = stack.enter_context(self._parents.lend(_parent_key(job), start))
            active = ActiveEnvironment(job, self.backend, parent.base, laid)
            learnt = self._imported.get(job.imports_key) if fork.lazy_imports else None
            # They are listed as they finished. A cycle of imports must be entered from outside.
            names, left = [*fork.imports, *reversed(learnt or ())], self._left_to_forks[parent.key]
            parent.worker.preload([name for name in names if name.partition(".")[0] not in left])

            def run(job: Job, probe: str) -> Outcome:
                limits = replace(job.limits, seconds=fork.seconds)
                return self._run_in(parent.worker, active, replace(job, limits=limits), probe, loan)

            yield Bench(active, run)

    def _start_parent(
        self, job: Job, base: Recipe, layer: Environment | None, say: ReportStep
    ) -> Parent:
        with contextlib.ExitStack() as stack:
            loan = stack.enter_context(self.borrow(base, say))
            loan.compile()
            worker = self._start_worker(
                ActiveEnvironment(job, self.backend, loan.environment, layer)
            )
            stack.callback(worker.close)
            return Parent(_parent_key(job), loan.environment, worker, stack.pop_all())

    def _start_worker(self, active: ActiveEnvironment) -> WorkerClient:
        words = active.environment.python, self.backend.worker
        command = active.command(*words, network=self.settings.script_network)
        return WorkerClient(self.backend.start(command, self.memory), self.settings, self.memory)

    def _run_in(
        self,
        worker: WorkerClient,
        active: ActiveEnvironment,
        job: Job,
        probe: str,
        loan: Loan | None,
    ) -> Outcome:
        """`loan` is of the environment whose files the run may have had to compile."""
        lists_imports = bool(job.imports_key) and not self._imported.has(job.imports_key)
        outcome, output = worker.run(active, job, probe=probe, lists_imports=lists_imports)
        if outcome.uncompiled and loan:
            loan.note_imports(outcome.uncompiled)
        if outcome.all_imports and not (outcome.importing or job.overlay):
            self._imported.put(job.imports_key, worth_preloading(outcome.all_imports))
        log = self._logs.write(output) if output else None
        return replace(outcome, uncompiled=(), all_imports=(), log=log)

    def _run_on(self, bench: Bench, count: int, say: ReportStep, earlier: list[Outcome]) -> Runs:
        active, job = bench.active, bench.active.job
        code, key = self._probe_of(active)
        # A script may mend its own process, so that proves health for this script alone.
        own_key = digest(key, job.files[job.script])
        is_healthy = bool(self._healthy.get(key) or self._healthy.get(own_key))
        outcomes = list(earlier)
        while left := len(earlier) + count - len(outcomes):
            say(f"running, {len(outcomes)} times so far" if outcomes else "running")
            # Where many scripts share an environment, one probe of its own serves them all.
            is_one_of_many = job.overlay or (job.fork and not job.fork.layer)
            probe = "" if is_healthy or is_one_of_many else code
            is_long = bool(outcomes) and outcomes[-1].seconds > _LONG_RUN_SECONDS
            may_share = is_long and job.needs.cores == 1 and not job.fork
            with self.slots.spare(left - 1 if may_share else 0) as more:
                jobs = (job.repeated(len(outcomes) + n) for n in range(1 + more))
                runs = [functools.partial(_run_whole, bench, each, probe) for each in jobs]
                for outcome in together(runs) if more else [runs[0]()]:
                    outcomes.append(_sharing_log(outcome, outcomes))
            if not is_healthy and any(each.healthy for each in outcomes):
                self._healthy.put(own_key, is_healthy := True)
        new = outcomes[len(earlier) :]
        failed = any(not outcome.finished for outcome in new)
        unhealthy = self.probe(bench, say) if failed and not is_healthy else None
        return Runs(new, active.environment.python_version, unhealthy, active.modules)

    def _probe_of(self, active: ActiveEnvironment) -> tuple[str, str]:
        """Its code, and the key under which a pass is remembered."""
        setup = active.job.setup.for_probes
        code = "".join(
            f"{probe}\n"
            if probe
            else "".join(f"import {m}\n" for m in active.modules.get(name, [])[:1])
            for name, probe in setup.probes.items()
        )
        system, variables = self.backend.system(setup.image), active.variables | setup.variables
        places = active.environment.path, active.layer and active.layer.path, bool(active.job.fork)
        return code, digest(places, code, variables, system, self.host)

    def _check_gpu_is_seen(self, bench: Bench) -> None:
        """Asks the framework for a GPU. It would otherwise use the CPU, and the bug would pass."""
        job = bench.active.job
        if job.setup.gpu_probe:
            outcome = bench.run(_probe_job(job, job.setup.gpu_probe), "")
            if not outcome.finished:
                raise Untestable(
                    f"the case needs a GPU, and the probe for one fails: {outcome.describe()}"
                )


def _run_whole(bench: Bench, job: Job, probe: str) -> Outcome:
    """A run that was killed from outside is made once more."""
    outcome = bench.run(job, probe)
    return bench.run(job, probe) if was_stopped_from_outside(outcome) else outcome


def _probe_job(job: Job, code: str) -> Job:
    files = {"_probe.py": code.encode()}
    return Job(job.setup.for_probes, files, "_probe.py", limits=_PROBE_LIMITS, fork=job.fork)


def _parent_key(job: Job) -> str:
    assert job.fork
    setup, fork = job.setup, job.fork
    base = setup.recipe.without(fork.layer).key
    return digest(base, fork, job.imports_key, setup.image, setup.library_folders)


def _is_stuck(made: Runs) -> bool:
    ended = (*made.outcomes, made.unhealthy)
    return any(each and each.ending is Ending.TIMEOUT for each in ended)


def _sharing_log(outcome: Outcome, earlier: list[Outcome]) -> Outcome:
    """Gives a repeat the log of an earlier run that ended alike. Each may take megabytes."""
    for other in earlier if outcome.log else ():
        if other.log and (other.kind, other.exception) == (outcome.kind, outcome.exception):
            Path(str(outcome.log)).unlink(missing_ok=True)
            return replace(outcome, log=other.log)
    return outcome
