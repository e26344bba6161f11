"""What a script's comments say of its output, as in `print(x)  # got 5, expected 6`."""

import ast
import re
from collections.abc import Iterator, Sequence

from bugrepro.issues.cues import Side
from bugrepro.issues.quotes import MAX_QUOTES, Quote
from bugrepro.issues.syntax import comment_of, tree_of

_CUE = re.compile(
    r"(?i)(?:\b(?P<good>expect(?:ed|s)?|should (?:be|print|return|give|output)|instead of)\b"
    r"|\b(?P<bad>actual(?:ly)?|current(?:ly)?|got|but|not|wrong|incorrect)\b"
    r"|(?P<chinese_good>期望|预期|应该是|应为)|(?P<chinese_bad>实际))"
    r"(?: ?(?:outputs?|results?|values?|is|it|gets?|got|prints?|returns?|gives?|输出|结果|为|是))*"
)
_INTRODUCTION = re.compile(
    r"(?i)\s*(?:outputs?|prints?|returns?|gives?|输出)?[\s:：=>→-]*?(?=-?[^\s:：=>→-])"
)
_VALUE = re.compile(r"[\[(]|-?\d|[\w.]{1,40}\(|(?:True|False|None|nan|NaN|inf)\b")


def quotes_in_comments(code: str) -> list[Quote]:
    rows = code.split("\n")
    parts = [
        (number, side, value)
        for number, row in enumerate(rows, 1)
        for side, value in _values(comment_of(row)[:300])
    ][: 4 * MAX_QUOTES]
    expects = {number for number, side, _ in parts if side is Side.GOOD}
    # A value with no cue may be right or wrong. Beside an expected one, it is what was seen.
    return [
        Quote((value,), side or Side.BAD, inline=True, printed_by=_statement(code, rows, number))
        for number, side, value in parts
        if side or expects & {number - 1, number, number + 1}
    ][:MAX_QUOTES]


def _statement(code: str, rows: Sequence[str], number: int) -> range:
    """The lines of the one that a comment is about. On a line of its own, that is a print."""
    if rows[number - 1].lstrip().startswith("#"):
        around = (range(number - 1, 0, -1), range(number + 1, len(rows) + 1))
        nearest = (next((n for n in way if rows[n - 1].lstrip()[:1] != "#"), 0) for way in around)
        number = next((n for n in nearest if n and re.search(r"print|^\s*\)", rows[n - 1])), number)
    statements = (
        (n for n in ast.walk(tree) if isinstance(n, ast.Expr)) if (tree := tree_of(code)) else ()
    )
    spans = (range(each.lineno, (each.end_lineno or 0) + 1) for each in statements)
    return next((span for span in spans if number in span), range(number, number + 1))


def _values(comment: str) -> Iterator[tuple[Side | None, str]]:
    cues = list(_CUE.finditer(comment))
    starts = [0, *(cue.end() for cue in cues)]
    ends = [*(cue.start() for cue in cues), len(comment)]
    sides = [None, *(Side.GOOD if "good" in str(cue.lastgroup) else Side.BAD for cue in cues)]
    for side, start, end in zip(sides, starts, ends, strict=True):
        text = comment[start:end]
        introduction = _INTRODUCTION.match(text)
        value = text[introduction.end() if introduction else 0 :].rstrip(" ,;(，")
        if value.endswith(")") and value.count(")") > value.count("("):
            value = value[:-1]
        if _VALUE.match(value):
            yield side, value
