"""Grids, ranges and boundaries, in words."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from itertools import groupby

from packaging.version import Version

from bugrepro.cases.histories import branch
from bugrepro.results.model import AxisInfo, Boundary, CaseInfo, Cell, Results, Span
from bugrepro.results.ranges import version_order
from bugrepro.results.text.boundaries import details, few, from_to, headline, what_was_held
from bugrepro.results.text.cells import STATUS, explain, tally
from bugrepro.results.text.code import code_headline, show_diffs
from bugrepro.results.text.document import Document
from bugrepro.results.text.rows import in_short, stretches
from bugrepro.support.errors import Exit
from bugrepro.symptoms.verdict import JUDGED, Verdict

_WIDEST_GRID = 4
_MOST_LISTED = 12
_FAILING = (Verdict.REPRODUCED, Verdict.DIFFERENT)


def _grids(document: Document, cells: Sequence[Cell]) -> None:
    """One for each package. Whichever of cases and releases are fewer go across."""
    for package in dict.fromkeys(cell.package for cell in cells):
        own = [cell for cell in cells if cell.package == package]
        own.sort(key=_order)
        marks = {(_release(cell), _column(cell)): _mark(cell) for cell in own}
        releases = list(dict.fromkeys(release for release, _ in marks))
        cases = sorted({case for _, case in marks})
        rows = [(str(package), *cases)]
        rows += [
            (release, *(marks.get((release, case), "") for case in cases)) for release in releases
        ]
        across = len(cases) > _WIDEST_GRID and len(releases) < len(cases)
        document.table(list(zip(*rows, strict=True)) if across else rows)


def describe_matrix(document: Document, results: Results) -> None:
    cells = [cell for cell in results.cells if cell.release]
    if results.error and results.ranges is None:
        return
    for cell in cells:
        if cell.exit_code is Exit.SURPRISE:
            explain(document, cell)
    _grids(document, cells)
    for axis in _axes(results):
        if not axis.newest_only:
            spans = [
                s for s in results.ranges or () if (s.case, s.history) == (axis.case, axis.history)
            ]
            _describe_spans(document, axis, spans, _cells_on(axis, cells))
    newest = [cell for a in _axes(results) if a.newest_only for cell in _cells_on(a, cells)]
    newest += [cell for cell in cells if cell.axis == "nightly"]
    document.items(
        [f"{c.title} is {c.verdict}: {c.detail}" for c in newest if c.verdict not in JUDGED]
    )
    document.say(tally(cells))


def describe_searches(document: Document, results: Results) -> None:
    abouts = {about.case: about for about in results.cases}
    for axis in _axes(results):
        own = [
            b for b in results.boundaries or () if (b.case, b.history) == (axis.case, axis.history)
        ]
        if own := sorted([*own, *axis.open_ends], key=lambda b: _place_of(b, axis)):
            about = abouts.get(axis.case, CaseInfo(axis.case))
            _describe_search(document, about, axis, own, _cells_on(axis, results.cells))


def _place_of(boundary: Boundary, axis: AxisInfo) -> int:
    return 1 if boundary not in axis.open_ends else 0 if boundary.after else 2


def _axes(results: Results) -> list[AxisInfo]:
    """One for each history of each case. Its variants share it."""
    return list({(axis.case, axis.history): axis for axis in results.axes or ()}.values())


def _cells_on(axis: AxisInfo, cells: Sequence[Cell]) -> list[Cell]:
    own = (cell for cell in cells if (cell.case, cell.history) == (axis.case, axis.history))
    cells = [cell for cell in own if cell.axis == axis.kind]
    # A search lists its cells in order, and the names of builds and commits do not give that.
    return cells if axis.kind in ("nightly", "commit") else sorted(cells, key=_order)


def _order(cell: Cell) -> tuple[bool, bool, Version, str]:
    return cell.axis == "nightly", *version_order(cell.point)


def _describe_spans(
    document: Document, axis: AxisInfo, spans: Sequence[Span], cells: Sequence[Cell]
) -> None:
    if not spans:
        return
    document.heading(f"{axis.case} over {axis.package}")
    if axis.condition:
        document.say(axis.condition)
    rows = [("branch", "releases", "verdict", "basis")]
    for span in spans:
        first, last = (
            ".".join(map(str, branch(version_order(v)[1])[1:])) for v in (span.first, span.last)
        )
        inferred = f", {len(span.inferred)} inferred: {few(span.inferred)}" if span.inferred else ""
        basis = f"{len(span.run)} run{inferred}"
        rows.append(
            (from_to(first, last), from_to(span.first, span.last), span.verdict.value, basis)
        )
    document.table(rows)
    if held := what_was_held(cells):
        document.say(held)
    _table_of_measures(document, cells)
    document.items(
        [f"{_release(c)} is {c.verdict}: {c.detail}" for c in cells if c.verdict not in JUDGED]
        + _remarks(cells)
    )
    if (rest := axis.size - sum(len(span.run) + len(span.inferred) for span in spans)) > 0:
        document.say(f"Of {rest} more releases in the range, nothing was run or inferred.")
    low, high = version_order(spans[0].first), version_order(spans[-1].last)
    if gaps := [name for name in axis.left_out if low < version_order(name) < high]:
        document.say(f"Left out by `releases` or as pre-releases, in between: {few(gaps)}.")


def _describe_search(
    document: Document,
    about: CaseInfo,
    axis: AxisInfo,
    boundaries: Sequence[Boundary],
    cells: Sequence[Cell],
) -> None:
    document.heading(
        about.case if about.title in ("", about.case) else f"{about.case}: {about.title}"
    )
    if bad := [cell for cell in cells if cell.verdict is Verdict.REPRODUCED]:
        seen = min(bad, key=lambda cell: (cell.release != about.learnt_on, bool(cell.near_match)))
        document.say(f"Symptom: {seen.detail}")
    if about.learnt_on:
        document.say(f"None was declared, so this was learnt on {about.learnt_on}: {about.learnt}")
    if axis.condition:
        document.say(axis.condition)
    if axis.held:
        document.say(f"Held at every release: {', '.join(axis.held)}.")
    if held := what_was_held(cells):
        document.say(held)
    describe_boundaries(document, boundaries, cells, axis.not_run)
    if axis.size:
        unit = {"date": "days", "nightly": "nightly builds", "python": "Pythons"}.get(
            axis.kind, f"{axis.kind}s"
        )
        rest = axis.size - len(cells)
        untested = f"Not tested: the other {rest} of {axis.size} {unit}. " if rest > 0 else ""
        document.say(f"{untested}To run this again:")
        document.code(axis.replay)


def describe_boundaries(
    document: Document,
    boundaries: Sequence[Boundary],
    cells: Sequence[Cell],
    not_run: Sequence[str] | None = None,
) -> None:
    yanked = {str(cell.release) for cell in cells if cell.yanked}
    for boundary in boundaries:
        document.say(headline(boundary, yanked))
        document.items(details(boundary))
        if boundary.code:
            document.say(code_headline(boundary.code))
            show_diffs(document, boundary.code)
    _table_of_verdicts(document, cells, not_run)
    _table_of_measures(document, cells)
    document.items(_remarks(cells))


def _table_of_verdicts(
    document: Document, cells: Sequence[Cell], not_run: Sequence[str] | None
) -> None:
    """Where one verdict stands for several failures, each gets a row that says what it is."""
    found = stretches(cells)
    failures = {(each.verdict, each.seen) for each in found if each.verdict in _FAILING}
    if len(failures) > len({verdict for verdict, _ in failures}):
        rows: list[tuple[str, ...]] = [("verdict", "tested", "what happens")]
        rows += [
            (each.verdict.value, _tested(each.cells, not_run), in_short(each.seen))
            for each in found
        ]
    else:
        groups = groupby(cells, key=lambda cell: cell.verdict)
        rows = [
            ("verdict", "tested"),
            *((verdict.value, _tested(own, not_run)) for verdict, own in groups),
        ]
    document.table(rows, wrap=True)


def _tested(cells: Iterable[Cell], not_run: Sequence[str] | None) -> str:
    """A long row of single runs with no gap is given by its ends."""
    gaps, parts = sorted(map(version_order, not_run or ())), []

    def row_of(cell: Cell) -> int | str:
        is_plain = not_run is not None and cell.runs <= 1 and not cell.yanked
        return bisect(gaps, version_order(cell.point)) if is_plain else cell.point

    for _, group in groupby(cells, key=row_of):
        names = [_release(cell) + _counts(cell) for cell in group]
        is_long = len(names) > _MOST_LISTED
        parts += [f"all {len(names)} from {names[0]} to {names[-1]}"] if is_long else names
    return ", ".join(parts)


def _table_of_measures(document: Document, cells: Sequence[Cell]) -> None:
    measured = [(cell, cell.measure) for cell in cells if cell.measure]
    for _, first in measured[:1]:
        rows = [
            (cell.point, f"{m.ratio:g}", m.spread, m.in_units(m.amount)) for cell, m in measured
        ]
        document.table([("on", f"times {first.reference}", "spread", first.of), *rows])


def _remarks(cells: Sequence[Cell]) -> list[str]:
    """What a table of verdicts would hide."""
    lines = []
    for stretch in stretches([cell for cell in cells if cell.near_match]):
        first, releases = stretch.cells[0], few(list(map(_release, stretch.cells)))
        example = in_short(first.seen or first.detail)
        lines.append(f"Near match on {releases}, as {first.near_match}: {example}")
    lines += [
        f"Also seen on {_release(cell)}: {'; '.join(cell.other_failures)}"
        for cell in cells
        if cell.other_failures and cell.verdict in JUDGED
    ]
    if stored := sum(cell.stored for cell in cells):
        lines.append(f"{stored} of these are from earlier runs; --fresh runs them again.")
    return lines


def _release(cell: Cell) -> str:
    point = cell.point[:10] if cell.axis == "commit" else cell.point
    return f"{point} (yanked)" if cell.yanked else point


def _column(cell: Cell) -> str:
    name = (cell.history or "").removeprefix(f"{cell.package} with ")
    return cell.case if cell.history == cell.package else f"{cell.case} ({name})"


def _counts(cell: Cell) -> str:
    return f" [{cell.sightings} of {cell.runs}]" if cell.runs > 1 else ""


def _mark(cell: Cell) -> str:
    return f"{cell.verdict}{_counts(cell)}{f' {STATUS[cell.exit_code]}' if cell.exit_code else ''}"
