"""Arranges results as tables of cases by releases. No I/O and no markup."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from packaging.version import Version

from bugrepro.cases.model import REMEDY, REPORTED
from bugrepro.results.model import BehaviourInfo, Boundary, CaseInfo, Cell, Change, Results, Span
from bugrepro.results.ranges import version_order
from bugrepro.results.text.behaviours import behaviour_of
from bugrepro.support.errors import Exit
from bugrepro.symptoms.verdict import JUDGED, Verdict


@dataclass(frozen=True)
class Entry:
    cell: Cell
    behaviour: BehaviourInfo | None  # in a comparison, where it stands in for the verdict
    step: tuple[Cell, Cell] | None  # this cell and a neighbour, the earlier first

    @property
    def label(self) -> str | None:
        return self.behaviour.label if self.behaviour else None

    @property
    def changes(self) -> tuple[Change, ...]:
        return _changes(*self.step) if self.step else ()


@dataclass(frozen=True)
class Mark:
    verdict: Verdict
    surprise: bool
    aside: bool  # of a remedy, a candidate or a commit, and not of the release as published
    label: str | None  # of its behaviour


@dataclass(frozen=True)
class Square:
    release: str
    entries: tuple[Entry, ...]
    marks: tuple[Mark, ...]
    inferred: str | None  # a verdict, or a behaviour's label
    edge: str | None  # on its left: "boundary" from a search, or "change" between neighbours
    boundaries: tuple[Boundary, ...]  # that it is a side of

    def shows(self, verdict: Verdict) -> bool:
        return any(m.verdict is verdict and not (m.aside or m.label) for m in self.marks)


@dataclass(frozen=True)
class Row:
    about: CaseInfo
    squares: tuple[Square, ...]
    boundaries: tuple[Boundary, ...]
    scripts: tuple[str, ...]

    @property
    def title(self) -> str:
        """Empty if it only repeats the name, to which merging may have added a file's."""
        case, title = self.about.case, self.about.title
        return "" if title in (case, case.partition(" (")[0]) else title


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
                [b for b in results.behaviours or () if (b.package, b.case) == (package, case)],
            )
            for case, own in sorted(cases.items())
        )
        tables.append(Table(package, tuple(columns.values()), tuple(rows)))
    return sorted(tables, key=lambda t: (t.package is None, -len(t.rows), t.package or ""))


def signs_in(tables: Iterable[Table]) -> set[str]:
    """The verdicts and the other signs that the tables use, as the legend names them."""
    signs: set[str] = set()
    for square in (square for table in tables for row in table.rows for square in row.squares):
        if square.edge:
            signs.add(square.edge)
        if not square.marks:
            signs.add("inferred" if square.inferred else "blank")
        for mark in square.marks:
            signs.add("letter" if mark.label else mark.verdict)
            if mark.surprise:
                signs.add("surprise")
            if mark.aside:
                signs.add("round")
    return signs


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
    behaviours: Sequence[BehaviourInfo],
) -> Row:
    def column(cell: Cell) -> _Order:
        return version_order(_column_of(cell, package))

    def age(cell: Cell) -> tuple[_Order, ...]:
        if cell.commit:
            return ()  # a search lists them in order, and their names have none
        return (column(cell),) if cell.axis == "pin" else (version_order(cell.point),)

    lanes: dict[Hashable, list[Cell]] = {}
    for cell in sorted(cells, key=lambda c: (age(c), "" if c.commit else c.date or "")):
        # Cells that differ only along one axis are worth comparing.
        along = (cell.axis, cell.script, cell.history, *cell.variant.items())
        lanes.setdefault(along, []).append(cell)
    entries: dict[_Order, list[Entry]] = {}
    edges: dict[_Order, str] = {}
    for lane in lanes.values():
        for entry in _entries(lane, behaviours):
            entries.setdefault(column(entry.cell), []).append(entry)
        judged = [cell for cell in lane if cell.release and cell.verdict in JUDGED]
        for left, right in pairwise(cell for cell in judged if not _is_aside(cell)):
            if left.verdict is not right.verdict:
                edges[column(right)] = "change"
    for boundary in boundaries:
        if len(sides := _sides(boundary)) == 2:
            edges[version_order(sides[1])] = "boundary"
    inferred: dict[_Order, str | None] = {}
    claims: list[tuple[Sequence[str], str]] = [(span.inferred, span.verdict) for span in ranges]
    if not claims:
        claims = [(behaviour.inferred, behaviour.label) for behaviour in behaviours]
    for releases, claim in claims:
        for key in map(version_order, releases):
            # Two histories of one package may disagree, and then nothing is claimed.
            inferred[key] = claim if inferred.get(key, claim) == claim else None

    squares = []
    for key, release in columns.items():
        own = sorted(entries.get(key, ()), key=lambda entry: _is_aside(entry.cell))
        marks = tuple(dict.fromkeys(map(_mark, own)))
        touching = tuple(b for b in boundaries if key in map(version_order, _sides(b)))
        squares.append(
            Square(release, tuple(own), marks, inferred.get(key), edges.get(key), touching)
        )
    scripts = tuple(dict.fromkeys(cell.script for cell in cells))
    return Row(about, tuple(squares), tuple(boundaries), scripts)


def _entries(lane: Sequence[Cell], behaviours: Sequence[BehaviourInfo]) -> list[Entry]:
    """Each cell with a neighbour that has an environment, the left one first."""
    built = [cell for cell in lane if cell.packages]
    reported = next((c for c in built if c.pin == REPORTED and not c.candidate), None)
    baselines = {(c.pin, c.release): c for c in built if not c.candidate}
    neighbours = {id(right): left for left, right in pairwise(built)}
    if len(built) > 1:
        neighbours[id(built[0])] = built[1]
    order = {id(cell): (cell.candidate, at) for at, cell in enumerate(lane)}
    found = []
    for cell in lane:
        other = neighbours.get(id(cell))
        if other and cell.candidate:
            other = baselines.get((cell.pin, cell.release), other)
        elif other and reported and cell is not reported:
            other = reported
        step = None
        if other:
            step = (other, cell) if order[id(other)] < order[id(cell)] else (cell, other)
        found.append(Entry(cell, behaviour_of(cell, behaviours), step))
    return found


def _changes(old: Cell, new: Cell) -> tuple[Change, ...]:
    names = sorted(old.packages.keys() | new.packages.keys())
    changes = [Change("python", old.python, new.python)]
    changes += [Change(name, old.packages.get(name), new.packages.get(name)) for name in names]
    return tuple(change for change in changes if change.before != change.after)


def _is_aside(cell: Cell) -> bool:
    return cell.script == REMEDY or cell.candidate or bool(cell.commit)


def _mark(entry: Entry) -> Mark:
    cell = entry.cell
    return Mark(cell.verdict, cell.exit_code is Exit.SURPRISE, _is_aside(cell), entry.label)
