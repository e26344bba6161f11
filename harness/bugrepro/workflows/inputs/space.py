"""The inputs that a case declares in its inputs.py."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bugrepro.cases.main_function import main_defaults
from bugrepro.cases.model import INPUTS, Case, Keywords
from bugrepro.execution.backends.base import IsolatingBackend
from bugrepro.execution.engine import Engine
from bugrepro.support.files import digest
from bugrepro.support.steps import ReportStep
from bugrepro.workflows.inputs.drawing import Drawer, declared_drawer
from bugrepro.workflows.inputs.isolated_drawer import IsolatedDrawer


@dataclass(frozen=True)
class InputSpace:
    source: Path
    drawer: Drawer | IsolatedDrawer
    defaults: Keywords
    identity: str  # changes when earlier inputs may no longer be valid

    def sample(self, examples: int, seed: int) -> list[Keywords]:
        inputs = []

        def note(drawn: Keywords) -> bool:
            inputs.append(drawn)
            return False

        self.drawer.smallest(note, examples, seed)
        return inputs


@contextlib.contextmanager
def open_space(case: Case, engine: Engine, say: ReportStep) -> Iterator[InputSpace]:
    """Where the script is isolated, so is its inputs.py."""
    defaults = main_defaults(case.code)
    path, source = case.path / INPUTS, case.files[INPUTS]
    identity = digest(source, list(defaults))
    if not isinstance(backend := engine.backend, IsolatingBackend):
        yield InputSpace(path, declared_drawer(path, source, case.code), defaults, identity)
        return
    command = backend.own_module("bugrepro.workflows.inputs.drawing_server", say)
    with contextlib.closing(backend.start(command, engine.runner.memory)) as channel:
        yield InputSpace(path, IsolatedDrawer(channel, path, source, case.code), defaults, identity)
