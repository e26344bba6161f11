"""Progress, on standard error: live in a terminal, plain lines in a pipe."""

import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

from bugrepro.results.model import Batch, Cell
from bugrepro.results.text.document import one_line
from bugrepro.support.steps import ReportStep

if TYPE_CHECKING:
    import rich.progress


class Progress:
    def __init__(self) -> None:
        self._live: rich.progress.Progress | None = None
        self._printing = threading.Lock()
        self._noted: set[str] = set()
        self._done = 0

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from rich import console, progress

            self._live = progress.Progress(
                progress.SpinnerColumn(),
                progress.TimeElapsedColumn(),
                progress.TextColumn("{task.description}", markup=False),
                console=console.Console(stderr=True),
                transient=True,
                refresh_per_second=4,
            )
            self._total = self._live.add_task("0 done", total=None)
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    @contextlib.contextmanager
    def task(self, label: str) -> Iterator[ReportStep]:
        live = self._live
        row = live.add_task(one_line(label), total=None) if live else None

        def report_step(text: str, *, slow: bool = False) -> None:
            if live and row is not None:
                live.update(row, description=one_line(f"{label}: {text}"))
            elif slow:
                self._print(f"{label}: {text}")

        try:
            yield report_step
        finally:
            if live and row is not None:
                live.remove_task(row)

    def note(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            self._print(f"note: {text}")

    def warn(self, text: str) -> None:
        self.note(text)

    def finished(self, result: Cell | Batch) -> None:
        line = f"{result.case} {result.place} {result.script}: "
        if isinstance(result, Cell):
            line += f"{result.verdict} (stored)" if result.stored else result.verdict
        else:
            line += f"{sum(result.counts.values())} inputs"
        self._done += 1
        if self._live:
            self._live.update(self._total, description=one_line(f"{self._done} done; last: {line}"))
        else:
            self._print(line)

    def _print(self, line: str) -> None:
        if self._live:
            self._live.console.out(one_line(line), highlight=False)
        else:
            with self._printing, contextlib.suppress(OSError):
                print(one_line(line), file=sys.stderr, flush=True)
