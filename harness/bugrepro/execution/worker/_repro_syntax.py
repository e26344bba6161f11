"""Questions about a script's syntax tree, in the grammar of whichever Python runs it."""

import ast

MYPY = False
if MYPY:
    from typing import Any, List, Sequence

FUNCTIONS = (ast.FunctionDef, getattr(ast, "AsyncFunctionDef", ast.FunctionDef))  # type: Any


def walk(trees, kinds):
    # type: (Sequence[Any], Any) -> List[Any]
    return [node for tree in trees for node in ast.walk(tree) if isinstance(node, kinds)]


def names(trees):
    # type: (Sequence[Any]) -> List[str]
    return [node.id for node in walk(trees, ast.Name)]


def lines(statement):
    # type: (Any) -> List[int]
    return [node.lineno for node in ast.walk(statement) if hasattr(node, "lineno")]


def header(statement):
    # type: (Any) -> List[Any]
    """The parts of a statement, without the blocks that it holds."""
    parts = ast.iter_child_nodes(statement)
    return [part for part in parts if not walk([part], ast.stmt)]
