"""The lines that a script prints over several runs, and how two such outputs differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import combinations, groupby
from typing import Self

from bugrepro.symptoms.output.tokens import (
    ANY_NUMBER,
    VARIES,
    Token,
    TokenKind,
    Tokens,
    are_equal,
    say_the_same,
)

_LONGEST_ALIGNED = 2000  # lines or tokens; aligning takes the square of it


@dataclass(frozen=True)
class SeenLine:
    """One printed value or sentence, in each run that printed it. An array or a table is one."""

    text: str  # the real one, from the first run
    line: int  # of the script
    versions: tuple[Tokens, ...]
    always: bool = True

    @property
    def tokens(self) -> Tokens:
        """With one VARIES for each stretch that was not the same in all runs."""
        first, unsteady = self.versions[0], self._unsteady
        found: list[Token] = []
        for varies, group in groupby(range(len(first) + 1), key=unsteady.__contains__):
            own = [first[at] for at in group if at < len(first)]
            found += [Token(TokenKind.VARIES, VARIES, not own or own[0].spaced)] if varies else own
        return tuple(found)

    @property
    def pattern(self) -> Tokens:
        """What any one run fits. A random number stands for a number, and not for "nan"."""
        first, unsteady = self.versions[0], self._unsteady
        numbers = self._has_one_length and all(
            tokens[at].kind is TokenKind.NUMBER for tokens in self.versions for at in unsteady
        )
        if not numbers:
            return _loose(self.tokens)
        return tuple(
            Token(TokenKind.ANY_NUMBER, ANY_NUMBER, token.spaced) if at in unsteady else token
            for at, token in enumerate(first)
        )

    @property
    def is_new_each_time(self) -> bool:
        return not any(say_the_same(*pair) for pair in combinations(self.versions, 2))

    @property
    def _unsteady(self) -> set[int]:
        first, *others = self.versions
        unsteady = {at for other in others for at in _differing(first, other)}
        return unsteady | _rest_of_arrays(first, unsteady)

    @property
    def _has_one_length(self) -> bool:
        return len(set(map(len, self.versions))) == 1

    @property
    def varies(self) -> bool:
        return not all(say_the_same(self.versions[0], other) for other in self.versions[1:])

    def is_like(self, other: Self) -> bool:
        """A value that varies is like any other that does, but not like one that never does."""
        if any(say_the_same(a, b) for a in self.versions for b in other.versions):
            return True
        if not (self.varies and other.varies):
            return False
        if _has_numbers(self) and _has_numbers(other) and len(self.pattern) != len(other.pattern):
            return self.differs_only_by_varying(other)
        mine, theirs = self.tokens, other.tokens
        if len(mine) == len(theirs) and [t.kind for t in mine] == [t.kind for t in theirs]:
            return say_the_same(mine, theirs)
        return _differ_by_chance(self, other)

    def differs_only_by_varying(self, other: Self) -> bool:
        """Whether the two are alike, once all that varies in either may stand for anything."""
        return any(
            say_the_same(one.pattern, tokens)
            for one, another in ((self, other), (other, self))
            for tokens in another.versions
        )


def merged_lines(runs: Sequence[Sequence[SeenLine]]) -> tuple[SeenLine, ...]:
    """Each line with its versions from all the runs."""
    found = runs[0] if runs else ()
    for other in runs[1:]:
        found = [_merged(*pair) for pair in _aligned(found, other)]
    return tuple(found)


def unlike_lines(
    left: Sequence[SeenLine], right: Sequence[SeenLine]
) -> list[tuple[SeenLine | None, SeenLine | None]]:
    """Pairs of lines that differ. None stands for a line that one side does not print."""
    return [
        (mine, theirs)
        for mine, theirs in _aligned(left, right)
        if (not mine.is_like(theirs) if mine and theirs else _is_telling(mine, theirs))
    ]


def _aligned(
    left: Sequence[SeenLine], right: Sequence[SeenLine]
) -> Iterator[tuple[SeenLine | None, SeenLine | None]]:
    """Pairs the lines that one statement of the script printed on both sides."""
    is_long = max(len(left), len(right)) > _LONGEST_ALIGNED
    in_step = [each.line for each in left] == [each.line for each in right]
    old, new = ([_shape(each) for each in side] for side in (left, right))
    steps = (
        [("", 0, len(left), 0, len(right))]
        if in_step
        else SequenceMatcher(None, old, new, autojunk=is_long).get_opcodes()
    )
    for _, start, end, other_start, other_end in steps:
        theirs = list(right[other_start:other_end])[::-1]
        for mine in left[start:end]:
            yield mine, theirs.pop() if theirs and theirs[-1].line == mine.line else None
        yield from ((None, each) for each in reversed(theirs))


def _merged(one: SeenLine | None, other: SeenLine | None) -> SeenLine:
    if one and other:
        return replace(one, versions=(*one.versions, *other.versions))
    alone = one or other
    assert alone
    return replace(alone, always=False)


def _is_telling(one: SeenLine | None, other: SeenLine | None) -> bool:
    return any(each and each.always for each in (one, other))


def _shape(line: SeenLine) -> tuple[int, tuple[str, ...]]:
    return line.line, tuple(t.text for t in line.versions[0][:20] if t.kind is TokenKind.WORD)


def _differing(first: Tokens, other: Tokens) -> Iterator[int]:
    """Positions in `first`. Its length stands for what `other` has after its end."""
    if say_the_same(first, other):
        return
    if len(first) == len(other):
        yield from (at for at in range(len(first)) if not are_equal(first[at], other[at]))
        return
    old, new = ([token.text for token in side] for side in (first, other))
    matcher = SequenceMatcher(None, old, new, autojunk=len(first) > _LONGEST_ALIGNED)
    for kind, start, end, _, _ in matcher.get_opcodes():
        if kind != "equal":
            yield from range(start, max(end, start + 1))


def _rest_of_arrays(tokens: Tokens, unsteady: set[int]) -> set[int]:
    """All within the brackets around a random number: some of the others agree by chance."""
    found: set[int] = set()
    depth = start = 0
    for at, token in enumerate(tokens):
        if token.text == "[":
            start, depth = at if depth == 0 else start, depth + 1
        elif token.text == "]" and depth and (depth := depth - 1) == 0:
            inside = range(start, at)
            if not unsteady.isdisjoint(inside):
                found |= {each for each in inside if tokens[each].kind is TokenKind.NUMBER}
    return found


def _differ_by_chance(one: SeenLine, other: SeenLine) -> bool:
    """For lines that vary in different places: whether each such place has a value in common."""
    lengths = {len(tokens) for tokens in (*one.versions, *other.versions)}
    if len(lengths) > 1:
        return one.differs_only_by_varying(other)
    for at in range(lengths.pop()):
        mine, theirs = ([tokens[at] for tokens in side.versions] for side in (one, other))
        both_vary = all(not all(are_equal(s[0], t) for t in s) for s in (mine, theirs))
        if not both_vary and not any(are_equal(a, b) for a in mine for b in theirs):
            return False
    return True


def _has_numbers(line: SeenLine) -> bool:
    return any(token.kind is TokenKind.ANY_NUMBER for token in line.pattern)


def _loose(tokens: Tokens) -> Tokens:
    return tuple(
        replace(t, kind=TokenKind.ANYTHING) if t.kind is TokenKind.VARIES else t for t in tokens
    )
