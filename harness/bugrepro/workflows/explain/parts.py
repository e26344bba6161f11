"""Splits a package's file into the parts that can be swapped one by one. No I/O."""

import ast
import copy
import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from bugrepro.symptoms.source import parse

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_SCOPES = (*_FUNCTIONS, ast.ClassDef)
# The statements of Python 2, and what keeps their lines in place for today's parser.
_OLD_SYNTAX = (
    (rb"(?m)^([ \t]*except\b[^\n]*?), *(\w+ *:)", rb"\1 as \2"),
    (rb"(?m)(^[ \t]*|: *)(print|exec)( *>>| +)(?=[^\s(=])", rb"\1\2, "),
    (rb"(?m)^([ \t]*raise [\w.]+),", rb"\1 %"),
    (rb"(?<![\w.])(\d+)L\b", rb"\1"),
    (rb"\basync\b(?! +(def|for|with)\b)", rb"async_"),
)


class Kind(Enum):
    FILE = auto()
    CLASS = auto()
    FUNCTION = auto()
    IMPORT = auto()
    STATEMENT = auto()


class Uses(NamedTuple):
    names: list[str]
    attributes: list[str]
    texts: list[str]
    imports: list[str]  # each in full, like "os.path.join"


@dataclass(eq=False)
class Part:
    """A file or a class has members, and its own text is what comes before them."""

    file: str
    kind: Kind
    name: str  # as it is shown, like "Dense.call"
    text: bytes
    first: int = 1
    last: int = 10**9
    nodes: Sequence[ast.stmt] = ()
    binds: frozenset[str] = frozenset()
    key: str = ""  # equal for the two versions of one part
    members: list["Part"] = field(default_factory=list)
    parent: "Part | None" = None
    source: bytes = b""  # with its members, as it stands in the file

    @property
    def indent(self) -> bytes:
        return self.text[: len(self.text) - len(self.text.lstrip(b" \t"))]

    @property
    def module(self) -> "Part":
        return self.parent.module if self.parent else self

    @functools.cached_property
    def bound_within(self) -> dict[str, list["Part"]]:
        found: dict[str, list[Part]] = {}
        for member in self.members:
            for name in member.binds:
                found.setdefault(name, []).append(member)
        return found

    @functools.cached_property
    def words(self) -> frozenset[str]:
        """The names that its own code may refer to."""
        texts = map(_values_in, self._code) if self.nodes else [self.text.decode("latin-1")]
        return frozenset(re.findall(r"[^\W\d]\w*", " ".join(texts)))

    @property
    def docstring(self) -> set[int]:
        """Its lines."""
        body = (each for node in self.nodes if isinstance(node, _SCOPES) for each in node.body[:1])
        texts = [each for each in body if _is_text(each) and each.lineno > self.nodes[0].lineno]
        return {line for each in texts for line in range(each.lineno, (each.end_lineno or 0) + 1)}

    @property
    def heading(self) -> list[str]:
        """What tells it from others of its name: its decorators, or a call's first argument."""
        node = self.nodes[0]
        call = node.value if isinstance(node, ast.Expr) else None
        given = call.args[:1] if isinstance(call, ast.Call) else []
        return [_dump(each) for each in getattr(node, "decorator_list", given)]

    @property
    def definitions(self) -> dict[str, str]:
        """The code of each name that a block such as `if` defines."""
        outer = f"{self.parent.name}." if self.parent and self.parent.kind is Kind.CLASS else ""
        found: dict[str, str] = {}
        waiting: list[tuple[str, ast.AST]] = [(outer, node) for node in self.nodes]
        for prefix, node in waiting if self.kind is Kind.STATEMENT else ():
            if isinstance(node, (*_FUNCTIONS, ast.Assign, ast.AnnAssign, ast.alias)):
                for name in _bound_by(node):
                    found[prefix + name] = found.get(prefix + name, "") + _dump(node)
            else:
                prefix += f"{node.name}." if isinstance(node, ast.ClassDef) else ""
                waiting += ((prefix, child) for child in ast.iter_child_nodes(node))
        return found

    def uses(self, *, called: bool) -> Uses:
        """Unless a function is called, only its decorators and defaults are run."""
        code = self._code
        for node in code if self.kind is Kind.FUNCTION and not called else ():
            vars(node)["body"] = []
        nodes = [node for each in code for node in ast.walk(each)]
        imports = [
            f"{_absolute(self.file, node)}.{alias.name}".lstrip(".")
            for node in nodes
            if isinstance(node, ast.Import | ast.ImportFrom)
            for alias in node.names
        ]
        values = (node.value for node in nodes if isinstance(node, ast.Constant))
        texts = {each for each in values if isinstance(each, str)}  # as getattr() takes them
        return Uses(
            sorted({node.id for node in nodes if isinstance(node, ast.Name)}),
            sorted({node.attr for node in nodes if isinstance(node, ast.Attribute)}),
            sorted(filter(str.isidentifier, texts)),
            imports,
        )

    def means_the_same(self, other: "Part") -> bool:
        """Comments, docstrings and layout aside."""
        if self.text == other.text:
            return True
        mine, theirs = ([_dump(node) for node in each._code] for each in (self, other))
        return bool(mine) and mine == theirs

    def walk(self) -> Iterator["Part"]:
        yield self
        for member in self.members:
            yield from member.walk()

    @property
    def _code(self) -> list[ast.stmt]:
        found = [copy.copy(node) for node in self.nodes]
        for node in found:
            if isinstance(node, _SCOPES):
                node.body = [] if self.members else [s for s in node.body if not _is_text(s)]
        return found


def module_name(file: str) -> str:
    return file.removesuffix("/__init__.py").removesuffix(".py").replace("/", ".")


def whole(file: str, source: bytes) -> Part:
    binds = frozenset([module_name(file).rpartition(".")[2]])
    return Part(file, Kind.FILE, "<file>", source, binds=binds, source=source)


def split(file: str, source: bytes) -> Part:
    """A file that is not Python, or that cannot be read as such, has no members."""
    found = whole(file, source)
    if file.endswith(".py") and (tree := parse(source) or parse(_modernised(source))):
        lines = [line.rstrip(b"\r\n") + b"\n" for line in source.splitlines()]
        lines[:1] = [line.removeprefix(b"\xef\xbb\xbf") for line in lines[:1]]
        _add_members(found, tree.body, lines)
    return found


def with_absolute_import(part: Part) -> bytes:
    """Its text, for use in another file."""
    if part.kind is not Kind.IMPORT or not isinstance(node := part.nodes[0], ast.ImportFrom):
        return part.text
    return f"{ast.unparse(ast.ImportFrom(_absolute(part.file, node), node.names, 0))}\n".encode()


def _absolute(file: str, node: ast.Import | ast.ImportFrom) -> str:
    """The module that it imports from."""
    if isinstance(node, ast.Import):
        return ""
    package = file.split("/")[: -node.level] if node.level else []
    return ".".join([*package, *filter(None, [node.module])])


def _modernised(source: bytes) -> bytes:
    for old, new in _OLD_SYNTAX:
        source = re.sub(old, new, source)
    return source


def _add_members(parent: Part, body: Sequence[ast.stmt], lines: list[bytes]) -> None:
    groups: list[list[ast.stmt]] = []
    for node in body:
        if groups and node.lineno == groups[-1][-1].end_lineno:
            groups[-1].append(node)  # as in "a = 1; b = 2"
        else:
            groups.append([node])
    for nodes in (group for group in groups if not all(map(_is_text, group))):
        parent.members += _parts(parent, nodes, lines)
    if parent.members:
        parent.text = b"".join(lines[parent.first - 1 : parent.members[0].first - 1])


def _parts(parent: Part, nodes: list[ast.stmt], lines: list[bytes]) -> Iterator[Part]:
    node, last = nodes[0], nodes[-1].end_lineno or nodes[-1].lineno
    first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    text = b"".join(lines[first - 1 : last])

    def part(kind: Kind, nodes: list[ast.stmt], text: bytes) -> Part:
        binds = frozenset(name for each in nodes for name in _bound_by(each))
        label = ", ".join(sorted(binds)[:3])
        outer = "" if parent.kind is Kind.FILE else parent.name
        name = ".".join(filter(None, (outer, label))) or "<module>"
        key = f"{kind.name} {label or _start_of(text)}"
        return Part(parent.file, kind, name, text, first, last, nodes, binds, key, [], parent, text)

    if len(nodes) > 1:
        yield part(Kind.STATEMENT, nodes, text)
    elif isinstance(node, ast.Import | ast.ImportFrom):
        for alias in node.names:
            single = copy.copy(node)
            single.names = [alias]
            line = text[: node.col_offset] + ast.unparse(single).encode() + b"\n"
            yield part(Kind.IMPORT, [single], line)
    elif isinstance(node, ast.ClassDef):
        yield (found := part(Kind.CLASS, nodes, text))
        start = node.body[0]
        if not lines[start.lineno - 1][: start.col_offset].strip():  # unlike "class A: pass"
            _add_members(found, node.body, lines)
    else:
        yield part(Kind.FUNCTION if isinstance(node, _FUNCTIONS) else Kind.STATEMENT, nodes, text)


def _bound_by(node: ast.AST) -> Iterator[str]:
    if isinstance(node, _SCOPES):
        yield node.name
    elif isinstance(node, ast.alias):
        yield from [node.asname or node.name.partition(".")[0]] if node.name != "*" else []
    elif isinstance(node, ast.Name):
        yield from [node.id] if isinstance(node.ctx, ast.Store) else []
    elif isinstance(node, ast.Tuple | ast.List) or not isinstance(node, ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from _bound_by(child)


def _is_text(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _dump(tree: ast.AST) -> str:
    """As ast.dump, which fails on a formula with a thousand terms, since it recurses."""

    def flat(value: object) -> object:
        return (
            list(map(flat, value))
            if isinstance(value, list)
            else isinstance(value, ast.AST) or value
        )

    nodes = ast.walk(tree)
    return repr(
        [(type(node).__name__, [flat(v) for _, v in ast.iter_fields(node)]) for node in nodes]
    )


def _values_in(tree: ast.AST) -> str:
    """Its names and its texts."""
    fields = (value for node in ast.walk(tree) for _, value in ast.iter_fields(node))
    values = (each for value in fields for each in (value if isinstance(value, list) else [value]))
    return " ".join(each for each in values if isinstance(each, str))


def _start_of(text: bytes) -> str:
    return re.split(r"[(#\n]", text.decode("latin-1").strip()[:200])[0].strip()
