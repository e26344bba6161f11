"""What in a script depends on what, found by reading it. In doubt, a dependence is assumed."""

import ast
import builtins
import functools
from collections.abc import Collection, Iterable, Iterator, Sequence

from bugrepro.symptoms.source import parse, statements_at

Span = tuple[int, int, int, int]  # the first and last line, then the first and last column
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)


def code_at(source: bytes, lines: Sequence[int], span: Span | None) -> str:
    """The expression that failed, or else its statement."""
    if (tree := parse(source)) and (node := _expression(tree, lines, span)):
        return ast.unparse(node)
    return " ".join(statement for line in lines for statement in statements_at(source, line)[-1:])


def uses(source: bytes, modules: Collection[str], lines: Sequence[int], span: Span | None) -> bool:
    """Whether the code there handles anything that came from these modules."""
    tree = parse(source)
    if not tree or not lines or (derived := _derived(tree, modules)) is None:
        return True
    node = _expression(tree, lines, span)
    nodes = [node] if node else [step for step in _steps(tree.body) if _holds(step, lines[-1])]
    return all(isinstance(n, _IMPORTS) for n in nodes) or any(_names(n) & derived for n in nodes)


def follows_use(source: bytes, modules: Collection[str], lines: Sequence[int]) -> bool:
    """Whether the modules are used there or earlier: a check may be of a side effect."""
    tree = parse(source)
    if not tree or not lines or (derived := _derived(tree, modules)) is None:
        return True
    steps = [step for step in _steps(tree.body) if step.lineno <= lines[-1]]
    at_import = any(isinstance(s, _IMPORTS) and _holds(s, lines[-1]) for s in steps)
    return at_import or any(_names(step) & derived for step in steps)


def is_never_defined(source: bytes, name: str) -> bool:
    nodes = list(ast.walk(tree)) if (tree := parse(source)) else []
    reads = any(isinstance(n, ast.Name) and n.id == name for n in nodes)
    return reads and all(name not in _bound(node) for node in nodes)


def times_used(source: bytes, text: str) -> int:
    """How often a piece of text is used, as it is or through a variable that holds it."""
    nodes = list(ast.walk(tree)) if (tree := parse(source)) else []

    def count(node: ast.AST) -> int:
        return sum(isinstance(n, ast.Constant) and n.value == text for n in ast.walk(node))

    def is_plain(value: ast.expr) -> bool:
        called = (ast.unparse(n.func) for n in ast.walk(value) if isinstance(n, ast.Call))
        return all(name.endswith(("join", "Path", "str", "dirname")) for name in called)

    kept = [n for n in nodes if isinstance(n, ast.Assign) and count(n.value) and is_plain(n.value)]
    holders = {name for node in kept for target in node.targets for name in _names(target)}
    reads = [n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)]
    prints = [n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func) == "print"]
    shown = {part for n in prints for a in n.args if is_plain(a) for part in ast.walk(a)}
    uses = sum(n.id in holders and n not in shown for n in reads)
    return (count(tree) if tree else 0) - len(kept) + uses


@functools.lru_cache(maxsize=64)
def keeps_caught_errors(source: bytes) -> bool:
    """Whether an assertion's message may be that of an exception that the script caught."""
    return any(map(_swallows, _handlers(source)))


def swallowing_line(source: bytes, lines: Sequence[int], message: str) -> int | None:
    """The line of an `except` that turns any error into the failure of the check at `lines`."""
    if not (tree := parse(source)) or not lines:
        return None
    checks = [step for step in _steps(tree.body) if _holds(step, lines[-1])]
    checked = {name for step in checks for name in _names(step)}
    texts = {n.value for n in ast.walk(tree) if isinstance(n, ast.Constant)}
    for handler in _handlers(source):
        broad = not handler.type or _names(handler.type) & {"Exception", "BaseException"}
        # A message that was put together may tell which error it was.
        if not (broad and _swallows(handler)) or (handler.name and message not in {"", *texts}):
            continue
        set_there = {name for node in ast.walk(handler) for name in _bound(node)}
        for node in ast.walk(tree):
            if isinstance(node, ast.Try) and handler in node.handlers:
                constants = (n for n in ast.walk(node) if isinstance(n, ast.Assign))
                flags = (n for n in constants if isinstance(n.value, ast.Constant))
                set_there |= {name for flag in flags for name in _names(flag)}
            if isinstance(node, ast.FunctionDef) and _holds(node, handler.lineno):
                returns = any(isinstance(n, ast.Return) for n in ast.walk(handler))
                set_there |= {node.name} if returns else set()
        if set_there & checked:
            return handler.lineno
    return None


def _handlers(source: bytes) -> list[ast.ExceptHandler]:
    nodes = ast.walk(tree) if (tree := parse(source)) else ()
    return [node for node in nodes if isinstance(node, ast.ExceptHandler)]


def _swallows(handler: ast.ExceptHandler) -> bool:
    only_imports = handler.type and _names(handler.type) <= {"ImportError", "ModuleNotFoundError"}
    return not only_imports and not any(isinstance(n, ast.Raise) for n in ast.walk(handler))


def _derived(tree: ast.Module, modules: Collection[str]) -> set[str] | None:
    """The names that may hold something from the modules. None if any name may."""
    nodes = list(ast.walk(tree))
    derived, foreign = set[str](), set(dir(builtins))
    for node in nodes:
        if isinstance(node, _IMPORTS):
            for alias in node.names:
                module = getattr(node, "module", None) or alias.name
                wanted = module.split(".")[0] in modules
                if wanted and alias.name == "*":
                    return None
                (derived if wanted else foreign).add(alias.asname or alias.name.split(".")[0])
        elif isinstance(node, ast.Constant) and str(node.value).split(".")[0] in modules:
            return None  # it may be imported by name, or in a child process
    foreign -= {name for n in nodes if not isinstance(n, _IMPORTS) for name in _bound(n)}
    groups = [_names(step) - (foreign - derived) for step in _steps(tree.body)]
    known = -1
    while known != len(derived):
        known = len(derived)
        derived.update(*(group for group in groups if group & derived))
        for node in nodes:
            if isinstance(node, _DEFINITIONS) and (node.name in derived or _names(node) & derived):
                derived |= {node.name, *(a.arg for a in ast.walk(node) if isinstance(a, ast.arg))}
    return derived


def _steps(body: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements of the module and of its functions. A loop or a `try` counts as one."""
    for node in body:
        guard = isinstance(node, ast.If) and "__name__" in _names(node.test)
        if guard or isinstance(node, _DEFINITIONS):
            yield from _steps(getattr(node, "body", ()))
        else:
            yield node


def _expression(tree: ast.Module, lines: Sequence[int], span: Span | None) -> ast.expr | None:
    """The smallest one around the span, if the span is in the script."""
    if not span or not lines or not span[0] <= lines[-1] <= span[1]:
        return None
    around = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.expr)
        and (node.lineno, node.col_offset) <= (span[0], span[2])
        and (node.end_lineno or 0, node.end_col_offset or 0) >= (span[1], span[3])
    ]
    return around[-1] if around else None


def _holds(node: ast.stmt, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or 0)


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _bound(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        return [node.id]
    if isinstance(node, _IMPORTS):
        return [alias.asname or alias.name.split(".")[0] for alias in node.names]
    if isinstance(node, ast.arg):
        return [node.arg]
    return [node.name] if isinstance(node, (*_DEFINITIONS, ast.ExceptHandler)) and node.name else []
