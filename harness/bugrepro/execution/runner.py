"""Runs jobs in borrowed environments, on any backend."""

import contextlib
import functools
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from bugrepro.cases.contents import CODE_ENDINGS
from bugrepro.cases.model import Keywords, Needs
from bugrepro.environments.store.model import Command, Environment, Host
from bugrepro.execution.backends.base import Backend, StoreAccess
from bugrepro.execution.backends.choice import open_backend
from bugrepro.execution.job import Job, Limits, Runs, RunSetup
from bugrepro.execution.logs import Logs
from bugrepro.execution.worker_client import WorkerClient
from bugrepro.support.errors import Untestable
from bugrepro.support.files import digest
from bugrepro.support.records import RecordCache
from bugrepro.support.scheduling import Slots, together
from bugrepro.support.settings import Settings
from bugrepro.support.steps import ReportStep, unreported
from bugrepro.symptoms.outcome import Outcome

_PROBE_LIMITS = Limits(120, 300)
# Repeats of a script that takes longer than this run side by side, where a core is idle.
_LONG_RUN_SECONDS = 1.5


class EnvironmentModified(Untestable):
    """The environment changed while it was in use, so what ran in it proves nothing."""


class Runner:
    def __init__(self, settings: Settings, note: Callable[[str], None]) -> None:
        self._backend: Backend | None = None
        self._note, self._opening = note, threading.Lock()
        self.logs = Logs(settings.root / "logs", settings.budget)
        self.slots = Slots(settings.jobs)  # for scripts
        self.settings = settings
        self._healthy = RecordCache(settings.root / "probes", bool)
        self._second_try = threading.Lock()
        self._probing: dict[str, threading.Lock] = defaultdict(threading.Lock)

    @property
    def backend(self) -> Backend:
        """Opened at its first use, so that a command which runs nothing works on any system."""
        with self._opening:
            self._backend = self._backend or open_backend(self.settings, self._note)
            return self._backend

    def close(self) -> None:
        if self._backend:
            self._backend.close()

    @functools.cached_property
    def host(self) -> Host:
        with self.backend.store(unreported) as store:
            return store.host()

    @property
    def memory(self) -> int:
        return self.settings.memory or self.host.memory // 2

    def execute(self, job: Job, runs: int, say: ReportStep, seconds: float = 0) -> Runs:
        """`seconds` is how long an earlier run of it took."""
        # The write may have been another cell's, so each gets a second try in a new environment.
        with contextlib.suppress(EnvironmentModified):
            return self._execute(job, runs, say, seconds)
        # One at a time, or the cell that writes would modify that one for the others again.
        with self._second_try:
            return self._execute(job, runs, say, seconds)

    def _execute(self, job: Job, runs: int, say: ReportStep, seconds: float) -> Runs:
        with self.activate(job, say) as active, self.slots.take():
            code, key = self._probe_of(active)
            # A script may mend its own process, so that proves health for this script alone.
            own_key = digest(key, job.files[job.script])
            is_healthy = bool(self._healthy.get(key) or self._healthy.get(own_key))
            outcomes: list[Outcome] = []
            while left := runs - len(outcomes):
                say(f"running {len(outcomes) + 1} of {runs}" if runs > 1 else "running")
                probe = "" if is_healthy or job.overlay else code
                run = functools.partial(active.run, job.keywords, probe=probe)
                may_share = seconds > _LONG_RUN_SECONDS and job.needs.cores == 1
                with self.slots.spare(left - 1 if may_share else 0) as more:
                    for outcome in together([run] * (1 + more)) if more else [run()]:
                        outcomes.append(_sharing_log(outcome, outcomes))
                seconds = outcomes[-1].seconds
                if not is_healthy and any(each.healthy for each in outcomes):
                    self._healthy.put(own_key, is_healthy := True)
            failed = any(not outcome.finished for outcome in outcomes)
            unhealthy = self.probe(active, say) if failed and not is_healthy else None
        environment = active.environment
        return Runs(outcomes, environment.python_version, unhealthy, environment.modules)

    @contextlib.contextmanager
    def activate(self, job: Job, say: ReportStep) -> Iterator["ActiveEnvironment"]:
        self._check_host(job.needs, job.setup)
        with self.backend.store(say) as store:
            environment = store.borrow(job.setup.recipe)
            try:
                active = ActiveEnvironment(self, job, environment, store)
                self._check_gpu_is_seen(active)
                yield active
            finally:
                changed = store.give_back(environment, not self.settings.isolates)
        if changed:
            raise EnvironmentModified(
                f"the environment was written to ({changed[0]}), and has been discarded"
            )

    def probe(self, active: "ActiveEnvironment", say: ReportStep) -> Outcome | None:
        """Runs the health probe, unless it passed here before. Returns its failure, if any."""
        setup = active.job.setup.for_probes
        code, key = self._probe_of(active)
        with self._probing[key]:
            if not code or self._healthy.get(key):
                return None
            say("probing its health")
            job = Job(setup, {"_probe.py": code.encode()}, "_probe.py", limits=_PROBE_LIMITS)
            outcome = replace(active, job=job).run(None)
            if outcome.finished:
                self._healthy.put(key, True)
        return None if outcome.finished else outcome

    def _probe_of(self, active: "ActiveEnvironment") -> tuple[str, str]:
        """Its code, and the key under which a pass is remembered."""
        setup, environment = active.job.setup.for_probes, active.environment
        code = "".join(
            f"{probe}\n"
            if probe
            else "".join(f"import {m}\n" for m in environment.modules.get(name, [])[:1])
            for name, probe in setup.probes.items()
        )
        system, variables = self.backend.system(setup.image), active.variables | setup.variables
        return code, digest(environment.path, code, variables, system, self.host)

    def _check_gpu_is_seen(self, active: "ActiveEnvironment") -> None:
        """Asks the framework for a GPU. It would otherwise use the CPU, and the bug would pass."""
        setup = active.job.setup.for_probes
        if not setup.gpu_probe:
            return
        files = {"_probe.py": setup.gpu_probe.encode()}
        job = Job(setup, files, "_probe.py", limits=_PROBE_LIMITS)
        outcome = replace(active, job=job).run(None)
        if not outcome.finished:
            raise Untestable(
                f"the case needs a GPU, and the probe for one fails: {outcome.describe()}"
            )

    def _check_host(self, needs: Needs, setup: RunSetup) -> None:
        host = self.host
        if host.cores < needs.cores:
            raise Untestable(f"the case needs {needs.cores} cores, and this host has {host.cores}")
        if lacking := sorted(set(needs.cpu_flags) - set(host.cpu_flags)):
            raise Untestable(f"the case needs a CPU with {', '.join(lacking)}")
        if needs.gpu and self.settings.backend == "sandbox":
            raise Untestable("the case needs a GPU, and the sandbox has none")
        if needs.gpu and not host.gpu:
            raise Untestable("the case needs a GPU, and none is visible here")
        for repair in setup.repairs if self.settings.backend != "docker" else ():
            if not (self.backend.suits(repair) or repair.loader):
                raise Untestable(
                    f"it needs glibc {repair.glibc} and this system has {host.glibc}: "
                    f"{repair.reason}. Use the Docker backend: --backend docker"
                )


def _sharing_log(outcome: Outcome, earlier: list[Outcome]) -> Outcome:
    """Gives a repeat the log of an earlier run that ended alike. Each may take megabytes."""
    for other in earlier if outcome.log else ():
        if other.log and (other.kind, other.exception) == (outcome.kind, outcome.exception):
            Path(str(outcome.log)).unlink(missing_ok=True)
            return replace(outcome, log=other.log)
    return outcome


@dataclass(frozen=True)
class ActiveEnvironment:
    """An environment that is borrowed for one job, and can run it."""

    runner: Runner
    job: Job
    environment: Environment
    store: StoreAccess
    _using_store: threading.Lock = field(default_factory=threading.Lock)

    @property
    def variables(self) -> dict[str, str]:
        """All that a script sees of the world. The worker adds an empty HOME and TMPDIR."""
        environment, setup = self.environment, self.job.setup
        inside = setup.library_folders
        libraries = [f"{environment.site_packages}/{folder}" for folder in inside]
        libraries += [environment.libraries] if setup.recipe.libraries else []
        return {
            "PATH": f"{environment.path}/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
            "VIRTUAL_ENV": environment.path,
            "LANG": "C.UTF-8",
            "PYTHONNOUSERSITE": "1",
            "PYTHONUNBUFFERED": "1",
            **({"LD_LIBRARY_PATH": ":".join(libraries)} if libraries else {}),
            **self.runner.backend.passed_on,
            **setup.variables,
        }

    @property
    def files(self) -> dict[str, bytes]:
        return {name: data for name, data in self.job.files.items() if self._is_kept(name)}

    @property
    def modes(self) -> dict[str, int]:
        return {name: mode for name, mode in self.job.modes.items() if self._is_kept(name)}

    def _is_kept(self, name: str) -> bool:
        """False for a file beside a lone script that would hide an installed package."""
        is_wanted = name.endswith("/conftest.py") or not name.endswith(CODE_ENDINGS)
        is_of_the_test = self.job.tests is not None and is_wanted
        return name == self.job.script or is_of_the_test or not name.startswith(self._hiding)

    @functools.cached_property
    def _hiding(self) -> tuple[str, ...]:
        installed = [names[0] for names in self.environment.modules.values() if names]
        # A checkout may keep its package in a folder such as src.
        folders = (f"{each}/" for each in PurePosixPath(self.job.script).parents[:-1])
        bases = ["", *(each for each in folders if f"{each}__init__.py" not in self.job.files)]
        tops = [base + module for base in bases for module in installed if self.job.lone]
        hiding = (top for top in tops if "/" not in top or f"{top}/__init__.py" in self.job.files)
        return tuple(top + ending for top in hiding for ending in ("/", ".py"))

    def command(self, *words: str) -> Command:
        network, setup = self.runner.settings.script_network, self.job.setup
        return Command(words, self.variables, (self.environment.path,), setup.image, network)

    def start_worker(self, *, preload: bool = False) -> WorkerClient:
        backend, memory = self.runner.backend, self.runner.memory
        with self._using_store:
            self.store.compile(self.environment)
        channel = backend.start(self.command(self.environment.python, backend.worker), memory)
        job = replace(self.job, files=self.files, modes=self.modes)
        return WorkerClient(channel, job, memory, self.environment, preload=preload)

    def run(
        self, keywords: Keywords | None, *, seed: int | None = None, probe: str = ""
    ) -> Outcome:
        """In a fresh process."""
        with self.start_worker() as worker:
            outcome = worker.run(
                keywords, self.job.limits, seed=seed, logs=self.runner.logs, probe=probe
            )
        if outcome.uncompiled:
            with self._using_store:
                self.store.note_imports(self.environment, list(outcome.uncompiled))
        return replace(outcome, uncompiled=())
