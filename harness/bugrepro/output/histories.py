"""Grids, ranges and boundaries, in words."""

from collections.abc import Sequence
from itertools import groupby
from textwrap import shorten

from packaging.version import Version

from bugrepro.cases.model import Case, Verdict
from bugrepro.history.ranges import JUDGED, branch
from bugrepro.output.cells import STATUS
from bugrepro.output.document import Document
from bugrepro.results import Boundary, Cell, Span

_WIDEST_GRID = 4
_LONGEST_REASON = 250  # --json has all of it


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
    document: Document, spans: Sequence[Span], cells: Sequence[Cell], total: int
) -> None:
    if not spans:
        return
    document.heading(f"{spans[0].case} over {spans[0].package}")
    rows = [("branch", "releases", "verdict", "basis")]
    for span in spans:
        first, last = (".".join(map(str, branch(Version(v))[1:])) for v in (span.first, span.last))
        inferred = (
            f", {len(span.inferred)} inferred: {_few(span.inferred)}" if span.inferred else ""
        )
        basis = f"{len(span.run)} run{inferred}"
        rows.append(
            (_from_to(first, last), _from_to(span.first, span.last), span.verdict.value, basis)
        )
    document.table(rows)
    document.items(
        [f"{_release(c)} is {c.verdict}: {c.detail}" for c in cells if c.verdict not in JUDGED]
    )
    if rest := total - sum(len(span.run) + len(span.inferred) for span in spans):
        document.say(f"Of {rest} more releases in the range, nothing was run or inferred.")


def describe_search(
    document: Document,
    case: Case,
    boundaries: Sequence[Boundary],
    cells: Sequence[Cell],
    total: int,
    bounds: str,
    held: Sequence[str],
    again: str,
) -> None:
    document.heading(f"{case.name}: {case.title}" if case.title != case.name else case.name)
    seen = next(cell for cell in cells if cell.verdict is Verdict.REPRODUCED)
    document.say(f"Symptom: {seen.detail}")
    if not case.source.name.endswith(".toml") and case.learnt_on:
        document.say(
            f"None was declared, so this was learnt on {case.learnt_on}: {case.symptoms[0]}"
        )
    if held:
        document.say(f"Held at every release: {', '.join(held)}.")
    yanked = {str(cell.release) for cell in cells if cell.yanked}
    for boundary in boundaries:
        document.say(_sentence(boundary, bounds, yanked))
        document.items([*_blame(boundary), *_skipped(boundary), *filter(None, [boundary.note])])
    rows = [("verdict", "tested")]
    for verdict, group in groupby(cells, key=lambda cell: cell.verdict):
        rows.append((verdict.value, ", ".join(_release(cell) + _counts(cell) for cell in group)))
    document.table(rows)
    unit = "releases" if seen.release else "days"
    document.say(
        f"Not tested: the other {total - len(cells)} of {total} {unit}. To run this again:"
    )
    document.code(again)


def _sentence(boundary: Boundary, bounds: str, yanked: set[str]) -> str:
    before, after = (
        name and (name[:12] if boundary.axis == "commit" else name + " (yanked)" * (name in yanked))
        for name in (boundary.before, boundary.after)
    )
    what = {"release": f"{boundary.package} ", "commit": "commit ", "date": ""}[boundary.axis]
    verb = boundary.kind.capitalize()
    vague = boundary.skipped or boundary.untried
    limit = f" of {bounds}" if bounds else ""
    if boundary.axis == "commit" and not after:
        return f"{verb} by a commit that could not be found."
    if not after:
        newest = (
            "the newest release that could be judged" if vague else f"the newest release{limit}"
        )
        return f"Still there in {what}{before}, {newest}."
    if not before:
        oldest = (
            "the oldest release that could be judged" if vague else f"the oldest release{limit}"
        )
        return f"There since at least {what}{after}, {oldest}."
    if vague:
        return f"{verb} after {what}{before}, and no later than {after}."
    last = "good" if boundary.kind == "introduced" else "bad"
    word = {"release": "in", "commit": "by", "date": "on"}[boundary.axis]
    return f"{verb} {word} {what}{after}; the last {last} one is {before}."


def _blame(boundary: Boundary) -> list[str]:
    if not (boundary.before and boundary.after) or boundary.axis == "commit":
        return []
    changes = "; ".join(map(str, boundary.culprits))
    if boundary.blame == "confirmed":
        return [f"Culprit, confirmed by swapping: {changes}"]
    return [
        f"Blame is unconfirmed: some swaps could not be installed or judged. Suspects: {changes}"
    ]


def _skipped(boundary: Boundary) -> list[str]:
    lines = [
        f"Could not judge {_few([name for name, _ in group])}: {shorten(reason, _LONGEST_REASON)}"
        for reason, group in groupby(boundary.reasons.items(), key=lambda item: item[1])
    ]
    return lines + [f"{boundary.untried} more, further out, were not tried"] * bool(
        boundary.untried
    )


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


def _few(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 12 else f"{names[0]} to {names[-1]}"
