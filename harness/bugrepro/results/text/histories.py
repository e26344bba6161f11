"""Grids, ranges and boundaries, in words."""

from collections.abc import Sequence
from itertools import groupby
from textwrap import shorten

from packaging.version import Version

from bugrepro.cases.histories import branch
from bugrepro.cases.model import Case
from bugrepro.results.model import Boundary, Cell, Span
from bugrepro.results.text.boundaries import details, few, headline
from bugrepro.results.text.cells import STATUS
from bugrepro.results.text.document import Document
from bugrepro.symptoms.verdict import JUDGED, Verdict

_WIDEST_GRID = 4


def grids(document: Document, cells: Sequence[Cell]) -> None:
    """One for each package. Whichever of cases and releases are fewer go across."""
    for package in dict.fromkeys(cell.package for cell in cells):
        own = [cell for cell in cells if cell.package == package]
        own.sort(key=lambda cell: Version(str(cell.release)))
        marks = {(_release(cell), _column(cell)): _mark(cell) for cell in own}
        releases = list(dict.fromkeys(release for release, _ in marks))
        cases = sorted({case for _, case in marks})
        rows = [(str(package), *cases)]
        rows += [
            (release, *(marks.get((release, case), "") for case in cases)) for release in releases
        ]
        across = len(cases) > _WIDEST_GRID and len(releases) < len(cases)
        document.table(list(zip(*rows, strict=True)) if across else rows)


def describe_spans(
    document: Document,
    spans: Sequence[Span],
    cells: Sequence[Cell],
    total: int,
    hidden: Sequence[Version] = (),
) -> None:
    """`hidden` are the releases that a filter left out."""
    if not spans:
        return
    document.heading(f"{spans[0].case} over {spans[0].package}")
    rows = [("branch", "releases", "verdict", "basis")]
    for span in spans:
        first, last = (".".join(map(str, branch(Version(v))[1:])) for v in (span.first, span.last))
        inferred = f", {len(span.inferred)} inferred: {few(span.inferred)}" if span.inferred else ""
        basis = f"{len(span.run)} run{inferred}"
        rows.append(
            (_from_to(first, last), _from_to(span.first, span.last), span.verdict.value, basis)
        )
    document.table(rows)
    document.items(
        [f"{_release(c)} is {c.verdict}: {c.detail}" for c in cells if c.verdict not in JUDGED]
        + remarks(cells)
    )
    if rest := total - sum(len(span.run) + len(span.inferred) for span in spans):
        document.say(f"Of {rest} more releases in the range, nothing was run or inferred.")
    first, last = spans[0].first, spans[-1].last
    if gaps := [str(v) for v in hidden if Version(first) < v < Version(last)]:
        document.say(f"Left out by `releases` or as pre-releases, in between: {few(gaps)}.")


def describe_search(
    document: Document,
    case: Case,
    boundaries: Sequence[Boundary],
    cells: Sequence[Cell],
    total: int,
    held: Sequence[str],
    again: str,
) -> None:
    document.heading(f"{case.name}: {case.title}" if case.title != case.name else case.name)
    bad = [cell for cell in cells if cell.verdict is Verdict.REPRODUCED]
    seen = min(bad, key=lambda cell: (cell.release != case.learnt_on, bool(cell.near_match)))
    document.say(f"Symptom: {seen.detail}")
    if case.lone and case.learnt_on:
        learnt = "; or ".join(map(str, case.symptoms))
        document.say(f"None was declared, so this was learnt on {case.learnt_on}: {learnt}")
    if held:
        document.say(f"Held at every release: {', '.join(held)}.")
    yanked = {str(cell.release) for cell in cells if cell.yanked}
    for boundary in boundaries:
        document.say(headline(boundary, yanked))
        document.items(details(boundary))
    rows = [("verdict", "tested")]
    for verdict, group in groupby(cells, key=lambda cell: cell.verdict):
        rows.append((verdict.value, ", ".join(_release(cell) + _counts(cell) for cell in group)))
    document.table(rows)
    document.items(remarks(cells))
    unit = "releases" if seen.release else "days"
    document.say(
        f"Not tested: the other {total - len(cells)} of {total} {unit}. To run this again:"
    )
    document.code(again)


def remarks(cells: Sequence[Cell]) -> list[str]:
    """What a table of verdicts would hide."""
    near = [cell for cell in cells if cell.near_match]
    lines = []
    for why, group in groupby(near, key=lambda cell: cell.near_match):
        alike = list(group)
        example = shorten(alike[0].detail.partition("; counted as")[0], 200)
        lines.append(f"Near match on {few(list(map(_release, alike)))}, as {why}: {example}")
    lines += [
        f"Also seen on {_release(cell)}: {'; '.join(cell.other_failures)}"
        for cell in cells
        if cell.other_failures and cell.verdict in JUDGED
    ]
    if stored := sum(cell.stored for cell in cells):
        lines.append(f"{stored} of these are from earlier runs; --fresh runs them again.")
    return lines


def _release(cell: Cell) -> str:
    return f"{cell.release or cell.date}{' (yanked)' * cell.yanked}"


def _column(cell: Cell) -> str:
    return cell.case if cell.history == cell.package else f"{cell.case} ({cell.history})"


def _counts(cell: Cell) -> str:
    return f" [{cell.sightings} of {cell.runs}]" if cell.runs > 1 else ""


def _mark(cell: Cell) -> str:
    return f"{cell.verdict}{_counts(cell)}{f' {STATUS[cell.exit_code]}' if cell.exit_code else ''}"


def _from_to(first: str, last: str) -> str:
    return first if first == last else f"{first} to {last}"
