"""Rewrites a script's syntax tree, so that each statement leaves a mark when it runs.

A function that the script hands to other code stays as it is. Numba and torch.compile translate
its bytecode, and cloudpickle sends it to another process, and a mark would change what they do.
"""

import ast

from _repro_syntax import FUNCTIONS, lines, names, walk

MYPY = False
if MYPY:
    from typing import Any, List

# The name of a builtin. It is gone when a generator is cleaned up at exit.
HOOK = "_repro_lines"
RAN = b"1"[0]
MARK = "try: %s.marks[%%d] = %r\nexcept NameError: pass" % (HOOK, RAN)
NOTE = "try: %s.note_caught()\nexcept NameError: pass" % HOOK


def handed_over(tree):
    # type: (Any) -> List[Any]
    """The functions that something other than the script's own calls, or a test runner, may run."""
    functions = walk([tree], FUNCTIONS)
    callees = {call.func for call in walk([tree], ast.Call)}
    passed_on = [name.id for name in walk([tree], ast.Name) if name not in callees]
    methods = walk(walk([tree], ast.ClassDef), FUNCTIONS)
    found = walk([tree], ast.Lambda)
    for function in functions:
        is_method = function in methods and not function.name.startswith("test")
        if function.decorator_list or function.name in passed_on or is_method:
            found.append(function)
    for outer in found:  # it grows
        inside = walk([outer], FUNCTIONS)
        used = names([outer]) + [node.attr for node in walk([outer], ast.Attribute)]
        found += [f for f in functions if f not in found and (f in inside or f.name in used)]
    return found


def add_marks(tree, spared, with_lines):
    # type: (Any, List[Any], bool) -> List[Any]
    """Returns the statements that got a mark. Handlers also report what they catch."""
    nodes = [tree]
    for node in nodes:  # it grows
        nodes += [child for child in ast.iter_child_nodes(node) if child not in spared]
    marked = []  # type: List[Any]
    for node in nodes:
        for field in ("body", "orelse", "finalbody"):
            block = getattr(node, field, None)
            if with_lines and isinstance(block, list) and not isinstance(node, ast.ClassDef):
                marked += filter(does_something, block)
                setattr(node, field, [step for each in block for step in with_mark(each)])
        if isinstance(node, ast.ExceptHandler):
            node.body.insert(0, code(NOTE, node.body[0]))
        elif isinstance(node, ast.With) and suppresses(node):
            node.body = [noting_errors(node.body)]
    return marked


def with_mark(statement):
    # type: (Any) -> List[Any]
    if not does_something(statement):
        return [statement]
    return [code(MARK % statement.lineno, statement), statement]


def does_something(statement):
    # type: (Any) -> bool
    """A docstring and an import from __future__ must stay first."""
    if isinstance(statement, ast.Expr):
        return type(statement.value).__name__ not in ("Str", "Constant")
    return getattr(statement, "module", None) != "__future__"


def suppresses(statement):
    # type: (Any) -> bool
    managers = [item.context_expr for item in getattr(statement, "items", [statement])]
    return any("'suppress'" in ast.dump(manager) for manager in managers)


def noting_errors(block):
    # type: (List[Any]) -> Any
    # Old Pythons need line numbers that never go back.
    last = max(walk(block, ast.stmt), key=lambda statement: max(lines(statement)))
    wrapper = code("try: pass\nexcept Exception: raise", last)
    wrapper.body = block
    wrapper.handlers[0].body.insert(0, code(NOTE, last))
    return ast.copy_location(wrapper, block[0])


def code(text, place):
    # type: (str, Any) -> Any
    statement = ast.parse(text).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, place)
    return statement
