"""A small table of results over the one or two dimensions that explain them best. No I/O."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, groupby
from typing import Any

from bugrepro.cases.keywords import literal
from bugrepro.cases.model import Keywords

MAX_BANDS = 6
_Bands = tuple[list[str], list[str]]  # the band of each sample, and all the bands in order


def draw_map(samples: Sequence[tuple[Keywords, str]]) -> tuple[tuple[str, ...], ...]:
    """Rows of text, the header first. Empty where every input had the same result."""
    results = [result for _, result in samples]
    if len(set(results)) < 2:
        return ()
    features = [dict(_features(keywords)) for keywords, _ in samples]
    names = dict.fromkeys(name for each in features for name in each)
    banded = {name: _bands([each.get(name) for each in features], results) for name in names}
    useful = {name: bands for name, bands in banded.items() if 1 < len(bands[1]) <= MAX_BANDS + 2}

    def cells(chosen: tuple[str, ...]) -> dict[tuple[str, ...], Counter[str]]:
        found: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for number, result in enumerate(results):
            found[tuple(useful[name][0][number] for name in chosen)][result] += 1
        return found

    def cost(chosen: tuple[str, ...]) -> float:
        # Each cell has a price, or the finest grid would always explain best.
        grid = cells(chosen).values()
        return sum(cell.total() - max(cell.values()) + 0.3 for cell in grid) + len(chosen)

    best = min([*combinations(useful, 1), *combinations(useful, 2)], key=cost, default=None)
    if not best:
        return ()
    texts = {at: ", ".join(f"{n} {r}" for r, n in c.most_common()) for at, c in cells(best).items()}
    rows = useful[best[0]][1]
    if len(best) == 1:
        return ((best[0], "inputs"), *((row, texts[row,]) for row in rows))
    columns = useful[best[1]][1]
    header = (best[0], *(f"{best[1]}: {column}" for column in columns))
    return (header, *((row, *(texts.get((row, c), "-") for c in columns)) for row in rows))


def _features(keywords: Keywords) -> Iterator[tuple[str, Any]]:
    for name, value in keywords.items():
        if not isinstance(value, tuple | list):
            is_number = type(value) in (int, float) and value == value
            yield name, value if is_number else literal(value)[:30]
        elif all(type(side) is int for side in value):
            yield f"rank of {name}", len(value)
            yield f"elements of {name}", math.prod(value)
            if value:
                yield f"{name}[0]", value[0]
                yield f"{name}[-1]", value[-1]
                yield f"shortest axis of {name}", min(value)
        else:
            yield f"length of {name}", len(value)
            yield from _features({f"{name}[{n}]": item for n, item in enumerate(value[:3])})


def _bands(values: list[Any], results: list[str]) -> _Bands:
    """Neighbouring numbers share a band where their results are alike."""
    seen: dict[float, set[str]] = defaultdict(set)
    for value, result in zip(values, results, strict=True):
        if isinstance(value, int | float):
            seen[value].add(result)
    numbers = sorted(seen)
    groups = [list(group) for _, group in groupby(numbers, key=seen.__getitem__)]
    if len(groups) > MAX_BANDS:
        size = math.ceil(len(numbers) / MAX_BANDS)
        groups = [numbers[start : start + size] for start in range(0, len(numbers), size)]
    names = {n: f"{g[0]} to {g[-1]}" if len(g) > 1 else str(n) for g in groups for n in g}
    own = [names.get(value) or value or "-" for value in values]
    return own, list(dict.fromkeys([*names.values(), *sorted(own)]))
