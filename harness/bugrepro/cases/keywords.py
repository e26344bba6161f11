"""Keywords for main(): as data that any Python can rebuild, and as a call to paste."""

import builtins
import math
from typing import Any

from bugrepro.cases.model import Keywords


def to_wire(value: object) -> object:
    """The value as JSON data that keeps its types. Plain JSON has no tuples, bytes or NaN."""
    value = _without_numpy(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return ["int", str(int(value))]
    if isinstance(value, float):
        return ["float", repr(float(value))]
    if isinstance(value, complex):
        return ["complex", [to_wire(value.real), to_wire(value.imag)]]
    if isinstance(value, str):
        return ["text", [ord(character) for character in value]]
    if isinstance(value, bytes):
        return ["bytes", list(value)]
    if isinstance(value, dict):
        return ["dict", [[to_wire(key), to_wire(item)] for key, item in value.items()]]
    for kind in (tuple, list, set, frozenset):
        if isinstance(value, kind):
            return [kind.__name__, [to_wire(item) for item in value]]
    raise ValueError(
        f"a {type(value).__name__} cannot be sent to another Python. "
        "Use numbers, text, bytes, None, and tuples, lists or dicts of them."
    )


def from_wire(wire: Any) -> Any:
    """The reverse of to_wire. Raises ValueError or TypeError for anything else."""
    match wire:
        case None | bool():
            return wire
        case ["int", text]:
            return int(text)
        case ["float", text]:
            return float(text)
        case ["complex", parts]:
            return complex(*map(from_wire, parts))
        case ["text", points]:
            return "".join(map(chr, points))
        case ["bytes", [*numbers]]:
            return bytes(numbers)
        case ["dict", pairs]:
            return {from_wire(key): from_wire(item) for key, item in pairs}
        case ["tuple" | "list" | "set" | "frozenset" as kind, items]:
            return getattr(builtins, kind)(map(from_wire, items))
    raise ValueError("not a value that can be sent")


def as_call(keywords: Keywords) -> str:
    return f"main({', '.join(f'{name}={literal(value)}' for name, value in keywords.items())})"


def literal(value: object) -> str:
    """Python source for the value."""
    value = _without_numpy(value)
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if isinstance(value, complex):
        return f"complex({literal(value.real)}, {literal(value.imag)})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, tuple):
        return "(" + ", ".join(map(literal, value)) + ("," if len(value) == 1 else "") + ")"
    if isinstance(value, list):
        return "[" + ", ".join(map(literal, value)) + "]"
    return repr(value)


def _without_numpy(value: object) -> object:
    """A NumPy scalar as the Python value that it holds. Anything else is returned as it is."""
    is_scalar = type(value).__module__ == "numpy" and getattr(value, "shape", None) == ()
    return value.item() if is_scalar and hasattr(value, "item") else value
