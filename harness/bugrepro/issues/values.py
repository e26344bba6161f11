"""Whether a passage of a report is a value that a script printed."""

import functools
import math
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from bugrepro.symptoms.output.lines import SeenLine
from bugrepro.symptoms.output.tokens import Token, TokenKind, Tokens, as_pattern

_MOST_TOKENS = 2000
_SUBSTANTIAL = 3  # tokens; fewer may be in any output
_PUNCTUATION = {",", "'", '"', "`", "␣"}  # people retype these, and repr adds them
_NAMED_VALUES = re.compile(r"True|False|None|nan|inf")
_DESCRIBES = {"shape", "size", "id", "stop_gradient", "requires_grad", "weak_type"}
_WILD = (TokenKind.ANY_NUMBER, TokenKind.VARIES, TokenKind.VERSION)


@dataclass(frozen=True)
class Text:
    tokens: Tokens  # without punctuation
    places: tuple[int, ...]  # of each in `whole`
    whole: Tokens
    shape: str  # one character for each token, and the same one for all values

    @classmethod
    def of(cls, whole: Tokens) -> Self:
        places = [
            at for at, each in enumerate(whole[:_MOST_TOKENS]) if each.text not in _PUNCTUATION
        ]
        tokens = tuple(whole[at] for at in places)
        return cls(tokens, tuple(places), whole, "".join(map(_symbol, tokens)))

    @property
    def is_substantial(self) -> bool:
        return len(self.tokens) >= _SUBSTANTIAL

    @property
    def is_a_value(self) -> bool:
        """A number, a flag, or brackets with nothing but those."""
        return "#" in self.shape and all(is_value(t) or t.text in "()[]/-" for t in self.tokens)

    @property
    def is_a_dtype(self) -> bool:
        return bool(
            re.fullmatch(r"(u?int|b?float|complex)\d+", " ".join(t.text for t in self.tokens[:2]))
        )

    @functools.cached_property
    def values(self) -> list[int]:
        """The positions of its values, without those that only describe a tensor."""
        text = "".join(
            "#" if is_value(t) else t.text[0] if t.text not in _DESCRIBES else "\0"
            for t in self.tokens
        )
        text = re.sub(r"\0=(?:[(\[]#*[)\]]|#)", lambda found: " " * len(found[0]), text)
        return [at for at, symbol in enumerate(text) if symbol == "#" and is_value(self.tokens[at])]

    def stretch(self, start: int, count: int) -> str:
        """As a symptom would declare it."""
        return as_pattern(self.whole[self.places[start] : self.places[start + count - 1] + 1])


def places_of(part: Text, line: Text) -> Iterator[int]:
    """Where the line has the part's shape, whatever the values. A short part must be its point."""
    start = line.shape.find(part.shape) if part.shape else -1
    while start >= 0:
        is_at_the_end = start + len(part.shape) == len(line.shape)
        is_its_one_value = len(part.tokens) == 1 and line.values == [start]
        last = line.tokens[start + len(part.shape) - 1].text.lower()
        is_anywhere = part.is_a_dtype or (
            last in ("nan", "inf") and last == part.tokens[-1].text.lower()
        )
        if part.is_substantial or is_at_the_end or is_its_one_value or is_anywhere:
            yield start
        start = line.shape.find(part.shape, start + 1)


def differing(quoted: Tokens, printed: Tokens, *, is_retyped: bool) -> list[Token]:
    """The printed tokens that are not as quoted. Whoever retypes 2.0 may write 2."""
    return [b for a, b in zip(quoted, printed, strict=False) if not _are_equal(a, b, is_retyped)]


def values_in(lines: Sequence[SeenLine]) -> Tokens:
    texts = [Text.of(line.pattern) for line in lines]
    return tuple(text.tokens[at] for text in texts for at in text.values)


def are_same_values(one: Tokens, other: Tokens) -> bool:
    """Whatever their types, and the words around them."""
    is_known = one and not any(each.kind in _WILD for each in (*one, *other))
    return bool(is_known) and len(one) == len(other) and not differing(one, other, is_retyped=True)


def are_same_shapes(one: Tokens, other: Tokens) -> bool:
    """A first size of None is that of a batch, and fits any."""
    are_sizes = all(each.text.isdigit() for each in (*one[1:], *other[1:]))
    is_open = "None" in (each.text for each in (*one[:1], *other[:1]))
    return are_sizes and is_open and are_same_values(one[1:], other[1:])


def is_value(token: Token) -> bool:
    is_number = token.kind is TokenKind.NUMBER or token.kind in _WILD
    return is_number or bool(_NAMED_VALUES.fullmatch(token.text.replace("NaN", "nan")))


def is_steady(tokens: Tokens) -> bool:
    """Whether it has anything but values that vary and words around them."""
    values = list(filter(is_value, tokens))
    return not values or any(each.kind not in _WILD for each in values)


def _symbol(token: Token) -> str:
    """Two words may share one by chance, so it only tells where to compare."""
    return "#" if is_value(token) else chr(0x100 + zlib.crc32(token.text.encode()) % 0xD000)


def _are_equal(quoted: Token, printed: Token, is_retyped: bool) -> bool:
    if printed.kind in _WILD:
        return not _NAMED_VALUES.fullmatch(quoted.text.lower())
    if TokenKind.NUMBER not in (quoted.kind, printed.kind) or quoted.kind is not printed.kind:
        return quoted.text == printed.text or {quoted.text, printed.text} == {"NaN", "nan"}
    one, other = float(quoted.text), float(printed.text)
    if not all(re.search("[.eE]", each.text) for each in (quoted, printed)):
        are_integers = not re.search("[.eE]", quoted.text + printed.text)
        return quoted.text == printed.text or (is_retyped and not are_integers and one == other)
    if one == other:
        return math.copysign(1, one) == math.copysign(1, other)
    if min(map(_digits, (quoted.text, printed.text))) >= 6:
        return math.isclose(one, other, rel_tol=1e-5)  # another machine rounds in another way
    decimals = len(quoted.text.partition(".")[2])
    return decimals >= 2 and "e" not in quoted.text.lower() and round(other, decimals) == one != 0


def _digits(number: str) -> int:
    return len(re.sub(r"\D", "", number.lower().partition("e")[0]).lstrip("0"))
