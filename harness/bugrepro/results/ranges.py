"""Verdicts on single releases, summed up as ranges."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from packaging.version import Version

from bugrepro.cases.model import History
from bugrepro.results.model import Cell, Span
from bugrepro.symptoms.fingerprint import Fingerprint, Level, alike
from bugrepro.symptoms.verdict import JUDGED, Verdict


def spans(
    case: str, history: History, versions: Sequence[Version], verdicts: Mapping[Version, Verdict]
) -> list[Span]:
    """A release is inferred only between two that were run and agree on good or bad."""
    found = []
    for verdict, group in groupby(sorted(verdicts), key=verdicts.__getitem__):
        run = list(group)
        between = [v for v in versions if run[0] < v < run[-1] and v not in verdicts]
        inferred = tuple(map(str, between)) if verdict in JUDGED else ()
        names = tuple(map(str, run))
        found.append(
            Span(case, history.name, history.package, verdict, names[0], names[-1], names, inferred)
        )
    return found


def in_stretches(runs: Iterable[tuple[Cell, Fingerprint | None]]) -> list[Cell]:
    """The cells of one axis, in its order, each told where its stretch of one behaviour begins."""
    cells: list[Cell] = []
    first: Cell | None = None
    known: Fingerprint | None = None
    for cell, seen in runs:
        is_alike = known and seen and alike(known, seen, Level.SAME_BEHAVIOUR)
        if not (first and is_alike and _are_judged_alike(first, cell)):
            first, known = cell, seen
        cells.append(replace(cell, behaves_like=first.point))
    return cells


def _are_judged_alike(one: Cell, other: Cell) -> bool:
    return one.verdict is other.verdict and one.near_match == other.near_match


def version_order(name: str) -> tuple[bool, Version, str]:
    """A key that sorts by PEP 440, and after that whatever is no version."""
    try:
        return (False, Version(name), "")
    except ValueError:
        return (True, Version("0"), name)
