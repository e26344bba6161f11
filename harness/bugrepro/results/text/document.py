"""A command's summary, built once and shown as terminal text or as Markdown."""

import os
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TextIO

_COLOURS = {"ok": "32", "yes": "32", "SURPRISE": "1;31", "NO": "1;31", "NO ANSWER": "1;33"}
_CONTROL = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class _Block:
    kind: str
    text: str = ""
    rows: tuple[tuple[str, ...], ...] = ()
    wrap: bool = False


@dataclass
class Document:
    blocks: list[_Block] = field(default_factory=list)

    def heading(self, text: str) -> None:
        self.blocks.append(_Block("heading", one_line(text)))

    def say(self, text: str) -> None:
        self.blocks.append(_Block("paragraph", one_line(text)))

    def items(self, lines: Sequence[str]) -> None:
        if lines:
            self.blocks.append(_Block("items", "\n".join(map(one_line, lines))))

    def code(self, text: str) -> None:
        if text.strip():
            self.blocks.append(_Block("code", printable(text).strip("\n")))

    def table(self, rows: Sequence[Sequence[str]], *, wrap: bool = False) -> None:
        """The first row is the header. In a narrow terminal, the last column is cut or wrapped."""
        cleaned = tuple(tuple(map(one_line, row)) for row in rows)
        self.blocks.append(_Block("table", rows=cleaned, wrap=wrap))

    def markdown(self) -> str:
        return "\n\n".join(map(_markdown, self.blocks)) + "\n"

    def show(self, stream: TextIO) -> None:
        width = os.get_terminal_size(stream.fileno()).columns or None if stream.isatty() else None
        colour = stream.isatty() and not os.environ.get("NO_COLOR")
        if self.blocks:
            print("\n\n".join(_text(block, width, colour) for block in self.blocks), file=stream)


def printable(text: str) -> str:
    """Without what could drive a terminal or break XML."""
    return _CONTROL.sub(lambda found: "" if len(found[0]) > 1 else ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return re.sub(r"\s*\n\s*", " ", printable(text))


def _text(block: _Block, width: int | None, colour: bool) -> str:
    if block.kind == "table":
        widths = [max(map(len, column)) for column in zip(*block.rows, strict=True)]
        room = max(width - sum(widths[:-1]) - 2 * len(widths), 24) if width else widths[-1]
        lines = []
        for *first, last in block.rows:
            cells = [
                _painted(cell, _COLOURS.get(cell) if colour else None) + " " * (size - len(cell))
                for cell, size in zip(first, widths, strict=False)
            ]
            if len(last) > room and block.wrap:
                indent = "\n" + " " * (sum(widths[:-1]) + 2 * len(first))
                last = indent.join(textwrap.wrap(last, room))
            elif len(last) > room:
                last = last[: room - 3] + "..."
            lines.append("  ".join([*cells, last]).rstrip())
        return "\n".join(lines)
    if block.kind == "heading":
        return _painted(block.text, "1" if colour else None)
    indent = {"code": "    ", "items": "  - "}.get(block.kind, "")
    return "\n".join(indent + line for line in block.text.split("\n"))


def _painted(text: str, code: str | None) -> str:
    return f"\x1b[{code}m{text}\x1b[0m" if code else text


def _markdown(block: _Block) -> str:
    if block.kind == "code":
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
        return f"{fence}\n{block.text}\n{fence}"
    if block.kind == "table":
        header, *rows = [list(map(_escaped, row)) for row in block.rows]
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
    lead = {"heading": "### ", "items": "- "}.get(block.kind, "")
    return "\n".join(lead + _escaped(line) for line in block.text.split("\n"))


def _escaped(text: str) -> str:
    text = text.lstrip()  # or it would be code
    # An underscore within a word, and ">" within a line, are plain text as they are.
    text = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[>#+=-]|#(?=\s*$)", r"\\\g<0>", text)
    text = re.sub(r"^(\d+)([.)](?:\s|$))", r"\1\\\2", text)  # or it would start a list
    text = text.replace("&", "&amp;").replace("<", "&lt;")
    # Pasted into a tracker, @name would notify somebody.
    return re.sub(r"(?<!\w)@(?=\w)", "@&#8203;", text)
