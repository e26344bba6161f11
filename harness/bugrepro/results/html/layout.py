"""Arranges results as tables of cases by releases. No I/O and no markup."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from packaging.version import Version

from bugrepro.cases.model import REMEDY, REPORTED
from bugrepro.results.model import Boundary, CaseInfo, Cell, Change, Results, Span
from bugrepro.results.ranges import version_order
from bugrepro.support.errors import Exit
from bugrepro.symptoms.verdict import JUDGED, Verdict


@dataclass(frozen=True)
class Entry:
    cell: Cell
    neighbour: Cell | None
    changes: tuple[Change, ...]  # from the neighbour to this cell


@dataclass(frozen=True)
class Mark:
    verdict: Verdict
    surprise: bool
    aside: bool  # of a remedy, a candidate or a commit, and not of the release as published


@dataclass(frozen=True)
class Square:
    release: str
    entries: tuple[Entry, ...]
    marks: tuple[Mark, ...]
    inferred: Verdict | None
    edge: str | None  # on its left: "boundary" from a search, or "change" between neighbours
    boundaries: tuple[Boundary, ...]  # that it is a side of

    def shows(self, verdict: Verdict) -> bool:
        return any(mark.verdict is verdict and not mark.aside for mark in self.marks)


@dataclass(frozen=True)
class Row:
    about: CaseInfo
    squares: tuple[Square, ...]
    boundaries: tuple[Boundary, ...]


@dataclass(frozen=True)
class Table:
    package: str | None
    releases: tuple[str, ...]
    rows: tuple[Row, ...]


def lay_out(results: Results) -> list[Table]:
    """One table for each package, the one with the most cases first."""
    abouts = {about.case: about for about in results.cases}
    cells: dict[str | None, dict[str, list[Cell]]] = {}
    homes: dict[str, str | None] = {}
    for cell in results.cells:
        cells.setdefault(cell.package, {}).setdefault(cell.case, []).append(cell)
        homes.setdefault(cell.case, cell.package)
    boundaries: dict[tuple[str | None, str], list[Boundary]] = {}
    for boundary in results.boundaries or ():
        package = _own_package(boundary) or homes.get(boundary.case)
        cells.setdefault(package, {}).setdefault(boundary.case, [])
        boundaries.setdefault((package, boundary.case), []).append(boundary)
    ranges: dict[tuple[str | None, str], list[Span]] = {}
    for span in results.ranges or ():
        ranges.setdefault((span.package, span.case), []).append(span)

    tables = []
    for package, cases in cells.items():
        names = [_column_of(cell, package) for own in cases.values() for cell in own]
        for case in cases:
            names += [name for b in boundaries.get((package, case), ()) for name in _sides(b)]
        # "2.3" and "2.3.0" are one release.
        columns = dict(sorted({version_order(name): name for name in reversed(names)}.items()))
        rows = (
            _row(
                abouts.get(case, CaseInfo(case)),
                package,
                columns,
                own,
                boundaries.get((package, case), []),
                ranges.get((package, case), []),
            )
            for case, own in sorted(cases.items())
        )
        tables.append(Table(package, tuple(columns.values()), tuple(rows)))
    return sorted(tables, key=lambda t: (t.package is None, -len(t.rows), t.package or ""))


_Order = tuple[bool, Version, str]


def _own_package(boundary: Boundary) -> str | None:
    return None if boundary.axis == "python" else boundary.package


def _column_of(cell: Cell, package: str | None) -> str:
    release = cell.package_release or cell.release or cell.packages.get(package or "")
    return release or (cell.point[:10] if cell.commit else cell.point) or "unknown"


def _sides(boundary: Boundary) -> list[str]:
    sides = (boundary.before, boundary.after) if boundary.axis in ("release", "nightly") else ()
    return [side for side in sides if side]


def _row(
    about: CaseInfo,
    package: str | None,
    columns: dict[_Order, str],
    cells: Sequence[Cell],
    boundaries: Sequence[Boundary],
    ranges: Sequence[Span],
) -> Row:
    def column(cell: Cell) -> _Order:
        return version_order(_column_of(cell, package))

    lanes: dict[Hashable, list[Cell]] = {}
    for cell in sorted(cells, key=lambda c: (column(c), "" if c.commit else c.date or "")):
        # Cells that differ only along one axis are worth comparing.
        lanes.setdefault((cell.axis, cell.script, cell.history), []).append(cell)
    entries: dict[_Order, list[Entry]] = {}
    edges: dict[_Order, str] = {}
    for lane in lanes.values():
        for entry in _entries(lane):
            entries.setdefault(column(entry.cell), []).append(entry)
        judged = [cell for cell in lane if cell.release and cell.verdict in JUDGED]
        for left, right in pairwise(cell for cell in judged if not _is_aside(cell)):
            if left.verdict is not right.verdict:
                edges[column(right)] = "change"
    for boundary in boundaries:
        if len(sides := _sides(boundary)) == 2:
            edges[version_order(sides[1])] = "boundary"
    inferred: dict[_Order, Verdict | None] = {}
    for span in ranges:
        for key in map(version_order, span.inferred):
            # Two histories of one package may disagree, and then nothing is claimed.
            inferred[key] = (
                span.verdict if inferred.get(key, span.verdict) is span.verdict else None
            )

    squares = []
    for key, release in columns.items():
        own = sorted(entries.get(key, ()), key=lambda entry: _is_aside(entry.cell))
        marks = _marks(entry.cell for entry in own)
        touching = tuple(b for b in boundaries if key in map(version_order, _sides(b)))
        squares.append(
            Square(release, tuple(own), marks, inferred.get(key), edges.get(key), touching)
        )
    return Row(about, tuple(squares), tuple(boundaries))


def _entries(lane: Sequence[Cell]) -> list[Entry]:
    """Each cell with its changes from a neighbour that has an environment, the left one first."""
    built = [cell for cell in lane if cell.packages]
    reported = next((c for c in built if c.pin == REPORTED and not c.candidate), None)
    baselines = {(c.pin, c.release): c for c in built if not c.candidate}
    neighbours = {id(right): left for left, right in pairwise(built)}
    if len(built) > 1:
        neighbours[id(built[0])] = built[1]
    found = []
    for cell in lane:
        other = neighbours.get(id(cell))
        if other and cell.candidate:
            other = baselines.get((cell.pin, cell.release), other)
        elif other and reported and cell is not reported:
            other = reported
        found.append(Entry(cell, other, _changes(other, cell) if other else ()))
    return found


def _changes(old: Cell, new: Cell) -> tuple[Change, ...]:
    names = sorted(old.packages.keys() | new.packages.keys())
    changes = [Change("python", old.python, new.python)]
    changes += [Change(name, old.packages.get(name), new.packages.get(name)) for name in names]
    return tuple(change for change in changes if change.before != change.after)


def _is_aside(cell: Cell) -> bool:
    return cell.script == REMEDY or cell.candidate or bool(cell.commit)


def _marks(cells: Iterable[Cell]) -> tuple[Mark, ...]:
    marks = (Mark(c.verdict, c.exit_code is Exit.SURPRISE, _is_aside(c)) for c in cells)
    return tuple(dict.fromkeys(marks))
