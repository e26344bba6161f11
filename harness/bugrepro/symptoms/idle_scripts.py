"""Finds scripts that would pass without checking anything, by reading them."""

import ast
import functools
import re
from collections.abc import Iterator, Mapping

from bugrepro.symptoms.source import parse

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_OR_WATCH = "or say what is wrong with --watch output, warning, time or memory."
# With one of these, a function can run although its name is written nowhere else.
_FINDS_FUNCTIONS = re.compile(
    rb"\b(globals|locals|vars|eval|exec|Fire|testmod|TextTestRunner|run_tests|discover)\(|"
    rb"\w\.main\(|sys\.modules|\bimport\b.*\bmain\b"
)


@functools.lru_cache(maxsize=64)
def never_runs(source: bytes) -> str | None:
    """Why the script's reaching its end would show nothing, with the remedy."""
    if (tree := parse(source)) is None:
        return None
    if all(isinstance(n, ast.Expr) and isinstance(n.value, ast.Constant) for n in tree.body):
        return "the script is empty"
    defined = {n.name: n for n in tree.body if isinstance(n, (*_FUNCTIONS, ast.ClassDef))}
    top = [node for node in _live(tree) if not isinstance(node, ast.Module)]
    if _FINDS_FUNCTIONS.search("\n".join(ast.unparse(n) for n in top if _is_simple(n)).encode()):
        return None
    reached, waiting = set(), _mentioned(top, defined)
    while waiting:
        reached.add(name := waiting.pop())
        if _FINDS_FUNCTIONS.search(ast.unparse(defined[name]).encode()):
            return None
        waiting |= _mentioned(list(ast.walk(defined[name])), defined) - reached
    steps = [node for node in top if isinstance(node, ast.Call | ast.Assert)]
    calls = any(not ast.unparse(node).startswith("print(") for node in steps)
    for name, node in sorted(defined.items(), key=lambda pair: not _is_test(pair[1])):
        decorators = " ".join(map(ast.unparse, node.decorator_list))
        registered = decorators and calls and not re.search("pytest|mock|unittest", decorators)
        if name in reached or registered:
            continue
        if _is_test(node):
            return f"the script defines {name}, and nothing runs it. Call it at the end"
        idle = not reached and not any(isinstance(each, ast.Assert) for each in top)
        if isinstance(node, _FUNCTIONS) and idle and (not calls or _asserts(node)):
            return f"the script defines {name}(), and never calls it. Call it at the end"
    return None


def leaves_tests_to_a_runner(source: bytes) -> bool:
    idle = re.match(r"the script defines (\w+), and nothing runs it", never_runs(source) or "")
    calls_pytest = re.search(rb"(?m)^[^#\n]*\bpytest\.main\(\[[^]]*__file__", source)
    return bool(calls_pytest or (idle and idle[1] != "main"))


def is_test(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    return bool(re.match("test($|[_A-Z0-9])", function.name))


def advice_on_passing(source: bytes) -> str | None:
    """For a script that passes where it should fail: what in it could be the reason."""
    if (tree := parse(source)) is None:
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.ExceptHandler) and not _asserts(node):
            caught = ast.unparse(node.type) if node.type else "every exception"
            if not re.fullmatch(r"\(?((ImportError|ModuleNotFoundError)\W*)+", caught):
                return f"It catches {caught} at line {node.lineno}: let that through, {_OR_WATCH}"
    if not _asserts(tree):
        return f"It asserts nothing, so a wrong value would pass: add an assert, {_OR_WATCH}"
    return None


def _asserts(tree: ast.AST) -> bool:
    return any(
        isinstance(node, ast.Assert | ast.Raise)
        or (isinstance(node, ast.Call) and re.search("assert|exit|fail", ast.unparse(node.func)))
        for node in ast.walk(tree)
    )


def _is_test(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    if isinstance(node, ast.ClassDef):
        named = "Test" in " ".join([node.name, *map(ast.unparse, node.bases)])
        return named and any(isinstance(n, _FUNCTIONS) and _is_test(n) for n in node.body)
    return node.name == "main" or is_test(node)


def _is_simple(node: ast.AST) -> bool:
    return isinstance(node, ast.stmt) and not hasattr(node, "body")


def _live(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that run when the script does, less the bodies of functions and classes."""
    yield node
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.If):
        test = ast.unparse(node.test)
        if re.fullmatch(r"__name__ == '(?!__main__')\w*'|'\w*' == '__main__'|False|0", test):
            children = list(node.orelse)
    for child in children:
        if not isinstance(child, (*_FUNCTIONS, ast.ClassDef)):
            yield from _live(child)


def _mentioned(nodes: list[ast.AST], defined: Mapping[str, ast.stmt]) -> set[str]:
    """A name that stands alone does nothing, nor does a coroutine that is not awaited."""
    idle = set()
    for node in nodes:
        if isinstance(node, ast.Expr):
            called = node.value.func if isinstance(node.value, ast.Call) else None
            function = defined.get(getattr(called, "id", ""))
            lazy = isinstance(function, ast.AsyncFunctionDef) and not function.decorator_list
            idle.add(called if lazy else node.value)
    return {n.id for n in nodes if isinstance(n, ast.Name) and n not in idle} & defined.keys()
