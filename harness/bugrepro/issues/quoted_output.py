"""Holds what a script printed against the output that its report quotes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from bugrepro.issues.cues import Side
from bugrepro.issues.quotes import Quote, is_a_sentence
from bugrepro.symptoms.observed import Observed, PrintedLine, Writer
from bugrepro.symptoms.output.behaviour import Behaviour, SeenLine
from bugrepro.symptoms.output.noise import lines_that_count
from bugrepro.symptoms.output.tokens import Kind, Token, Tokens, are_equal, as_pattern, fits
from bugrepro.symptoms.prints import Prints
from bugrepro.symptoms.source import numbered_statement

_WORDS_OF_VALUE = ("True", "False", "nan", "NaN", "inf", "None")
_ANYTHING = (Token(Kind.ANYTHING, "..."),)
_DRAWS = re.compile(rb"(?i)\brand\w*[.(]|\brng\b|\.normal\(|\.uniform\(")
_MOST_LINES = 300
_LONGEST_LINE = 2000  # tokens


@dataclass
class Agreement:
    """What became of each quoted line."""

    same: list[tuple[Tokens, SeenLine]] = field(default_factory=list)
    unlike: list[tuple[Tokens, SeenLine]] = field(default_factory=list)  # only in their values
    random: list[SeenLine] = field(default_factory=list)
    absent: list[Tokens] = field(default_factory=list)


@dataclass(frozen=True)
class QuotedOutput:
    quotes: Sequence[Quote]
    behaviour: Behaviour

    def agreement(self, side: Side) -> Agreement:
        found, draws = Agreement(), bool(_DRAWS.search(self.behaviour.script.source))
        for quoted, inline in self._quoted(side):
            seen = self._seen
            if line := next((x for x in seen if not x.varies and _says(quoted, x.tokens)), None):
                found.same.append((quoted, line))
            elif line := next((x for x in seen if _has_form(quoted, x.versions[0])), None):
                is_random = line.varies or (draws and any("." in t.text for t in _values(quoted)))
                if is_random:
                    found.random.append(line)
                else:
                    found.unlike.append((quoted, line))
            elif not (inline or self._is_prose(quoted)):
                found.absent.append(quoted)
        return found

    def is_contradicted(self) -> bool:
        """It prints something else in the place of what the reporter saw."""
        wrong, right = self.agreement(Side.BAD), self.agreement(Side.GOOD)
        if wrong.unlike or wrong.same or wrong.random:
            return bool(wrong.unlike) and not any(_values(quoted) for quoted, _ in wrong.same)
        return bool(right.same) and not (right.unlike or right.absent or right.random)

    def symptom(self) -> Prints | None:
        """None unless the script is sure to print what the report complains of."""
        wrong, right = self.agreement(Side.BAD), self.agreement(Side.GOOD)
        if not (wrong.same or wrong.unlike or wrong.random or wrong.absent):
            # It says only what it expects. The line of that form is then the wrong one.
            only = [
                (q, x)
                for q, x in right.unlike
                if sum(_has_form(q, y.tokens) for y in self._seen) == 1
            ]
            return self._instead(only) if only and len(only) == len(right.unlike) else None
        lines = [line for line in self._seen if any(line is each for _, each in wrong.same)]
        telling = [x for x in lines if _values(x.tokens) or len(x.tokens) > 2]
        is_decisive = any(t.text in _WORDS_OF_VALUE for line in lines for t in line.tokens)
        unquoted = [x for x in self._seen if x not in lines and x not in wrong.random]
        literals = self.behaviour.script.source.decode("utf-8", "replace")
        is_missing = wrong.absent and (
            unquoted or any(as_pattern(q)[:20] in literals for q in wrong.absent)
        )
        if not telling or wrong.unlike or is_missing or (wrong.random and not is_decisive):
            return None
        stays = [line for _, line in right.same]
        pairs = [
            (expected, own[0])
            for expected, _ in self._quoted(Side.GOOD)
            if not any(expected is quoted or expected == quoted for quoted, _ in right.same)
            if len(own := [x for q, x in wrong.same if x not in stays and _replaces(expected, q)])
            == 1
        ]
        if pairs:
            return self._instead(pairs, {id(x): q for q, x in wrong.same})
        return self._prints(lines, None) if any(x not in stays for x in telling) else None

    def _is_prose(self, quoted: Tokens) -> bool:
        text = as_pattern(quoted)
        return is_a_sentence(text) and text[:20].encode() not in self.behaviour.script.source

    @property
    def _seen(self) -> list[SeenLine]:
        return [
            line
            for line in self.behaviour.lines[:_MOST_LINES]
            if line.always and len(line.versions[0]) <= _LONGEST_LINE
            if all(token.kind is not Kind.VERSION for token in line.versions[0])
        ]

    def _quoted(self, side: Side) -> Iterator[tuple[Tokens, bool]]:
        blocks = [each for each in self.quotes if not each.inline]
        # With nothing to say what it is, a report's only output is what its author saw.
        is_alone = len(blocks) == 1 and all(each.side is not Side.BAD for each in self.quotes)
        for quote in self.quotes:
            if quote.side is side or (side is Side.BAD and quote.side is None and is_alone):
                printed = tuple(
                    PrintedLine(x.rstrip(), Writer.UNKNOWN) for x in quote.lines if x.strip()
                )
                for line in lines_that_count(Observed(printed), self.behaviour.script):
                    if _may_be_output(line.tokens, line.text, quote.inline):
                        yield line.tokens, quote.inline

    def _instead(
        self, pairs: Sequence[tuple[Tokens, SeenLine]], quoted: dict[int, Tokens] | None = None
    ) -> Prints | None:
        """Each line with the expected values in the place of the wrong ones."""
        right = {}
        for expected, line in pairs:
            wrong = (
                _values((quoted or {}).get(id(line), ()))
                or _values(line.tokens)[-len(_values(expected)) :]
            )
            right[id(line)] = _substituted(line.tokens, wrong, _values(expected)) or (
                *_ANYTHING,
                *expected,
            )
        lines = [line for line in self._seen if id(line) in right]
        symptom = self._prints(lines, "\n".join(as_pattern(right[id(line)]) for line in lines))
        return symptom if symptom.prints != symptom.instead else None

    def _prints(self, lines: Sequence[SeenLine], instead: str | None) -> Prints:
        named = [numbered_statement(self.behaviour.script.source, line.line) for line in lines]
        return Prints(
            prints="\n".join(as_pattern(line.pattern) for line in lines),
            instead=instead,
            extent="lines",
            statements=tuple(dict.fromkeys(filter(None, named))) if all(named) else (),
        )


def _may_be_output(tokens: Tokens, text: str, inline: bool) -> bool:
    if len(tokens) > _LONGEST_LINE or any(token.kind is Kind.VERSION for token in tokens):
        return False
    if inline:
        return bool(_values(tokens)) and not re.search(r"\w\.[a-z]\w*\(|^\w+=|\d\.\d+\.\d", text)
    return bool(re.search(r"\w", text)) and not re.match(
        r"\s*(#|\$ |\S+:\d+: \w*Warning|warnings\.warn)", text
    )


def _values(tokens: Tokens) -> list[Token]:
    return [t for t in tokens if t.kind is Kind.NUMBER or t.text in _WORDS_OF_VALUE]


def _says(quoted: Tokens, line: Tokens) -> bool:
    """A reporter may leave out a label, or quote an array in another spelling."""
    if fits((*_ANYTHING, *quoted), line):
        return True
    wanted, own = _values(quoted), _values(line)
    return (
        _is_bare(quoted)
        and len(wanted) > 1
        and len(own) >= len(wanted)
        and _start_of(wanted, own) == 0
        and _ends_there(line, own[len(wanted) - 1])
    )


def _ends_there(line: Tokens, last: Token) -> bool:
    """Whether an array's values end with this one. Its shape may follow."""
    rest = line[next(at for at, token in enumerate(line) if token is last) + 1 :]
    before = next(
        (at for at, token in enumerate(rest) if token.text in ("shape", "dtype")), len(rest)
    )
    return not _values(rest[:before])


def _is_bare(tokens: Tokens) -> bool:
    words = [
        t
        for t in tokens
        if t.kind is Kind.WORD and t.text[0].isalpha() and t not in _values(tokens)
    ]
    return all(word.text.lower() in ("array", "tensor") for word in words)


def _has_form(quoted: Tokens, line: Tokens) -> bool:
    """Whether it ends as the quoted line does, but for its values."""

    def form(tokens: Tokens) -> list[str]:
        marks = {id(token) for token in _values(tokens)}
        return ["#" if id(token) in marks else token.text for token in tokens]

    own, wanted = form(line), form(quoted)
    return "#" in wanted and own[-len(wanted) :] == wanted


def _replaces(expected: Tokens, seen: Tokens) -> bool:
    mine, theirs = _values(expected), _values(seen)
    return _has_form(expected, seen) or (
        bool(mine) and _is_bare(expected) and len(mine) == len(theirs)
    )


def _start_of(wanted: Sequence[Token], values: Sequence[Token]) -> int | None:
    starts = range(len(values) - len(wanted) + 1)
    return next((at for at in starts if all(map(are_equal, wanted, values[at:]))), None)


def _substituted(line: Tokens, wrong: Sequence[Token], right: Sequence[Token]) -> Tokens | None:
    own = _values(line)
    is_last = len(wrong) <= len(own) and all(map(are_equal, wrong[::-1], own[::-1]))
    start = len(own) - len(wrong) if is_last else _start_of(wrong, own)
    if start is None or not right or len(wrong) != len(right):
        return None
    new = {
        id(old): replace(each, spaced=old.spaced)
        for old, each in zip(own[start:], right, strict=False)
    }
    return tuple(new.get(id(token), token) for token in line)
