"""Tells a script that ends with sys.exit(0) from one that left early, or that a library quit."""

import ast

from _repro_syntax import lines, names, walk

MYPY = False
if MYPY:
    from typing import Any, Callable, Dict, Iterator, List, Sequence

# Where exit() and quit() are defined.
EXIT_FUNCTIONS = ("_sitebuiltins>", "/_sitebuiltins.py", "/site.py")


def is_the_end(tree, name, stack, caught, ran_tests, has_run):
    # type: (Any, str, List[Dict[str, Any]], List[Dict[str, Any]], bool, Callable[[Any], bool]) -> bool
    """`caught` are the frames of the exceptions that were being handled at the exit."""
    own = [frame for frame in stack if frame["file"] == name]
    statements = [last_statement_at(tree, frame) for frame in own]
    if not own or not all(statements):
        return False
    below = stack[stack.index(own[-1]) + 1 :]
    if ran_tests or all(frame["file"].endswith(EXIT_FUNCTIONS) for frame in below):
        return True
    # A command-line library exits once the script's function has returned.
    commands = commands_of(tree, statements[-1])
    under_way = [frame["function"] for frame in own + caught if frame["file"] == name]
    return any(map(has_run, commands)) and not any(f.name in under_way for f in commands)


def commands_of(tree, statement):
    # type: (Any, Any) -> List[Any]
    """The functions that a statement like `main()`, `app()` or `run(main)` leaves to a library."""
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    named = set()
    for call in walk([statement], ast.Call):
        if isinstance(call.func, ast.Name) and all(isinstance(a, ast.List) for a in call.args):
            named.add(call.func.id)
        elif len(call.args) == 1 and isinstance(call.args[0], ast.Name):
            named.add(call.args[0].id)
    # A group of commands is entered first, but the work is in the commands.
    in_groups = [each for each in functions if named & set(names(each.decorator_list))]
    return in_groups or [each for each in functions if each.name in named]


def last_statement_at(tree, frame):
    # type: (Any, Dict[str, Any]) -> Any
    """The frame's statement, if its function has nothing left to do after it."""
    scopes = [f for f in walk([tree], ast.FunctionDef) if f.name == frame["function"]] or [tree]
    for last in [last for scope in scopes for last in last_statements(scope.body)]:
        # An assertion or an assignment whose call has exited is itself left undone.
        if isinstance(last, (ast.Expr, ast.Return, ast.Raise)) and frame["line"] in lines(last):
            return last
    return None


def last_statements(body):
    # type: (Sequence[Any]) -> Iterator[Any]
    """Those after which nothing of the body is left to run."""
    for last in body[-1:]:
        if isinstance(last, (ast.For, ast.While, ast.FunctionDef, ast.ClassDef)):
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
