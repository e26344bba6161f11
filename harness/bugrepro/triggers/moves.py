"""Makes an input from another by one small change, which keeps axes valid for their rank."""

import math
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from enum import StrEnum
from itertools import combinations
from typing import Any

from bugrepro.triggers.literals import (
    DTYPES,
    FLOATS,
    INTEGERS,
    Data,
    Input,
    Kind,
    Literal,
    shape_of,
    sizes_in,
)

Choose = Callable[[Sequence[Any]], Any]
MOST_ELEMENTS = 20_000  # of one array, unless the script's own has more
_MOST_WRITTEN = 200  # numbers in a literal
_MOST_AXES = 5
_MOST_SWITCHES = 40
_SMALL = (1, 2, 3, 4, 5, 6)
_LARGE = (0, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 100, 128)
_USUAL_FLOATS = (0.0, 0.1, 0.5, 0.9, 1.0, 1.1, 2.0, 7.0, -0.5, -1.0, -1.1, -2.0)
_TENTHS = (*_USUAL_FLOATS, *(n / 10 for n in range(1, 40)))
_SPECIAL_FLOATS = (math.nan, math.inf, -math.inf, 1e-30, 1e30, 100.0, -100.0)
_ARRAYS = (Kind.SHAPE, Kind.DATA)


class Edge(StrEnum):
    """A sort of input on which programs often differ for reasons of their own."""

    EMPTY = "sizes of 0"
    SPECIAL = "NaN, infinite and extreme numbers"
    DTYPE = "other dtypes"
    VALUES = "other floats and data values"
    ONE = "further sizes of 1"
    FAILING = "inputs that fail in another way"  # which only a run can tell


class Moves:
    def __init__(self, literals: Sequence[Literal]) -> None:
        self.literals = literals
        self.reported: Input = tuple(each.value for each in literals)
        self.hints: list[float] = []  # numbers near which a rule changes its answer
        self._focus: Sequence[int] = range(len(literals))
        arrays = [at for at, each in enumerate(literals) if each.kind in _ARRAYS]
        # The array that axes are taken to be of.
        self._array = max(arrays, key=lambda at: len(shape_of(self.reported[at])), default=None)
        axes = [n for each in literals if each.kind is Kind.AXIS for n in axes_of(each.value)]
        needed = max((n + 1 if n >= 0 else -n for n in axes), default=0)
        rank = 0 if self._array is None else len(shape_of(self.reported[self._array]))
        self._unwritten = max(needed - rank, 0 if arrays else 2 - needed, 0)  # as a batch axis is
        self._own_edges = self._edges(self.reported)

    def array(self, given: Input) -> tuple[int | None, ...]:
        """The sizes that its axes refer to."""
        written = () if self._array is None else shape_of(given[self._array])
        return (None,) * self._unwritten + tuple(None if n == -1 else n for n in written)

    @property
    def array_position(self) -> int | None:
        return self._array

    def focus_on(self, named: Collection[int]) -> None:
        """Half of the moves then change these literals or a size, however many others there are."""
        sized = (at for at, each in enumerate(self.literals) if each.kind in (Kind.SIZE, *_ARRAYS))
        with_more_values = (at for at in named if self.literals[at].kind is not Kind.FLAG)
        self._focus = sorted({*sized, *with_more_values}) or range(len(self.literals))

    def edges(self, given: Input) -> set[Edge]:
        """Those that it has, and the script's own input has not."""
        return self._edges(given) - self._own_edges

    def size(self, given: Input) -> tuple[bool, float, int]:
        """Empty inputs come last. Of equal ones, the nearest to the script's own is first."""
        total, changed = 0.0, 0
        for literal, value in zip(self.literals, given, strict=True):
            sizes = list(map(abs, sizes_in(literal.kind, value)))
            total += sum(sizes) + math.prod(sizes) if sizes else 0
            changed += repr(value) != repr(literal.value)
        return Edge.EMPTY in self._edges(given), total, changed

    def one(self, given: Input, choose: Choose) -> tuple[Hashable, Input]:
        """Moves with the same key are likely to be valid, or not, together."""
        at = choose(choose((range(len(self.literals)), self._focus)))
        literal, is_tied = self.literals[at], choose((True, True, False))
        if literal.kind in (Kind.SIZE, *_ARRAYS) and (
            literal.kind is Kind.SIZE or choose(_SMALL) > 2
        ):
            key, changed = self._resize(given, at, choose, is_tied=is_tied)
        elif literal.kind is Kind.SHAPE or (literal.kind is Kind.DATA and choose(_SMALL) > 4):
            key, changed = self._change_rank(given, at, choose, is_tied=is_tied)
        else:
            key, new = self._other_value(given, at, choose)
            moves_alone = not is_tied or literal.kind in (Kind.FLAG, Kind.ARGUMENT)
            changed = dict.fromkeys([at] if moves_alone else self._equal(given, at), new)
        result = self._with_valid_axes(tuple(changed.get(n, old) for n, old in enumerate(given)))
        return (at, len(changed) > 1, key), result if self._fits(result) else given

    def switches(self) -> list[Input]:
        """The script's own input with one change that often turns a bug off.

        A flag is flipped, a float is 0 or 1, a size is 1 or aligned, or an array gains or loses its
        last axis. Chance alone may never come to these.
        """
        own, found = self.reported, []
        tried: dict[Kind, tuple[object, ...]] = {Kind.FLAG: (True, False), Kind.FLOAT: (0.0, 1.0)}
        for at, literal in enumerate(self.literals):
            others = tried.get(literal.kind, ())
            if literal.kind is Kind.SIZE:
                others = (1, _aligned(own[at]))
            elif literal.kind is Kind.SHAPE and (shape := own[at]) and (shape[-1] or 0) > 0:
                others = ((*shape, 1), shape[:-1], (*shape[:-1], _aligned(shape[-1])))
            found += [self._with_valid_axes((*own[:at], new, *own[at + 1 :])) for new in others]
        return [each for each in found if each != own and self._fits(each)][:_MOST_SWITCHES]

    def with_other_dtypes(self, positions: Collection[int]) -> Iterator[Input]:
        """The script's own input, with each dtype in turn for each of these literals."""
        own, dtypes = self.reported, [n for n in positions if self.literals[n].kind is Kind.DTYPE]
        return ((*own[:at], new, *own[at + 1 :]) for new in DTYPES for at in dtypes)

    def siblings(self) -> list[Input]:
        """The script's own input with one literal changed to another of its very sort."""
        own, rank, found = self.reported, len(self.array(self.reported)), []
        for at, literal in enumerate(self.literals):
            others: Sequence[Any] = ()
            if literal.kind is Kind.AXIS and isinstance(own[at], int):
                others = range(-rank, rank)
            elif literal.kind is Kind.SIZE:
                others = [2 * own[at]]  # a fix may only have moved a limit
            elif literal.kind is Kind.DTYPE:
                others = next((some for some in (FLOATS, INTEGERS) if own[at] in some), ())
            elif literal.kind in (Kind.FLOAT, Kind.DATA):
                others = [self._with_special(at, new) for new in self._specials(at)]
            # Equal dtypes and axes may have to stay so.
            equal = self._equal(own, at)
            found += [tuple(new if n in equal else v for n, v in enumerate(own)) for new in others]
        return list({repr(each): each for each in found if repr(each) != repr(own)}.values())

    def _equal(self, given: Input, at: int) -> list[int]:
        """The literals of its kind that have its value. It is one of them."""
        values = [(own.kind, repr(value)) for own, value in zip(self.literals, given, strict=True)]
        return [n for n, each in enumerate(values) if each == values[at]]

    def _specials(self, at: int) -> Sequence[float]:
        """If the script has a number that is not finite: any such here, or else that one."""
        numbers = [_numbers_in(each.kind, each.value) for each in self.literals]
        special = [[n for n in some if not math.isfinite(n)] for some in numbers]
        has_floats = any(isinstance(each, float) for each in numbers[at])
        return _SPECIAL_FLOATS[:3] if special[at] else sum(special, [])[: int(has_floats)]

    def _with_special(self, at: int, new: float) -> Any:
        if not isinstance(own := self.reported[at], Data):
            return new
        slot = next((n for n, each in enumerate(own.values) if not math.isfinite(each)), 0)
        return Data(own.shape, (*own.values[:slot], new, *own.values[slot + 1 :]))

    def keeps_ties(self, given: Input) -> bool:
        """Whether sizes and shapes that are equal in the script still are."""
        became: dict[object, object] = {}
        for literal, value in zip(self.literals, given, strict=True):
            old, new = sizes_in(literal.kind, literal.value), sizes_in(literal.kind, value)
            pairs: list[tuple[Any, Any]] = [(tuple(old), tuple(new))] if len(old) > 1 else []
            pairs += [p for p in zip(old, new, strict=False) if p[0] > 1 and len(old) == len(new)]
            if any(became.setdefault(before, after) != after for before, after in pairs):
                return False
        return True

    def _resize(
        self, given: Input, at: int, choose: Choose, *, is_tied: bool
    ) -> tuple[Hashable, dict[int, Any]]:
        literal = self.literals[at]
        sizes = (given[at],) if literal.kind is Kind.SIZE else shape_of(given[at])
        slots = [n for n, size in enumerate(sizes) if size is not None and size != -1]
        if not (slots or literal.kind is Kind.SIZE):
            return None, {}
        old = sizes[slot := choose(slots or [0])]
        others = [n for m, v in zip(self.literals, given, strict=True) for n in sizes_in(m.kind, v)]
        near = (old + 1, old - 1, 2 * old, old // 2, old // 10)
        products = [a * b for a, b in combinations(others[:8], 2)]
        others = choose((others, products, self._opposite(given, slot, len(sizes), old))) or others
        hints, wide = self._whole_hints(), range(1, choose((16, 16, 100)))
        new = _rounded(
            choose(choose((_SMALL, _SMALL, _LARGE, near, others, hints or _SMALL, wide)))
        )
        may_be_negative = literal.kind is Kind.SIZE and literal.value < 0
        new = new * choose((-1, 1)) if may_be_negative else abs(new)
        key = slot - len(sizes), min(new, 2)
        if not is_tied or old <= 1:
            own = tuple(new if n == slot else size for n, size in enumerate(sizes))
            equal = self._equal_shapes(given, at) if is_tied or choose((True, False)) else [at]
            return key, {n: self._shaped(given, n, own) for n in equal}
        changed = {}
        for n, each in enumerate(self.literals):
            if old in sizes_in(each.kind, given[n]):
                shape = (given[n],) if each.kind is Kind.SIZE else shape_of(given[n])
                changed[n] = self._shaped(given, n, tuple(new if s == old else s for s in shape))
        return key, changed

    def _opposite(self, given: Input, slot: int, rank: int, own: int) -> list[int]:
        """The other sizes at that place of each array, counted from the front or from the back."""
        pairs = zip(self.literals, given, strict=True)
        shapes = [sizes_in(each.kind, value) for each, value in pairs if each.kind in _ARRAYS]
        found = (s[at] for s in shapes for at in (slot, slot - rank) if -len(s) <= at < len(s))
        return [size for size in found if size != own]

    def _whole_hints(self) -> list[int]:
        return [int(each) for each in self.hints if each == int(each)]

    def _change_rank(
        self, given: Input, at: int, choose: Choose, *, is_tied: bool
    ) -> tuple[Hashable, dict[int, Any]]:
        where, size = choose((0, 1, -1)), choose((None, None, None, 1, 2, 3))
        every = [n for n, each in enumerate(self.literals) if each.kind in _ARRAYS]
        changed = {}
        if (model := choose(every)) not in self._equal_shapes(given, at) and choose((True, False)):
            return ("as", model), {at: self._shaped(given, at, shape_of(given[model]))}
        for n in choose((self._equal_shapes(given, at), every)) if is_tied else [at]:
            shape = list(shape_of(given[n]))
            if size:
                shape.insert(len(shape) if where == -1 else where, size)
            elif len(shape) > (self.literals[n].kind is Kind.DATA):
                del shape[min(where, len(shape) - 1)]
            changed[n] = self._shaped(given, n, tuple(shape))
        return ("rank", where, bool(size), len(changed)), changed

    def _equal_shapes(self, given: Input, at: int) -> list[int]:
        if self.literals[at].kind is Kind.SIZE:
            return [at]
        arrays = (n for n, each in enumerate(self.literals) if each.kind in _ARRAYS)
        return [n for n in arrays if shape_of(given[n]) == shape_of(given[at])]

    def _shaped(self, given: Input, at: int, shape: tuple[int, ...]) -> Any:
        kind = self.literals[at].kind
        if kind is not Kind.DATA:
            return shape[0] if kind is Kind.SIZE else shape
        if not _can_be_written(shape) or math.prod(shape) > self._most(at):
            return given[at]
        return given[at].resized(shape, self.reported[at].values)

    def _other_value(self, given: Input, at: int, choose: Choose) -> tuple[Hashable, Any]:
        kind, value = self.literals[at].kind, given[at]
        if kind is Kind.DTYPE:
            return (new := choose(choose((FLOATS, DTYPES)))), new
        if kind is Kind.FLOAT:
            return _sort_of(new := self._number(value, choose)), new
        if kind is Kind.AXIS:
            new = self._axis(self.reported[at], len(self.array(given)), choose)
            return (new is None, 0 in axes_of(new), len(axes_of(new))), new
        if kind is Kind.DATA and value.values:
            own = self.reported[at].values
            if (how := choose(("one", "one", "one", "order", "any", "sign"))) != "one":
                return how, Data(value.shape, _all_changed(how, value.values, own, choose))
            like = choose(value.values) if len(set(map(type, own))) == 1 else 1.0
            new, slot = self._number(like, choose), choose(range(len(value.values)))
            values = (new if n == slot else old for n, old in enumerate(value.values))
            return _sort_of(new), Data(value.shape, tuple(values))
        return None, value if kind is Kind.DATA else not value

    def _number(self, like: float, choose: Choose) -> float:
        if isinstance(like, bool):
            return not like
        if isinstance(like, int):
            usual = (0, 1, 2, 3, 5, -1, -4, like + 1, like - 1, 2 * like, 100)
            return _rounded(choose(choose((usual, usual, self._whole_hints() or usual))))
        near = [float(f"{like * factor:.2g}") for factor in (-1, 0.5, 2, 10)]
        hints = [float(f"{each:.2g}") for each in self.hints] or near
        return float(choose(choose((_USUAL_FLOATS, _TENTHS, _SPECIAL_FLOATS, near, hints))))

    def _axis(self, own: Any, rank: int, choose: Choose) -> Any:
        if not rank:
            return own
        if not isinstance(own, tuple):
            return choose((*range(-rank, rank), -1, None))
        is_an_order = len(own) == len(self.array(self.reported)) > 1
        left, chosen = list(range(rank)), []
        for _ in range(rank if is_an_order else choose((len(own), choose(range(1, rank + 1))))):
            chosen += [left.pop(choose(range(len(left))))] if left else []
        if not is_an_order and choose(_SMALL) > 1:
            chosen.sort()
        signs = choose(((0,), (rank,), (0, rank)))
        return tuple(each - choose(signs) for each in chosen)

    def _with_valid_axes(self, given: Input) -> Input:
        rank, found = len(self.array(given)), list(given)
        for at, literal in enumerate(self.literals):
            if literal.kind is Kind.AXIS and given[at] is not None and rank:
                valid = {n % rank: n for n in axes_of(given[at]) if -rank <= n < rank}
                if len(axes_of(literal.value)) == len(self.array(self.reported)) > 1:
                    valid |= {n: n for n in range(rank) if n not in valid}
                axes = tuple(valid.values()) or (-1,)
                found[at] = axes if isinstance(given[at], tuple) else axes[0]
        return tuple(found)

    def _most(self, at: int) -> int:
        literal = self.literals[at]
        own = math.prod(abs(size) or 1 for size in sizes_in(literal.kind, literal.value))
        usual = {Kind.DATA: _MOST_WRITTEN, Kind.SIZE: 256}.get(literal.kind, MOST_ELEMENTS)
        return max(usual, 2 * own)

    def _fits(self, given: Input) -> bool:
        for at, (literal, value) in enumerate(zip(self.literals, given, strict=True)):
            sizes = sizes_in(literal.kind, value)
            most_axes = max(_MOST_AXES, len(sizes_in(literal.kind, literal.value)))
            if math.prod(abs(n) or 1 for n in sizes) > self._most(at) or len(sizes) > most_axes:
                return False
        has_axes = any(each.kind is Kind.AXIS for each in self.literals)
        return bool(self.array(given)) or not has_axes

    def _edges(self, given: Input) -> set[Edge]:
        found = set()
        for literal, value in zip(self.literals, given, strict=True):
            sizes, own = sizes_in(literal.kind, value), sizes_in(literal.kind, literal.value)
            numbers, usual = (
                _numbers_in(literal.kind, value),
                _numbers_in(literal.kind, literal.value),
            )
            has = {
                Edge.EMPTY: 0 in sizes,
                Edge.ONE: sizes.count(1) > own.count(1),
                Edge.SPECIAL: any(_sort_of(each) in ("nan", "extreme") for each in numbers),
                Edge.DTYPE: literal.kind is Kind.DTYPE and value != literal.value,
                Edge.VALUES: not set(map(repr, numbers)) <= set(map(repr, usual)),
            }
            found |= {edge for edge in has if has[edge]}
        return found


def axes_of(value: Any) -> tuple[int, ...]:
    return value if isinstance(value, tuple) else () if value is None else (value,)


def _all_changed(
    how: str, values: Sequence[float], own: Sequence[float], choose: Choose
) -> tuple[float, ...]:
    """In another order, with the other sign, or drawn from themselves and the script's `own`."""
    left = list(values)
    if how == "order":
        return tuple(left.pop(choose(range(len(left)))) for _ in values)
    if how == "sign":
        return tuple(not each if isinstance(each, bool) else 0 - each for each in values)
    return tuple(choose((*values, *own)) for _ in values)


def _can_be_written(shape: tuple[int, ...]) -> bool:
    """As nested lists, which cannot say what lies below an empty one."""
    return bool(shape) and not {None, -1} & {*shape} and 0 not in shape[:-1] and min(shape) >= 0


def _numbers_in(kind: Kind, value: Any) -> Sequence[float]:
    return value.values if kind is Kind.DATA else [value] if kind is Kind.FLOAT else []


def _sort_of(number: float) -> str:
    if number != number or not number:
        return "nan" if number else "zero"
    if not 1e-9 < abs(number) < 1e9:
        return "extreme"
    return "negative" if number < 0 else "small" if number <= 1 else "large"


def _aligned(size: int) -> int:
    """The next multiple of 16, or one more than a size that is such a multiple."""
    return size + (-size % 16 or 1)


def is_exact(size: int) -> bool:
    """Whether the sizes next to it are tried too."""
    return abs(size) <= 256 or any((abs(size) + step).bit_count() == 1 for step in (-1, 0, 1))


def _rounded(size: int) -> int:
    """Large sizes have two digits, or lie at a power of two, so that a threshold can settle."""
    return size if is_exact(size) else int(float(f"{size:.2g}"))
