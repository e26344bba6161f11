"""Joins a report's statements into scripts, with the small edits that they need. Each is listed."""

import ast
import contextlib
import functools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

from pyflakes import messages
from pyflakes.checker import Checker

from bugrepro.issues.statements import Statement, names_bound
from bugrepro.issues.vocabulary import STANDARD
from bugrepro.symptoms.source import is_test, names_in, parse

MAX_SCRIPTS = 4
_VERSION = re.compile(r"\.(?:__version__|VERSION)\b|\.version\(\)|\bsys\.version")
_IN_A_NOTEBOOK = {"display": "display = print"}


@dataclass(frozen=True)
class Script:
    statements: tuple[Statement, ...] = ()
    edits: tuple[str, ...] = ()

    @classmethod
    def of_file(cls, text: str) -> Self:
        """A script that parses, statement by statement, with none left out."""
        rows, found, end = text.split("\n"), [], 0
        for node in ast.parse(text).body:
            start = min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))) - 1
            if start >= end:  # or else it shares a line with the one before
                comments = "".join(f"{row}\n" for row in rows[end:start])
                own = "\n".join(rows[start : node.end_lineno])
                found.append(Statement(own, block=start + 1, comments=comments))
                end = node.end_lineno or end
        return cls(tuple(found))

    @functools.cached_property
    def text(self) -> str:
        return "".join(f"{each.comments}{each.text}\n" for each in self.statements)

    @functools.cached_property
    def spans(self) -> list[range]:
        """The lines of the text that each statement has."""
        found, end = [], 1
        for each in self.statements:
            start = end + each.comments.count("\n")
            found.append(range(start, end := start + each.text.count("\n") + 1))
        return found

    def is_stray(self, position: int) -> bool:
        """Whether nothing marks it as code, while other statements are so marked."""
        has_declared = any(each.is_declared and each.numbers for each in self.statements)
        return has_declared and not self.statements[position].is_declared

    def position_of(self, line: int) -> int:
        """Of the statement that has this line of the text."""
        return next((at for at, span in enumerate(self.spans) if line < span.stop), -1)

    @property
    def modules(self) -> list[str]:
        """The top-level modules that it imports."""
        nodes = ast.walk(tree) if (tree := parse(self.text)) else ()
        names = (
            getattr(node, "module", None) or alias.name
            for node in nodes
            if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0)
            for alias in node.names
        )
        return list(dict.fromkeys(name.partition(".")[0] for name in names))

    @functools.cached_property
    def undefined(self) -> list[str]:
        """In the order of their use, with those that an `import *` may bring."""
        kinds, found = (messages.UndefinedName, messages.ImportStarUsage), []
        with contextlib.suppress(RecursionError):
            found = Checker(ast.parse(self.text)).messages if parse(self.text) else []
        own = sorted((each for each in found if isinstance(each, kinds)), key=lambda m: m.lineno)
        return [name for name in dict.fromkeys(each.message_args[0] for each in own) if name != "_"]

    def with_definitions(self, definitions: Mapping[str, str]) -> Self:
        """`definitions` have the code that makes each name. Only what is undefined is added."""
        return self.with_first(
            [definitions[name] for name in self.undefined if name in definitions]
        )

    def with_first(self, added: Sequence[str]) -> Self:
        # After `from __future__`, and after the variables that must be set before an import.
        early = r"from __future__|import os$|os\.environ\["
        at = next((n for n, s in enumerate(self.statements) if not re.match(early, s.text)), 0)
        own = [*self.statements[:at], *map(Statement, added), *self.statements[at:]]
        own.sort(key=lambda each: each != Statement("import os"))
        edits = (*self.edits, *(f"added `{text.splitlines()[0]}`" for text in added))
        return replace(self, statements=tuple(own), edits=edits)

    def after_imports(self, text: str) -> Self:
        at = next((n for n, s in enumerate(self.statements) if "import " not in s.text), 0)
        own = (*self.statements[:at], Statement(text), *self.statements[at:])
        return replace(self, statements=own, edits=(*self.edits, f"added `{text}`"))

    def twice(self) -> Self:
        again = (
            Statement(s.text, block=s.block) for s in self.statements if "import " not in s.text
        )
        edits = (*self.edits, "repeated the code")
        return replace(self, statements=(*self.statements, *again), edits=edits)

    def showing(self, positions: Collection[int]) -> Self:
        """With `print` around these statements, whose values only a prompt would show."""
        keeps_last = any("_" in names_in(*each.nodes) for each in self.statements)
        own = [
            _printing(each, keeps_last) if at in positions else each
            for at, each in enumerate(self.statements)
        ]
        count = sum(new != old for new, old in zip(own, self.statements, strict=True))
        edit = f"printed the value of {count} bare expression{'s' * (count > 1)}"
        return replace(
            self, statements=tuple(own), edits=(*self.edits, edit) if count else self.edits
        )

    def keeping(self, positions: Collection[int]) -> Self:
        left = [
            n
            for at, each in enumerate(self.statements)
            if at not in positions
            for n in each.numbers[:1]
        ]
        edit = f"left out the code on line{'s' * (len(left) > 1)} {', '.join(map(str, left[:20]))}"
        kept = tuple(self.statements[at] for at in positions)
        return replace(self, statements=kept, edits=(*self.edits, edit) if left else self.edits)

    def line_like(self, other: "Script", line: int) -> int:
        """Where a line is now, of the script from which this one was made."""
        at = other.position_of(line)
        same = [n for n, each in enumerate(self.statements) if each.key == other.statements[at].key]
        return self.spans[same[0]].start + line - other.spans[at].start if same else 0

    def likely_values(self) -> list[int]:
        """Without a run: the expressions that are no call, have a comment, or come last."""
        return [
            at
            for at, each in enumerate(self.statements)
            if "(" not in each.text or "#" in each.text or each is self.statements[-1]
        ]


def scripts_of(
    statements: Sequence[Statement], spans: Sequence[Statement], first: Sequence[Statement]
) -> list[Script]:
    """Each way to join them, the likeliest first. Each begins with `first`."""
    found: dict[str, Script] = {}
    for own in _ways_to_join(list(statements), list(spans)):
        script = _edited([*first, *own])
        if own and len(found) < MAX_SCRIPTS:
            found.setdefault(script.text, script)
    return list(found.values())


def usual_definitions(script: Script, aliases: Mapping[str, str]) -> dict[str, str]:
    """The imports that its undefined names most likely stand for."""
    found = dict(_IN_A_NOTEBOOK)
    for name in script.undefined:
        is_standard = name in STANDARD and f"{name}." in script.text and not name.startswith("_")
        if target := aliases.get(name) or (name if is_standard else None):
            parent, _, last = target.rpartition(".")
            whole = f"import {name}" if target == name else f"import {target} as {name}"
            found[name] = f"from {parent} import {name}" if parent and last == name else whole
    return found


def _ways_to_join(statements: list[Statement], spans: list[Statement]) -> Iterator[list[Statement]]:
    blocks = [list(group) for _, group in groupby(statements, key=lambda each: each.block)]
    # What the code needs may be defined after it.
    needed = set(Script(tuple(statements)).undefined)
    early = [block for block in blocks[1:] if _only_defines(block, needed)]
    yield [each for block in (*early, *(b for b in blocks if b not in early)) for each in block]
    # A block with imports may be a script of its own, which an earlier one would disturb.
    yield from (block for block in blocks[1:] if Script(tuple(block)).modules)
    yield sorted([*statements, *spans], key=lambda each: each.numbers)


def _only_defines(block: Sequence[Statement], needed: set[str]) -> bool:
    nodes = [node for each in block for node in each.nodes]
    kinds = ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef | ast.Assign
    bound = {name for node in nodes for name in names_bound(node)}
    return all(isinstance(node, kinds) for node in nodes) and bool(bound & needed)


def _edited(statements: Sequence[Statement]) -> Script:
    kept, edits = [], [each.edit for each in statements if each.edit]
    for each in sorted(statements, key=lambda s: not s.text.startswith("from __future__")):
        if each.text.startswith("assert") and _VERSION.search(each.text):
            # It would fail on every other release, which is not the bug.
            edits.append(f"dropped `{each.text[:80]}`")
        elif awaited := re.fullmatch(r"([\w, ]+= ?)?await ([^#\n]+)(#.*)?", each.text):
            kept.append(replace(each, text=f"{awaited[1] or ''}asyncio.run({awaited[2].strip()})"))
            edits.append("ran `await` with `asyncio.run`")
        else:
            kept.append(each)
    if (count := len({each.block for each in kept if each.numbers})) > 1:
        edits.append(f"joined {count} pieces of code")
    calls = [f"{name}()" for name in _uncalled([node for each in kept for node in each.nodes])]
    edits += (f"added a call of `{call}`" for call in calls)
    return Script((*kept, *map(Statement, calls)), tuple(dict.fromkeys(edits)))


def _uncalled(nodes: Sequence[ast.stmt]) -> Iterator[str]:
    """Tests, `main` and a last function, if nothing calls them and they take no arguments."""
    used = names_in(*nodes)
    for node in nodes:
        if isinstance(node, ast.FunctionDef) and node.name not in used and not node.decorator_list:
            is_entry = is_test(node) or node.name == "main" or node is nodes[-1]
            if is_entry and len(node.args.args) == len(node.args.defaults):
                yield node.name


def _printing(statement: Statement, keeps_last: bool) -> Statement:
    node = statement.nodes[-1]
    if not isinstance(node, ast.Expr) or is_a_print(statement):
        return statement
    start, end = ("_ = ", "; print(repr(_))") if keeps_last else ("print(repr(", "))")
    if isinstance(node.value, ast.Tuple) and not keeps_last:
        start, end = f"{start}(", f"){end}"
    rows = statement.text.encode().split(b"\n")  # columns count bytes
    for line, column, text in (
        (node.end_lineno, node.end_col_offset, end),
        (node.lineno, node.col_offset, start),
    ):
        assert line and column is not None
        rows[line - 1] = rows[line - 1][:column] + text.encode() + rows[line - 1][column:]
    return replace(statement, text=b"\n".join(rows).decode())


def is_a_print(statement: Statement) -> bool:
    """Whether it calls a function that shows something, and returns nothing."""
    return bool(re.match(r"[\w.]*(print\w*|display|show|summary|info)\(", statement.text))
