"""A command's summary, built once and shown as terminal text or as Markdown."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from bugrepro.support.colours import uncoloured

MAX_COMMENT_BYTES = 60_000  # GitHub takes 65,536 characters
_TOO_LONG = "(A part is left out here, being too long.)"
# Where GitHub would make a link of an address, an issue's number, a commit or an emoji.
_LINKS = re.compile(
    r"(?i)(?<=:)(?=//)|(?<=www)(?=\.)|(?<=@)(?=\w)|(?<=[^&]#)(?=\d)|(?<=gh-)(?=\d)|(?<=:)(?=[a-z+_-]+:)"
    r"|(?<=\b[0-9a-f]{4})(?=\d*[a-f][0-9a-f]{2,35}\b)"
)
_FOLDERS = re.compile(r"(?<![\w/])/\S{1,300}?/lib/python[\d.]+/(?:site-packages/)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Styled:
    """A word in a table, with its style in a terminal, as rich names it."""

    text: str
    style: str = ""


@dataclass(frozen=True)
class Block:
    kind: str
    text: str = ""
    rows: Sequence[Sequence[Styled]] = ()
    wrap: bool = False
    language: str = ""
    inner: Sequence["Block"] = ()


@dataclass
class Document:
    blocks: list[Block] = field(default_factory=list)

    def heading(self, text: str) -> None:
        self.blocks.append(Block("heading", one_line(text)))

    def say(self, text: str) -> None:
        self.blocks.append(Block("paragraph", one_line(text)))

    def items(self, lines: Sequence[str]) -> None:
        if lines:
            self.blocks.append(Block("items", "\n".join(map(one_line, lines))))

    def code(self, text: str, language: str = "") -> None:
        if text.strip():
            self.blocks.append(Block("code", printable(text).strip("\n"), language=language))

    @contextlib.contextmanager
    def folded(self, label: str, *, when: bool = True) -> Iterator["Document"]:
        """A part that a reader of Markdown has to open. A terminal shows it under its label."""
        yield (inner := Document())
        fold = Block("folded", label, inner=inner.blocks)
        self.blocks += [fold] if when and inner.blocks else inner.blocks

    def table(self, rows: Sequence[Sequence[str | Styled]], *, wrap: bool = False) -> None:
        """The first row is the header. In a narrow terminal, the last column is cut or wrapped."""
        words = [[w if isinstance(w, Styled) else Styled(one_line(w)) for w in row] for row in rows]
        if len(rows) > 1:
            self.blocks.append(Block("table", rows=words, wrap=wrap))

    def markdown(self) -> str:
        return "\n\n".join(_markdown(block, _escaped) for block in self.blocks) + "\n"

    def comment(self) -> str:
        """Markdown for a tracker: nothing in it links or notifies, and it is never too long."""
        parts = [_markdown(block, _inert) for block in self.blocks]
        while sum(len(part.encode()) + 2 for part in parts) > MAX_COMMENT_BYTES and len(parts) > 1:
            longest = max(range(1, len(parts)), key=lambda at: len(parts[at].encode()))
            parts[longest : longest + 1] = [] if parts[longest] == _TOO_LONG else [_TOO_LONG]
        return "\n\n".join(parts) + "\n"

    def text(self) -> str:
        return "\n".join(f"{plain_text(block)}\n" for block in self.blocks)


def printable(text: str) -> str:
    """Without what could drive a terminal or break XML."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], uncoloured(text))


def without_folders(text: str) -> str:
    """Where a library was installed tells a reader nothing, and may tell who ran it."""
    return _FOLDERS.sub("", text)


def one_line(text: str) -> str:
    return re.sub(r"\s*\n\s*", " ", printable(text))


def plain_text(block: Block) -> str:
    if block.kind == "folded":
        return "\n\n".join([f"{block.text}:", *map(plain_text, block.inner)])
    if block.kind == "table":
        widths = [
            max(len(word.text) for word in column) for column in zip(*block.rows, strict=True)
        ]
        padded = ([w.text.ljust(n) for w, n in zip(row, widths, strict=True)] for row in block.rows)
        return "\n".join("  ".join(row).rstrip() for row in padded)
    indent = {"code": "    ", "items": "  - "}.get(block.kind, "")
    return "\n".join(indent + line for line in block.text.split("\n"))


def _markdown(block: Block, escaped: Callable[[str], str]) -> str:
    if block.kind == "folded":
        inner = "\n\n".join(_markdown(each, escaped) for each in block.inner)
        return f"<details><summary>{block.text}</summary>\n\n{inner}\n\n</details>"
    if block.kind == "code":
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
        return f"{fence}{block.language}\n{block.text}\n{fence}"
    if block.kind == "table":
        header, *rows = [[escaped(word.text) for word in row] for row in block.rows]
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
    lead = {"heading": "### ", "items": "- "}.get(block.kind, "")
    return "\n".join(lead + escaped(line) for line in block.text.split("\n"))


def _escaped(text: str) -> str:
    text = text.lstrip()  # or it would be code
    # An underscore within a word, and ">" within a line, are plain text as they are.
    text = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[>#+=-]|#(?=\s*$)", r"\\\g<0>", text)
    text = re.sub(r"^(\d+)([.)](?:\s|$))", r"\1\\\2", text)  # or it would start a list
    text = text.replace("&", "&amp;").replace("<", "&lt;")
    # Pasted into a tracker, @name would notify somebody.
    return re.sub(r"(?<!\w)@(?=\w)", "@&#8203;", text)


def _inert(text: str) -> str:
    """Plain words between backticks stay code."""
    parts = re.split(r"((?<!\S)`\w[\w .,=()'-]{0,100}`(?![`\w]))", text)
    escaped = []
    for at, part in enumerate(parts):
        if at % 2:  # the code
            escaped.append(part)
        else:
            # Escaping strips the space that follows code.
            space = " " if at > 0 and part.startswith(" ") else ""
            escaped.append(space + _LINKS.sub("&#8203;", _escaped(part)))
    return "".join(escaped)
