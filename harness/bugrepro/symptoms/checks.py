"""A script's checks, and the statements that decide whether they fail. No I/O."""

import ast
import functools
import re
from collections.abc import Iterator, Sequence

from bugrepro.symptoms.source import names_in, parse

_SCOPES = (ast.Module, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_TRIES = (ast.Try, ast.TryStar)
_ONLY_FAILS = re.compile(r"raise\b|assert (False|0)($|,)|([\w.]+\.)?(fail|exit|abort)\(")
_TELLS = re.compile(r"(print|(warnings\.)?warn|logging\.warning)\(")
_ASSERTS = re.compile(r"raise AssertionError|([\w.]+\.)?assert")


def statements(source: bytes) -> list[ast.stmt]:
    """Each before those that it holds. None for a script that this Python cannot read."""
    return [node for node in _parents(source) if isinstance(node, ast.stmt)]


def header(statement: ast.stmt) -> list[ast.AST]:
    """The parts of a statement, without the blocks that it holds."""
    blocks = (ast.stmt, ast.ExceptHandler, ast.match_case)
    return [part for part in ast.iter_child_nodes(statement) if not isinstance(part, blocks)]


def asserts(statement: ast.AST) -> bool:
    return _begins_with(_ASSERTS, statement)


def only_complains(source: bytes, line: int) -> bool:
    return any(_only_complains(source, each) for each in _around(source, line)[-1:])


def is_in_a_function(source: bytes, line: int) -> bool:
    functions = (ast.FunctionDef, ast.AsyncFunctionDef)
    return any(isinstance(each, functions) for each in _around(source, line)[:-1])


def lines_that_decide(source: bytes, path: Sequence[int]) -> list[int]:
    """What must run for a failure to get its chance. `path` leads to it, outermost first.

    A release that is right comes to the `if` of `if wrong: raise`, and never to the `raise`.
    """
    if not parse(source):
        return []
    steps = [_around(source, line)[-1] for line in path if _around(source, line)]
    needed: list[int] = []
    always_fails = bool(steps) and _only_complains(source, steps[-1])
    for step in reversed(steps):
        guard = _guard(source, step, always_fails)
        always_fails = guard is None
        if guard is not step:
            needed = []  # what it calls need not run either
        if guard:
            needed.insert(0, guard.lineno)
    return needed


def expects_an_error(source: bytes, lines: Sequence[int]) -> bool:
    """Whether the script checks the error that it caught, on its way through these lines."""
    around = [statement for line in lines for statement in _around(source, line)]
    if any(re.search(r"[rR]aises", ast.unparse(part)) for each in around for part in header(each)):
        return True
    guards = [_guard_of_check(source, each) for each in statements(source) if is_check(each)]
    checked = {name for guard in guards if guard for name in names_in(*header(guard))}
    attempts = [each for each in around if isinstance(each, _TRIES)]
    return any(each in guards or checked & _flags(source, each) for each in attempts)


def catch_all_around(source: bytes, lines: Sequence[int]) -> ast.ExceptHandler | None:
    """The innermost handler around these lines that takes every exception."""
    attempts = [s for line in lines for s in _around(source, line) if isinstance(s, _TRIES)]
    for handler in (each for attempt in reversed(attempts) for each in attempt.handlers):
        if not handler.type or names_in(handler.type) & {"Exception", "BaseException"}:
            return handler
    return None


def decides_check(source: bytes, handler: ast.ExceptHandler, line: int) -> bool:
    """Whether the check at this line looks at whether that handler ran."""
    guards = [_guard_of_check(source, each) for each in _around(source, line)[-1:]]
    flags = _flags(source, _parents(source)[handler])
    return any(flags & names_in(*header(guard)) for guard in guards if guard)


def _only_complains(source: bytes, statement: ast.stmt) -> bool:
    """Whether it fails, or tells of what an `if` has found: `if n != 2: print("wrong:", n)`."""
    if not (isinstance(statement, ast.Expr) and _begins_with(_TELLS, statement)):
        return _begins_with(_ONLY_FAILS, statement)
    tests = [outer.test for _, outer in _nesting(source, statement) if isinstance(outer, ast.If)]
    told = getattr(statement.value, "args", [])
    asks_more = any(isinstance(n, ast.Call | ast.Attribute) for arg in told for n in ast.walk(arg))
    return bool(tests) and not asks_more and names_in(*told) <= names_in(*tests)


def _guard_of_check(source: bytes, check: ast.stmt) -> ast.stmt | None:
    return _guard(source, check, _begins_with(_ONLY_FAILS, check))


def _guard(source: bytes, statement: ast.stmt, always_fails: bool) -> ast.stmt | None:
    """The statement that decides for this one. None if that is up to the function's caller."""
    parents = _parents(source)
    for inner, outer in reversed(list(_nesting(source, statement))):
        if isinstance(outer, _TRIES):
            may_refuse = any(is_check(node) for each in outer.handlers for node in ast.walk(each))
            if inner in outer.handlers or (inner in outer.orelse and may_refuse):
                return outer
    if not always_fails:
        return statement
    for _, outer in _nesting(source, statement):
        is_elif = isinstance(above := parents[outer], ast.If) and above.orelse == [outer]
        if isinstance(outer, ast.stmt) and not (is_elif or isinstance(outer, ast.With)):
            return outer
    # It is reached unless an earlier block leaves the function.
    scope = parents[statement]
    earlier = [each for each in getattr(scope, "body", ()) if each.lineno < statement.lineno]
    blocks = [each for each in earlier if hasattr(each, "body") and not isinstance(each, _SCOPES)]
    return blocks[-1] if blocks else None


def _flags(source: bytes, attempt: ast.AST) -> set[str]:
    """The names that tell later code whether this `try` failed."""
    assignments = [each for each in statements(source) if isinstance(each, ast.Assign)]
    inside = set(ast.walk(attempt))
    flags = names_in(*(a for a in assignments if a in inside and isinstance(a.value, ast.Constant)))
    for node in (n for handler in getattr(attempt, "handlers", ()) for n in ast.walk(handler)):
        if isinstance(node, ast.Assign):
            flags |= names_in(*node.targets)
        elif isinstance(node, ast.Attribute) and node.attr == "append":
            flags |= names_in(node)
        elif isinstance(node, ast.Return) and node.value:
            functions = {getattr(each, "name", "") for each in _around(source, node.lineno)}
            results = [t for a in assignments if names_in(a.value) & functions for t in a.targets]
            flags |= functions | names_in(*results)
    return flags


def is_check(node: ast.AST) -> bool:
    return asserts(node) or _begins_with(_ONLY_FAILS, node)


def _begins_with(regex: re.Pattern[str], node: ast.AST) -> bool:
    is_simple = isinstance(node, ast.Assert | ast.Raise | ast.Expr)
    return is_simple and bool(regex.match(ast.unparse(node)))


def _around(source: bytes, line: int) -> list[ast.stmt]:
    return [each for each in statements(source) if each.lineno <= line <= (each.end_lineno or 0)]


def _nesting(source: bytes, node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
    """Each node with its parent, from this one outwards to the edge of its function."""
    while not isinstance(parent := _parents(source)[node], _SCOPES):
        yield node, parent
        node = parent


@functools.lru_cache(maxsize=64)
def _parents(source: bytes) -> dict[ast.AST, ast.AST]:
    nodes = ast.walk(tree) if (tree := parse(source)) else ()
    return {child: node for node in nodes for child in ast.iter_child_nodes(node)}
