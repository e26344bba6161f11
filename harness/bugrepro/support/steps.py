"""How long work tells what it is doing now."""

from typing import Protocol


class ReportStep(Protocol):
    def __call__(self, text: str, *, slow: bool = False) -> None:
        """Tells of the current step. In a log, only a `slow` one gets a line."""


def unreported(text: str, *, slow: bool = False) -> None:
    pass
