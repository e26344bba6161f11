"""Groups the cells of one axis into the rows of a table. One row holds one behaviour."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from textwrap import shorten

from bugrepro.results.model import Cell
from bugrepro.symptoms.verdict import Verdict

_LONGEST = 160


@dataclass(frozen=True)
class Stretch:
    verdict: Verdict
    seen: str
    cells: list[Cell]


def stretches(cells: Sequence[Cell], preferred: str | None = None) -> list[Stretch]:
    """Cells that behave alike share the words of their first, or of the `preferred` point."""
    words: dict[tuple[Verdict, str], str] = {}
    for cell in cells:
        if _behaviour(cell) not in words or cell.point == preferred:
            words[_behaviour(cell)] = what_was_seen(cell)
    rows = groupby(cells, key=lambda cell: (cell.verdict, words[_behaviour(cell)]))
    return [Stretch(verdict, seen, list(group)) for (verdict, seen), group in rows]


def in_short(text: str) -> str:
    return shorten(text, _LONGEST, placeholder=" ...") or text[:_LONGEST]


def _behaviour(cell: Cell) -> tuple[Verdict, str]:
    return cell.verdict, cell.behaves_like or cell.point


def what_was_seen(cell: Cell) -> str:
    """Where its runs did not all do one thing, the detail has the counts and the other failures."""
    is_steady = cell.sightings in (0, cell.runs) and not cell.other_failures
    if cell.seen and is_steady and cell.verdict not in (Verdict.FLAKY, Verdict.UNTESTABLE):
        return cell.seen
    return cell.detail
