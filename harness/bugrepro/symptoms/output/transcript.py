"""Puts together what a run printed, and who wrote each line."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bugrepro.support.colours import uncoloured
from bugrepro.symptoms.observed import PrintedLine, Writer

# A framework's own print function may write to standard error, from compiled code.
_CALLS_ANOTHER_PRINT = re.compile(rb"\w\.[pP]rint\(")
_SENTENCE = re.compile(r"[A-Z][a-z]+( \S+){3,}\.+$")


@dataclass(frozen=True)
class Write:
    """One call of write() on sys.stdout or sys.stderr."""

    stream: int
    writer: Writer
    line: int
    aside: bool
    text: str


def printed_lines(
    stdout: bytes, stderr: bytes, writes: Sequence[Write], source: bytes
) -> tuple[PrintedLine, ...]:
    """All of standard output, and then what the script itself sent to standard error."""
    lines = list(_attributed(stdout, [each for each in writes if each.stream == 1]))
    native_counts = bool(_CALLS_ANOTHER_PRINT.search(source))
    for each in _attributed(stderr, [each for each in writes if each.stream == 2]):
        is_native = each.writer is Writer.UNKNOWN and not _SENTENCE.match(each.text)
        if not each.aside and (each.writer is Writer.SCRIPT or (native_counts and is_native)):
            lines.append(each)
    return tuple(line for line in lines if line.text)


def _attributed(stream: bytes, writes: Sequence[Write]) -> Iterator[PrintedLine]:
    """The stream itself says what was printed. The writes only say by whom."""
    known: dict[str, deque[PrintedLine]] = defaultdict(deque)
    for line in _joined(writes):
        known[line.text].append(line)
    for text in stream.decode("utf-8", "replace").split("\n"):
        line = known[text].popleft() if known[text] else PrintedLine(text, Writer.UNKNOWN)
        drawn = uncoloured(text).rstrip("\r")
        last = re.split(r"[\r\b]", drawn)[-1]
        yield replace(line, text=last.rstrip(), redrawn=last != drawn)


def _joined(writes: Sequence[Write]) -> Iterator[PrintedLine]:
    parts: list[tuple[str, Write]] = []
    for write in writes:
        *ended, rest = write.text.split("\n")
        for text in ended:
            yield _line([*parts, (text, write)])
            parts = []
        parts.append((rest, write))
    if parts:
        yield _line(parts)


def _line(parts: Sequence[tuple[str, Write]]) -> PrintedLine:
    speaking = [write for text, write in parts if text.strip()] or [parts[-1][1]]
    main = min(speaking, key=lambda write: (write.aside, write.writer is not Writer.SCRIPT))
    return PrintedLine("".join(text for text, _ in parts), main.writer, main.line, aside=main.aside)
