"""Lifts a script's literals into parameters, and writes the script again with other values."""

import ast
import importlib.util
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from bugrepro.symptoms import checks
from bugrepro.symptoms.source import parse
from bugrepro.triggers import roles
from bugrepro.triggers.flow import (
    PACKAGE,
    Flow,
    callee_of,
    defaults_of,
    is_guarded_raise,
    operands,
)
from bugrepro.triggers.literals import Form, Input, Kind, Literal, Place, shape_of
from bugrepro.triggers.roles import Role

MOST_LITERALS = 40
MOST_BYTES = 100_000
Edit = tuple[int, int, str]
_SEEN = "_repro_seen"  # the worker has it among the built-in names


@dataclass(frozen=True)
class Held:
    line: int
    text: str
    why: str


class Lifted:
    def __init__(self, source: bytes, package: str = "", *, with_defaults: bool = False) -> None:
        """`with_defaults` adds the choice to leave out each keyword argument of the package's."""
        is_readable = len(source) <= MOST_BYTES and parse(source)
        self.source = importlib.util.decode_source(source).encode() if is_readable else b""
        self._tree = ast.parse(self.source.decode())
        self._starts = [0, *accumulate(len(line) + 1 for line in self.source.split(b"\n"))]
        nodes = list(ast.walk(self._tree))
        self._parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        self._package, self._flow = package, Flow(self._tree, package)
        self.held: list[Held] = []
        found = sorted(self._find(self._tree), key=lambda each: each.places[0].start)
        self.literals = _named_apart(self._chosen(found))
        self.literals += self._keyword_arguments() if with_defaults else ()

    @property
    def reported(self) -> Input:
        return tuple(each.value for each in self.literals)

    def hold(self, positions: Collection[int], why: str) -> None:
        self.held += [Held(self.literals[at].line, self.literals[at].text, why) for at in positions]
        self.literals = [each for at, each in enumerate(self.literals) if at not in positions]

    def script(self, given: Input, more: Sequence[Edit] = ()) -> bytes:
        """Each statement stays on its line."""
        edits = list(more)
        for literal, value in zip(self.literals, given, strict=True):
            for place in literal.places:
                text = literal.written(value, place)
                lines = "\n" * (place.text.count("\n") - text.count("\n"))
                is_bracketed = place.form is not Form.ARGUMENTS and text.endswith((")", "]"))
                text = text[:-1] + lines + text[-1] if is_bracketed else text + lines
                edits += [(place.start, place.end, text)] if text != place.text else []
        parts, done = [], 0
        # What lies within an argument that is left out goes with it.
        for start, end, text in sorted(edits, key=lambda e: (e[0], e[1] > e[0], -e[1])):
            if start >= done:
                parts += [self.source[done:start], text.encode()]
                done = end
        return b"".join([*parts, self.source[done:]])

    def inputs_in(self, scripts: Iterable[bytes]) -> list[Input]:
        """Of those that are this script, with other literals."""
        found = []
        for script in scripts:
            other = Lifted(script, self._package)
            values = {(each.kind, each.name, each.line): each.value for each in other.literals}
            given = tuple(values.get((e.kind, e.name, e.line), e.value) for e in self.literals)
            found += [given] if self.changes(given) and self.script(given) == other.source else []
        return found

    def changes(self, given: Input, start: Input | None = None) -> list[int]:
        pairs = zip(given, start or self.reported, strict=True)
        return [at for at, (new, old) in enumerate(pairs) if repr(new) != repr(old)]

    def in_words(self, given: Input, start: Input | None = None) -> str:
        """How it differs from `start`, or from the script as it was written."""
        changed = [(self.literals[at], given[at]) for at in self.changes(given, start)]
        if not start and changed and all(literal.is_of_main for literal, _ in changed):
            return f"main({', '.join(f'{own.name}={own.written(v)}' for own, v in changed)})"
        return ", ".join(self._said(*each) for each in changed) or "the script as it is"

    def _said(self, literal: Literal, value: object) -> str:
        if literal.kind is Kind.ARGUMENT:
            return f"{literal.name} left out"
        if literal.kind is Kind.SHAPE and self._array_with(literal.places[0].node):
            return f"{literal.name} of shape {value}"
        return f"{literal.name} = {' '.join(literal.written(value).split())[:200]}"

    def check_at(self, line: int) -> ast.stmt | None:
        """The check that may fail on this line, if `watching` can let the script go on past it."""
        return next((c for c, fails in self._checks() if line in (c.lineno, *_lines(fails))), None)

    def stale_at(self, check: ast.stmt) -> list[int]:
        """The literals that the check's expected value does not follow."""
        sides = self._flow.sides_of(check)

        def is_followed(literal: Literal) -> bool:
            nodes = {place.node for place in literal.places}
            return len(sides) == 1 or sum(not nodes.isdisjoint(side) for side in sides) > 1

        return [at for at, each in enumerate(self.literals) if not is_followed(each)]

    def watching(self, spared: Collection[int], *, every_value: bool) -> list[Edit]:
        """Edits by which the script tells what it checks and prints, and goes on if a check fails.

        On the `spared` lines, it goes on only from an AssertionError.
        """
        edits: list[Edit] = []
        watched: dict[ast.stmt, list[ast.expr]] = {}
        for check, fails in self._checks():
            watched[check] = list(operands(check))
            start, is_spared = self._span(fails)[0], not set(_lines(fails)).isdisjoint(spared)
            caught = "AssertionError" if is_spared else "Exception"
            edits.append((start, start, f"with {_SEEN}.check({check.lineno}, {caught}): "))
        for each in self._parents:
            if isinstance(each, ast.Expr) and ast.unparse(each).startswith("print("):
                watched[each] = list(operands(each))
            elif every_value and isinstance(each, ast.Assign | ast.Expr) and self._computes(each):
                watched.setdefault(each, [each.value])
        for statement, values in watched.items():
            for start, end in map(self._span, values):
                edits.append((start, start, f"{_SEEN}.value({statement.lineno}, {_SEEN}.next(), ("))
                edits.append((end, end, "))"))
        return edits

    def _checks(self) -> Iterator[tuple[ast.stmt, ast.stmt]]:
        """Each with the statement that fails, which must have its line to itself."""
        for node in self._parents:
            if isinstance(node, ast.If) and is_guarded_raise(node):
                fails: ast.stmt = node.body[-1]
            elif isinstance(node, ast.Assert | ast.Expr) and checks.asserts(node):
                fails = node
            else:
                continue
            if not self.source[self._starts[fails.lineno - 1] : self._span(fails)[0]].strip():
                yield node, fails

    def _computes(self, statement: ast.Assign | ast.Expr) -> bool:
        """With the package. Not in a function other than main(), which it may trace or compile."""
        scopes = (each for each in self._above(statement) if hasattr(each, "decorator_list"))
        is_plain = all(getattr(each, "name", "") == "main" for each in scopes)
        return is_plain and PACKAGE in self._flow.sources(statement.value)

    def _above(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            yield (node := self._parents[node])

    def _span(self, node: ast.expr | ast.stmt | ast.keyword) -> tuple[int, int]:
        last = self._starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)
        return self._starts[node.lineno - 1] + node.col_offset, last

    def _place(self, *nodes: ast.expr | ast.keyword, form: Form = Form.PLAIN) -> Place:
        start, end = self._span(nodes[0])[0], self._span(nodes[-1])[1]
        return Place(start, end, self.source[start:end].decode(), nodes[0], form)

    def _find(self, node: ast.AST) -> Iterator[Literal]:
        children = [] if isinstance(node, ast.JoinedStr) else list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Call) and (row := self._sizes_in_a_row(node)):
            children = [each for each in children if each not in node.args]
            yield row
        elif isinstance(node, ast.expr) and not self._is_unpacked(node):
            try:
                value, (used, name) = roles.value_of(node), self._uses(node)
            except ValueError:
                used = None
            if used is not None:
                is_list = isinstance(node, ast.List)
                if found := roles.kind_of(value, used, is_list=is_list):
                    place = self._place(node, form=Form.LIST if is_list else Form.PLAIN)
                    yield from self._literal(*found, used, name, place)
                    return
        for child in children:
            yield from self._find(child)

    def _literal(
        self, kind: Kind, value: object, used: list[Role], name: str, place: Place
    ) -> Iterator[Literal]:
        line, parent = getattr(place.node, "lineno", 0), self._parents[place.node]
        if not used or used[0].is_held or (used[1:] and all(each.is_held for each in used[1:])):
            why = "a seed, a tolerance or a setting" if used else "an index, or part of a formula"
            self.held.append(Held(line, " ".join(place.text.split()), why))
            return
        is_of_main = getattr(self._parents.get(parent), "name", "") == "main"
        is_of_main = is_of_main and isinstance(parent, ast.arguments)
        name = "dtype" if kind is Kind.DTYPE and not used[0].name else name
        yield Literal(kind, name, value, line, (place,), is_of_main)

    def _sizes_in_a_row(self, call: ast.Call) -> Literal | None:
        try:
            sizes = tuple(map(roles.value_of, call.args))
        except ValueError:
            return None
        are_sizes = len(sizes) > 1 and all(type(each) is int and each >= -1 for each in sizes)
        if not (are_sizes and roles.TAKE_SIZES_IN_A_ROW.fullmatch(callee_of(call))):
            return None
        place = self._place(*call.args, form=Form.ARGUMENTS)
        name = self._array_with(call.args[0]) or f"the shape in {callee_of(call)}()"
        return Literal(Kind.SHAPE, name, sizes, call.args[0].lineno, (place,))

    def _is_unpacked(self, node: ast.AST) -> bool:
        """As the right side of `rows, columns = 3, 4`."""
        parent = self._parents[node]
        return isinstance(parent, ast.Assign) and isinstance(parent.targets[0], ast.Tuple)

    def _uses(self, node: ast.AST, *, follow: bool = True) -> tuple[list[Role], str]:
        """Its own role first, and then those of its variable. With a name for it."""
        parent, name = self._parents[node], ""
        if isinstance(parent, ast.keyword):
            name = parent.arg or ""
            return [Role(name)], (name in ("size", "shape") and self._array_with(node)) or name
        if isinstance(parent, ast.Call):
            if node is parent.func:  # np.float32(2)
                return [Role()], "dtype"
            callee, at = callee_of(parent), parent.args.index(node)  # type: ignore[arg-type]
            if at == 0 and parent.args[1:] and callee.endswith("range"):
                return [], ""
            is_array = isinstance(node, ast.Tuple | ast.List) and self._array_with(node)
            comes_first = at == 0 and self._flow.is_imported(parent.func)
            return [Role("", callee, comes_first)], is_array or f"argument {at + 1} of {callee}()"
        if isinstance(parent, ast.Assign | ast.AnnAssign):
            name = self._variable(node)
        elif isinstance(parent, ast.arguments):
            name = next(n for n, default in defaults_of(self._parents[parent]) if default is node)
        elif isinstance(parent, ast.Dict) and node in parent.values:
            name = str(getattr(parent.keys[parent.values.index(node)], "value", ""))
        elif isinstance(parent, ast.Tuple | ast.List):
            at = parent.elts.index(node)  # type: ignore[arg-type]
            if not self._is_unpacked(parent):
                used, whole = self._uses(parent, follow=follow)
                return [
                    Role() if not r.is_held else r for r in used[:1]
                ], f"item {at + 1} of {whole}"
            targets = self._parents[parent].targets[0].elts  # type: ignore[attr-defined]
            name = ast.unparse(targets[at]) if len(targets) == len(parent.elts) else ""
        elif isinstance(parent, ast.IfExp) and node is not parent.test:
            return self._uses(parent, follow=follow)
        elif isinstance(parent, ast.BinOp) and isinstance(parent.left, ast.List):
            is_a_count = isinstance(parent.op, ast.Mult) and node is parent.right
            if is_a_count:
                return [Role()], f"the length of {self._variable(parent) or 'the list'}"
        if not name:
            return [], ""
        later = (n for n in self._parents if follow and isinstance(n, ast.Name) and n.id == name)
        loads = (n for n in later if isinstance(n.ctx, ast.Load))
        return [Role(name), *(r for n in loads for r in self._uses(n, follow=False)[0])], name

    def _array_with(self, node: ast.AST) -> str:
        """The variable that gets an array with this shape or data, and not a result of one."""
        path = [node, *self._above(node)]
        calls = [b for a, b in pairwise(path) if isinstance(b, ast.Call) and a is not b.func]
        is_made = calls and all(roles.makes_an_array(callee_of(each)) for each in calls)
        return self._variable(node) if is_made else ""

    def _variable(self, node: ast.AST) -> str:
        """That its statement assigns to."""
        statement = next(each for each in self._above(node) if isinstance(each, ast.stmt))
        targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
        return targets[0].id if isinstance(targets[0], ast.Name) else ""

    def _chosen(self, found: list[Literal]) -> list[Literal]:
        """Those that reach the package. One that only repeats such a one follows it."""
        reaching = self._flow.into_the_package()
        chosen = [each for each in found if each.places[0].node in reaching]
        for other in found:
            place, leader = other.places[0], None
            if self._counts_up(other):
                shapes = (each for each in chosen if each.kind is Kind.SHAPE and each.value[1:])
                leader = next((s for s in shapes if _elements(s) == other.value), None)
                place = replace(place, form=Form.PRODUCT)
            elif other.places[0].node not in reaching and other.kind is not Kind.DATA:
                leader = next((each for each in chosen if _repeats(other, each)), None)
            elif other.kind is Kind.AXIS and self._is_for_a_yardstick(place.node):
                own = (e for e in chosen if not self._is_for_a_yardstick(e.places[0].node))
                leader = next((each for each in own if _repeats(other, each)), None)
            if leader:
                chosen[chosen.index(leader)] = replace(leader, places=(*leader.places, place))
                chosen = [each for each in chosen if each is not other]
            elif other.places[0].node not in reaching:
                self.held.append(Held(other.line, other.text, "not given to the package"))
        why = f"only {MOST_LITERALS} literals are varied"
        self.held += [Held(each.line, each.text, why) for each in chosen[MOST_LITERALS:]]
        return chosen[:MOST_LITERALS]

    def _is_for_a_yardstick(self, node: ast.AST) -> bool:
        """As the axis in `np.sum(x, axis=1)`, where x comes from the package."""
        call = next((each for each in self._above(node) if isinstance(each, ast.Call)), None)
        return bool(call and self._flow.is_a_yardstick(call.func))

    def _counts_up(self, literal: Literal) -> bool:
        call = self._parents[literal.places[0].node]
        is_number = literal.kind in (Kind.SIZE, Kind.FLOAT) and isinstance(call, ast.Call)
        return is_number and bool(roles.COUNT_UP.fullmatch(callee_of(call)))  # type: ignore[arg-type]

    def _keyword_arguments(self) -> Iterator[Literal]:
        for call in (each for each in self._parents if isinstance(each, ast.Call)):
            if PACKAGE not in self._flow.sources(call.func):
                continue
            for each in call.keywords:
                if each.arg and not Role(each.arg).is_held:
                    yield Literal(Kind.ARGUMENT, each.arg, True, each.lineno, (self._place(each),))
            # The last of the others may have a default too.
            for last in call.args[1:][-1:]:
                if isinstance(last, ast.Constant | ast.UnaryOp):
                    name = f"the last argument of {callee_of(call)}()"
                    yield Literal(Kind.ARGUMENT, name, True, last.lineno, (self._place(last),))


def _repeats(other: Literal, literal: Literal) -> bool:
    is_named_alike = other.name == literal.name or other.kind in (Kind.SHAPE, Kind.AXIS)
    return (other.kind, other.value) == (literal.kind, literal.value) and is_named_alike


def _elements(shape: Literal) -> int | None:
    sizes = shape_of(shape.value)
    return None if None in sizes or -1 in sizes else math.prod(sizes)


def _lines(statement: ast.stmt) -> range:
    return range(statement.lineno, (statement.end_lineno or 0) + 1)


def _named_apart(literals: list[Literal]) -> list[Literal]:
    def name(literal: Literal) -> str:
        namesakes = [each for each in literals if each.name == literal.name]
        beside = [each for each in namesakes if each.line == literal.line]
        number = f" (number {beside.index(literal) + 1})" if beside[1:] else ""
        return f"{literal.name} on line {literal.line}{number}" if namesakes[1:] else literal.name

    return [replace(each, name=name(each)) for each in literals]
