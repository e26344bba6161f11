"""The code in a report, whether fenced, indented, bare or typed at a prompt."""

import ast
import builtins
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import accumulate, groupby

from bugrepro.reports.lines import CJK, Line

_PROMPT = re.compile(r"\s{0,12}(?:>>>|In \[\d*\]:)(?: |$)")
_MORE = re.compile(r"\s{0,12}\.\.\.:?(?: |$)")
_MAGIC = re.compile(r"^(?=[!%]{1,2}[a-z])", re.MULTILINE)
_TARGET = r"[A-Za-z_][\w.]{0,100}(?:\[[^=]{0,100}\])?"
_MODULE = r"[\w.]{1,200}(?: as \w{1,60})?"
_IMPORT = re.compile(
    rf"from ([\w.]{{1,200}}) import [\w(*]|import ({_MODULE}(?:, ?{_MODULE})*) {{0,40}}(?:$|[#;])",
    re.ASCII,
)
_ASSIGNMENT = re.compile(
    rf"{_TARGET}(?:, ?{_TARGET}){{0,20}}(?:: \w{{1,40}})? {{0,20}}[-+*/|]?=(?!=) {{0,20}}\S",
    re.ASCII,
)
_BLOCK = re.compile(r"(?:async )?(?:def \w+ ?\(|class \w+ ?[(:])|@\w+[.(]", re.ASCII)
_CLAUSE = re.compile(r"(?:if|elif|else|for|while|with|try|except|finally)\b")
_SIMPLE = re.compile(r"(?:return|yield|raise|assert|del|pass|break|continue|global|print)\b|@\w+$")
_CALL = re.compile(r"([A-Za-z_]\w{0,100})[\w.]{0,200}(?:\[[^\]]{0,100}\][\w.]{0,100})?\(", re.ASCII)
_STRING = re.compile(r"""(?<!\\)(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')|#.*""")
_PROSE = re.compile(rf"[{CJK}]|\b[A-Za-z]{{2,20}} [A-Za-z]{{1,20}} [A-Za-z]{{2,20}}\b|\d\.\d+\.\d")
_KEYWORDS = re.compile(r"\b(?:for|in|if|else|not|is|and|or|as|lambda|from|import|await|yield)\b")
_FOLDED = re.compile(r"\S ?(?<![A-Za-z])def \w{1,80}\([^()]{0,200}\): \S")
_OTHER_LANGUAGES = {"c", "cpp", "c++", "diff", "java", "js", "json", "toml", "yaml", "yml"}
_LONGEST_LINE = 5_000
_LONGEST_PARSED = 200_000  # a syntax tree takes a hundred times the memory of its text


@dataclass(frozen=True)
class Code:
    text: str
    numbers: frozenset[int]  # of the report's lines that hold code, used or not
    doubts: tuple[str, ...]


@dataclass(frozen=True)
class _Piece:
    first: int
    last: int
    text: str
    declared: bool = False  # the author marked it as Python


def find_code(lines: Sequence[Line], frames: Set[int]) -> Code:
    kept: dict[str, _Piece] = {}
    names: set[str] = set()
    modules: set[str] = set()
    numbers: set[int] = set()
    rivals, unsure, calls = [], [], False
    for piece in _pieces(lines, frames):
        if not (piece.declared or _does_something(piece.text, names)):
            unsure += [piece] * bool(re.match(r"\w+\.[\w.]+\(", piece.text))
            continue
        numbers.update(range(piece.first, piece.last + 1))
        own = set(imports_of(piece.text).values())
        if piece.text in kept:
            continue
        if own & modules and calls:
            rivals.append(piece)  # importing again starts another script: a remedy, or a variant
            continue
        kept[piece.text] = piece
        modules |= own
        calls = calls or "(" in piece.text
        names.update(re.findall(r"(?m)^(?:def )?(\w{1,100}) ?(?:=|\(.{0,400}:$)", piece.text))
    text = _MAGIC.sub("# ", "\n\n".join(kept)) + "\n" if kept else ""
    doubts = []
    if len(kept) > 1:
        doubts.append(f"The code joins {len(kept)} pieces, from {_places(list(kept.values()))}.")
    if rivals:
        doubts.append(f"What looks like another script was left out: {_places(rivals)}.")
    if unsure:
        doubts.append(f"Left out, as it may be either code or output: {_places(unsure)}.")
    folded = (line for line in lines if line.number not in numbers and _FOLDED.search(line.text))
    if line := next(folded, None):
        doubts.append(f"Line {line.number} has code folded into a sentence, which was left out.")
    return Code(text, frozenset(numbers), (*doubts, *_flaws(text)))


def imports_of(code: str) -> dict[str, str]:
    """Each top-level module, under its own name and its aliases. The code need not parse."""
    found = {}
    for statement in re.split(r"[\n;]", code):
        if match := _IMPORT.match(statement.strip()):
            for part in (match[1] or match[2]).split(","):
                module, _, alias = part.strip().partition(" as ")
                if top := module.partition(".")[0]:
                    found[top] = top
                    if alias and top == module:
                        found[alias] = top
    return found


def _pieces(lines: Sequence[Line], frames: Set[int]) -> Iterator[_Piece]:
    for fence, group in groupby(enumerate(lines), key=lambda pair: pair[1].fence):
        block = list(group)
        first, last = block[0][1], block[-1][1]
        declared = first.language.startswith(("py", "ipy"))
        whole = _tidy([line.text for _, line in block])
        if first.language in _OTHER_LANGUAGES or not whole:
            continue
        if fence and _acts(whole):
            yield _Piece(first.number, last.number, whole, declared)
            continue
        # A traceback ends a piece as prose does.
        rows = [(line.number, "\0" if at in frames else line.text) for at, line in block]
        typed = dict(_typed(rows))
        if typed:
            yield _Piece(min(typed), max(typed), _tidy(list(typed.values())), declared=True)
            # What follows a prompt is output, up to the next blank line.
            rows = [] if fence else list(_without_sessions(rows))
        yield from _runs(rows)


def _typed(rows: Sequence[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    going = False
    for number, text in rows:
        prompt = _PROMPT.match(text) or (_MORE.match(text) if going else None)
        going = bool(prompt)
        if prompt:
            yield number, text[prompt.end() :]


def _without_sessions(rows: Sequence[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    inside = False
    for number, text in rows:
        inside = bool(text) and (inside or bool(_PROMPT.match(text)))
        yield number, "\0" if inside else text


def _runs(rows: Sequence[tuple[int, str]]) -> Iterator[_Piece]:
    """Stretches of lines that each look like Python, or that carry on from one that does."""
    run: list[tuple[int, str]] = []
    depth, quoted = 0, False
    for number, text in [*rows, (0, "\0")]:
        bare = text.strip()
        if text != "\0" and (quoted or bare.startswith(('"""', "'''")) and run):
            quoted ^= _opens_string(text)
            run.append((number, text))
            continue
        text = text.strip("`") if bare.startswith("`") or bare.count("`") == 1 else text
        carried = depth > 0 or bool(run) and run[-1][1].endswith("\\")
        if not (run and _continues(text, carried)):
            while run and run[-1][1].strip()[:1] in ("", "#"):
                run.pop()
            if run:
                yield _Piece(run[0][0], run[-1][0], _tidy([row for _, row in run]))
            run, depth = [], 0
            text = text if _is_statement(text) else _after_introduction(text)
            if not text:
                continue
        run.append((number, text))
        quoted = _opens_string(text)
        depth = max(depth + _depth(text), 0)


def _continues(text: str, carried: bool) -> bool:
    if text == "\0" or len(text) > _LONGEST_LINE:
        return False
    if text.strip()[:1] in ("", "#") or _MAGIC.match(text) or _is_statement(text):
        return True
    if text[0] in " \t":
        return carried or not _is_prose(text) and not text.lstrip().startswith(("- ", "* "))
    return not _is_prose(text) and (carried or bool(_SIMPLE.match(text)))


def _is_statement(text: str) -> bool:
    text = text.strip()
    if len(text) > _LONGEST_LINE:
        return False
    if _IMPORT.match(text) or _BLOCK.match(text):
        return True
    if _CLAUSE.match(text):
        return not _is_prose(text) and (_skeleton(text).endswith(":") or _depth(text) > 0)
    if _ASSIGNMENT.match(text):
        return not _is_prose(text)
    if _CALL.match(text):
        return not _is_prose(text) and (_skeleton(text).endswith((")", "]")) or _depth(text) > 0)
    return False


def _after_introduction(text: str) -> str:
    """In "my code: model = build(", the code starts within a sentence."""
    rest = re.split("：|: ", text[-_LONGEST_LINE:])[-1].strip(" `")
    return rest if _depth(rest) > 0 and _is_statement(rest) else ""


def _does_something(text: str, names: Set[str]) -> bool:
    """Printed values look like calls, so a bare call must be to something of the report's."""
    for row in map(str.strip, text.split("\n")):
        if _IMPORT.match(row) or _BLOCK.match(row) or _ASSIGNMENT.match(row) and "(" in text:
            # Not the keywords of a printed value that spans lines.
            return not _CALL.match(text) or "\n" in text and not _one_call(text)
        if (call := _CALL.match(row)) and (call[1] in names or call[1] == "print"):
            return True
    return False


def _one_call(text: str) -> bool:
    return all(depth > 0 for depth in accumulate(map(_depth, text.split("\n")[:-1])))


def _acts(text: str) -> bool:
    """Whether it is Python as it stands. A list of requirements parses too, but does nothing."""
    try:
        nodes = ast.walk(_parse(_MAGIC.sub("# ", text)))
    except SyntaxError:
        return False
    kinds = (ast.Call, ast.Import, ast.ImportFrom, ast.Assign, ast.FunctionDef, ast.ClassDef)
    return any(isinstance(node, kinds) for node in nodes)


def _flaws(text: str) -> list[str]:
    try:
        nodes = list(ast.walk(_parse(text)))
    except SyntaxError as error:
        where = f" (its line {error.lineno})" if error.lineno else ""
        return [f"The code does not parse as Python 3: {error.msg}{where}."]
    used: set[str] = set()
    bound = {*dir(builtins), "__file__"}
    for node in nodes:
        if isinstance(node, ast.Name):
            (used if isinstance(node.ctx, ast.Load) else bound).add(node.id)
        else:
            names = (getattr(node, key, None) for key in ("asname", "name", "arg"))
            if not isinstance(node, ast.keyword):
                bound.add(next(filter(None, names), "").partition(".")[0])
    missing = sorted(used - bound)
    if not missing or "*" in bound:
        return []
    more = f" and {len(missing) - 8} more" if len(missing) > 8 else ""
    return [f"The code uses names that it never defines: {', '.join(missing[:8])}{more}."]


def _parse(text: str) -> ast.Module:
    if len(text) > _LONGEST_PARSED:
        raise SyntaxError("it is too long to check")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (ValueError, RecursionError, MemoryError):
        raise SyntaxError("the parser gave up") from None


def _skeleton(text: str) -> str:
    """Without strings and comments."""
    return _STRING.sub("", text).rstrip() if len(text) <= _LONGEST_LINE else ""


def _is_prose(text: str) -> bool:
    return bool(_PROSE.search(_KEYWORDS.sub(";", _skeleton(text))))


def _depth(text: str) -> int:
    skeleton = _skeleton(text)
    return sum(map(skeleton.count, "([{")) - sum(map(skeleton.count, ")]}"))


def _opens_string(text: str) -> bool:
    return (text.count('"""') + text.count("'''")) % 2 == 1


def _tidy(rows: Sequence[str]) -> str:
    return textwrap.dedent("\n".join(rows)).strip("\n")


def _places(pieces: Sequence[_Piece]) -> str:
    spans = [str(p.first) if p.first == p.last else f"{p.first}-{p.last}" for p in pieces[:8]]
    word = "line" if len(spans) == 1 and spans[0].isdigit() else "lines"
    return f"{word} {', '.join(spans)}{' and more' * (len(pieces) > 8)}"
