"""Where a script's literals go: into the package, and into the two sides of a check.

It goes by names and ignores order, so it may see a flow that is not there.
"""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterator

from bugrepro.symptoms import checks
from bugrepro.symptoms.source import imports_in, names_in

PACKAGE = ast.Name("the package")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_COMPARES = re.compile(r"assert\w*|\w*close|\w*equal\w*|all|any|abs|max|bool|print")
_YARDSTICKS = {"numpy", "scipy"}  # what scripts work out their expected values with


def callee_of(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def operands(node: ast.AST) -> Iterator[ast.expr]:
    """The values that a check compares, or that a statement prints."""
    parts: list[ast.expr] = []
    if isinstance(node, ast.Assert | ast.If):
        parts = [node.test]
    elif isinstance(node, ast.Expr | ast.FormattedValue):
        parts = [node.value]
    elif isinstance(node, ast.Compare):
        parts = [node.left, *node.comparators]
    elif isinstance(node, ast.BoolOp):
        parts = node.values
    elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not | ast.Invert):
        parts = [node.operand]
    elif isinstance(node, ast.Call) and _COMPARES.fullmatch(callee_of(node)):
        is_method = isinstance(node.func, ast.Attribute) and not node.args
        parts = [getattr(node.func, "value", node)] if is_method else node.args
        if any(isinstance(each, ast.GeneratorExp | ast.Starred) for each in parts):
            parts = []
    if not parts and isinstance(node, ast.expr):
        yield node
    for part in parts:
        yield from operands(part)


def is_guarded_raise(node: ast.AST) -> bool:
    """`if wrong: raise`, which is a check like `assert`."""
    return isinstance(node, ast.If) and isinstance(node.body[-1], ast.Raise)


class Flow:
    def __init__(self, tree: ast.Module, package: str) -> None:
        """`package` is the name that it is imported by, if that is known."""
        self._statements = [each for each in ast.walk(tree) if isinstance(each, ast.stmt)]
        self._sources: dict[str, set[ast.AST]] = defaultdict(set)
        self._imported = imports = dict(imports_in(tree))
        tested = set(imports.values()) - sys.stdlib_module_names
        tested = tested - (_YARDSTICKS - {package}) or tested
        for name in (name for name in imports if imports[name] in tested):
            self._sources[name].add(PACKAGE)
        self._has_star = "*" in self._sources
        links = [link for link in self._links() if link[0] not in imports]
        self._own_names = {*imports, *(name for name, _ in links)}
        while sum(self._add(name, node) for name, node in links):
            pass

    def sources(self, node: ast.AST) -> set[ast.AST]:
        """All the nodes that its value may come from, and PACKAGE if that is one of them."""
        found = set(ast.walk(node))
        names = {each.id for each in found if isinstance(each, ast.Name)}
        found.update(*(self._sources.get(name, ()) for name in names))
        return found | {PACKAGE} if self._has_star and names - self._own_names else found

    def is_imported(self, node: ast.AST) -> bool:
        return _root(node) in self._imported

    def is_a_yardstick(self, function: ast.AST) -> bool:
        return self.is_imported(function) and PACKAGE not in self._sources[_root(function) or ""]

    def into_the_package(self) -> set[ast.AST]:
        found: set[ast.AST] = set()
        for statement in self._statements:
            if checks.asserts(statement) or is_guarded_raise(statement):
                parts: list[ast.AST] = [*operands(statement)]
            else:
                parts = [] if isinstance(statement, _DEFINITIONS) else [statement]
            for part in (part for part in parts if PACKAGE in self.sources(part)):
                # A loop's count bears on the package's calls in it, but not all in its body does.
                heads = checks.header(part) if isinstance(part, ast.stmt) else [part]
                found.update(*map(self.sources, heads))
        return found

    def sides_of(self, check: ast.stmt) -> list[set[ast.AST]]:
        """The sources of each value that it compares, also by way of a name: `assert same`."""
        values = list(operands(check))
        if len(values) == 1 and isinstance(values[0], ast.Name):
            for each in self._statements:
                if isinstance(each, ast.Assign) and ast.unparse(each.targets[0]) == values[0].id:
                    values = list(operands(each.value))
                    break
        terms = (term for value in values for term in _terms(value))
        return list(map(self.sources, terms))

    def _add(self, name: str, node: ast.AST) -> bool:
        before = len(self._sources[name])
        self._sources[name] |= self.sources(node)
        return len(self._sources[name]) > before

    def _links(self) -> Iterator[tuple[str, ast.AST]]:
        """Each name, with a node that its value comes from."""
        functions = {each.name: each for each in self._statements if isinstance(each, _DEFINITIONS)}
        for statement in self._statements:
            if isinstance(statement, _DEFINITIONS):
                yield statement.name, statement
                yield from defaults_of(statement)
                continue
            heads = checks.header(statement)
            nodes = [node for head in heads for node in ast.walk(head)]
            changed = [n for n in nodes if isinstance(getattr(n, "ctx", None), ast.Store)]
            if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
                changed += [f.value for f in [statement.value.func] if isinstance(f, ast.Attribute)]
            for name in filter(None, map(_root, changed)):
                yield from ((name, head) for head in heads if head not in changed)
            for call in (n for n in nodes if isinstance(n, ast.Call) and callee_of(n) in functions):
                inside = ast.walk(functions[callee_of(call)])
                for name in (each.arg for each in inside if isinstance(each, ast.arg)):
                    yield from ((name, each) for each in (*call.args, *call.keywords))


def defaults_of(function: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    if isinstance(own := getattr(function, "args", None), ast.arguments):
        names = [*[*own.posonlyargs, *own.args][::-1][: len(own.defaults)][::-1], *own.kwonlyargs]
        pairs = zip(names, [*own.defaults, *own.kw_defaults], strict=True)
        yield from ((name.arg, default) for name, default in pairs if default)


def _terms(value: ast.expr) -> Iterator[ast.expr]:
    """`got - want` and `(a == 0) & (b == 0)` compare too."""
    if isinstance(value, ast.BinOp) and isinstance(value.op, ast.Sub | ast.BitAnd | ast.BitOr):
        for side in (value.left, value.right):
            yield from (term for each in operands(side) for term in _terms(each))
    elif isinstance(value, ast.Tuple) and names_in(value):
        yield from value.elts
    else:
        yield value


def _root(node: ast.AST) -> str | None:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None
