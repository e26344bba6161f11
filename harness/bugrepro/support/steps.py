"""How long work tells what it is doing now."""

from typing import Protocol


class ReportStep(Protocol):
    def __call__(self, text: str, *, slow: bool = False) -> None:
        """Only a slow step is worth a line of its own in a log."""


def unreported(text: str, *, slow: bool = False) -> None:
    pass
