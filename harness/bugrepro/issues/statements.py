"""Finds a report's code: whatever parses as Python and does something, wherever it stands.

It may take too much. The code runs as at a prompt, where a stray line only fails by itself.
"""

import ast
import contextlib
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import groupby

from bugrepro.issues.lines import Line
from bugrepro.symptoms.source import names_in, parse

MAX_STATEMENTS = 1000
_MAX_MISSES = 5000  # lines that look like code and are none; this bounds the time of reading
_LONGEST_STATEMENT = 600  # lines
_OTHER_LANGUAGES = re.compile(r"c|cpp|c\+\+|diff|patch|java|js|json|toml|ya?ml|output")
_PROMPT = re.compile(r"\s{0,12}(?:\*\*)?(?:>{2,3}|In ?\[[\d ]*\]:) ?")
_COMMAND = re.compile(r"""[^'"`]{0,80}?\bpython[\d.]* -c (['"])(?P<code>.+)\1\s*$""")
_MORE = re.compile(r"\s{0,12}\.\.\.:?(?: |$)")
_LITERAL_OR_COMMENT = re.compile(r"""\"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|#.*""")
_LOOKS_LIKE_CODE = re.compile(
    r"[-+*/@=(\[]|import |^\s*(?:assert|del|print|[\w.]+\s*(?:#|$))|:\s*(?:#|$)"
)
_OPENS_BLOCK = re.compile(r"\s*(?:async )?(?:def|class|if|for|while|with|try|match)\b|\s*@\w")
_CONTINUES_BLOCK = re.compile(r"\s*(?:else|elif|except|finally)\b")
_CJK = "\u3000-\u9fff\uff00-\uffef"
# As in "my code: model = build(", or after Chinese words, which end with no space.
_INTRODUCTION = re.compile(
    rf"[^#'\"(=]{{0,500}}[{_CJK}] ?|[\w ]{{1,80}}: (?=import |from |\w+ = )|\s*> "
)
_TYPOGRAPHY = str.maketrans("“”‘’，（）：\u3000", "\"\"'',(): ")
_MENDS: dict[str, Callable[[str], str]] = {
    "dropped stray marks": lambda text: text.strip("`*\n"),
    "straightened its quotes and spaces": lambda text: text.translate(_TYPOGRAPHY).expandtabs(4),
    "wrote `print` as a function": lambda text: re.sub(
        r"(?m)^(\s*)print ([^(\s#][^#\n]*?)(\s*#.*)?$", r"\1print(\2)\3", text
    ),
    "ran a timed statement once": lambda text: re.sub(r"%time(?:it)? +(?:-\w ?\d* +)*", "", text),
    "dropped a notebook's command": lambda text: re.sub(r"(?m)^(\s+)[!%][a-z].*", r"\1pass", text),
}


@dataclass(frozen=True)
class Statement:
    text: str
    numbers: tuple[int, ...] = ()  # the report's lines; none for one that was added
    block: int = 0  # the line on which its fence, or its stretch of code, begins
    is_declared: bool = True  # it is marked as Python, typed at a prompt, or beside an import
    comments: str = ""  # the comments and blank lines above it
    edit: str = ""

    @property
    def key(self) -> object:
        """What tells it from the others, also after an edit."""
        return (
            self.numbers or self.block or re.findall(r"\w+", self.text.replace("print(repr(", ""))
        )

    @property
    def nodes(self) -> list[ast.stmt]:
        return tree.body if (tree := parse(self.text)) else []

    @property
    def is_expression(self) -> bool:
        return all(isinstance(node, ast.Expr) for node in self.nodes)


@dataclass(frozen=True)
class Code:
    statements: tuple[Statement, ...] = ()
    left_out: tuple[int, ...] = ()  # lines within blocks of Python that do not parse
    answers: frozenset[int] = frozenset()  # lines that a prompt showed


@dataclass(frozen=True)
class _Row:
    number: int
    text: str
    is_typed: bool = False
    is_answer: bool = False


def find_code(lines: Sequence[Line], tracebacks: Set[int]) -> Code:
    finder = _Finder()
    for fence, group in groupby(lines, key=lambda line: line.fence):
        block = list(group)
        if not _OTHER_LANGUAGES.fullmatch(block[0].language):
            rows = list(_without_prompts(block, tracebacks))
            finder.read(rows, fence, block[0].language.startswith(("py", "ipy", "cell")))
    return Code(tuple(finder.finished()), tuple(finder.left_out), frozenset(finder.answers))


def code_spans(lines: Sequence[Line], taken: Set[int]) -> Iterator[Statement]:
    """The statements within sentences, and those that are commented out."""
    for line in (each for each in lines if each.number not in taken):
        for text in re.findall(r"^#(.{1,1000})" if line.fence else r"`+([^`]{1,1000})`", line.text):
            text = _PROMPT.sub("", text).strip()
            if (tree := _tree_of(text)) and _acts(tree) and (line.fence or not text.endswith("()")):
                yield Statement(text, (line.number,), line.number, is_declared=False)


class _Finder:
    def __init__(self) -> None:
        self.found: list[Statement] = []
        self.left_out: list[int] = []
        self.answers: set[int] = set()
        self._bound: set[str] = {"_"}
        self._misses = 0

    def read(self, rows: Sequence[_Row], fence: int, is_python: bool) -> None:
        self.answers.update(row.number for row in rows if row.is_answer)
        at, start, comments = 0, 0, list[str]()
        while at < len(rows) and len(self.found) < MAX_STATEMENTS and self._misses < _MAX_MISSES:
            row, bare = rows[at], rows[at].text.strip()
            is_set_off = bool(fence) or row.is_typed or row.text.startswith("    ")
            if not bare or (bare.startswith("#") and (fence or start) and not row.is_answer):
                comments.append(bare)
            elif not row.is_answer and (found := self._statement(rows, at, is_set_off)):
                start = fence or start or row.number
                above = "".join(f"{each}\n" for each in comments).lstrip("\n") if fence else ""
                is_declared = row.is_typed or (is_python and not self._may_be_output(found))
                self.found.append(
                    replace(found, block=start, is_declared=is_declared, comments=above)
                )
                at, comments = at + len(found.numbers) - 1, []
            else:
                start, comments = start if row.is_answer else 0, []
                if (is_python or row.is_typed) and not row.is_answer and self._is_broken_code(bare):
                    self.left_out.append(row.number)
            at += 1

    def finished(self) -> Iterator[Statement]:
        for _, group in groupby(self.found, key=lambda each: each.block):
            block = list(group)
            nodes = [node for each in block for node in each.nodes]
            if any(map(_is_from_a_package, nodes)):
                continue
            has_import = any(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes)
            yield from (
                replace(s, is_declared=s.is_declared or (has_import and not self._may_be_output(s)))
                for s in block
            )

    def _statement(self, rows: Sequence[_Row], at: int, is_set_off: bool) -> Statement | None:
        if not _LOOKS_LIKE_CODE.search(rows[at].text):
            return None
        first = rows[at].text
        if introduction := _INTRODUCTION.match(first):
            first = first[introduction.end() :]
        texts = [first, *(row.text for row in rows[at + 1 : at + _LONGEST_STATEMENT])]
        length = _length(texts)
        # What follows it may be indented too: its output, or a sentence.
        shorter = [n for n in range(length - 1, 1, -1) if not texts[n].strip()][:3]
        for count in (length, *shorter):
            text = textwrap.dedent("\n".join(texts[:count]))
            for edit, mend in {"": str, **_MENDS}.items():
                mended = mend(text)
                if (tree := _tree_of(mended)) and (
                    _acts(tree) or (is_set_off and self._shows(tree))
                ):
                    self._bound |= names_bound(tree)
                    numbers = tuple(row.number for row in rows[at : at + count])
                    return Statement(mended, numbers, edit=edit)
        self._misses += length
        return None

    def _may_be_output(self, statement: Statement) -> bool:
        """A printed value such as `array([1])` parses too, but has none of the script's names."""
        return statement.is_expression and names_in(*statement.nodes).isdisjoint(
            {"print", *self._bound}
        )

    def _is_broken_code(self, text: str) -> bool:
        start = re.match(r"(?:def|class|for|if|with|import|from) |[\w.]+ = |(\w+)[\w.]*\(", text)
        return bool(start and start[1] in (None, "print", *self._bound)) and not parse(text)

    def _shows(self, tree: ast.Module) -> bool:
        """Whether it is a value made of what the code so far has defined, such as `x.shape`."""
        names = names_in(tree)
        return isinstance(tree.body[0], ast.Expr) and bool(names & self._bound)


def names_bound(tree: ast.AST) -> set[str]:
    nodes = list(ast.walk(tree))
    bound = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    bound |= {(n.asname or n.name).partition(".")[0] for n in nodes if isinstance(n, ast.alias)}
    return bound | {n.name for n in nodes if isinstance(n, ast.FunctionDef | ast.ClassDef)}


def comment_of(text: str) -> str:
    found = _LITERAL_OR_COMMENT.findall(text) if "#" in text else []
    return str(found[-1]).lstrip("# ") if found and found[-1].startswith("#") else ""


def _without_prompts(block: Sequence[Line], tracebacks: Set[int]) -> Iterator[_Row]:
    """What follows a prompt is its answer: to the end of the fence, or else of the paragraph."""
    in_session = was_typed = False
    for line in block:
        prompt = _PROMPT.match(line.text) or (_MORE.match(line.text) if was_typed else None)
        command = _COMMAND.match(line.text)
        in_session = bool(prompt or command or (in_session and (line.fence or line.text)))
        was_typed = bool(prompt)
        if command:
            yield _Row(line.number, command["code"], is_typed=True)
        elif prompt:
            yield _Row(line.number, line.text[prompt.end() :], is_typed=True)
        else:
            yield _Row(line.number, line.text, is_answer=in_session or line.number in tracebacks)


def _length(texts: Sequence[str]) -> int:
    """How many of the lines the statement on the first one has, by brackets and indentation."""
    indent, opens_block = _indent(texts[0]), bool(_OPENS_BLOCK.match(texts[0]))
    depth, quote, length, goes_on = 0, "", 1, True
    for number, text in enumerate(texts, 1):
        if not (goes_on or text.strip()[:1] not in ("", "#")):
            continue
        is_inside = opens_block and (_indent(text) > indent or _CONTINUES_BLOCK.match(text))
        if not (goes_on or is_inside):
            break
        code, quote = _outside_long_strings(text, quote)
        depth += sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))
        goes_on = depth > 0 or bool(quote) or code.endswith("\\") or code.lstrip().startswith("@")
        length = number
    return length


def _outside_long_strings(text: str, quote: str) -> tuple[str, str]:
    """The line without its strings and its comment, and the triple quote that it leaves open."""
    code = ""
    for part in re.split("(\"\"\"|''')", text):
        if part in ('"""', "'''") and quote in ("", part):
            quote = "" if quote else part
        elif not quote:
            code += part
    return _LITERAL_OR_COMMENT.sub("", code).rstrip(), quote


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())


def _tree_of(text: str) -> ast.Module | None:
    """None unless it can stand at the top of a script."""
    failures = (SyntaxError, ValueError, RecursionError, MemoryError)
    if (tree := parse(text)) and tree.body:
        with contextlib.suppress(*failures), warnings.catch_warnings(action="ignore"):
            ast.unparse(tree)  # it fails for one that is too deep, as all that reads it would
            compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
            return tree
    return None


def _acts(tree: ast.Module) -> bool:
    """`numpy==1.2` and `python: 3.6` parse too, but do nothing."""
    node = tree.body[0]
    if isinstance(node, ast.AnnAssign):
        return node.value is not None
    if not isinstance(node, ast.Expr):
        return not isinstance(node, ast.Pass | ast.Raise | ast.Global)
    text = ast.unparse(node)
    is_exit = text in ("quit()", "exit()")
    return any(isinstance(each, ast.Call) for each in ast.walk(node)) and not is_exit


def _is_from_a_package(node: ast.stmt) -> bool:
    """A report also quotes from the inside of a method."""
    return not hasattr(node, "name") and "self" in names_in(node) - names_bound(node)
