"""Compares one quoted line with one printed line. People shorten and respell what they quote."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from bugrepro.symptoms.output.tokens import Token, TokenKind, Tokens, are_equal, fits

WORDS_OF_VALUE = ("True", "False", "nan", "NaN", "inf", "None")
_TYPE = re.compile(r"(?:b?float|u?int|complex)\d{1,3}")


def values_in(tokens: Tokens) -> list[Token]:
    found = [t for t in tokens if t.kind is TokenKind.NUMBER or t.text in WORDS_OF_VALUE]
    return found or [t for t in tokens if _TYPE.fullmatch(t.text)]


def says(quoted: Tokens, line: Tokens) -> bool:
    """A reporter may leave out a label, or quote an array in another spelling."""
    wanted, own = values_in(quoted), values_in(line)
    if fits((Token(TokenKind.ANYTHING, "..."), *quoted), line):
        return not any(map(_loses_digits, reversed(wanted), reversed(own)))
    return (
        is_bare(quoted)
        and len(own) >= len(wanted) > 1
        and _start_of(wanted, own) == 0
        and not any(map(_loses_digits, wanted, own))
        and _ends_there(line, own[len(wanted) - 1])
        and _brackets(quoted) == _brackets(line)
    )


def has_form(quoted: Tokens, line: Tokens) -> bool:
    """Whether it ends as the quoted line does, but for its values."""

    def form(tokens: Tokens) -> list[str]:
        marks = {id(token) for token in values_in(tokens)}
        return ["#" if id(token) in marks else token.text for token in tokens]

    own, wanted = form(line), form(quoted)
    return "#" in wanted and own[-len(wanted) :] == wanted


def is_rounded(quoted: Tokens, line: Tokens) -> bool:
    """For two lines of one form: whether the quote only has fewer decimals."""

    def rounds_to(short: Token, long: Token) -> bool:
        digits = [re.fullmatch(r"[-+]?\d+\.(\d+)", each.text) for each in (short, long)]
        if not (digits[0] and digits[1] and digits[0][1].strip("0")) or short.exact:
            return are_equal(short, long)
        places = len(digits[0][1])
        is_near = abs(float(short.text) - float(long.text)) < 10**-places
        return is_near and places < len(digits[1][1]) or short.text == long.text

    return all(map(rounds_to, reversed(values_in(quoted)), reversed(values_in(line))))


def differ(seen: Sequence[Token], wanted: Sequence[Token]) -> bool:
    """By more than their types and the rounding of a short float can explain."""
    return any(
        not math.isclose(float(a.text), float(b.text), rel_tol=0.01, abs_tol=1e-4)
        if a.kind is b.kind is TokenKind.NUMBER
        else a.text.lower() != b.text.lower()
        for a, b in zip(seen, wanted, strict=True)
    )


def is_bare(tokens: Tokens) -> bool:
    """Whether it has no label."""
    values = values_in(tokens)
    words = [
        t for t in tokens if t.kind is TokenKind.WORD and t.text[0].isalpha() and t not in values
    ]
    return all(word.text.lower() in ("array", "tensor") for word in words)


def replaces(expected: Tokens, seen: Tokens) -> bool:
    mine, theirs = values_in(expected), values_in(seen)
    return has_form(expected, seen) or (
        bool(mine) and is_bare(expected) and len(mine) == len(theirs)
    )


def substituted(line: Tokens, wrong: Sequence[Token], right: Sequence[Token]) -> Tokens | None:
    own = values_in(line)
    is_last = len(wrong) <= len(own) and all(map(are_equal, wrong[::-1], own[::-1]))
    start = len(own) - len(wrong) if is_last else _start_of(wrong, own)
    if start is None or not right or len(wrong) != len(right):
        return None
    new = {
        id(old): replace(each, spaced=old.spaced)
        for old, each in zip(own[start:], right, strict=False)
    }
    return tuple(new.get(id(token), token) for token in line)


def _loses_digits(quoted: Token, printed: Token) -> bool:
    """Whoever quotes 0.30000000000000004 does not mean 0.3, although the two are close."""
    if not (quoted.kind is printed.kind is TokenKind.NUMBER):
        return False
    mine, theirs = (re.sub(r"(?i)e.*|\D", "", each.text).strip("0") for each in (quoted, printed))
    return len(mine) > len(theirs) + 3


def _brackets(tokens: Tokens) -> int:
    return sum(token.text == "[" for token in tokens)


def _ends_there(line: Tokens, last: Token) -> bool:
    """Whether an array's values end with this one. Its shape may follow."""
    rest = line[next(at for at, token in enumerate(line) if token is last) + 1 :]
    before = next(
        (at for at, token in enumerate(rest) if token.text in ("shape", "dtype")), len(rest)
    )
    return not values_in(rest[:before])


def _start_of(wanted: Sequence[Token], values: Sequence[Token]) -> int | None:
    starts = range(len(values) - len(wanted) + 1)
    return next((at for at in starts if all(map(are_equal, wanted, values[at:]))), None)
