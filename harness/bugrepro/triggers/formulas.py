"""Arithmetic between sizes, for the bugs that no plain test explains."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bugrepro.triggers.features import Feature, Sort

_MOST_SIZES = 7  # the number of tests grows with its cube
_COST = 1.2  # so that two plain tests are simpler than one formula


def _common_divisor(one: NDArray[np.float64], other: NDArray[np.float64]) -> Any:
    whole = (np.nan_to_num(each).astype(int) for each in (one, other))
    return np.where(np.isnan(one + other), np.nan, np.gcd(*whole))


_IN_ANY_ORDER: dict[str, Callable[..., Any]] = {
    "{} plus {}": np.add,
    "{} times {}": np.multiply,
    "the greatest common divisor of {} and {}": _common_divisor,
}
_IN_ORDER: dict[str, Callable[..., Any]] = {
    "{} minus {}": np.subtract,
    "the remainder of {} divided by {}": np.mod,
}


def formulas_of(table: dict[Feature, NDArray[np.float64]]) -> Iterator[Feature]:
    """Of the plainest sizes and ranks that vary in the table."""
    sizes = _plainest(table, Sort.SIZE)
    for each in sizes:
        yield _formula("twice {}", lambda size: 2 * size, each)
    for one, other in combinations(sizes, 2):
        yield from (_formula(*each, one, other) for each in _IN_ANY_ORDER.items())
        for parts in ((one, other), (other, one)):
            yield from (_formula(*each, *parts) for each in _IN_ORDER.items())
    for one, other in combinations(_plainest(table, Sort.RANK), 2):
        yield _formula("{} minus {}", np.subtract, one, other)


def _plainest(table: dict[Feature, NDArray[np.float64]], sort: Sort) -> list[Feature]:
    found: dict[bytes, Feature] = {}
    for each in sorted(table, key=lambda feature: feature.cost):
        if each.sort is sort and each.cost < 0.3 and len(np.unique(table[each])) > 1:
            found.setdefault(table[each].tobytes(), each)
    return list(found.values())[:_MOST_SIZES]


def _formula(words: str, measure: Callable[..., Any], *parts: Feature) -> Feature:
    literals = tuple(dict.fromkeys(at for part in parts for at in part.literals))
    words, cost = words.format(*(p.words for p in parts)), _COST + sum(p.cost for p in parts)
    # A remainder is seldom compared with a further size, but some such test fits by chance.
    is_a_size = parts[0].sort is Sort.SIZE and measure not in (np.mod, _common_divisor)
    return Feature(
        words, Sort.SIZE if is_a_size else Sort.COUNT, literals, measure, cost, parts=parts
    )
