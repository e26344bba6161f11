"""Tells what a script catches. One that skips its work is quick, and gives no warning."""

import ast
import sys

MYPY = False
if MYPY:
    from typing import Any, Set

HOOK = "_repro_caught"
builtins = sys.modules.get("builtins") or sys.modules["__builtin__"]  # type: Any


def watched(tree, caught):
    # type: (Any, Set[str]) -> Any
    """The tree, with a call at the start of each handler that adds to `caught`."""

    def note():
        # type: () -> None
        kind = sys.exc_info()[0]
        if kind and not issubclass(kind, (ImportError, StopIteration)):
            caught.add(kind.__name__)

    setattr(builtins, HOOK, note)
    waiting = [tree]
    for node in waiting:
        # A decorator may compile the function, and knows nothing of the call.
        children = ast.iter_child_nodes(node)
        waiting.extend(each for each in children if not getattr(each, "decorator_list", None))
        if isinstance(node, ast.ExceptHandler):
            call = ast.parse(HOOK + "()").body[0]
            for part in ast.walk(call):
                ast.copy_location(part, node.body[0])
            node.body.insert(0, call)
    return tree
