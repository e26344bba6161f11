"""Several results files as one. No I/O."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from packaging.version import Version

from bugrepro.cases.model import History, Spec
from bugrepro.results.model import Cell, Results, Span
from bugrepro.results.ranges import spans
from bugrepro.support.errors import UsageError
from bugrepro.symptoms.verdict import Verdict

T = TypeVar("T")


@dataclass(frozen=True)
class Source:
    name: str
    results: Results


@dataclass(frozen=True)
class Merged:
    results: Results
    gaps: tuple[str, ...]  # why it is not complete
    conflicts: tuple[str, ...]


def merge(sources: Sequence[Source]) -> Merged:
    """Where two files speak of the same thing, the later one wins."""
    parts = [source.results for source in sources]
    cells, conflicts = _cells(sources)
    gaps = [*_unfinished(sources), *_missing_shards(sources)]
    gaps = gaps or _lost_between_shards(parts)
    errors = [
        f"{source.name}: {source.results.error}" for source in sources if source.results.error
    ]
    results = Results(
        complete=not gaps,
        cells=cells,
        boundaries=_latest(
            (part.boundaries for part in parts),
            lambda b: (b.case, b.axis, b.package, b.history or b.package),
        ),
        ranges=_ranges([part.ranges for part in parts if part.ranges and not part.shard], cells),
        inputs=_latest((p.inputs for p in parts), lambda i: (i.case, i.script, i.pin, i.release)),
        batches=_latest((p.batches for p in parts), lambda b: (b.case, b.script, b.pin, b.release)),
        checks=_latest((part.checks for part in parts), lambda check: (check.case, check.name)),
        moved=_latest((part.moved for part in parts), lambda change: change.package),
        cases=_latest((part.cases for part in parts), lambda about: about.case) or [],
        error="; ".join(errors) or None,
    )
    return Merged(results, tuple(gaps), tuple(conflicts))


def _cells(sources: Sequence[Source]) -> tuple[list[Cell], list[str]]:
    kept: dict[Hashable, list[tuple[Cell, Source]]] = {}
    conflicts = []
    for source in sources:
        for cell in source.results.cells:
            alike = kept.setdefault(_identity(cell), [])
            # A command never repeats a cell, so look-alikes within one file are all kept.
            same = (pair for pair in alike if pair[1] is not source and _is_rerun(pair[0], cell))
            if not (pair := next(same, None)):
                alike.append((cell, source))
                continue
            earlier, name = pair[0], pair[1].name
            if earlier.verdict is not cell.verdict:
                conflicts.append(
                    f"{cell.case}, {cell.script} on {place_of(cell)}: {earlier.verdict} in {name}, "
                    f"but {cell.verdict} in {source.name}, which was kept."
                )
            alike[alike.index(pair)] = (cell, source)
    return [cell for alike in kept.values() for cell, _ in alike], conflicts


def _is_rerun(one: Cell, other: Cell) -> bool:
    """Python and the packages are unknown where no environment could be planned."""
    minors = {".".join(cell.python.split(".")[:2]) for cell in (one, other) if cell.python}
    same_packages = one.packages == other.packages or not (one.packages and other.packages)
    return len(minors) <= 1 and same_packages


def place_of(cell: Cell) -> str:
    """Like Cell.place, for files that name no package too."""
    place = cell.place if cell.package else cell.release or cell.commit or cell.pin or cell.date
    return f"{place or 'its environment'}{' with the candidate' * cell.candidate}"


def _identity(cell: Cell) -> Hashable:
    walk = (cell.history or cell.package) if cell.release else None
    day = None if cell.pin or cell.release or cell.commit else cell.date
    place = (cell.pin, cell.release, cell.commit, cell.candidate, walk, day)
    return (cell.case, cell.script, place, cell.backend, tuple(sorted(cell.variables.items())))


def _latest(lists: Iterable[list[T] | None], key: Callable[[T], Hashable]) -> list[T] | None:
    """For each key, all the items of the last file that has any."""
    kept: dict[Hashable, list[T]] = {}
    for items in lists:
        own: dict[Hashable, list[T]] = {}
        for item in items or ():
            own.setdefault(key(item), []).append(item)
        kept |= own
    return [item for items in kept.values() for item in items] or None


def _ranges(lists: Sequence[list[Span]], cells: Sequence[Cell]) -> list[Span] | None:
    """Worked out again from the merged cells, since a later file may have changed a verdict."""
    walks: dict[tuple[str, str, str], list[Span]] = {}
    for span in (span for each in lists for span in each):
        walks.setdefault((span.case, span.history, span.package), []).append(span)
    runs: dict[tuple[str, str | None, str | None], list[Cell]] = {}
    for cell in cells:
        if cell.release and not (cell.commit or cell.candidate):
            runs.setdefault((cell.case, cell.history, cell.package), []).append(cell)
    found = []
    for (case, history, package), own in walks.items():
        try:
            versions = sorted({Version(name) for s in own for name in (*s.run, *s.inferred)})
            verdicts = {Version(name): span.verdict for span in own for name in span.run}
            latest: dict[Version, Verdict] = {}
            for cell in runs.get((case, history, package), ()):
                if latest.setdefault(Version(str(cell.release)), cell.verdict) is not cell.verdict:
                    raise ValueError("its verdict depends on more than the release")
            verdicts |= latest
        except ValueError:
            continue  # without one order and one verdict for each, there are no ranges
        found += spans(case, History(package, Spec(), history), versions, verdicts)
    return found or None


def _unfinished(sources: Sequence[Source]) -> list[str]:
    return [
        f"{source.name} is incomplete: {source.results.error or 'its command did not finish'}."
        for source in sources
        if not source.results.complete
    ]


def _lost_between_shards(parts: Sequence[Results]) -> list[str]:
    plans = [part.planned or {} for part in parts]
    done = {label for plan in plans for label, own in plan.items() if own}
    lost = sorted({label for plan in plans for label in plan} - done)
    if not lost:
        return []
    names = "; ".join(lost[:10]) + (f" and {len(lost) - 10} more" if len(lost) > 10 else "")
    return [
        f"The shards saw different releases or cases, and none of them ran: {names}. "
        "Run them again with --fresh, or with the same --releases."
    ]


def _missing_shards(sources: Sequence[Source]) -> list[str]:
    present: dict[int, set[int]] = {}
    for source in sources:
        if (shard := source.results.shard) is not None:
            found = re.fullmatch(r"(\d{1,4})/(\d{1,4})", shard)
            if not found or not 1 <= int(found[1]) <= int(found[2]):
                raise UsageError(
                    f"{source.name}: shard: '{shard}' is not like 1/4. Give what --json wrote."
                )
            present.setdefault(int(found[2]), set()).add(int(found[1]))
    gaps = []
    for total, indices in present.items():
        if count := total - len(indices):
            missing = (f"{n}/{total}" for n in range(1, total + 1) if n not in indices)
            names = ", ".join(islice(missing, 10)) + (f" and {count - 10} more" * (count > 10))
            gaps.append(
                f"Shard {names} is missing." if count == 1 else f"Shards {names} are missing."
            )
    return gaps
