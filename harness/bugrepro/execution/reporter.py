"""How a session tells a front what it is doing."""

import contextlib
import warnings
from typing import Protocol

from bugrepro.results.model import Batch, Cell
from bugrepro.support.steps import ReportStep, unreported


class Reporter(Protocol):
    """Its methods are called from several threads."""

    def task(self, label: str) -> contextlib.AbstractContextManager[ReportStep]:
        """Yields a function that is told each step of the task."""

    def note(self, text: str) -> None: ...

    def warn(self, text: str) -> None:
        """A note that a setting is not followed, which must be seen even without progress."""

    def finished(self, result: Cell | Batch) -> None: ...

    def stop(self) -> None:
        """Frees the terminal for another program."""


class SilentReporter:
    def task(self, label: str) -> contextlib.AbstractContextManager[ReportStep]:
        return contextlib.nullcontext(unreported)

    def note(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...

    def finished(self, result: Cell | Batch) -> None: ...

    def stop(self) -> None: ...


class WarningReporter(SilentReporter):
    """For the Python API and for pytest, which show no progress."""

    def warn(self, text: str) -> None:
        warnings.warn(f"bugrepro: {text}", RuntimeWarning, stacklevel=1)
