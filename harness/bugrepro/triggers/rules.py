"""Finds the simplest rule that separates inputs, and the inputs that are likeliest to break it."""

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bugrepro.triggers.features import Feature, Sort
from bugrepro.triggers.formulas import formulas_of
from bugrepro.triggers.literals import Input
from bugrepro.triggers.moves import is_exact

Truths = NDArray[np.bool_]
Table = dict[Feature, NDArray[np.float64]]  # each feature's value for each input

MOST_TESTS = 5  # in one rule: a longer one explains nothing
_MOST_CASES = 3
_PLAIN_COST = 1.2
_BEAM = 12
_MOST_COMPARED = 40  # features of one sort
_RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "is": operator.eq,
    "is not": lambda a, b: (a < b) | (a > b),
    "is at least": operator.ge,
    "is at most": operator.le,
    "is more than": operator.gt,
    "is less than": operator.lt,
    "equals": operator.eq,
    "differs from": lambda a, b: (a < b) | (a > b),
    "is a multiple of": lambda a, b: a % b == 0,
    "is not a multiple of": lambda a, b: a % b > 0,
}


@dataclass(frozen=True)
class Test:
    """It is false for an input that lacks its feature."""

    feature: Feature
    relation: str
    other: float | Feature
    cost: float

    @property
    def features(self) -> tuple[Feature, ...]:
        return (self.feature, self.other) if isinstance(self.other, Feature) else (self.feature,)

    def on(self, table: Table) -> Truths:
        other = table[self.other] if isinstance(self.other, Feature) else self.other
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.asarray(_RELATIONS[self.relation](table[self.feature], other))

    def __str__(self) -> str:
        if self.feature.sort is Sort.TRUTH:
            return self.feature.words if self.other else self.feature.opposite
        other = self.other.words if isinstance(self.other, Feature) else f"{self.other:.12g}"
        if not (isinstance(self.other, Feature) or self.relation in ("is", "is not")):
            is_whole = self.feature.sort is not Sort.NUMBER
            is_sharp = is_exact(int(self.other)) if is_whole else self.other in (-1, 0, 1)
            other = other if is_sharp else f"about {other}"
        return f"{self.feature.words} {self.relation} {other}"


@dataclass(frozen=True)
class Rule:
    """It holds where all the tests of one of its cases do."""

    cases: tuple[tuple[Test, ...], ...]

    @property
    def tests(self) -> list[Test]:
        return list(dict.fromkeys(test for case in self.cases for test in case))

    @property
    def features(self) -> list[Feature]:
        return list(dict.fromkeys(feature for test in self.tests for feature in test.features))

    @property
    def cost(self) -> float:
        return sum(test.cost for test in self.tests) + 0.4 * len(self.cases)

    def holds(self, inputs: Sequence[Input]) -> Truths:
        table, found = table_of(self.features, inputs), np.zeros(len(inputs), bool)
        for case in self.cases:
            found |= np.all([np.ones(len(inputs), bool), *(t.on(table) for t in case)], axis=0)
        return found

    def __str__(self) -> str:
        shared = [test for test in self.tests if all(test in case for case in self.cases)]
        rest = [" and ".join(str(t) for t in case if t not in shared) for case in self.cases]
        either = "; or ".join(rest) if any(" and " in each for each in rest) else ", or ".join(rest)
        parts = [*map(str, shared), *([f"either {either}"] if len(rest) > 1 else [])]
        return ", and ".join(parts) or "any input"


def table_of(features: Iterable[Feature], inputs: Sequence[Input]) -> Table:
    @functools.cache
    def column(feature: Feature) -> NDArray[np.float64]:
        if not feature.parts:
            return np.array([feature.of(given) for given in inputs], float)
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.asarray(feature.measure(*map(column, feature.parts)), float)

    return {each: column(each) for each in features}


def learn(features: Sequence[Feature], inputs: Sequence[Input], wanted: Truths) -> Rule | None:
    """None if no short rule holds for just the `wanted` inputs."""
    if wanted.all() or not wanted.any():
        return Rule(((),)) if wanted.any() else None
    table = table_of(features, inputs)
    best = _cheapest(table, wanted, None)
    if not best or best.tests[1:]:  # no formula is simpler than one plain test
        best = _cheapest(table | table_of(formulas_of(table), inputs), wanted, best)
    return best and _in_order(best)


def rivals_of(
    rule: Rule, features: Sequence[Feature], inputs: Sequence[Input], wanted: Truths
) -> list[Rule]:
    """Longer rules that fit as well. For each of its tests, one that has only plainer tests there.

    One clever test may stand in for several plain ones, on all the inputs so far.
    """
    table, found = table_of(features, inputs), []
    for test in rule.tests if wanted.any() and not wanted.all() else ():
        if test.cost > _PLAIN_COST:
            others = [each for each in rule.tests if each is not test]
            allowed = [*others, *(each for each in _tests(table) if each.cost < test.cost - 0.05)]
            found.append(_cheapest(table | table_of(rule.features, inputs), wanted, None, allowed))
    return list(filter(None, found))


def _cheapest(
    table: Table, wanted: Truths, best: Rule | None, allowed: Iterable[Test] | None = None
) -> Rule | None:
    tests, truths = _distinct(table, allowed)
    costs, matrix = np.array([test.cost for test in tests]), truths.astype(np.float32)

    def extend(cases: tuple[tuple[Test, ...], ...], left: Truths) -> None:
        nonlocal best
        rule = Rule(cases)
        if len(rule.tests) > MOST_TESTS or (best and rule.cost + left.any() >= best.cost):
            return
        if not left.any():
            best = rule
        elif len(cases) < _MOST_CASES:
            paid = np.array([test in rule.tests for test in tests]) if cases else 0
            for case, covered in _cases(matrix, costs * (1 - 0.8 * paid), left, ~wanted):
                extend((*cases, tuple(tests[at] for at in sorted(case))), left & ~covered)

    extend((), wanted)
    return best


def breakers(
    rule: Rule, features: Sequence[Feature], tried: Sequence[Input], pool: Sequence[Input]
) -> Iterator[int]:
    """Positions in the pool, the most telling first.

    An input tells much if it is unlike all the tried ones that the rule treats in the same way.
    """
    table = table_of([*features, *rule.features], [*tried, *pool])
    tests, truths = _distinct(table)
    own = set(rule.features)
    weights = np.array([(8 if own & {*t.features} else 1) / t.cost**4 for t in tests], np.float32)
    treatment = sum((test.on(table) << n for n, test in enumerate(rule.tests)), 0 * truths[0])
    # Inputs that miss each case by two tests or more tell little, so they share one turn.
    misses = [sum((~test.on(table) for test in case), 0 * truths[0]) for case in rule.cases]
    treatment = np.where(np.min(misses, axis=0) > 1, -1, treatment)
    old, new = treatment[: len(tried)], treatment[len(tried) :]
    queues = []
    for each in np.unique(new):
        there = truths[:, : len(tried)][:, old == each]
        positions = np.flatnonzero(new == each)
        queues.append(_most_unlike(truths[:, len(tried) + positions], there, weights, positions))
    while queues:
        for queue in queues.copy():
            if (position := next(queue, None)) is None:
                queues.remove(queue)
            else:
                yield position


def _most_unlike(
    pool: Truths, tried: Truths, weights: NDArray[np.float32], positions: NDArray[np.intp]
) -> Iterator[int]:
    never_true, never_false = ~tried.any(axis=1), tried.all(axis=1)
    matrix, used = pool.astype(np.float32), np.zeros(len(positions), bool)
    while not used.all():
        news = (weights * never_true) @ matrix + (weights * never_false) @ (1 - matrix)
        used[at := int(np.argmax(np.where(used, -1, news)))] = True
        never_true &= ~pool[:, at]
        never_false &= pool[:, at]
        yield int(positions[at])


def _cases(
    matrix: NDArray[np.float32], costs: NDArray[np.float64], wanted: Truths, others: Truths
) -> list[tuple[frozenset[int], Truths]]:
    """A few sets of tests that hold for many of the wanted inputs, and for none of the others."""
    beam = {frozenset[int](): np.ones(len(wanted), bool)}
    pure: dict[frozenset[int], Truths] = {}
    for _ in range(MOST_TESTS):
        cases, masks = list(beam), np.array(list(beam.values()))
        kept = (masks & wanted).astype(np.float32) @ matrix.T
        wrong = (masks & others).astype(np.float32) @ matrix.T
        cost = np.array([costs[list(case)].sum() for case in cases])[:, None] + costs
        is_a_gain = (wrong < (masks & others).sum(axis=1)[:, None]) & (kept > 0)
        share = kept / wanted.sum() - wrong / others.sum()
        beam = {}
        for into, fitting, score, count in (
            (pure, wrong == 0, kept - cost / 10, 2),
            (beam, wrong > 0, share - cost / 30, _BEAM),
            (beam, wrong > 0, kept - wrong / len(wanted) - cost / 100, _BEAM),
        ):
            ranked = np.where(fitting & is_a_gain, -score, np.inf).ravel()
            for flat in np.argpartition(ranked, min(count, ranked.size - 1))[:count]:
                if ranked[flat] < np.inf:
                    row, at = divmod(int(flat), len(costs))
                    into[cases[row] | {at}] = masks[row] & (matrix[at] > 0)
        if not beam:
            break

    def reach(case: frozenset[int]) -> int:
        return int((pure[case] & wanted).sum())

    def price(case: frozenset[int]) -> float:
        return float(costs[list(case)].sum())

    widest = sorted(pure, key=lambda case: (-reach(case), price(case)))[:2]
    cheapest = sorted(pure, key=lambda case: price(case) / reach(case))[:2]
    return [(case, pure[case]) for case in dict.fromkeys([*widest, *cheapest])]


def _distinct(table: Table, allowed: Iterable[Test] | None = None) -> tuple[list[Test], Truths]:
    """Of the tests that answer alike for all these inputs, only the plainest."""
    found: dict[bytes, tuple[Test, Truths]] = {}
    for test in sorted(allowed or _tests(table), key=lambda test: test.cost):
        truths = test.on(table)
        found.setdefault(truths.tobytes(), (test, truths))
    return [test for test, _ in found.values()], np.array([own for _, own in found.values()])


def _tests(table: Table) -> Iterator[Test]:
    for feature, values in table.items():
        seen = (np.unique(values[np.isfinite(values)]) + 0.0).tolist()  # with no -0
        if feature.sort is Sort.TRUTH:
            yield from (Test(feature, "is", truth, 1 + feature.cost) for truth in (1, 0))
            continue
        is_whole = feature.sort is not Sort.NUMBER
        for value in seen:
            cost = 1.05 + feature.cost + 0.05 * len(f"{abs(value):g}".strip("0."))
            exact = cost if value in (0, 1) else cost + 0.4
            # Any other exception would only be made to fit. The first input is the script's own.
            for each in ("is", "is not") if value in (*range(-1, 5), values[0]) else ():
                yield Test(feature, each, value, exact)
            yield from (
                Test(feature, each, value, cost + 0.01) for each in ("is at least", "is at most")
            )
            for each in () if is_whole else ("is more than", "is less than"):
                yield Test(feature, each, value, cost)
        for step in (2, 3, 4, 5, 8, 10, 16, 32, 64) if is_whole and len(seen) > 2 else ():
            for each in ("is a multiple of", "is not a multiple of"):
                yield Test(feature, each, step, 1.35 + feature.cost)
    for one, other in _pairs(table):
        cost = 1.3 + one.cost + other.cost
        yield from (Test(one, each, other, cost) for each in ("equals", "differs from"))
        for each in ("is more than", "is less than", "is at least", "is at most"):
            yield Test(one, each, other, cost + 0.1)
        for each in ("is a multiple of", "is not a multiple of") if other.sort is Sort.SIZE else ():
            yield Test(one, each, other, cost + 0.2)
            yield from [] if one.parts else [Test(other, each, one, cost + 0.2)]


def _pairs(table: Table) -> Iterator[tuple[Feature, Feature]]:
    """That it makes sense to compare: those of one sort, and a formula with a further size."""
    varied = sorted((f for f in table if len(np.unique(table[f])) > 1), key=lambda f: f.cost)
    for sort in (Sort.SIZE, Sort.RANK, Sort.NUMBER):
        plain = [each for each in varied if each.sort is sort and not each.parts]
        yield from combinations(plain[:_MOST_COMPARED], 2)
    formulas = [each for each in varied if each.parts and each.sort is Sort.SIZE]
    sizes = dict.fromkeys(part for each in formulas for part in each.parts)
    yield from ((each, size) for each in formulas for size in sizes if size not in each.parts)


def _in_order(rule: Rule) -> Rule:
    """As their literals stand in the script."""
    return Rule(tuple(tuple(sorted(c, key=lambda t: t.feature.literals)) for c in rule.cases))
