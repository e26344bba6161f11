"""Finds the environment variables that a script sets for itself, without running it."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from bugrepro.symptoms.source import arguments_of, parse

_MAIN_GUARD = re.compile(r"__name__ == '__main__'|'__main__' == __name__")
_IF_UNSET = re.compile(r"'\w+' not in [\w.]*environ|not [\w.]*(environ\.get|getenv)\('\w+'\)")


@dataclass(frozen=True)
class Assignment:
    name: str
    value: str
    line: int
    imported: tuple[str, ...] = ()  # modules that are loaded by then, and so have not seen it
    only_if_unset: bool = False


def assignments_in(source: bytes) -> tuple[Assignment, ...]:
    """The script's assignments to os.environ, in order: those of a literal, and sure to run."""
    if b"environ" not in source or (tree := parse(source)) is None:
        return ()
    found: list[Assignment] = []
    imported: list[str] = []
    constants: dict[str, ast.expr] = {}
    for node, guarded in _statements_sure_to_run(tree.body, {}, only_if_unset=False):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = (getattr(node, "module", None) or alias.name for alias in node.names)
            imported += (name.split(".")[0] for name in names)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            constants[ast.unparse(target)] = constants.get(ast.unparse(node.value), node.value)
        for name, given, is_default in _variables_set_by(node):
            value = constants.get(given.id, given) if isinstance(given, ast.Name) else given
            if isinstance(value, ast.Call) and _reads_with_default(value, name):
                value, is_default = value.args[1], True
            if (text := _string_literal(value)) is not None:
                seen = tuple(dict.fromkeys(imported))
                found.append(Assignment(name, text, node.lineno, seen, guarded or is_default))
    return tuple(found)


def _statements_sure_to_run(
    body: list[ast.stmt], functions: dict[str, ast.FunctionDef], only_if_unset: bool
) -> Iterator[tuple[ast.stmt, bool]]:
    """Each statement that is sure to run, and whether it is guarded by "if the variable is unset".

    A function's body counts where it is first called.
    """
    for node in body:
        if isinstance(node, ast.FunctionDef):
            functions[node.name] = node
        elif isinstance(node, ast.Try | ast.With | ast.If):
            test = ast.unparse(node.test) if isinstance(node, ast.If) else ""
            if not test or _MAIN_GUARD.fullmatch(test):
                yield from _statements_sure_to_run(node.body, functions, only_if_unset)
            elif _IF_UNSET.fullmatch(test):
                yield from _statements_sure_to_run(node.body, functions, True)
        elif not hasattr(node, "body"):
            for call in (each for each in ast.walk(node) if isinstance(each, ast.Call)):
                if function := functions.pop(ast.unparse(call.func), None):
                    steps = [*_parameters_as_assignments(function, call), *function.body]
                    yield from _statements_sure_to_run(steps, functions, only_if_unset)
            yield node, only_if_unset


def _parameters_as_assignments(function: ast.FunctionDef, call: ast.Call) -> list[ast.stmt]:
    """The function's parameters, each as an assignment of its value in this call."""
    given = arguments_of(call, function)
    return [ast.Assign([ast.Name(name)], value) for name, value in given.items()]


def _variables_set_by(node: ast.stmt) -> Iterator[tuple[str, ast.expr, bool]]:
    """Each variable that the statement sets, its value, and whether that is only a default."""
    pairs: list[tuple[ast.expr | None, ast.expr]] = []
    method = ""
    if isinstance(node, ast.Assign):
        items = (each for each in node.targets if isinstance(each, ast.Subscript))
        pairs = [(item.slice, node.value) for item in items if _is_environ(item.value)]
    elif isinstance(node, ast.AugAssign) and _is_environ(node.target):
        if isinstance(node.value, ast.Dict):
            pairs = list(zip(node.value.keys, node.value.values, strict=True))
    elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
        if isinstance(call.func, ast.Attribute) and _is_environ(call.func.value):
            method = call.func.attr
        if method == "setdefault" and len(call.args) == 2:
            pairs = [(call.args[0], call.args[1])]
        elif method == "update":
            for table in (each for each in call.args if isinstance(each, ast.Dict)):
                pairs += zip(table.keys, table.values, strict=True)
            pairs += ((ast.Constant(each.arg), each.value) for each in call.keywords)
    for key, value in pairs:
        if (name := _string_literal(key)) and name.isidentifier():
            yield name, value, method == "setdefault"


def _reads_with_default(call: ast.Call, name: str) -> bool:
    """Whether the call is like os.environ.get(name, DEFAULT)."""
    is_lookup = ast.unparse(call.func).endswith(("environ.get", "getenv"))
    return is_lookup and len(call.args) == 2 and _string_literal(call.args[0]) == name


def _is_environ(node: ast.expr) -> bool:
    return ast.unparse(node).rpartition(".")[2] == "environ"


def _string_literal(node: ast.expr | None) -> str | None:
    value = node.value if isinstance(node, ast.Constant) else None
    return value if isinstance(value, str) and value.isprintable() else None
