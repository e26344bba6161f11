"""Tells a script that ends with sys.exit(0) from one that left early."""

import ast
import os

MYPY = False
if MYPY:
    from typing import Any, Dict, Iterator, List, Sequence

# These exit on a script's behalf, after running all of it.
RUNNERS = ("_sitebuiltins>", "/_sitebuiltins.py", "/site.py", "/unittest/main.py", "/absl/app.py")
ENDS = (ast.Expr, ast.Return, ast.Raise)


def is_the_end(path, stack):
    # type: (str, List[Dict[str, Any]]) -> bool
    name = os.path.basename(path)
    if not stack or not (stack[-1]["file"] == name or stack[-1]["file"].endswith(RUNNERS)):
        return False
    with open(path, "rb") as file:
        tree = ast.parse(file.read())
    for frame in stack:
        if frame["file"] != name:
            continue
        bodies = [tree.body] if frame["function"] == "<module>" else []
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef) and node.name == frame["function"]:
                bodies.append(node.body)
        # An assertion or an assignment whose call has exited is itself left undone.
        ends = [last for body in bodies for last in last_statements(body) if type(last) in ENDS]
        if not any(frame["line"] in lines(last) for last in ends):
            return False
    return True


def last_statements(body):
    # type: (Sequence[Any]) -> Iterator[Any]
    """Those after which nothing of the body is left to run."""
    for last in body[-1:]:
        if isinstance(last, (ast.For, ast.While)):
            continue
        blocks = [getattr(last, field, []) for field in ("body", "orelse", "finalbody")]
        if hasattr(last, "handlers") and last.orelse:
            blocks.pop(0)  # a try's else is still to come
        blocks += [handler.body for handler in getattr(last, "handlers", [])]
        if not any(blocks):
            yield last
        for block in blocks:
            for statement in last_statements(block):
                yield statement


def lines(statement):
    # type: (Any) -> List[int]
    return [node.lineno for node in ast.walk(statement) if hasattr(node, "lineno")]
