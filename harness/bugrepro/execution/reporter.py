"""How a session tells a front what it is doing."""

import contextlib
from typing import Protocol

from bugrepro.execution.backends.base import Say
from bugrepro.results.model import Batch, Cell


class Reporter(Protocol):
    """Its methods are called from several threads. As they stand here, they show nothing."""

    def task(self, label: str) -> contextlib.AbstractContextManager[Say]:
        """Yields a function that is told each step of the task."""
        return contextlib.nullcontext(lambda _: None)

    def note(self, text: str) -> None:
        return None

    def finished(self, result: Cell | Batch) -> None:
        return None

    def stop(self) -> None:
        """Frees the terminal for another program."""
        return None


class SilentReporter(Reporter):
    pass
