"""An environment that is borrowed for one job, and what a script finds in it."""

import functools
import threading
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from bugrepro.cases.contents import CODE_ENDINGS
from bugrepro.environments.store.model import Command, Environment
from bugrepro.execution.backends.base import Backend, StoreAccess
from bugrepro.execution.job import Job


@dataclass(frozen=True)
class Loan:
    """An environment, with the store that has lent it."""

    environment: Environment
    store: StoreAccess
    _turn: threading.Lock = field(default_factory=threading.Lock)  # a store serves one thread

    def compile(self) -> None:
        with self._turn:
            self.store.compile(self.environment)

    def note_imports(self, names: tuple[str, ...]) -> None:
        with self._turn:
            self.store.note_imports(self.environment, list(names))


@dataclass(frozen=True)
class ActiveEnvironment:
    job: Job
    backend: Backend
    environment: Environment  # all that is installed, or the base of a layer
    layer: Environment | None = None

    @property
    def modules(self) -> dict[str, list[str]]:
        return self.environment.modules | (self.layer.modules if self.layer else {})

    @property
    def variables(self) -> dict[str, str]:
        """All that a script sees of the world. The worker adds an empty HOME and TMPDIR."""
        environment, setup = self.environment, self.job.setup
        libraries = [f"{environment.site_packages}/{folder}" for folder in setup.library_folders]
        libraries += [environment.libraries] if setup.recipe.libraries else []
        return {
            "PATH": f"{environment.path}/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
            "VIRTUAL_ENV": environment.path,
            "LANG": "C.UTF-8",
            "PYTHONNOUSERSITE": "1",
            "PYTHONUNBUFFERED": "1",
            **({"LD_LIBRARY_PATH": ":".join(libraries)} if libraries else {}),
            **self.backend.passed_on,
            **(self.job.fork.variables if self.job.fork else setup.variables),
        }

    def command(self, *words: str, network: bool) -> Command:
        # A parent will be given other layers of the same packages, which are built later.
        layers = [str(PurePosixPath(self.layer.path).parents[1])] if self.layer else []
        readable = (self.environment.path, *layers)
        return Command(words, self.variables, readable, self.job.setup.image, network)

    def without_hiding_files(self, job: Job) -> Job:
        """Without the files beside a lone script that would hide an installed package."""

        def is_kept(name: str) -> bool:
            is_wanted = name.endswith("/conftest.py") or not name.endswith(CODE_ENDINGS)
            is_of_the_test = job.tests is not None and is_wanted
            return name == job.script or is_of_the_test or not name.startswith(self._hiding)

        files = {name: data for name, data in job.files.items() if is_kept(name)}
        return replace(job, files=files, modes={n: m for n, m in job.modes.items() if is_kept(n)})

    @functools.cached_property
    def _hiding(self) -> tuple[str, ...]:
        job = self.job
        installed = [names[0] for names in self.modules.values() if names]
        # A checkout may keep its package in a folder such as src.
        folders = (f"{each}/" for each in PurePosixPath(job.script).parents[:-1])
        bases = ["", *(each for each in folders if f"{each}__init__.py" not in job.files)]
        tops = [base + module for base in bases for module in installed if job.lone]
        hiding = (top for top in tops if "/" not in top or f"{top}/__init__.py" in job.files)
        return tuple(top + ending for top in hiding for ending in ("/", ".py"))
