"""Holds what a script printed against the output that its report quotes.

A script often prints a control beside the bug. So all that the report saw must be printed, in its
order, and a value that could belong to several lines proves nothing.
"""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bugrepro.issues.cues import Side
from bugrepro.issues.quoted_values import (
    WORDS_OF_VALUE,
    differ,
    has_form,
    is_bare,
    is_rounded,
    replaces,
    says,
    substituted,
    values_in,
)
from bugrepro.issues.quotes import Quote, is_a_sentence
from bugrepro.symptoms.fingerprint import Fingerprint
from bugrepro.symptoms.observed import Observed, PrintedLine, Writer
from bugrepro.symptoms.output.lines import SeenLine
from bugrepro.symptoms.output.noise import lines_that_count
from bugrepro.symptoms.output.tokens import (
    Token,
    TokenKind,
    Tokens,
    as_pattern,
    differ_within_tolerance,
    exactly,
)
from bugrepro.symptoms.prints import Prints
from bugrepro.symptoms.source import numbered_statement

_ANYTHING = (Token(TokenKind.ANYTHING, "..."),)
_DRAWS = re.compile(rb"(?i)\brand\w*[.(]|\brng\b|\.normal\(|\.uniform\(")
_EXPECTED = re.compile(r"(?i)\W*(?:expected|期望|预期)")
_ACTUAL = re.compile(r"(?i)\W*(?:actual|got|实际)")
_MOST_LINES = 300
_LONGEST_LINE = 2000  # tokens


@dataclass
class Agreement:
    """What became of each quoted line."""

    same: list[tuple[Tokens, SeenLine]] = field(default_factory=list)
    unlike: list[tuple[Tokens, SeenLine]] = field(default_factory=list)  # only in their values
    uncertain: list[SeenLine] = field(default_factory=list)  # random, or rounded in the quote
    absent: list[Tokens] = field(default_factory=list)
    is_incomplete: bool = False  # a whole quote is absent, or its lines are out of order
    is_vague: bool = False  # a quote may be about another line

    def __bool__(self) -> bool:
        return bool(self.same or self.unlike or self.uncertain or self.absent)


@dataclass(frozen=True)
class QuotedOutput:
    quotes: Sequence[Quote]
    behaviour: Fingerprint

    @functools.cached_property
    def wrong(self) -> Agreement:
        """With what the reporter saw."""
        return self._agreement(Side.BAD)

    @functools.cached_property
    def right(self) -> Agreement:
        """With what they expected."""
        return self._agreement(Side.GOOD)

    def contradiction(self) -> str | None:
        """How it prints something else in the place of what the reporter saw."""
        wrong, right = self.wrong, self.right
        if wrong.unlike and not any(values_in(quoted) for quoted, _ in wrong.same):
            return "it prints something else than the report quotes"
        is_right = right.same and not (right.unlike or right.absent or right.uncertain)
        if is_right and not (wrong.same or wrong.uncertain or right.is_vague):
            return "it prints what the report expects"
        return None

    def symptom(self) -> Prints | None:
        """None unless the script is sure to print what the report complains of."""
        wrong, right = self.wrong, self.right
        if not wrong:
            return self._unexpected() or self._against_its_own(self._seen)
        lines = [line for line in self._seen if any(line is each for _, each in wrong.same)]
        telling = [x for x in lines if values_in(x.tokens) or len(x.tokens) > 2]
        is_decisive = any(t.text in WORDS_OF_VALUE for line in lines for t in line.tokens)
        unquoted = [x for x in self._seen if x not in lines and x not in wrong.uncertain]
        is_missing = wrong.absent and (unquoted or any(map(self._is_literal, wrong.absent)))
        if not telling or wrong.unlike or wrong.is_incomplete or wrong.is_vague or is_missing:
            return None
        if wrong.uncertain and not is_decisive:
            return None
        stays = [line for _, line in right.same]
        pairs = [
            (expected, own[0])
            for expected in (*(quoted for quoted, _ in right.unlike), *right.absent)
            if len(own := [x for q, x in wrong.same if x not in stays and replaces(expected, q)])
            == 1
        ]
        if pairs:
            return self._instead(pairs, {id(x): q for q, x in wrong.same})
        if own_check := self._against_its_own(lines):
            return own_check
        # The expected value is printed too, and no word of the script says that it is just that.
        is_elsewhere = any(x not in lines and is_bare(q) for q, x in right.same)
        is_labelled = all(_EXPECTED.match(x.text) for x in stays)
        if (is_elsewhere and not is_labelled) or all(x in stays for x in telling):
            return None
        return self._prints(lines, None)

    def _unexpected(self) -> Prints | None:
        """Where the report says only what it expects: the one line of that form is wrong."""
        right = self.right
        return self._instead(right.unlike) if right.unlike and not right.is_vague else None

    def _against_its_own(self, lines: Sequence[SeenLine]) -> Prints | None:
        """For a script that prints one line as "actual", among these, and one as "expected"."""
        actual = [x for x in self._seen if _ACTUAL.match(x.text)]
        expected = [x for x in self._seen if _EXPECTED.match(x.text)]
        if not (len(actual) == len(expected) == 1 and actual[0] in lines):
            return None
        seen, wanted = (values_in(each[0].tokens) for each in (actual, expected))
        if actual[0].varies or expected[0].varies or len(seen) != len(wanted):
            return None
        return self._instead([(tuple(wanted), actual[0])]) if differ(seen, wanted) else None

    def _agreement(self, side: Side) -> Agreement:
        found, quoted = Agreement(), list(self._quoted(side))
        blocks = [pair for pair in quoted if not pair[0].inline]
        for quote, lines in blocks:
            self._hold(quote, lines, found)
        # A sentence mostly repeats a part of a block.
        for quote, lines in () if found.same else quoted:
            if quote.inline:
                self._hold(quote, lines, found)
        return found

    def _hold(self, quote: Quote, lines: Sequence[Tokens], found: Agreement) -> None:
        draws = bool(_DRAWS.search(self.behaviour.script.source))
        every = [x for x in self._seen if not quote.printed_by or x.line in quote.printed_by]
        rest, missed = every, 0
        for quoted in lines:
            same = [x for x in rest if not x.varies and says(quoted, x.tokens)]
            alike = [x for x in rest if has_form(quoted, x.versions[0])]
            if len(lines) == len(every) and rest and rest[0] in alike:
                # The quote has a line for each printed one.
                same, alike = [x for x in same[:1] if x is rest[0]], alike[:1]
            if not (same or alike):
                found.absent.append(quoted)
                found.is_incomplete |= any(says(quoted, x.tokens) for x in every)
                missed += 1
                continue
            line = (same or alike)[0]
            rest = rest[next(at for at, x in enumerate(rest) if x is line) + 1 :]
            is_alone = len(lines) == 1 and is_bare(quoted)
            if same:
                found.same.append((quoted, line))
                found.is_vague |= is_alone and quote.inline and len(same) > 1
            elif line.varies or is_rounded(quoted, line.tokens) or (draws and _has_floats(quoted)):
                found.uncertain.append(line)
            else:
                found.unlike.append((quoted, line))
                found.is_vague |= len(alike) > 1 or not self._may_print(quote.subject, line)
        found.is_incomplete |= missed == len(lines)

    @functools.cached_property
    def _seen(self) -> list[SeenLine]:
        return [
            line
            for line in self.behaviour.lines[:_MOST_LINES]
            if line.always and len(line.versions[0]) <= _LONGEST_LINE
            if all(token.kind is not TokenKind.VERSION for token in line.versions[0])
        ]

    def _quoted(self, side: Side) -> Iterator[tuple[Quote, list[Tokens]]]:
        own, others = (self._lines_of(each) for each in sorted(Side, key=lambda s: s is not side))
        for quote, lines in own:
            # The report is about digits that are otherwise taken for noise.
            is_precise = any(
                differ_within_tolerance(mine, theirs)
                for mine in lines[:20]
                for _, block in others
                for theirs in block[:20]
            )
            yield quote, list(map(exactly, lines)) if is_precise else lines

    def _lines_of(self, side: Side) -> list[tuple[Quote, list[Tokens]]]:
        blocks = [each for each in self.quotes if not each.inline and self._output_in(each)]
        # With nothing to say what it is, a report's only output is what its author saw.
        is_alone = len(blocks) == 1 and side is Side.BAD
        return [
            (quote, lines)
            for quote in self.quotes
            if quote.side is side or (quote.side is None and is_alone)
            if (lines := self._output_in(quote))
        ]

    def _output_in(self, quote: Quote) -> list[Tokens]:
        printed = tuple(PrintedLine(x.rstrip(), Writer.UNKNOWN) for x in quote.lines if x.strip())
        return [
            line.tokens
            for line in lines_that_count(Observed(printed), self.behaviour.script)
            if _may_be_output(line.tokens, line.text, quote.inline)
            if not is_a_sentence(line.text)
            or any(says(line.tokens, x.tokens) for x in self._seen)
            or self._is_literal(line.tokens)
        ]

    def _is_literal(self, quoted: Tokens) -> bool:
        return as_pattern(quoted)[:20].encode() in self.behaviour.script.source

    def _may_print(self, name: str, line: SeenLine) -> bool:
        statement = numbered_statement(self.behaviour.script.source, line.line) or ""
        return not name or bool(re.search(rf"(?:print\(|repr\(|, |{{){name}[),.}}=]", statement))

    def _instead(
        self, pairs: Sequence[tuple[Tokens, SeenLine]], quoted: dict[int, Tokens] | None = None
    ) -> Prints | None:
        """Each line with the expected values in the place of the wrong ones."""
        right = {}
        for expected, line in pairs:
            wanted = values_in(expected)
            wrong = values_in((quoted or {}).get(id(line), ()))
            wrong = wrong or values_in(line.tokens)[-len(wanted) :]
            right[id(line)] = substituted(line.tokens, wrong, wanted) or (*_ANYTHING, *expected)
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
    is_a_version = any(token.kind is TokenKind.VERSION for token in tokens)
    if len(tokens) > _LONGEST_LINE or is_a_version or re.search(r"(?<![\d.])\d+\.\d+\.\d", text):
        return False
    if inline:
        return bool(values_in(tokens)) and not re.search(r"\w\.[a-z]\w*\(|^\w+=", text)
    is_no_output = re.match(r"\s*(#|[$%] |\S+:\d+: \w*Warning|warnings\.warn|Process fini)", text)
    return bool(re.search(r"[\w\[]", text)) and not is_no_output


def _has_floats(tokens: Tokens) -> bool:
    return any("." in token.text for token in values_in(tokens))
