"""Puts into a Docker volume what the store needs there: a Python, a few libraries, bugrepro."""

import functools
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.metadata import version
from pathlib import Path

import filelock

from bugrepro.environments.store.conda import install_prefix
from bugrepro.environments.store.model import Command
from bugrepro.environments.store.uv import Uv, check
from bugrepro.execution.backends.base import WORKER
from bugrepro.execution.backends.containers import Container
from bugrepro.support.cancellation import check_cancelled
from bugrepro.support.files import digest
from bugrepro.support.settings import Settings
from bugrepro.support.steps import ReportStep

MOUNT = "/repro"
_PYTHON = "3.12"
_LIBRARIES = (
    *("installer", "msgspec", "packaging", "platformdirs"),
    *("py-rattler", "pypi-simple", "requests", "uv"),
)
_PACKAGE = WORKER.parents[2]
_Parts = dict[str, Callable[[Path], dict[str, Path]]]  # folder -> what makes its files


class Toolbox:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pins = [f"{name}=={version(name)}" for name in _LIBRARIES]
        self._sources = sorted({*_PACKAGE.rglob("*.py")} - {*_PACKAGE.glob("bundled/**/*.py")})
        self._runtime = f"toolbox/runtime-{digest(_PYTHON, self._pins)}"
        self._code = f"toolbox/code-{digest([path.read_bytes() for path in self._sources])}"
        wheels = [path for folder in settings.find_links for path in sorted(Path(folder).glob("*"))]
        self._wheels = [path for path in wheels if path.name.endswith((".whl", ".tar.gz", ".zip"))]
        stamps = [(p.name, p.stat().st_size, p.stat().st_mtime_ns) for p in self._wheels]
        self._links = f"cache/wheels/links-{digest(stamps)}"

    @property
    def command(self) -> list[str]:
        """Waits for an empty line. Only a container that runs can end when the harness dies."""
        server = f"{self._python} -m bugrepro.environments.store.server"
        return ["/bin/sh", "-c", f"read go && exec {server}"]

    @property
    def variables(self) -> dict[str, str]:
        folders = f"{MOUNT}/{self._code}:{MOUNT}/{self._runtime}/site"
        return {"PYTHONPATH": folders, "LANG": "C.UTF-8", "HOME": "/tmp"}

    @property
    def worker(self) -> str:
        return f"{MOUNT}/{self._code}/bugrepro/execution/worker/{WORKER.name}"

    @property
    def find_links(self) -> tuple[str, ...]:
        return (f"{MOUNT}/{self._links}",) if self._wheels else ()

    @property
    def _python(self) -> str:
        return f"{MOUNT}/{self._runtime}/python/bin/python"

    def provide(self, container: Container, say: ReportStep) -> None:
        """Puts into the container's volume whatever is not there yet."""
        code = {f"bugrepro/{p.relative_to(_PACKAGE).as_posix()}": p for p in self._sources}
        parts: _Parts = {
            self._runtime: functools.partial(self._make_runtime, say),
            self._code: lambda _: code,
            **({self._links: lambda _: {p.name: p for p in self._wheels}} if self._wheels else {}),
        }
        self._upload(container, parts)

    def with_hypothesis(self, module: str, container: Container, say: ReportStep) -> Command:
        """The command that runs one of bugrepro's modules. The same version draws the same."""
        wanted = [f"hypothesis=={version('hypothesis')}", "numpy"]
        folder = f"toolbox/inputs-{digest(_PYTHON, wanted)}"
        self._upload(container, {folder: lambda at: {"site": self._install(wanted, at, say)}})
        path = f"{self.variables['PYTHONPATH']}:{MOUNT}/{folder}/site"
        return Command((self._python, "-m", module), self.variables | {"PYTHONPATH": path})

    def _upload(self, container: Container, parts: _Parts) -> None:
        self._settings.root.mkdir(parents=True, exist_ok=True)
        with _acquired(filelock.FileLock(self._settings.root / "toolbox.lock")):
            for folder, make in parts.items():
                if container.has(f"{MOUNT}/{folder}/whole"):
                    continue
                with tempfile.TemporaryDirectory() as scratch:
                    (mark := Path(scratch, "whole")).touch()
                    files = {**make(Path(scratch)), "whole": mark}
                    container.upload(MOUNT, {f"{folder}/{n}": path for n, path in files.items()})

    def _make_runtime(self, say: ReportStep, scratch: Path) -> dict[str, Path]:
        say("installing the tools for containers, once for this engine", slow=True)
        python, seen_as = scratch / "python", f"{MOUNT}/{self._runtime}/python"
        install_prefix([f"python {_PYTHON}.*"], python, seen_as, self._settings.channel)
        shutil.rmtree(python / "share" / "terminfo", ignore_errors=True)
        return {"python": python, "site": self._install(self._pins, scratch, say)}

    def _install(self, requirements: list[str], scratch: Path, say: ReportStep) -> Path:
        # The user's index is asked first, and the usual one for what that lacks.
        own = {"UV_INDEX": self._settings.index_url} if self._settings.index_url else {}
        uv, site = Uv(Settings(cache=str(scratch)), say), scratch / "site"
        target = [f"--python-version={_PYTHON}", "--python-platform=x86_64-manylinux_2_28"]
        install = ["pip", "install", f"--python={sys.executable}", f"--target={site}", *target]
        check(uv.run(*install, "--only-binary=:all:", *requirements, variables=own))
        return site


def _acquired(lock: filelock.BaseFileLock) -> AbstractContextManager[object]:
    while True:
        try:
            return lock.acquire(timeout=0.1)
        except filelock.Timeout:
            check_cancelled()
