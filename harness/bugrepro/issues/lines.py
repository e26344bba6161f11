"""A report as lines, without its markup and with folded tracebacks opened out."""

import bisect
import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bugrepro.support.colours import uncoloured
from bugrepro.support.tracebacks import FRAME, HEADER

CJK = "\u3000-\u9fff\uff00-\uffef"

_INVISIBLE = str.maketrans({"\xa0": " ", "\u200b": None, "\ufeff": None, "\0": None})
_QUOTE = re.compile(r" {0,3}(?:> ){0,5}>(?: |$)")
_FENCE = re.compile(r"\s{0,12}(?:[-*] )?(`{3,20}|~{3,20})([^`]*)$")
_TAG = re.compile(r"</?(?:details|summary|pre|code|br|p|b|strong|em) ?/?>")
# Reporters put the telling step of a session in bold, from its prompt to the end of its output.
_BOLD_STEP = re.compile(
    r"(?m)^([ \t]{0,12})\*\*((?:>>> |In \[\d*\]: ).{0,2000}?"
    r"(?:\n(?![ \t]*\*\*).{1,2000}?){0,200}?)\*\*(?=[ \t\r]*$)"
)
_ENTITY = re.compile(r"&(?:lt|gt|quot|amp|#39);")
_FOLD = re.compile(
    rf"{HEADER.pattern}:|{FRAME.pattern}"
    r"|During handling of the above exception|The above exception was the direct cause"
)


@dataclass(frozen=True)
class Line:
    number: int  # in the saved text; the parts of a folded line share one
    text: str
    fence: int = 0  # the line on which its fenced block opens
    language: str = ""
    folded: bool = False


def split_lines(text: str) -> list[Line]:
    found: list[Line] = []
    text = uncoloured(text.replace("\u241b[", "\x1b["))  # GitHub shows an escape as this symbol
    plain = _BOLD_STEP.sub(r"\1\2", text.translate(_INVISIBLE))
    for line in _unfenced(plain):
        cuts = [cut.start() for cut in _FOLD.finditer(line.text)]
        if cuts and not line.text[: cuts[0]].strip():
            del cuts[0]
        if not cuts:
            found.append(line)
            continue
        for start, end in zip([0, *cuts], [*cuts, None], strict=True):
            found.append(Line(line.number, line.text[start:end].rstrip(), line.fence, folded=True))
    return found


def lead_of(lines: Sequence[Line], number: int) -> str:
    """The sentence or the heading just before that line, or before the block that it is in."""
    at = bisect.bisect_left(lines, number, key=lambda line: line.number)
    if at < len(lines) and lines[at].fence:
        at = bisect.bisect_left(lines, lines[at].fence, key=lambda line: line.number)
    nearest = next((line for line in reversed(lines[max(at - 4, 0) : at]) if line.text), None)
    return nearest.text[-500:] if nearest and not nearest.fence else ""


def _unfenced(text: str) -> Iterator[Line]:
    rows = re.split(r"\r\n|\r|\n", text)
    last_close = max((n for n, row in enumerate(rows, 1) if "-->" in row), default=0)
    fence, opener, language, quoted, hidden = 0, "", "", False, False
    for number, row in enumerate(rows, 1):
        row = row.rstrip()
        quote = _QUOTE.match(row) if quoted or not fence else None
        row = row[quote.end() :] if quote else row
        if not fence:
            row, hidden = _visible(row, hidden, closes=number < last_close)
            row = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _TAG.sub("", row))
        mark = _FENCE.match(row)
        if fence and row.endswith(opener):
            # People also close a fence at the end of its last line.
            yield Line(number, row.rstrip(opener[0]).rstrip(), fence, language)
            fence, language = 0, ""
        elif mark and not fence:
            fence, opener, quoted, rest = number, mark[1], bool(quote), mark[2].strip()
            named = re.fullmatch(r"[\w+-]*", rest)
            language = rest.lower() if named else ""
            yield Line(number, "" if named else rest, fence, language)
        else:
            yield Line(number, row, fence, language)


def _visible(row: str, hidden: bool, *, closes: bool) -> tuple[str, bool]:
    """Templates keep their instructions, with example versions, in HTML comments."""
    if not hidden and "<!--" not in row:
        return row, False
    first, *rest = (("<!--" if hidden else "") + row).split("<!--")
    hidden = "-->" not in rest[-1]
    if hidden and not closes:
        return row, False
    return (first + "".join(part.partition("-->")[2] for part in rest)).rstrip(), hidden
