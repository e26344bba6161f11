"""The kinds of literal that are varied, and how their values are written."""

import ast
import math
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

FLOATS = ("float32", "float64", "float16", "bfloat16")
INTEGERS = ("int32", "int64", "int16", "int8", "uint8", "uint16", "uint32", "uint64")
DTYPES = (*FLOATS, *INTEGERS, "bool", "complex64", "complex128")

Input = tuple[Any, ...]  # a value for each literal


class Kind(Enum):
    SHAPE = auto()  # a tuple of sizes, of which None and -1 are held
    SIZE = auto()  # any whole number
    AXIS = auto()  # a number, a tuple of them, or None
    DTYPE = auto()
    FLAG = auto()
    FLOAT = auto()
    DATA = auto()
    ARGUMENT = auto()  # whether a keyword argument is given, or left at its default


class Data(NamedTuple):
    """Numbers in nested lists."""

    shape: tuple[int, ...]
    values: tuple[float, ...]

    def resized(self, shape: tuple[int, ...], filler: tuple[float, ...]) -> "Data":
        own = self.values or filler or (1,)
        return Data(shape, tuple(own[at % len(own)] for at in range(math.prod(shape))))


class Form(Enum):
    PLAIN = auto()
    LIST = auto()
    ARGUMENTS = auto()  # rand(2, 3)
    PRODUCT = auto()  # the 6 of arange(6).reshape(2, 3)


@dataclass(frozen=True)
class Place:
    start: int  # in bytes
    end: int
    text: str
    node: ast.AST
    form: Form = Form.PLAIN


@dataclass(frozen=True)
class Literal:
    kind: Kind
    name: str  # as a rule calls it
    value: Any
    line: int
    # Its own, and then those that follow it, as in the code for the expected value.
    places: tuple[Place, ...]
    is_of_main: bool = False  # a default of main()

    @property
    def text(self) -> str:
        return " ".join(self.places[0].text.split())

    def written(self, value: Any, place: Place | None = None) -> str:
        place = place or self.places[0]
        if repr(value) == repr(self.value):
            return place.text
        if self.kind is Kind.ARGUMENT:
            return "**{}"
        if self.kind is Kind.DTYPE:
            owner, dot, _ = place.text.rpartition(".")
            return f"{owner}.{value}" if dot else f"{place.text[-1]}{value}{place.text[-1]}"
        if place.form is Form.PRODUCT:
            return str(math.prod(value))
        if place.form is Form.ARGUMENTS:
            return ", ".join(map(str, value)) or "*()"
        if isinstance(value, Data):
            value = np.array(value.values, object).reshape(value.shape).tolist()
        return _source(value, place.form is Form.LIST)


def shape_of(value: Any) -> tuple[Any, ...]:
    return value.shape if isinstance(value, Data) else tuple(value)


def sizes_in(kind: Kind, value: Any) -> list[int]:
    if kind in (Kind.SHAPE, Kind.DATA):
        return [size for size in shape_of(value) if size is not None and size >= 0]
    return [value] if kind is Kind.SIZE else []


def _source(value: Any, as_list: bool) -> str:
    if isinstance(value, tuple | list):
        inside = ", ".join(_source(each, as_list) for each in value)
        return f"[{inside}]" if as_list else f"({inside}{',' * (len(value) == 1)})"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return repr(value)
