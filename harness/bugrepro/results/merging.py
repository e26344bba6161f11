"""Several results files as one. No I/O."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, TypeVar

from packaging.version import Version

from bugrepro.cases.model import History, Spec
from bugrepro.results.model import Boundary, Cell, Results, Source, Span, TriageInfo, place_of
from bugrepro.results.namesakes import renamed, with_unique_case_names
from bugrepro.results.ranges import spans
from bugrepro.support import values
from bugrepro.support.errors import Exit, UsageError
from bugrepro.support.python_versions import minor_of
from bugrepro.symptoms.verdict import Verdict

T = TypeVar("T")
LISTS_OF_A_TRIAGE = ("cells", "boundaries", "ranges", "behaviours", "cases", "axes")


@dataclass
class Merged(Results):
    """Its own fields are for the summary and the page. They are not written as JSON."""

    files: int = 0
    parts: Sequence[Results] = ()  # the merged results of each command
    gaps: Sequence[str] = ()  # why it is not complete
    conflicts: Sequence[str] = ()
    page: str | None = None


def merge(sources: Sequence[Source]) -> Merged:
    """Merges results files. Of two entries for one thing, the earlier is set aside."""
    sources = with_unique_case_names(_with_unique_triage_names(sources))
    results, gaps, conflicts = _merge(sources)
    if len(sources) == 1:
        results = replace(sources[0].results, complete=not gaps, exit_code=Exit.OK)
    results.sources = _sources_without_merged_items(sources, results)
    parts = _results_by_command(sources)
    return Merged(**vars(results), files=len(sources), parts=parts, gaps=gaps, conflicts=conflicts)


def _sources_without_merged_items(sources: Sequence[Source], merged: Results) -> list[Source]:
    """Each file without the items that the merged lists hold, so that nothing is lost."""
    taken = {key: set(map(id, items)) for key, items in _lists_of(merged).items()}
    left = []
    for source in sources:
        lists: dict[str, Any] = {
            key: [item for item in items if id(item) not in taken[key]]
            for key, items in _lists_of(source.results).items()
            if key in taken and key != "sources"
        }
        left.append(Source(source.name, replace(source.results, **lists)))
    return left


def _lists_of(results: Results) -> dict[str, list[Any]]:
    return {key: value for key, value in vars(results).items() if isinstance(value, list)}


def _results_by_command(sources: Sequence[Source]) -> list[Results]:
    """The results that each get a summary: one for each command, or for each conclusion."""
    by_command: dict[str | None, list[Source]] = {}
    for source in sources:
        is_gate = source.results.command == "run" and source.results.gate is not None
        kind = (
            "gate" if is_gate else "upgrade" if source.results.upgrade else source.results.command
        )
        by_command.setdefault(kind, []).append(source)
    parts = []
    for command, own in by_command.items():
        # Each of these has its own conclusion.
        if len(own) == 1 or command in (
            "verify",
            "triage",
            "reduce",
            "new",
            "cache",
            "report",
            "upgrade",
        ):
            parts += [source.results for source in own]
        else:
            parts.append(_merge(own)[0])
    return parts + [_one_triage(part, each) for part in parts for each in part.triages or ()]


def _one_triage(results: Results, triage: TriageInfo) -> Results:
    lists: dict[str, Any] = {
        key: [item for item in getattr(results, key) or () if item.case == triage.case]
        for key in LISTS_OF_A_TRIAGE
    }
    return Results(command="triage", complete=not triage.stopped, triage=triage, **lists)


def _triages_of(results: Results) -> list[TriageInfo]:
    return [*filter(None, [results.triage]), *(results.triages or ())]


def _with_unique_triage_names(sources: Sequence[Source]) -> list[Source]:
    """Names each triage's case after its file if there are several, since all have one name."""
    if sum(bool(_triages_of(source.results)) for source in sources) < 2:
        return list(sources)
    return list(map(_named_after_file, sources))


def _named_after_file(source: Source) -> Source:
    results, name = source.results, source.name.removesuffix(".json")
    if not (triage := results.triage):
        return source
    results = replace(results, triage=replace(triage, report=triage.report or source.name))
    return Source(source.name, renamed(results, {triage.case: name}))


def _merge(sources: Sequence[Source]) -> tuple[Results, list[str], list[str]]:
    """The merged results, the reasons why they are incomplete, and the conflicts between files."""
    parts = [source.results for source in sources]
    cells, conflicts = _cells(sources)
    gaps = [*_unfinished(sources), *_missing_shards(sources)] or _lost_between_shards(parts)
    errors = [f"{each.name}: {each.results.error}" for each in sources if each.results.error]
    commands = {part.command for part in parts}
    triages = [each for part in parts for each in _triages_of(part)]
    results = Results(
        complete=not gaps,
        cells=cells,
        boundaries=_latest(
            (_current_boundaries(part, parts[at + 1 :]) for at, part in enumerate(parts)),
            lambda b: (b.case, b.axis, b.package, b.history or b.package),
        ),
        ranges=_ranges([part.ranges for part in parts if part.ranges and not part.shard], cells),
        behaviours=_latest((part.behaviours for part in parts), lambda b: (b.case, b.package)),
        inputs=_latest((p.inputs for p in parts), lambda i: (i.case, i.script, i.pin, i.release)),
        batches=_latest((p.batches for p in parts), lambda b: (b.case, b.script, b.pin, b.release)),
        checks=_latest((part.checks for part in parts), lambda check: (check.case, check.name)),
        gate=_latest((part.gate for part in parts), lambda row: (row.case, row.history)),
        left_out={k: v for part in parts for k, v in (part.left_out or {}).items()} or None,
        moved=_latest((part.moved for part in parts), lambda change: change.package),
        cases=_latest((part.cases for part in parts), lambda about: about.case) or [],
        error="; ".join(errors) or None,
        command=commands.pop() if len(commands) == 1 else "report",
        exit_code=Exit.OK,
        axes=_latest((part.axes for part in parts), lambda a: (a.case, a.kind, a.history)),
        candidates=_latest((part.candidates for part in parts), lambda each: each.case),
        locks=_latest((part.locks for part in parts), lambda lock: (lock.case, lock.pin)),
        remarks=_latest((part.remarks for part in parts), str),
        notes=_latest((part.notes for part in parts), str),
        triage=triages[0] if len(triages) == 1 else None,
        triages=triages if len(triages) > 1 else None,
        reduction=_only(part.reduction for part in parts),
        trigger=_only(part.trigger for part in parts),
        upgrade=_only(part.upgrade for part in parts),
        new_case=_only(part.new_case for part in parts),
        cache=_only(part.cache for part in parts),
    )
    return results, gaps, conflicts


def _current_boundaries(part: Results, later: Sequence[Results]) -> list[Boundary]:
    """The commit that a gate blamed is set aside together with its row."""
    judged_again = {row.case for each in later for row in each.gate or ()} if part.gate else set()
    return [each for each in part.boundaries or () if each.case not in judged_again]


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
    """Whether two cells had the same Python and packages, as far as those are known."""
    minors = {minor_of(cell.python) for cell in (one, other) if cell.python}
    same_packages = one.packages == other.packages or not (one.packages and other.packages)
    return len(minors) <= 1 and same_packages


def _identity(cell: Cell) -> Hashable:
    where = (frozenset(cell.coordinates.items()), frozenset(cell.variables.items()))
    return (cell.case, cell.script, where, cell.backend)


def _latest(lists: Iterable[list[T] | None], key: Callable[[T], Hashable]) -> list[T] | None:
    """For each key, all the items of the last file that has any."""
    kept: dict[Hashable, list[T]] = {}
    for items in lists:
        own: dict[Hashable, list[T]] = {}
        for item in items or ():
            own.setdefault(key(item), []).append(item)
        kept |= own
    return [item for items in kept.values() for item in items] or None


def _only(found: Iterable[T | None]) -> T | None:
    """The one value that is not None. None if there are several: each then stays in its source."""
    present = [each for each in found if each is not None]
    return present[0] if len(present) == 1 else None


def _ranges(lists: Sequence[list[Span]], cells: Sequence[Cell]) -> list[Span] | None:
    """The ranges, made anew from the merged cells: a later file may have changed a verdict."""
    walks: dict[tuple[str, str, str], list[Span]] = {}
    for span in (span for each in lists for span in each):
        walks.setdefault((span.case, span.history, span.package), []).append(span)
    runs: dict[tuple[str, str | None, str | None], list[Cell]] = {}
    for cell in cells:
        if cell.axis == "release" and not cell.candidate:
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
            try:
                index, total = values.shard(shard)
            except ValueError as error:
                raise UsageError(f"{source.name}: shard: {error} Give what --json wrote.") from None
            present.setdefault(total, set()).add(index)
    gaps = []
    for total, indices in present.items():
        if count := total - len(indices):
            missing = (f"{n}/{total}" for n in range(1, total + 1) if n not in indices)
            names = ", ".join(islice(missing, 10)) + (
                f" and {count - 10} more" if count > 10 else ""
            )
            gaps.append(
                f"Shard {names} is missing." if count == 1 else f"Shards {names} are missing."
            )
    return gaps
