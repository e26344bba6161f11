"""Compiles the files that scripts import, once for each source and Python.

Compiling is most of a framework's first import, and neighbouring releases share most files.
Only names are taken from a run: bytecode from a wheel or a script is never passed on.
"""

import contextlib
import functools
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from bugrepro.environments.store.model import Environment
from bugrepro.support.errors import TransientError
from bugrepro.support.processes import run_tool
from bugrepro.support.records import RecordCache
from bugrepro.support.scheduling import together

_COMPILER = Path(__file__).with_name("steps") / "compile_files.py"
_FILES_FOR_A_PROCESS = 200
_SECONDS = 120
_MAX_BYTES = 5_000_000  # of a source; the compiler takes hundreds of times as much memory


class Bytecode:
    def __init__(self, root: Path, jobs: int) -> None:
        self._folder, self._jobs = root / "bytecode", jobs
        # For each name in site-packages, the files within it that have been imported.
        self._imported = RecordCache(self._folder / "imported", set[str])

    def note_imports(self, environment: Environment, names: Iterable[str]) -> None:
        """`names` are paths within site-packages, as a script has told them."""
        by_top = defaultdict(set)
        for name in _sources(environment, names):
            by_top[name.partition("/")[0]].add(name)
        for top, own in by_top.items():
            if not own <= (known := self._imported.get(top) or set()):
                self._imported.put(top, known | own)

    def provide(self, environment: Environment, bare_python: Path) -> None:
        """For all its files that have been imported, there or in any other environment."""
        tops = os.listdir(environment.site_packages)
        names = _sources(environment, (n for top in tops for n in self._imported.get(top) or ()))
        paths = [f"{environment.site_packages}/{name}" for name in names]
        (shared := self._folder / environment.python_version).mkdir(parents=True, exist_ok=True)
        count = min(self._jobs, 1 + len(paths) // _FILES_FOR_A_PROCESS) if paths else 0
        compile_some = functools.partial(_compile, bare_python, shared)
        together(functools.partial(compile_some, paths[at::count]) for at in range(count))


def _sources(environment: Environment, names: Iterable[str]) -> list[str]:
    def is_source(name: str) -> bool:
        if not name.endswith(".py") or not name.isprintable() or {"", ".."} & {*name.split("/")}:
            return False
        try:
            return os.stat(f"{environment.site_packages}/{name}").st_size <= _MAX_BYTES
        except OSError:
            return False

    return sorted(filter(is_source, names))


def _compile(python: Path, shared: Path, paths: Sequence[str]) -> None:
    with tempfile.NamedTemporaryFile() as listing, contextlib.suppress(TransientError):
        listing.write(b"\n".join(map(os.fsencode, paths)))
        listing.flush()
        words: list[str | Path] = [python, "-S", "-E", "-B", _COMPILER, shared, listing.name]
        run_tool(words, variables={"LANG": "C.UTF-8"}, timeout=_SECONDS)
