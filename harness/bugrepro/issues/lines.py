"""A report as lines, without its markup."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

from bugrepro.support.colours import uncoloured

_INVISIBLE = str.maketrans({"\xa0": " ", "\u200b": None, "\ufeff": None, "\0": None})
_QUOTE = re.compile(r" {0,3}(?:> ){0,5}>(?: |$)")
_FENCE = re.compile(r"\s{0,12}(?:[-*] )?(`{3,20}|~{3,20})([^`]*)$")
_MARKUP = re.compile(r"</?(?:details|summary|pre|code|br|p|b|strong|em|tt) ?/?>|~~[^~]{1,2000}~~")
_ENTITY = re.compile(r"&(?:lt|gt|quot|amp|#39);")
_LONGEST_LINE = 20_000


@dataclass(frozen=True)
class Line:
    number: int
    text: str
    fence: int = 0  # the line on which its fenced block opens
    language: str = ""


def split_lines(text: str) -> list[Line]:
    text = uncoloured(text.replace("\u241b[", "\x1b["))  # GitHub shows an escape as this symbol
    return list(_unfenced(re.split(r"\r\n|\r|\n", text.translate(_INVISIBLE))))


def _unfenced(rows: list[str]) -> Iterator[Line]:
    last_close = max((n for n, row in enumerate(rows, 1) if "-->" in row), default=0)
    fence, opener, language, quoted, hidden = 0, "", "", False, False
    for number, row in enumerate(rows, 1):
        row = row[:_LONGEST_LINE].rstrip()
        quote = _QUOTE.match(row) if quoted or not fence else None
        row = row[quote.end() :] if quote else row
        if not fence:
            row, hidden = _visible(row, hidden, closes=number < last_close)
            row = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _MARKUP.sub("", row))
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
