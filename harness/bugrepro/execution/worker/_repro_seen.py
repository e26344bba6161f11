"""Takes what a script with generated inputs checks and prints. The harness edits the calls in."""

import re
import sys

import _repro_values

MYPY = False
if MYPY:
    from typing import Any, Dict, List, Tuple

MAX_VALUES = 300
MAX_NUMBERS = 64
MAX_ELEMENTS = 20 * 1000 * 1000
NUMBER = re.compile(r"(?<![\w.])-?(?:\d+\.?\d*(?:e[+-]?\d+)?|nan|inf)(?!\w)")


class Seen(object):
    def __init__(self):
        # type: () -> None
        self.values = []  # type: List[Dict[str, Any]]
        self.failed = []  # type: List[int]
        self.line, self.is_in_a_value = 0, False
        self.caught = Exception  # type: type

    def next(self):
        # type: () -> None
        """An error from now until `value` is not the check's: it may be the very bug."""
        self.is_in_a_value = True

    def value(self, line, _, value):
        # type: (int, None, Any) -> Any
        self.is_in_a_value = False
        if len(self.values) < MAX_VALUES:
            try:
                form, numbers = summary(value, 0)
            except Exception:
                form, numbers = str(getattr(value, "shape", type(value).__name__)), []
            numbers = [repr(float(each)) for each in numbers[: 4 * MAX_NUMBERS]]
            self.values.append({"line": line, "form": _repro_values.text(form), "numbers": numbers})
        return value

    def check(self, line, caught):
        # type: (int, type) -> Seen
        self.line, self.caught, self.is_in_a_value = line, caught, False
        return self

    def __enter__(self):
        # type: () -> None
        pass

    def __exit__(self, kind, _error, _trace):
        # type: (Any, Any, Any) -> bool
        has_failed = bool(kind) and issubclass(kind, self.caught) and not self.is_in_a_value
        if has_failed and self.line not in self.failed:
            self.failed.append(self.line)
        return has_failed


def summary(value, depth):
    # type: (Any, int) -> Tuple[str, List[Any]]
    """What must be the same, and the numbers that need only be close."""
    if isinstance(value, dict):
        value = [(str(key), value[key]) for key in sorted(value, key=str)]
    if isinstance(value, (list, tuple)) and depth < 4:
        parts = [summary(each, depth + 1) for each in value[:MAX_NUMBERS]]
        return "[%s]" % ", ".join(p[0] for p in parts), [n for p in parts for n in p[1]]
    if hasattr(value, "dtype") and hasattr(value, "shape") and "numpy" in sys.modules:
        return array_summary(sys.modules["numpy"], value)
    text = re.sub(r"0x[0-9a-f]+|(?<=[a-z])_\d+\b", "", _repro_values.text(value))[:2000]
    return NUMBER.sub("#", text), NUMBER.findall(text)


def array_summary(numpy, value):
    # type: (Any, Any) -> Tuple[str, List[Any]]
    form = "%s %s" % (tuple(value.shape), getattr(value.dtype, "name", value.dtype))
    if numpy.prod(tuple(value.shape)) > MAX_ELEMENTS:
        return form, []
    flat = numpy.asarray(value.detach() if hasattr(value, "detach") else value).ravel()
    flat = numpy.concatenate([flat.real, flat.imag]) if flat.dtype.kind == "c" else flat
    flat = flat.astype("float64")
    finite = numpy.where(numpy.isfinite(flat), flat, 0)
    # The weights make the sum depend on where each element is.
    total = (abs(finite) * numpy.linspace(1, 2, flat.size)).sum()
    some = flat[:: 1 + flat.size // MAX_NUMBERS].tolist()
    return form, some + [total, (flat != finite).sum()]
