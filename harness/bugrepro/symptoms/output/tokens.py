"""Splits a printed line into words and numbers, and tells whether two lines say the same."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

# As a case writes them. In real output they are plain text, so noise is marked with others.
ANYTHING, VARIES, VERSION, ANY_NUMBER = "...", "<varies>", "<version>", "<number>"
ANYTHING_MARK, VERSION_MARK = "\ue000", "\ue001"
# Adding up float32 numbers in another order moves a result by about this share.
TOLERANCE = 1e-5

_NUMBER = r"(?:(?<![\w)\]])[-+])?(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\w]|\.\d)"
_TOKEN = re.compile(
    rf"(?P<anything>{ANYTHING_MARK})|(?P<version>{VERSION_MARK})"
    r"|(?P<scalar>\b(?:np|numpy)\.(?P<dtype>(?:u?int|float|complex)\d+|longdouble)"
    r"\((?P<value>[^()]*)\))"
    rf"|(?P<dots>\.\.\.)|(?P<varies>{VARIES})|(?P<named_version>{VERSION})"
    rf"|(?P<any_number>{ANY_NUMBER})"
    rf"|(?P<number>{_NUMBER})|\d+(?:\.\d+){{2,}}[\w+]*|\w+|\S"
)
_DOTTED = re.compile(r"v?\d+\.\d")


class TokenKind(Enum):
    WORD = "word"
    NUMBER = "number"
    ANYTHING = "anything"  # noise, which stands for any number of tokens
    ANY_NUMBER = "any number"
    VERSION = "version"
    VARIES = "varies"  # it was another in each run


@dataclass(frozen=True)
class Token:
    kind: TokenKind
    text: str
    spaced: bool = False  # a space comes before it
    dtype: str = ""  # of a scalar that was printed with it
    exact: bool = False  # a number that has no tolerance


Tokens = tuple[Token, ...]


def tokens_of(text: str, *, pattern: bool = False) -> Tokens:
    """In a `pattern`, "...", "<number>", "<varies>" and "<version>" stand for what they name."""
    kinds = {
        "anything": TokenKind.ANYTHING,
        "version": TokenKind.VERSION,
        "number": TokenKind.NUMBER,
    }
    if pattern:
        kinds |= {
            "dots": TokenKind.ANYTHING,
            "varies": TokenKind.VARIES,
            "named_version": TokenKind.VERSION,
        }
        kinds["any_number"] = TokenKind.ANY_NUMBER
    found: list[Token] = []
    for match in _TOKEN.finditer(text):
        spaced = text[match.start() - 1 : match.start()].isspace()
        if match["scalar"]:
            inner = tokens_of(match["value"].strip("'"), pattern=pattern)
            found += (
                Token(each.kind, each.text, spaced and not at, match["dtype"])
                for at, each in enumerate(inner)
            )
        else:
            found.append(Token(kinds.get(str(match.lastgroup), TokenKind.WORD), match[0], spaced))
    return tuple(found)


def as_pattern(tokens: Tokens) -> str:
    """The text that `tokens_of(pattern=True)` reads back."""
    names = {TokenKind.ANYTHING: ANYTHING, TokenKind.VARIES: VARIES, TokenKind.VERSION: VERSION}
    words = []
    for before, token in zip((None, *tokens), tokens, strict=False):
        word = names.get(token.kind, token.text)
        if token.dtype and token.kind is TokenKind.NUMBER and not token.dtype.startswith("complex"):
            word = f"np.{token.dtype}({word})"
        # "1" and then "..." would be read as "1." and "..".
        meeting = before.text[-1] + word[0] if before else ""
        clash = re.search(r"[\d.]\.|\.[\d.]", meeting) and TokenKind.ANYTHING in (
            token.kind,
            before and before.kind,
        )
        words.append(" " + word if token.spaced or clash else word)
    return "".join(words).strip()


def are_equal(one: Token, other: Token) -> bool:
    if TokenKind.VERSION in (one.kind, other.kind):
        return all(
            each.kind is TokenKind.VERSION or _DOTTED.match(each.text) for each in (one, other)
        )
    if TokenKind.ANY_NUMBER in (one.kind, other.kind):
        return {one.kind, other.kind} <= {TokenKind.ANY_NUMBER, TokenKind.NUMBER}
    if one.kind is not other.kind or len({one.dtype, other.dtype} - {""}) > 1:
        return False
    if one.kind is TokenKind.NUMBER and (one.exact or other.exact):
        return _are_equal_numbers(one.text, other.text) and float(one.text) == float(other.text)
    if one.kind is TokenKind.NUMBER:
        return _are_equal_numbers(one.text, other.text)
    return one.kind is not TokenKind.WORD or one.text == other.text


def exactly(tokens: Tokens) -> Tokens:
    return tuple(replace(token, exact=True) for token in tokens)


def differ_within_tolerance(one: Tokens, other: Tokens) -> bool:
    return say_the_same(one, other) and not say_the_same(exactly(one), other)


def has_only_a_rounding_error(lines: Sequence[Tokens]) -> bool:
    """Whether their one float is such an error, as a variance of -1.1175871e-08 is."""
    numbers = (each.text for line in lines for each in line if each.kind is TokenKind.NUMBER)
    floats = [text for text in numbers if re.search("[.eE]", text)]
    return len(floats) == 1 and bool(float(floats[0])) and _is_rounding_error(floats[0])


def say_the_same(one: Tokens, other: Tokens) -> bool:
    return fits(one, other) or fits(other, one)


def fits(pattern: Sequence[Token], line: Sequence[Token]) -> bool:
    """Whether the whole line fits. Only the pattern's noise stands for several tokens."""
    at = taken = 0
    retry: tuple[int, int] | None = None
    while taken < len(line):
        if at < len(pattern) and pattern[at].kind is TokenKind.ANYTHING:
            at += 1
            retry = (at, taken)
        elif at < len(pattern) and are_equal(pattern[at], line[taken]):
            at, taken = at + 1, taken + 1
        elif retry:
            at, taken = retry = (retry[0], retry[1] + 1)
        else:
            return False
    return all(token.kind is TokenKind.ANYTHING for token in pattern[at:])


def _are_equal_numbers(one: str, other: str) -> bool:
    if one == other:
        return True
    if not all(re.search("[.eE]", text) for text in (one, other)):
        return False  # two integers differ, and so do 3 and 3.0: one has another type
    a, b = float(one), float(other)
    if a == b:
        return math.copysign(1, a) == math.copysign(1, b)
    if _is_rounding_error(one) and _is_rounding_error(other):
        return True
    if all(re.fullmatch(r"[-+]?\d+\.0*", text) for text in (one, other)):
        return False  # whole numbers, written in full
    # 1.001 may be 1.000 with a little noise, or that with a zero left out, but it is not 1.0.
    is_as_long = abs(len(one) - len(other)) <= 1
    step = max(map(_last_digit, (one, other))) / (1 if is_as_long else 2)
    return math.isclose(a, b, rel_tol=TOLERANCE, abs_tol=1.01 * step)


def _last_digit(text: str) -> float:
    """What one step of its last digit is worth, if it has enough digits to have been rounded."""
    digits, _, exponent = text.lower().partition("e")
    decimals = len(digits.partition(".")[2])
    is_long = decimals >= 3 and len(re.sub(r"\D", "", digits).lstrip("0")) >= 4
    return float(f"1e{int(exponent[:6] or 0) - decimals}") if is_long else 0


def _is_rounding_error(text: str) -> bool:
    """Zero, or what is left of subtracting two floats that are a few bits apart."""
    size = abs(float(text))
    if size == 0 or size > TOLERANCE:
        return size == 0
    steps = math.frexp(size)[0] * 64
    is_long = len(re.sub(r"\D", "", text.lower().partition("e")[0]).lstrip("0")) >= 6
    return is_long and size > 1e-18 and abs(steps - round(steps)) < 1e-3
