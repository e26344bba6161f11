"""Tells from where a literal stands what it is: a shape, an axis, data, or something to hold.

A wrong guess costs only inputs that turn out to be invalid.
"""

import ast
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from bugrepro.triggers.literals import DTYPES, Data, Kind


def _words(text: str) -> re.Pattern[str]:
    return re.compile(f"(?i)({'|'.join(text.split())})")


_HELD_NAMES = _words(
    r".*seed.* .*_state .*tol(erance)? eps(ilon)? verbose decimal places .*version port timeout "
    r"\w*workers \w*threads n_jobs .*_multiprocessing strict equal_nan exist_ok"
)
_HELD_CALLS = _words(
    r".*seed RandomState default_rng PRNGKey key print exit sleep round open chmod kill "
    r".*printoptions update .*_floatx .*_default_dtype"
)
_AXIS_NAMES = _words(r"(.*_)?ax[ie]s\d? (start_|end_)?dims?\d? perm")
_TAKE_AN_AXIS = _words(
    r"(reduce_|nan)?(sum|mean|max|min|prod|var|std|all|any) arg(max|min|sort) cum(sum|prod) "
    r"(log_)?softmax (un)?squeeze expand_dims concat(enate)? cat stack transpose permute flip"
)
_SHAPE_NAMES = _words(r".*shape sizes? dims")
_TAKE_A_SHAPE = _words(
    r"zeros ones empty full fill reshape view Input(Layer)? TensorSpec build data "
    r"broadcast_to tile (random_|standard_)?(normal|uniform) random(_sample)? randn?"
)
TAKE_SIZES_IN_A_ROW = _words(r"randn? reshape view")
COUNT_UP = _words(r"a?range linspace")
_TAKE_DATA = _words(rf"(as)?array constant (\w+_)?tensor Variable Series Matrix {' '.join(DTYPES)}")
_SPECIAL = re.compile(r"(?i)(?:\w+\.)?(inf|nan)|float\('([+-]?(?:inf|nan|infinity))'\)")
_MOST_AXES = 6
_MOST_VALUES = 1000


@dataclass(frozen=True)
class Role:
    """One use of a value."""

    name: str = ""  # of the keyword or the variable
    callee: str = ""  # only of a positional argument
    comes_first: bool = False  # in the call of a module's function, which takes its array there

    @property
    def is_held(self) -> bool:
        return bool(_HELD_NAMES.fullmatch(self.name) or _HELD_CALLS.fullmatch(self.callee))


def makes_an_array(callee: str) -> bool:
    return bool(_TAKE_A_SHAPE.fullmatch(callee) or _TAKE_DATA.fullmatch(callee))


def value_of(node: ast.AST) -> Any:
    """Raises ValueError unless it is numbers, None, a flag or a dtype."""
    if isinstance(node, ast.Tuple | ast.List):
        return tuple(map(value_of, node.elts))
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        if type(number := value_of(node.operand)) in (int, float):
            return -number
    elif isinstance(node, ast.Constant):
        if isinstance(node.value, int | float | None) or node.value in DTYPES:
            return node.value
    elif isinstance(node, ast.Attribute) and node.attr in DTYPES:
        return node.attr
    elif isinstance(node, ast.Attribute | ast.Call) and (
        found := _SPECIAL.fullmatch(ast.unparse(node))
    ):
        return float(found[1] or found[2])
    raise ValueError


def kind_of(value: Any, roles: list[Role], *, is_list: bool) -> tuple[Kind, Any] | None:
    """With the value as that kind has it. None for what is no one literal, such as mixed lists."""

    def has(names: re.Pattern[str] | None, callees: re.Pattern[str]) -> bool:
        return any(
            callees.fullmatch(r.callee) or (names and names.fullmatch(r.name)) for r in roles
        )

    if isinstance(value, bool | str | float):
        return {bool: Kind.FLAG, str: Kind.DTYPE, float: Kind.FLOAT}[type(value)], value
    flat = value if isinstance(value, tuple) else (value,)
    is_whole = all(each is None or type(each) is int for each in flat)
    is_small = is_whole and all(abs(each or 0) < _MOST_AXES for each in flat)
    is_an_axis = any(
        _AXIS_NAMES.fullmatch(r.name) or (_TAKE_AN_AXIS.fullmatch(r.callee) and not r.comes_first)
        for r in roles
    )
    if is_an_axis and is_small and flat and (value is None or None not in flat):
        return Kind.AXIS, value
    if not isinstance(value, tuple):
        return None if value is None else (Kind.SIZE, value)
    if is_whole and all((each or 0) >= -1 for each in flat):
        looks_like_one = None in flat or not (is_list or -1 in flat or has(None, _TAKE_DATA))
        if has(_SHAPE_NAMES, _TAKE_A_SHAPE) or looks_like_one:
            return Kind.SHAPE, value
    array = np.array(value, object)
    numbers = tuple(array.flat)
    if 0 < len(numbers) <= _MOST_VALUES and all(isinstance(n, int | float) for n in numbers):
        return Kind.DATA, Data(array.shape, numbers)
    return None
