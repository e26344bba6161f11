"""Reads a script's source, whichever Python it was written for. The harness never imports one."""

import ast
import contextlib
import functools
import io
import re
import threading
import tokenize
import warnings
from collections.abc import Collection, Iterable, Iterator

_PARSING = threading.Lock()
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# With one of these, a test can run although its name is written nowhere else.
_STARTS_TESTS = re.compile(
    r"\b(globals|locals|vars|eval|exec|Fire|testmod|TextTestRunner|run_tests|discover)\(|"
    r"\w\.main\(|sys\.modules|\bimport\b.*\bmain\b"
)
# What these return, or print, is made of their arguments alone.
_ARITHMETIC = re.compile(
    r"\b(print|str|repr|format|round|int|float|abs|sum|len|min|max|mean|median|std|append)$"
)


@functools.lru_cache(maxsize=512)
def parse(source: str | bytes) -> ast.Module | None:
    """None for a script that only an older or a newer Python reads."""
    # On Python 3.11, two threads that parse at once can fail with a SystemError.
    with (
        _PARSING,
        warnings.catch_warnings(action="ignore"),
        contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError),
    ):
        return ast.parse(source)
    return None


def statements_at(source: bytes, line: int) -> list[str]:
    """The statements around a line, outermost first, each as the first line of its code.

    Pythons disagree on which line of a long statement a frame is at; they agree on this.
    """
    return [text for first, last, text in _statements(source) if first <= line <= last]


def has_statement(source: bytes, text: str) -> bool:
    """Not in a comment, where the script's own PEP 723 block may quote it."""
    return any(text in own for _, _, own in _statements(source))


def numbered_statement(source: bytes, line: int) -> str | None:
    """The innermost statement at a line. The second one with the same text ends in "  # 2"."""
    around = [each for each in _statements(source) if each[0] <= line <= each[1]]
    if not around:
        return None
    start, _, text = around[-1]
    number = len(
        {first for first, _, same in _statements(source) if same == text and first <= start}
    )
    return text if number == 1 else f"{text}  # {number}"


def span_at(source: bytes, line: int) -> range:
    """The lines of the innermost statement there."""
    around = [(first, last) for first, last, _ in _statements(source) if first <= line <= last]
    first, last = around[-1] if around else (line, line)
    return range(first, last + 1)


def lines_of(source: bytes, statement: str) -> list[int]:
    """Where statements with this text begin. It may end in a number, as from numbered_statement."""
    numbered = re.fullmatch(r"(.*)  # (\d+)", statement)
    text = numbered[1] if numbered and not has_statement(source, statement) else statement
    lines = [first for first, _, own in _statements(source) if own == text]
    return lines[int(numbered[2]) - 1 :][:1] if numbered and text != statement else lines


def names_in(*trees: ast.AST) -> set[str]:
    return {node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)}


def imported_names(source: bytes, modules: Collection[str]) -> set[str]:
    """The names that the script's imports of these modules define. "*" may be among them."""
    tops = {module.split(".")[0] for module in modules}
    return {name for name, top in imports_in(parse(source)) if top in tops}


def imports_in(tree: ast.AST | None) -> Iterator[tuple[str, str]]:
    """Each name that an absolute import defines, with the top package that it comes from."""
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            for alias in node.names:
                module = getattr(node, "module", None) or alias.name
                yield (alias.asname or alias.name).split(".")[0], module.split(".")[0]


def is_never_defined(source: bytes, name: str) -> bool:
    """Whether the script reads the name, and no statement of it gives that a value."""
    nodes = _nodes(source)
    uses = [type(node.ctx) for node in nodes if isinstance(node, ast.Name) and node.id == name]
    defined = {getattr(node, field, None) for node in nodes for field in ("name", "asname", "arg")}
    return set(uses) == {ast.Load} and name not in defined


def is_test(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    return bool(re.match("test($|[_A-Z0-9])", function.name))


def leaves_tests_to_a_runner(source: bytes) -> bool:
    """Whether it defines a test that nothing in it runs, or hands itself to pytest."""
    if not (tree := parse(source)):
        return False
    code = ast.unparse(tree)
    if re.search(r"\bpytest\.main\(\[[^]]*__file__", code):
        return True
    if _STARTS_TESTS.search(code):
        return False
    used = names_in(tree)
    for node in [each for each in tree.body if getattr(each, "name", None) not in used]:
        if isinstance(node, ast.ClassDef):
            is_suite = "Test" in " ".join([node.name, *map(ast.unparse, node.bases)])
            if is_suite and any(isinstance(n, _FUNCTIONS) and is_test(n) for n in node.body):
                return True
        elif isinstance(node, _FUNCTIONS) and is_test(node):
            decorators = " ".join(map(ast.unparse, node.decorator_list))
            if not decorators or re.search("pytest|mock|unittest", decorators):
                return True  # another decorator may register it, as a command does
    return False


def times_used(source: bytes, text: str) -> int:
    """How often a piece of text is used, as it is or through a variable that holds it."""
    nodes = _nodes(source)

    def count(nodes: Iterable[ast.AST]) -> int:
        return sum(isinstance(n, ast.Constant) and n.value == text for n in nodes)

    def is_plain(value: ast.expr) -> bool:
        called = (ast.unparse(n.func) for n in ast.walk(value) if isinstance(n, ast.Call))
        return all(name.endswith(("join", "Path", "str", "dirname")) for name in called)

    assignments = [n for n in nodes if isinstance(n, ast.Assign) and is_plain(n.value)]
    kept = [each for each in assignments if count(ast.walk(each.value))]
    holders = {name for each in kept for name in names_in(*each.targets)}
    reads = [n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)]
    prints = [n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func) == "print"]
    shown = {part for n in prints for a in n.args if is_plain(a) for part in ast.walk(a)}
    return count(nodes) - len(kept) + sum(n.id in holders and n not in shown for n in reads)


def _nodes(source: bytes) -> list[ast.AST]:
    return list(ast.walk(tree)) if (tree := parse(source)) else []


def arguments_of(call: ast.Call, function: ast.FunctionDef) -> dict[str, ast.expr]:
    """The value that each parameter gets in this call: the one given, or else its default."""
    names = [each.arg for each in function.args.args]
    found = dict(zip(reversed(names), reversed(function.args.defaults), strict=False))
    found |= zip(names, call.args, strict=False)
    return found | {each.arg: each.value for each in call.keywords if each.arg}


def text_literals(source: bytes) -> list[str]:
    """The strings in a script. In a formatted one, "*" stands for each field. Paths are joined."""
    if (tree := parse(source)) is None:
        text = source.decode("utf-8-sig", "replace")
        return [re.sub(r"\{.*?\}", "*", found[2]) for found in re.finditer(r"(['\"])(.+?)\1", text)]
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            found.append(node.value)
        elif isinstance(node, ast.JoinedStr):
            parts = (str(p.value) if isinstance(p, ast.Constant) else "*" for p in node.values)
            found.append("".join(parts))
        elif isinstance(node, ast.Call) and len(node.args) > 1:
            names = [str(each.value) for each in node.args if isinstance(each, ast.Constant)]
            if len(names) == len(node.args) and ast.unparse(node.func).endswith(("join", "Path")):
                found.append("/".join(names))
    return list(dict.fromkeys(found))


@functools.lru_cache(maxsize=256)
def lines_that_use(source: bytes, regex: str, *, alone: bool = False) -> frozenset[int]:
    """Those of each statement that has the regex in its code, or a value worked out from that.

    With `alone`, the statement must handle no other value.
    """
    nodes = ast.walk(tree) if (tree := parse(source)) else ()
    steps = [n for n in nodes if isinstance(n, ast.stmt) and not hasattr(n, "body")]
    names: set[str] = set()
    lines: set[int] = set()

    def leaves(node: ast.AST) -> list[bool]:
        """For each value that goes into it, whether that is such a value."""
        if isinstance(node, ast.Name):
            return [node.id in names] if isinstance(node.ctx, ast.Load) else []
        if isinstance(node, ast.Call) and _ARITHMETIC.search(ast.unparse(node.func)):
            return [leaf for each in (*node.args, *node.keywords) for leaf in leaves(each)]
        if isinstance(node, ast.Call):
            return [bool(re.search(regex, f"{ast.unparse(node.func)}("))]
        if isinstance(node, ast.Attribute) and re.search(regex, node.attr):
            return [True]
        return [leaf for child in ast.iter_child_nodes(node) for leaf in leaves(child)]

    for step in sorted(steps, key=lambda node: node.lineno):
        own = (n for n in ast.walk(step) if isinstance(n, ast.Name))
        stored = {n.id for n in own if isinstance(n.ctx, ast.Store)}
        stored |= set(re.findall(r"^(\w+)\.append\(", ast.unparse(step)))
        if any(found := leaves(step)):
            names |= stored
            if all(found) or not alone:
                lines.update(range(step.lineno, (step.end_lineno or step.lineno) + 1))
        elif not isinstance(step, ast.AugAssign):
            names -= stored
    return frozenset(lines)


def random_functions(source: bytes) -> list[str]:
    """The functions of a `random` module that a script calls, unless it seeds anything itself."""
    if re.search(rb"(?i)seed\w*\(|set_?state\(", source) or not (tree := parse(source)):
        return []

    def called(node: ast.AST) -> set[str]:
        return set(re.findall(r"\brandom\.([a-z_]+)\(", ast.unparse(node)))

    # A decorator may compile the function, and then needs the real ones.
    decorated = (node for node in ast.walk(tree) if getattr(node, "decorator_list", None))
    return sorted(called(tree).difference(*map(called, decorated)))


@functools.lru_cache(maxsize=64)
def _statements(source: bytes) -> list[tuple[int, int, str]]:
    """Each one's first line, last line and text, in the order of the script.

    They are found from tokens, since the script may be for a Python whose grammar this one lacks.
    """
    lines = io.StringIO(source.decode("utf-8-sig", "replace"), newline=None).readlines()
    found: list[list[int]] = []
    blocks: list[list[int]] = []
    heads: list[list[int]] = []
    begun = False
    with contextlib.suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(functools.partial(next, iter(lines), "")):
            if token.type == tokenize.INDENT:
                blocks += heads[-1:]
            elif token.type == tokenize.DEDENT:
                del blocks[-1:]
            elif token.type == tokenize.NEWLINE:
                begun = False
                for statement in (*blocks, *heads[-1:]):
                    statement[1] = token.end[0]
            elif not begun and token.string.strip() and token.type != tokenize.COMMENT:
                begun = True
                found.append([token.start[0], token.end[0], token.start[1]])
                if token.string in ("else", "except", "finally"):
                    # It continues the last statement that began in this column.
                    column = found.pop()[2]
                    heads += [each for each in found if each[2] == column][-1:]
                else:
                    heads.append(found[-1])
    return [(first, last, lines[first - 1].strip()) for first, last, _ in found]
