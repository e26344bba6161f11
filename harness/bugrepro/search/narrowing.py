"""Of the many changes between two releases, the few that flip a verdict.

Changes are numbered, the likeliest first. Most mixtures of two releases' code do not run at all,
so an answer may always be None.
"""

from collections import deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby

from bugrepro.search.smallest import smallest

MAX_SWAPS = 120
# For finding a part that flips the verdict, in a set that does not run as a whole.
SIFTING_SWAPS = 16
_AT_ONCE = 2


class Way(StrEnum):
    CAUSES = "causes"  # the good side gets the bad side's code, and shows the bug
    CURES = "cures"  # the bad side gets the good side's code, and passes

    @property
    def other(self) -> "Way":
        return Way.CURES if self is Way.CAUSES else Way.CAUSES


Changes = frozenset[int]
Swap = tuple[Way, Changes]


@dataclass(frozen=True)
class Found:
    changes: Changes
    ways: tuple[Way, ...]
    is_doubtful: bool = False  # it cures the bad side, but may only get round the bug


class Narrowing:
    def __init__(
        self,
        flips: Callable[[Sequence[Swap]], Sequence[bool | None]],
        file_of: Callable[[int], Hashable],
        skips_code: Callable[[Changes], bool],
    ) -> None:
        """`flips` is given the swaps that may run at the same time.

        `skips_code` says whether changes that cure the bad side do so by leaving work undone.
        """
        self._flips, self._file_of, self._skips_code = flips, file_of, skips_code
        self.answers: dict[Swap, bool | None] = {}
        self.ran_out, self._limit = False, MAX_SWAPS

    @property
    def cleared(self) -> Changes:
        """Those that were in a swap that ran and changed nothing."""
        idle = (changes for (_, changes), answer in self.answers.items() if answer is False)
        return frozenset().union(*idle)

    def allow_more(self) -> None:
        self.ran_out, self._limit = False, len(self.answers) + MAX_SWAPS

    def ask(self, *swaps: Swap) -> list[bool | None]:
        new = [each for each in dict.fromkeys(swaps) if each[1] and each not in self.answers]
        if new and len(self.answers) >= self._limit:
            self.ran_out = True
        elif new:
            self.answers |= zip(new, self._flips(new), strict=True)
        return [self.answers.get(each) if each[1] else False for each in swaps]

    def search(self, levels: Sequence[Changes], *, sift: bool = True) -> Found | None:
        """Each level is a wider set of suspects than the one before."""
        if not (first := self._first(levels, tuple(Way), sift)):
            return None
        way, changes = first
        [back] = self.ask((way.other, changes))
        if back:
            return Found(changes, tuple(Way))
        # Nothing but the real cause makes the very symptom appear.
        if back is None and (way is Way.CAUSES or not self._skips_code(changes)):
            return Found(changes, (way,))
        files = set(map(self._file_of, changes))
        wider = [changes | level for level in levels]
        near = [frozenset(c for c in each if self._file_of(c) in files) for each in wider[:2]]
        if second := self._first([*near, *wider], (way.other,), sift):
            for both in (second[1], second[1] | changes):
                if all(self.ask((way, both), (way.other, both))):
                    return Found(both, tuple(Way))
            if way is Way.CURES:
                return Found(second[1], (Way.CAUSES,))
        return Found(changes, (way,), is_doubtful=way is Way.CURES)

    def smallest(self, way: Way, changes: Changes, beside: Changes = frozenset()) -> Changes:
        """Of changes that flip the verdict: first the files are narrowed, then their parts."""
        changes = self._reduced(way, self._by_file(changes), beside)
        changes = self._reduced(way, [frozenset([each]) for each in sorted(changes)], beside)
        # Innocent changes that only run together cannot be dropped one by one.
        few = changes if len(changes) <= 2 * _AT_ONCE else frozenset()
        tries = [
            *(frozenset([each]) for each in sorted(few)),
            self.essential(changes | beside) - beside,
        ]
        answers = self.ask(*((way, each | beside) for each in tries))
        return tries[answers.index(True)] if True in answers else changes

    def core(self, changes: Changes) -> Changes:
        """The changes in the one file that flips the verdict by itself, in either way, if any does.

        The others are then needed only for the swap in the other way.
        """
        files = self._by_file(changes)
        enough = []
        for own in files if 1 < len(files) <= 2 * _AT_ONCE else ():
            causes, cures = self.ask((Way.CAUSES, own), (Way.CURES, own))
            enough += [own] if causes or (cures and not self._skips_code(own)) else []
        return enough[0] if len(enough) == 1 else changes

    def rivals(self, way: Way, changes: Changes, related: Sequence[int]) -> Changes:
        """The changes that undo the flip, and any that flip the verdict in the place of both.

        With such, the flip may come from swapping one half of a harmless refactoring.
        """
        tries = [each for each in related if each not in changes][: 2 * _AT_ONCE]
        answers = self.ask(*((way, changes | {each}) for each in tries))
        undoing = frozenset(e for e, answer in zip(tries, answers, strict=True) if answer is False)
        widest = max((c for (w, c), flips in self.answers.items() if flips and w is way), key=len)
        if undoing and self.ask((way, rest := widest - changes - undoing))[0]:
            return undoing | self.smallest(way, rest)
        return undoing

    def essential(self, changes: Changes) -> Changes:
        """Those without which the rest was seen to run, and to change nothing."""
        rests = {each: changes - {each} for each in changes}
        return frozenset(
            each for each in changes if False in (self.answers.get((w, rests[each])) for w in Way)
        )

    def _first(self, levels: Sequence[Changes], ways: Sequence[Way], sift: bool) -> Swap | None:
        """The first level, or part of one, that flips the verdict, made as small as it can be."""
        for level in filter(None, dict.fromkeys(levels)):
            idle = self.cleared & level
            swaps = [(way, level) for way in ways]
            answers = self.ask(*swaps)
            found = next((s for s, answer in zip(swaps, answers, strict=True) if answer), None)
            if sift and not found and False not in answers:
                found = self._sift(level, ways)
            if found:
                return found[0], self._smallest_beside(*found, idle)
        return None

    def _smallest_beside(self, way: Way, changes: Changes, idle: Changes) -> Changes:
        """`idle` changed nothing together. Half of such a refactoring may well flip the verdict."""
        if not idle < changes or self.answers.get((way, idle)) is not False:
            return self.smallest(way, changes)
        own = self.smallest(way, changes - idle, beside=idle)
        return own if self.ask((way, own))[0] else own | self.smallest(way, idle, beside=own)

    def _sift(self, level: Changes, ways: Sequence[Way]) -> Swap | None:
        """Halves a level that does not run as a whole, in search of a part that flips."""
        waiting, limit = deque(self._halves(level)), len(self.answers) + SIFTING_SWAPS * len(ways)
        while waiting and len(self.answers) < limit and not self.ran_out:
            some = waiting.popleft()
            swaps = [(way, some) for way in ways]
            answers = self.ask(*swaps)
            if True in answers:
                return swaps[answers.index(True)]
            if False not in answers:
                waiting += self._halves(some)
        return None

    def _reduced(self, way: Way, pieces: list[Changes], beside: Changes) -> Changes:
        def ask(selections: list[list[Changes]]) -> list[bool | None]:
            return self.ask(*((way, _union(each) | beside) for each in selections))

        return _union(smallest(pieces, ask, _AT_ONCE))

    def _by_file(self, changes: Changes) -> list[Changes]:
        return [frozenset(group) for _, group in groupby(sorted(changes), self._file_of)]

    def _halves(self, changes: Changes) -> list[Changes]:
        pieces = self._by_file(changes)
        pieces = pieces if len(pieces) > 1 else [frozenset([each]) for each in sorted(changes)]
        middle = len(pieces) // 2
        return [_union(pieces[:middle]), _union(pieces[middle:])] if middle else []


def _union(pieces: Sequence[Changes]) -> Changes:
    return frozenset().union(*pieces)
