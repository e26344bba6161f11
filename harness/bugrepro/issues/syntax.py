"""Tells Python from prose and from printed output, even where it does not parse."""

import ast
import builtins
import functools
import re
import warnings
from collections.abc import Sequence, Set
from itertools import accumulate

from bugrepro.issues.lines import CJK

MAGIC = re.compile(r"^(?=[!%]{1,2}[a-z])", re.MULTILINE)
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
_VALUE = re.compile(
    r"\s*(?:[\[<\d]|(?:array|tensor|Array|Tensor|Parameter)\(|\w+\.Tensor\([^)]*shape=)"
)
LONGEST_LINE = 5_000
_LONGEST_PARSED = 200_000  # a syntax tree takes a hundred times the memory of its text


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


def continues(text: str, carried: bool) -> bool:
    if text == "\0" or len(text) > LONGEST_LINE:
        return False
    if text.strip()[:1] in ("", "#") or MAGIC.match(text) or is_statement(text):
        return True
    if text[0] in " \t":
        return carried or not _is_prose(text) and not text.lstrip().startswith(("- ", "* "))
    return not _is_prose(text) and (carried or bool(_SIMPLE.match(text)))


def is_statement(text: str) -> bool:
    text = text.strip()
    if len(text) > LONGEST_LINE:
        return False
    if _IMPORT.match(text) or _BLOCK.match(text):
        return True
    if _CLAUSE.match(text):
        return not _is_prose(text) and (_skeleton(text).endswith(":") or bracket_depth(text) > 0)
    if _ASSIGNMENT.match(text):
        return not _is_prose(text)
    if _CALL.match(text):
        return not _is_prose(text) and (
            _skeleton(text).endswith((")", "]")) or bracket_depth(text) > 0
        )
    return False


def after_introduction(text: str) -> str:
    """In "my code: model = build(", the code starts within a sentence."""
    rest = re.split("：|: ", text[-LONGEST_LINE:])[-1].strip(" `")
    return rest if bracket_depth(rest) > 0 and is_statement(rest) else ""


def does_something(text: str, names: Set[str]) -> bool:
    """Printed values look like calls, so a bare call must be to something of the report's."""
    rows = [row.strip() for row in text.split("\n")]
    for row in rows:
        is_whole = _ASSIGNMENT.match(row) and ("(" in text or tree_of(text))
        if _IMPORT.match(row) or _BLOCK.match(row) or is_whole:
            # Not the keywords of a printed value that spans lines.
            is_call = _CALL.match(text)
            return not is_call or is_call[1] in names or "\n" in text and not _one_call(text)
        if (call := _CALL.match(row)) and (call[1] in names or call[1] == "print"):
            return True
    return bool(rows) and all(MAGIC.match(row) for row in rows if row)


def is_a_value(text: str) -> bool:
    """Whether it begins as a printed array or tensor does."""
    return bool(_VALUE.match(text))


def _one_call(text: str) -> bool:
    return all(depth > 0 for depth in accumulate(map(bracket_depth, text.split("\n")[:-1])))


def acts(text: str) -> bool:
    """Whether it is Python as it stands. A list of requirements parses too, but does nothing."""
    try:
        nodes = ast.walk(_parse(MAGIC.sub("# ", text)))
    except SyntaxError:
        return False
    kinds = (ast.Call, ast.Import, ast.ImportFrom, ast.Assign, ast.FunctionDef, ast.ClassDef)
    return any(isinstance(node, kinds) for node in nodes)


def flaws(text: str) -> list[str]:
    try:
        _parse(text)
    except SyntaxError as error:
        where = f" (its line {error.lineno})" if error.lineno else ""
        return [f"The code does not parse as Python 3: {error.msg}{where}."]
    missing = [] if "*" in names_bound(text) else undefined_names(text)
    more = f" and {len(missing) - 8} more" if len(missing) > 8 else ""
    named = f"The code uses names that it never defines: {', '.join(missing[:8])}{more}."
    return [named] if missing else []


@functools.lru_cache(maxsize=32)
def undefined_names(text: str) -> Sequence[str]:
    """In the order of their use. None for code that does not parse."""
    bound = {*dir(builtins), "__file__", *names_bound(text)}
    if not (tree := tree_of(MAGIC.sub("# ", text))):
        return []
    reads = (n for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load))
    used = (node.id for node in sorted(reads, key=lambda node: node.lineno))
    bound -= _used_before_import(tree)
    return [name for name in dict.fromkeys(used) if name not in bound]


def _used_before_import(tree: ast.Module) -> set[str]:
    nodes, imported = list(ast.walk(tree)), dict[str, int]()
    for node in nodes:
        if isinstance(node, ast.alias):
            name = (node.asname or node.name).partition(".")[0]
            imported[name] = min(node.lineno, imported.get(name, node.lineno))
    steps = (node for node in tree.body if isinstance(node, ast.Assign | ast.Expr))
    reads = (n for step in steps for n in ast.walk(step) if isinstance(n, ast.Name))
    assigned = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return {node.id for node in reads if node.lineno < imported.get(node.id, 0)} - assigned


def names_bound(text: str) -> set[str]:
    """It has "*" if the code imports all of some module."""
    bound = set()
    for node in ast.walk(tree) if (tree := tree_of(MAGIC.sub("# ", text))) else ():
        if isinstance(node, ast.Name):
            bound |= set() if isinstance(node.ctx, ast.Load) else {node.id}
        elif not isinstance(node, ast.keyword):
            names = (getattr(node, key, None) for key in ("asname", "name", "arg"))
            bound.add(str(next(filter(None, names), "")).partition(".")[0])
    return bound


@functools.lru_cache(maxsize=256)
def tree_of(text: str) -> ast.Module | None:
    try:
        return _parse(text)
    except SyntaxError:
        return None


def _parse(text: str) -> ast.Module:
    if len(text) > _LONGEST_PARSED:
        raise SyntaxError("it is too long to check")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            ast.unparse(tree)  # it fails for one that is too deep, as all that reads it would
            return tree
    except (ValueError, RecursionError, MemoryError):
        raise SyntaxError("the parser gave up") from None


def comment_of(row: str) -> str:
    found = _STRING.findall(row) if "#" in row and len(row) <= LONGEST_LINE else []
    return str(found[-1]).lstrip("# ") if found and found[-1].startswith("#") else ""


def _skeleton(text: str) -> str:
    """Without strings and comments."""
    return _STRING.sub("", text).rstrip() if len(text) <= LONGEST_LINE else ""


def _is_prose(text: str) -> bool:
    return bool(_PROSE.search(_KEYWORDS.sub(";", _skeleton(text))))


def bracket_depth(text: str) -> int:
    skeleton = _skeleton(text)
    return sum(map(skeleton.count, "([{")) - sum(map(skeleton.count, ")]}"))


def opens_string(text: str) -> bool:
    return (text.count('"""') + text.count("'''")) % 2 == 1
