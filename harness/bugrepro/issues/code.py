"""Joins a report's pieces of code into one script, and says what it left out."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass

from bugrepro.issues.lines import Line
from bugrepro.issues.pieces import Piece, find_pieces
from bugrepro.issues.syntax import MAGIC, does_something, flaws, imports_of

_FOLDED = re.compile(r"\S ?(?<![A-Za-z])def \w{1,80}\([^()]{0,200}\): \S")


@dataclass(frozen=True)
class Code:
    text: str
    numbers: frozenset[int]  # of the report's lines that hold code, used or not
    doubts: tuple[str, ...]


def find_code(lines: Sequence[Line], frames: Set[int]) -> Code:
    kept: dict[str, Piece] = {}
    names: set[str] = set()
    modules: set[str] = set()
    numbers: set[int] = set()
    rivals, unsure, calls = [], [], False
    for piece in find_pieces(lines, frames):
        if not (piece.declared or does_something(piece.text, names)):
            if re.match(r"\w+\.[\w.]+\(", piece.text):
                unsure.append(piece)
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
    text = MAGIC.sub("# ", "\n\n".join(kept)) + "\n" if kept else ""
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
    return Code(text, frozenset(numbers), (*doubts, *flaws(text)))


def _places(pieces: Sequence[Piece]) -> str:
    spans = [str(p.first) if p.first == p.last else f"{p.first}-{p.last}" for p in pieces[:8]]
    word = "line" if len(spans) == 1 and spans[0].isdigit() else "lines"
    return f"{word} {', '.join(spans)}{' and more' * (len(pieces) > 8)}"
