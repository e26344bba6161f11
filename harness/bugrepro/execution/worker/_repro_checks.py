"""The values in the script's statement that failed. A bare `assert y == 6` tells none of them."""

import ast
import sys
import types

import _repro_values
from _repro_syntax import header, lines, names, walk

MYPY = False
if MYPY:
    from typing import Any, Dict, List

MAX_ITEMS = 50
PLAIN = (bool, int, float, complex, str, bytes, type(None))


def values_at(trace, path):
    # type: (Any, str) -> Dict[str, Any]
    """By name, for the script's last statement in the traceback, and an `if` around it."""
    own = None
    while trace:
        own = trace if trace.tb_frame.f_code.co_filename == path else own
        trace = trace.tb_next
    if not own:
        return {}
    with open(path, "rb") as file:
        statements = walk([ast.parse(file.read())], ast.stmt)
    around = [each for each in statements if own.tb_lineno in lines(each)]
    chosen = [each for each in around[-2:-1] if isinstance(each, ast.If)] + around[-1:]
    known = dict(own.tb_frame.f_globals, **own.tb_frame.f_locals)
    used = names([part for statement in chosen for part in header(statement)])
    return {name: known[name] for name in used if name in known}


def checked_values(trace, path):
    # type: (Any, str) -> Dict[str, str]
    """Only numbers, text and arrays."""
    found = {}
    for name, value in values_at(trace, path).items():
        try:
            found[name] = _repro_values.text(plain(value))[:1000]
        except Exception:
            pass
    return found


def modules_in_use(trace, path):
    # type: (Any, str) -> List[str]
    """The top-level modules that those values come from."""
    values = list(values_at(trace, path).values())
    for each in [each for each in values if type(each) in (list, tuple, dict)]:
        values += list(each.values() if type(each) is dict else each)[:MAX_ITEMS]
    found = [kind.__module__ for value in values for kind in type(value).__mro__]
    for value in values:
        if issubclass(type(value), types.ModuleType):
            found.append(vars(value).get("__name__", ""))
        elif issubclass(type(value), (type, types.FunctionType, types.BuiltinFunctionType)):
            found.append(value.__module__)
    return sorted({_repro_values.text(name).split(".")[0] for name in found})


def plain(value):
    # type: (Any) -> Any
    if isinstance(value, dict):
        return sorted((str(key), plain(item)) for key, item in list(value.items())[:MAX_ITEMS])
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value[:MAX_ITEMS]]
    if hasattr(value, "dtype") and hasattr(value, "shape") and "numpy" in sys.modules:
        array = sys.modules["numpy"].asarray(value)
        return [array.shape, plain(array.ravel()[:MAX_ITEMS].tolist())]
    if not isinstance(value, PLAIN):
        raise TypeError
    return value
