"""Where to look next, given what is known. Having no state, a search can always be resumed.

Positions count the releases in version order. An unknown release is never taken as good or bad.
"""

import datetime
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise

from bugrepro.search.flips import next_between

# Past the last bad release, where all is unknown: every release is tried if there are this few,
FEW = 12
# and otherwise only the nearest. The rest are reported as untried.
NEAREST = 4
NEXT_BRANCHES = 2
# Going back, so many releases that cannot be judged end the search.
UNJUDGED_IN_A_ROW = 5


class Answer(Enum):
    BAD = "bad"
    GOOD = "good"
    UNKNOWN = "unknown"


Known = Mapping[int, Answer]


@dataclass(frozen=True)
class Point:
    branch: Hashable
    uploaded: datetime.datetime | None = None


@dataclass(frozen=True)
class SearchLimit:
    """How far back to look for a good release. Old ones are slow to build, and seldom run."""

    branches: tuple[Hashable, ...]  # of each position
    oldest: int = 0
    whole: bool = False  # the user named the range, so unknown releases do not end the search


@dataclass(frozen=True)
class Edge:
    """The bug came or went somewhere after `before`, up to `after`."""

    introduced: bool
    before: int | None
    after: int | None

    def between(self, size: int) -> range:
        first = 0 if self.before is None else self.before + 1
        return range(first, size if self.after is None else self.after)

    @property
    def closed(self) -> bool:
        return self.before is not None and self.after is not None

    @property
    def sides(self) -> list[int]:
        """The earlier and then the later. An open edge has only one."""
        return [at for at in (self.before, self.after) if at is not None]

    @property
    def good(self) -> int | None:
        return self.before if self.introduced else self.after

    @property
    def bad(self) -> int | None:
        return self.after if self.introduced else self.before


def edges(known: Known) -> list[Edge]:
    """In order. A bug that reaches either end has an open edge there."""
    judged = sorted(position for position in known if known[position] is not Answer.UNKNOWN)
    ends: list[int | None] = [None, *judged, None]
    bad = {position for position in judged if known[position] is Answer.BAD}
    return [Edge(b in bad, a, b) for a, b in pairwise(ends) if (a in bad) != (b in bad)]


def next_positions(
    known: Known,
    size: int,
    start: int,
    limit: SearchLimit | None = None,
    likely: Collection[int] = (),
) -> list[int]:
    """Positions that can be tried at once; none when every edge is as narrow as it gets."""
    found = edges(known)
    wanted = []
    for number, edge in enumerate(found):
        untried = [position for position in edge.between(size) if position not in known]
        if edge.before is not None and edge.after is not None:
            wanted += next_between(edge.before, edge.after, known, likely)
        elif edge.after is not None:
            inner = found[number + 1].before
            assert inner is not None
            wanted += _backward(untried[::-1], edge.after, min(start, inner), limit)
        elif edge.before is not None:
            inner = found[number - 1].after
            assert inner is not None
            wanted += _outward(untried, edge.before, max(start, inner), size - 1)
    return wanted


def _backward(
    untried: list[int], last_bad: int, origin: int, limit: SearchLimit | None
) -> list[int]:
    """The next older positions to try, when no good one is known before `last_bad`."""
    if not limit:
        return _outward(untried, last_bad, origin, 0)
    older = range(last_bad - 1, limit.oldest - 1, -1)
    untried = [position for position in untried if position in older]
    # The newest release of each older branch: all the patches of one tend to fail alike.
    tips = [p for p in older if p == older[0] or limit.branches[p] != limit.branches[p + 1]]
    if limit.whole:
        rest = [position for position in tips if position in untried]
        return _to_the_last_bad(untried, last_bad, origin, limit.oldest) or rest[:2]
    if len(untried) == len(older):
        return _outward(untried, last_bad, origin, limit.oldest)
    if adjacent := [p for p, expected in zip(untried, older, strict=False) if p == expected]:
        return [adjacent[len(adjacent) // 2]]
    probes = list(dict.fromkeys([*tips, *older]))[:UNJUDGED_IN_A_ROW]
    return [position for position in probes if position in untried][:1]


def _outward(untried: list[int], last_bad: int, origin: int, end: int) -> list[int]:
    """First finds where the bad ones stop, and then looks just past them."""
    if wanted := _to_the_last_bad(untried, last_bad, origin, end):
        return wanted
    if len(untried) <= FEW:
        return untried[:2]
    return [position for position in untried if abs(position - last_bad) <= NEAREST]


def _to_the_last_bad(untried: list[int], last_bad: int, origin: int, end: int) -> list[int]:
    """Doubles its stride from `origin` towards `end`. `untried` runs the same way."""
    step = 1 if end > last_bad else -1
    strides = {origin + step * 2**power for power in range(abs(end - origin).bit_length())}
    if ahead := [position for position in untried if position in strides or position == end]:
        return ahead[:1]
    # Only unknown releases were met.
    adjacent = [p for n, p in enumerate(untried, 1) if p == last_bad + step * n]
    return [adjacent[len(adjacent) // 2]] if adjacent else []


def backport_positions(known: Known, points: Sequence[Point]) -> list[int]:
    """Version order is not the order of fixes. These are the places where the two may differ."""
    branches: dict[Hashable, list[int]] = {}
    for position, point in enumerate(points):
        branches.setdefault(point.branch, []).append(position)
    firsts = {branch: _first_usable(known, own) for branch, own in branches.items()}
    tips = {branch: _first_usable(known, own[::-1]) for branch, own in branches.items()}

    def suspects(edge: Edge, previous: Edge | None) -> Iterator[int]:
        assert edge.before is not None and edge.after is not None
        before, after = points[edge.before], points[edge.after]
        if edge.introduced:
            # The last good release may be a later backport, on a branch that began with the bug.
            if before.branch != after.branch and not _earlier(before, after):
                yield firsts[before.branch]
            return
        yield _first_usable(known, range(len(points))[::-1])
        later = sorted(position for position in firsts.values() if position > edge.after)
        yield from later[:NEXT_BRANCHES]
        yield from (position for position in later if _earlier(points[position], after))
        # Older branches that had a release about as late as the fix may have got it too.
        began = (previous.after if previous else None) or 0
        for tip in tips.values():
            if began <= tip < edge.before and not _earlier(points[tip], before):
                yield tip

    found = edges(known)
    pairs = zip(found, [None, *found], strict=False)
    return sorted(
        {p for e, previous in pairs if e.closed for p in suspects(e, previous)} - known.keys()
    )


def backport_before(edge: Edge, known: Known, points: Sequence[Point]) -> int | None:
    """The fix before this edge, if all that have it came out later. Nothing then undid it."""
    found = edges(known)
    fix = dict(zip(found[1:], found, strict=False)).get(edge)
    if not (points and edge.introduced and fix):
        return None
    assert fix.after is not None and edge.before is not None and edge.after is not None
    fixed = points[fix.after : edge.before + 1]
    return fix.after if all(_earlier(points[edge.after], each) for each in fixed) else None


def disputed_positions(known: Known, claims: Known) -> list[int]:
    """Where a claim differs from what the neighbours suggest: the ends of each such stretch."""
    judged = sorted(position for position in known if known[position] is not Answer.UNKNOWN)
    disputed = {
        position
        for low, high in pairwise(judged)
        for position in range(low + 1, high)
        if known[low] is known[high] is not claims.get(position, known[low])
    }
    contradicted = {p for p in judged if claims.get(p, known[p]) is not known[p]}
    stretches = disputed - known.keys() | contradicted
    return sorted(p for p in disputed - known.keys() if not {p - 1, p + 1} <= stretches)


def _first_usable(known: Known, positions: Sequence[int]) -> int:
    """The first, or its neighbour if the first could not be judged."""
    return next((p for p in positions[:2] if known.get(p) is not Answer.UNKNOWN), positions[0])


def _earlier(one: Point, other: Point) -> bool:
    return bool(one.uploaded and other.uploaded and one.uploaded < other.uploaded)
