"""What a rule can say of an input: its sizes, its axes, its dtypes and its values."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import combinations, permutations
from typing import Any

import numpy as np

from bugrepro.triggers.literals import DTYPES, FLOATS, INTEGERS, Input, Kind, shape_of
from bugrepro.triggers.moves import Moves, axes_of

_MOST_IN_PAIRS = 6  # literals of one kind; the number of pairs grows with its square


class Sort(Enum):
    SIZE = auto()  # these are also compared with each other
    RANK = auto()  # and so are these
    NUMBER = auto()  # and these
    COUNT = auto()
    TRUTH = auto()


@dataclass(frozen=True, eq=False)
class Feature:
    words: str
    sort: Sort
    literals: tuple[int, ...]  # on which it depends
    measure: Callable[..., Any] = field(repr=False)
    cost: float = 0  # how much less plain it is than a literal's own value
    opposite: str = ""  # of a truth
    is_of_values: bool = False  # of a float, or of the numbers in data
    parts: tuple["Feature", ...] = ()  # of a formula, whose `measure` takes their values as arrays

    def of(self, given: Input) -> float:
        """NaN where it has no value, as for the last size of a scalar."""
        try:
            return float(self.measure(given))
        except (IndexError, TypeError, ValueError, ZeroDivisionError, OverflowError):
            return math.nan


def features_of(moves: Moves) -> list[Feature]:
    literals, found = moves.literals, list[Feature]()
    arrays = [at for at, each in enumerate(literals) if each.kind in (Kind.SHAPE, Kind.DATA)]
    for at, literal in enumerate(literals):
        make = _Maker((at,), literal.name, found)
        if at in arrays:
            _of_a_shape(make, "" if len(arrays) == 1 else f" of {literal.name}")
        if literal.kind is Kind.DATA:
            are_whole = all(type(each) is int for each in literal.value.values)
            _of_data(replace(make, is_of_values=True), Sort.SIZE if are_whole else Sort.NUMBER)
        elif literal.kind is Kind.SIZE:
            make.number("{}", Sort.SIZE, lambda value: value)
            make.truth("{} is a power of two", "{} is not a power of two", _is_a_power_of_two, 0.4)
        elif literal.kind is Kind.FLOAT:
            _of_a_float(replace(make, is_of_values=True))
        elif literal.kind is Kind.FLAG:
            make.truth("{} is True", "{} is False", bool)
        elif literal.kind is Kind.ARGUMENT:
            make.truth("{} is given", "{} is left at its default", bool)
        elif literal.kind is Kind.DTYPE:
            _of_a_dtype(make)
        elif literal.kind is Kind.AXIS:
            found += _of_axes(moves, at)
    return [*found, *_of_pairs(moves, arrays), *_of_the_broadcast(moves, arrays)]


@dataclass(frozen=True)
class _Maker:
    """Adds features of one value. In their words, {} stands for its name."""

    at: tuple[int, ...]  # of the literals that `join` makes the value from
    name: str
    found: list[Feature]
    join: Callable[..., Any] = lambda value: value
    cost: float = 0
    is_of_values: bool = False

    def number(
        self, words: str, sort: Sort, measure: Callable[[Any], Any], cost: float = 0
    ) -> None:
        self._add(words, sort, measure, cost, "")

    def truth(self, yes: str, no: str, measure: Callable[[Any], Any], cost: float = 0) -> None:
        self._add(yes, Sort.TRUTH, measure, cost, no)

    def _add(
        self, yes: str, sort: Sort, measure: Callable[[Any], Any], cost: float, no: str
    ) -> None:
        def of(given: Input) -> Any:
            return measure(self.join(*[given[at] for at in self.at]))

        yes, no = yes.replace("{}", self.name), no.replace("{}", self.name)
        self.found.append(Feature(yes, sort, self.at, of, self.cost + cost, no, self.is_of_values))


def _of_a_shape(make: _Maker, of: str) -> None:
    def sizes(value: Any) -> list[int | None]:
        return [None if size == -1 else size for size in shape_of(value)]

    def known(value: Any) -> list[int]:
        return [size for size in sizes(value) if size is not None]

    def size_at(index: int, value: Any) -> int | None:
        return sizes(value)[index]

    make.number(f"the rank{of}", Sort.RANK, lambda value: len(sizes(value)))
    places = {-1: "last", 0: "first", 1: "second", -2: "last but one", 2: "third"}
    for n, (index, word) in enumerate(places.items()):
        make.number(f"the {word} size{of}", Sort.SIZE, functools.partial(size_at, index), 0.05 * n)
    make.number(f"the number of elements{of}", Sort.COUNT, lambda v: math.prod(known(v)), 0.1)
    make.number(f"the smallest size{of}", Sort.SIZE, lambda value: min(known(value)), 0.3)
    make.number(f"the largest size{of}", Sort.SIZE, lambda value: max(known(value)), 0.3)
    make.number(f"the number of sizes{of} that are 0", Sort.COUNT, lambda v: known(v).count(0), 0.5)
    make.truth(f"a size{of} is 0", f"no size{of} is 0", lambda value: 0 in known(value))
    make.truth(f"a size{of} is 1", f"no size{of} is 1", lambda value: 1 in known(value), 0.2)
    power = f"the last size{of} is a power of two", f"the last size{of} is not a power of two"
    make.truth(*power, lambda value: _is_a_power_of_two(shape_of(value)[-1]), 0.45)


def _is_a_power_of_two(size: int) -> bool:
    return size > 0 and size.bit_count() == 1


def _of_data(make: _Maker, sort: Sort) -> None:
    def has(test: Callable[[float], bool], data: Any) -> bool:
        return any(map(test, data.values))

    def numbers(data: Any) -> list[float]:
        return [each for each in data.values if each == each]

    def at_the(end: Callable[[list[float]], float], data: Any) -> float:
        return end(numbers(data))

    def is_shared(end: Callable[[list[float]], float], data: Any) -> bool:
        return numbers(data).count(at_the(end, data)) > 1

    tests: dict[str, Callable[[float], bool]] = {
        "0": lambda number: number == 0,
        "negative value": lambda number: number < 0,
        "NaN": math.isnan,
        "infinite value": math.isinf,
    }
    for words, test in tests.items():
        article = "an" if words[0] == "i" else "a"
        make.truth(
            f"{{}} has {article} {words}", f"{{}} has no {words}", functools.partial(has, test)
        )
    repeats = "{} has a value twice", "{} has no value twice"
    make.truth(*repeats, lambda data: len(set(data.values)) < len(data.values), 0.2)
    make.truth("{} is sorted", "{} is not sorted", lambda d: sorted(d.values) == [*d.values], 0.4)
    make.number("the first value of {}", sort, lambda data: data.values[0], 0.4)
    make.number("the last value of {}", sort, lambda data: data.values[-1], 0.4)
    make.number("the largest absolute value of {}", sort, lambda d: max(map(abs, numbers(d))), 0.35)
    for word, end in {"largest": max, "smallest": min}.items():
        make.number(f"the {word} value of {{}}", sort, functools.partial(at_the, end), 0.3)
        twice = f"{{}} has its {word} value more than once", f"{{}} has its {word} value only once"
        make.truth(*twice, functools.partial(is_shared, end), 0.4)


def _of_a_float(make: _Maker) -> None:
    make.truth("{} is 0", "{} is not 0", lambda value: value == 0)
    make.truth("{} is NaN", "{} is not NaN", math.isnan)
    make.truth("{} is infinite", "{} is not infinite", math.isinf)
    make.truth("{} is finite", "{} is not finite", math.isfinite, 0.05)
    make.truth("{} is a whole number", "{} is not a whole number", float.is_integer, 0.2)
    make.number("{}", Sort.NUMBER, lambda value: value)
    make.number("the absolute value of {}", Sort.NUMBER, abs, 0.3)


def _of_a_dtype(make: _Maker) -> None:
    groups: dict[str, Sequence[str]] = {
        **{name: (name,) for name in DTYPES},
        "a float type": FLOATS,
        "an integer type": INTEGERS,
        "an unsigned type": [name for name in INTEGERS if name.startswith("u")],
        "a signed integer type": [name for name in INTEGERS if name.startswith("i")],
        "a complex type": ("complex64", "complex128"),
        "float16 or bfloat16": ("float16", "bfloat16"),
    }
    for words, names in groups.items():
        cost = 0.1 * (len(names) > 1)
        make.truth(f"{{}} is {words}", f"{{}} is not {words}", names.__contains__, cost)


def _of_axes(moves: Moves, at: int) -> Iterator[Feature]:
    name, is_several = moves.literals[at].name, isinstance(moves.literals[at].value, tuple)
    both = (at,) if moves.array_position is None else (at, moves.array_position)

    def rank(given: Input) -> int:
        return len(moves.array(given))

    def axes(given: Input) -> list[int]:
        """Counted from the front. None stands for all."""
        return [n % rank(given) for n in axes_of(given[at])] or list(range(rank(given)))

    def along(given: Input) -> list[Any]:
        return [moves.array(given)[n] for n in axes(given)]

    def with_the_last(given: Input) -> list[tuple[Any, Any]]:
        return list(zip(along(given), moves.array(given)[-len(axes(given)) :], strict=True))

    def truth(yes: str, no: str, test: Callable[[Input], bool], cost: float = 0) -> Feature:
        return Feature(f"{name} {yes}", Sort.TRUTH, (at,), test, cost, f"{name} {no}")

    has, lacks = ("includes", "does not include") if is_several else ("is", "is not")
    negative = "a negative number" if is_several else "negative"
    yield truth(
        f"{has} {negative}", f"{lacks} {negative}", lambda i: min(axes_of(i[at]) or [0]) < 0
    )
    yield truth(f"{has} the last axis", f"{lacks} the last axis", lambda i: rank(i) - 1 in axes(i))
    yield truth(f"{has} the first axis", f"{lacks} the first axis", lambda i: 0 in axes(i))
    size = f"the number of elements along {name}" if is_several else f"the size at {name}"
    yield Feature(size, Sort.SIZE, both, lambda given: math.prod(along(given)))
    if not is_several:
        yield truth("is None", "is not None", lambda given: given[at] is None)
        yield Feature(name, Sort.COUNT, (at,), lambda given: given[at], 0.2)
        return
    yield Feature(f"the length of {name}", Sort.RANK, (at,), lambda given: len(given[at]))
    yield truth("is in order", "is not in order", lambda i: axes(i) == sorted(axes(i)), 0.1)
    yield truth(
        "is its own inverse",
        "is not its own inverse",
        lambda given: all(axes(given)[to] == n for n, to in enumerate(axes(given))),
        0.4,
    )
    yield truth(
        "names the last axes",
        "does not name the last axes",
        lambda given: sorted(axes(given)) == list(range(rank(given)))[-len(axes(given)) :],
    )
    yield truth(
        "names neighbouring axes",
        "leaves a gap between its axes",
        lambda given: max(axes(given)) - min(axes(given)) < len(axes(given)),
        0.1,
    )
    fits: dict[str, Callable[[Any, Any], bool]] = {
        "are equal to": lambda own, last: bool(own == last),
        "broadcast against": lambda own, last: own == last or 1 in (own, last),
    }
    for words, fit in fits.items():
        yield Feature(
            f"{name} names the last axes, or axes whose sizes {words} theirs",
            Sort.TRUTH,
            both,
            functools.partial(lambda fit, i: all(fit(*pair) for pair in with_the_last(i)), fit),
            0.3,
            f"{name} names neither the last axes, nor axes whose sizes {words} theirs",
        )


def _of_pairs(moves: Moves, arrays: Sequence[int]) -> Iterator[Feature]:
    def of_kind(kind: Kind) -> list[int]:
        return [at for at, each in enumerate(moves.literals) if each.kind is kind][:_MOST_IN_PAIRS]

    def pair(both: tuple[int, int], test: Callable[[Any, Any], Any], *words: str) -> Feature:
        yes, no = (each.format(*(moves.literals[at].name for at in both)) for each in words)
        are_floats = moves.literals[both[0]].kind is Kind.FLOAT
        return Feature(
            yes, Sort.TRUTH, both, lambda i: test(i[both[0]], i[both[1]]), 0.3, no, are_floats
        )

    for both in combinations(arrays[:_MOST_IN_PAIRS], 2):
        words = "{} and {} have the same shape", "{} and {} differ in shape"
        yield pair(both, lambda a, b: shape_of(a) == shape_of(b), *words)
    for both in permutations(arrays[:_MOST_IN_PAIRS], 2):
        words = "{} has the first sizes of {}", "{} differs from the first sizes of {}"
        yield pair(both, lambda a, b: shape_of(a) == shape_of(b)[: len(shape_of(a))], *words)
        words = "{} is broadcast to fit {}", "{} needs no broadcasting to fit {}"
        yield pair(both, lambda a, b: _broadcast(a, b) != shape_of(a), *words)
    for both in combinations(of_kind(Kind.DTYPE), 2):
        yield pair(both, str.__eq__, "{} is the same as {}", "{} differs from {}")
    for both in combinations(of_kind(Kind.FLOAT), 2):
        words = "{} and {} have opposite signs", "{} and {} do not have opposite signs"
        yield pair(both, lambda a, b: a * b < 0, *words)


def _of_the_broadcast(moves: Moves, arrays: Sequence[int]) -> list[Feature]:
    """Of the first two arrays that the script may broadcast against each other."""
    found: list[Feature] = []
    for both in combinations(arrays[:_MOST_IN_PAIRS], 2):
        one, other = (moves.literals[at] for at in both)
        with contextlib.suppress(TypeError, ValueError):
            if not found and _broadcast(one.value, other.value):
                of = f" of the broadcast of {one.name} and {other.name}"
                _of_a_shape(_Maker(both, "", found, _broadcast, cost=0.2), of)
    return found


def _broadcast(one: Any, other: Any) -> tuple[int, ...]:
    return np.broadcast_shapes(shape_of(one), shape_of(other))
