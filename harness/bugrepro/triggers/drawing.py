"""Draws new inputs near the valid ones, and learns which changes make an input invalid."""

import contextlib
import functools
import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence

from bugrepro.triggers.literals import Input
from bugrepro.triggers.moves import Choose, Edge, Moves

_TRIES_FOR_EACH = 6  # draws for one new input, before the inputs count as used up


class Drawing:
    def __init__(self, moves: Moves, seed: int) -> None:
        self.moves, self.random = moves, random.Random(seed)
        self.left_aside: set[Edge] = set()
        self._keys: dict[str, list[Hashable]] = {}  # the moves that made each input
        self._tried = {repr(moves.reported)}
        self._valid, self._invalid = Counter[Hashable](), Counter[Hashable]()

    def is_in_scope(self, given: Input) -> bool:
        return not self.left_aside or self.left_aside.isdisjoint(self.moves.edges(given))

    def note(self, given: Input, *, is_valid: bool) -> None:
        self._tried.add(repr(given))
        keys = self._keys.get(repr(given), [])
        # Of several moves, the least trusted is likeliest to blame.
        blamed = keys if is_valid else sorted(keys, key=self._trust)[:1]
        (self._valid if is_valid else self._invalid).update(blamed)

    def one_of_each_move(self, most: int) -> list[Input]:
        """Next to the script's own input. Each literal gets its turn before any gets another."""
        start, found = self.moves.reported, dict[Hashable, Input]()
        for _ in range(40 * len(start)):
            key, given = self.moves.one(start, self.random.choice)
            if key not in found and self._is_new(given) and repr(given) not in self._keys:
                found[key], self._keys[repr(given)] = given, [key]
        turns, order = Counter[object](), {}
        for key, given in sorted(found.items(), key=lambda pair: len(self.moves.edges(pair[1]))):
            turns[literal := key[0]] += 1  # type: ignore[index]
            order[repr(given)] = turns[literal]
        return sorted(found.values(), key=lambda given: order[repr(given)])[:most]

    def near(self, starts: Sequence[Input], count: int, steps: Sequence[int]) -> list[Input]:
        """Quickly, for a pool from which few will be run."""
        walk = functools.partial(self._walk, starts, steps, self.random.choice, self._is_taken)
        drawn = (walk() for _ in range(_TRIES_FOR_EACH * count))
        return self.first_new(drawn, count)

    def by_hypothesis(self, starts: Sequence[Input], count: int) -> list[Input]:
        # Imported here because it is slow to load, and must first be told where to keep its files.
        import hypothesis
        from hypothesis import strategies as st

        drawn: list[Input] = []
        is_taken = functools.cache(self._is_taken)  # the same draws must make the same walk

        def note(given: Input) -> bool:
            drawn.append(given)
            return False

        @st.composite
        def walks(draw: st.DrawFn) -> Input:
            return self._walk(starts, (1, 2, 3, 4), lambda o: draw(st.sampled_from(o)), is_taken)

        settings = hypothesis.settings(
            max_examples=2 * count, database=None, deadline=None, phases=[hypothesis.Phase.generate]
        )
        with contextlib.suppress(hypothesis.errors.NoSuchExample):
            hypothesis.find(walks(), note, settings=settings, random=self.random)
        return self.first_new(reversed(drawn), count)  # its first draws are the dullest

    def _walk(
        self,
        starts: Sequence[Input],
        steps: Sequence[int],
        choose: Choose,
        is_taken: Callable[[Hashable], bool],
    ) -> Input:
        given: Input = choose(starts)
        keys: list[Hashable] = []
        for _ in range(choose(steps)):
            key, moved = self.moves.one(given, choose)
            if is_taken(key) and self.is_in_scope(moved):
                given, keys = moved, [*keys, key]
        self._keys.setdefault(repr(given), keys)
        return given

    def first_new(self, drawn: Iterable[Input], count: int) -> list[Input]:
        found: dict[str, Input] = {}
        for given in filter(self._is_new, drawn):
            found[repr(given)] = given
            if len(found) == count:
                break
        return list(found.values())

    def _is_new(self, given: Input) -> bool:
        return repr(given) not in self._tried and self.is_in_scope(given)

    def _is_taken(self, key: Hashable) -> bool:
        return self.random.random() < self._trust(key) ** 2

    def _trust(self, key: Hashable) -> float:
        return (self._valid[key] + 0.5) / (self._valid[key] + 1.5 * self._invalid[key] + 0.7)
