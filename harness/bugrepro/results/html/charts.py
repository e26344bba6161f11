"""Arranges measured ratios for drawing. No I/O and no markup."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bugrepro.results.model import Cell, place_of
from bugrepro.results.ranges import version_order
from bugrepro.symptoms.measure import Measure
from bugrepro.symptoms.verdict import Verdict


@dataclass(frozen=True)
class Bar:
    place: str
    verdict: Verdict
    measure: Measure
    # Where the ratio and the two ends of its spread are, in percent of the width.
    middle: float
    low: float
    high: float


@dataclass(frozen=True)
class Chart:
    case: str
    of: str
    reference: str
    one: float  # where a ratio of 1 is
    bars: tuple[Bar, ...]


def charts(cells: Sequence[Cell]) -> list[Chart]:
    groups: dict[tuple[str, str, str], list[tuple[Cell, Measure]]] = {}
    for cell in sorted(cells, key=lambda cell: version_order(cell.point)):
        if (measure := cell.measure) and measure.low > 0:
            groups.setdefault((cell.case, measure.of, measure.reference), []).append(
                (cell, measure)
            )
    return [_chart(*names, pairs) for names, pairs in groups.items()]


def _chart(case: str, of: str, reference: str, pairs: Sequence[tuple[Cell, Measure]]) -> Chart:
    least = min(0.8, *(measure.low / 1.1 for _, measure in pairs))
    most = max(1.5, *(measure.high * 1.1 for _, measure in pairs))

    def place(ratio: float) -> float:
        """A ratio's position in percent, on a logarithmic scale: 2 is as far from 1 as 1/2 is."""
        return round(100 * math.log(max(ratio, least) / least, most / least), 1)

    bars = (
        Bar(place_of(cell), cell.verdict, m, place(m.ratio), place(m.low), place(m.high))
        for cell, m in pairs
    )
    return Chart(case, of, reference, place(1), tuple(bars))
