"""Rewrites a script's syntax tree, so that each statement leaves a mark when it runs.

A function that the script hands to other code stays as it is. Compilers such as Numba translate
its bytecode, and cloudpickle sends it to another process, and a mark would change what they do.
"""

import ast

from _repro_syntax import FUNCTIONS, lines, names, walk

MYPY = False
if MYPY:
    from typing import Any, Dict, List, Tuple

# The name of a builtin. It is gone when a generator is cleaned up at exit.
HOOK = "_repro_lines"
RAN = b"1"[0]
MAX_LINES = 100 * 1000
MARK = "try: %s.marks[%%d] = %r\nexcept NameError: pass" % (HOOK, RAN)
MARK_WITHIN = "%s.marks.__setitem__(%%d, %r) or None" % (HOOK, RAN)
SKIPPABLE = {
    ast.ListComp: ("elt",),
    ast.SetComp: ("elt",),
    ast.GeneratorExp: ("elt",),
    ast.DictComp: ("value",),
    ast.IfExp: ("body", "orelse"),
}  # type: Dict[Any, Tuple[str, ...]]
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


def within(line):
    # type: (int) -> int
    """Where the mark is kept for the parts of a line that may be skipped although it runs."""
    return MAX_LINES + line


def add_marks_within(tree, spared):
    # type: (Any, List[Any]) -> List[int]
    """Marks the calls that a line may skip, as in `[f(x) for x in none]`. Returns their lines."""
    nodes, marked = [tree], []
    for node in nodes:  # it grows
        nodes += [child for child in ast.iter_child_nodes(node) if child not in spared]
    # pytest explains a failed assertion by these, and a mark would show in its message.
    explained = set(walk(walk([tree], ast.Assert), (ast.BoolOp, ast.IfExp)))

    def with_own_mark(part):
        # type: (Any) -> Any
        if not walk([part], ast.Call) or isinstance(part, getattr(ast, "Starred", ())):
            return part
        marked.append(part.lineno)
        either = code(MARK_WITHIN % within(part.lineno), part).value
        either.values[1] = part
        return either

    for node in (each for each in nodes if each not in explained):
        if isinstance(node, ast.BoolOp):
            node.values[1:] = map(with_own_mark, node.values[1:])
        # A filter may rightly let nothing through, so it is the filter that must run.
        filters = [each.ifs for each in getattr(node, "generators", ()) if each.ifs]
        if filters:
            filters[0][0] = with_own_mark(filters[0][0])
        for field in () if filters else SKIPPABLE.get(type(node), ()):
            setattr(node, field, with_own_mark(getattr(node, field)))
        is_block = isinstance(node, (ast.If, ast.For, ast.While))
        if is_block and node.body[0].lineno == node.lineno:
            marked.append(node.lineno)
            node.body.insert(0, code(MARK % within(node.lineno), node.body[0]))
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
