"""Reads the frames of tracebacks as Python prints them, in output, messages and reports."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

HEADER = re.compile(r"Traceback \(most recent call last\)")
# The stack of a crash has no comma before "in", and a syntax error names no function.
FRAME = re.compile(
    r'File "(?P<file>[^"\n]{0,1000})", line (?P<line>\d{1,9})(?=,? in (?P<function>.{1,200})|)'
)


@dataclass(frozen=True)
class PrintedFrame:
    file: str
    line: int
    function: str
    code: str
    rows: range  # of the text: its own, and those of the source that it quotes


def frames_in(rows: Sequence[str]) -> Iterator[PrintedFrame]:
    for start, row in enumerate(rows):
        if not (found := FRAME.match(row, _indent(row))):
            continue
        end = start + 1
        while end < len(rows) and _is_quoted_source(rows[end], under=row):
            end += 1
        yield PrintedFrame(
            found["file"],
            int(found["line"]),
            found["function"] or "",
            rows[start + 1].strip() if end > start + 1 else "",
            range(start, end),
        )


def _is_quoted_source(row: str, under: str) -> bool:
    is_deeper = bool(row.strip()) and _indent(row) > _indent(under)
    return is_deeper and not FRAME.match(row, _indent(row))


def _indent(row: str) -> int:
    return len(row) - len(row.lstrip())
