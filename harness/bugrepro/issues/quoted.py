"""Looks for what one run did in the report's text."""

import ast
import functools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from bugrepro.issues.behaviour import Behaviour, Failure
from bugrepro.issues.cues import Label
from bugrepro.issues.errors import has_message, is_pasted, words_of
from bugrepro.issues.quotes import Place, Quote, expected_by_script
from bugrepro.issues.reading import Reading
from bugrepro.issues.values import Text, differing, is_steady, places_of
from bugrepro.symptoms.outcome import Raised
from bugrepro.symptoms.output.lines import SeenLine
from bugrepro.symptoms.output.noise import LOG_LINE, respelt
from bugrepro.symptoms.output.tokens import Token, tokens_of
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.source import names_in

_SHORT_BLOCK = 3  # lines
_MOST_LINES = 200  # of a statement's output


@dataclass(frozen=True, eq=False)
class Match:
    """A line of output that has the shape of a quote."""

    quote: Quote
    line: SeenLine
    stretch: str  # the part of the line that is quoted
    is_whole: bool
    is_substantial: bool
    unlike: tuple[Token, ...]  # the values that are not as quoted

    @property
    def is_wrong(self) -> bool:
        """Whether the report may mean this as the wrong output."""
        is_meant = self.quote.label or self.is_substantial or self.quote.about or self.is_whole
        return bool(is_meant) and self.quote.label is not Label.EXPECTED


class Quoted:
    def __init__(self, reading: Reading, behaviour: Behaviour) -> None:
        self.reading, self.behaviour = reading, behaviour
        own = expected_by_script([line.text for line in behaviour.runs.lines], reading.cues)
        noise = Script("", b"", same_output=behaviour.source.same_output)
        self._quotes = [(q, _text_of(q.text, noise)) for q in (*reading.quotes, *own)]
        self.alike = {
            at: [match for line in lines[:_MOST_LINES] for match in self._alike(line)]
            for at, lines in behaviour.printed.items()
            if not self._is_constant(at)
        }

    def matches(self, at: int) -> list[Match]:
        """Of the statement on that line."""
        return [each for each in self.alike.get(at, ()) if not each.unlike]

    def wrong(self, at: int) -> list[Match]:
        """One value in a sentence does not make a line wrong that the report expects in full."""
        own = self.matches(at)
        right = {id(m.line) for m in own if m.quote.label is Label.EXPECTED and m.is_substantial}
        return [
            match
            for match in own
            if match.is_wrong and self.may_be_about(match.quote, at)
            if match.is_substantial or id(match.line) not in right
        ]

    def unmet(self, at: int) -> list[Match]:
        """The lines there that have the shape of what the report expects, and other values."""
        expected = [m for m in self.alike.get(at, ()) if m.quote.label is Label.EXPECTED]
        right = {id(match.line) for match in expected if not match.unlike}
        met = {m.quote for m in self._found if not m.quote.about or m in expected}
        return [
            match
            for match in expected
            if id(match.line) not in right and match.quote not in met
            if self.may_be_about(match.quote, at) and not self.may_be_an_input(match.quote)
        ]

    def may_be_an_input(self, quote: Quote) -> bool:
        """Sentences repeat the script's own literals."""
        text = "".join(quote.text.split())
        is_retold = quote.place is not Place.BLOCK and not quote.about and len(text) > 4
        return is_retold and text in self._code

    @functools.cached_property
    def _code(self) -> str:
        return "".join(re.sub("#.*", "", self.behaviour.script.text).split())

    def may_be_about(self, quote: Quote, at: int) -> bool:
        """An answer at a prompt, or a comment, belongs to one statement and to what that calls."""
        script = self.behaviour.script
        statement = script.statements[script.position_of(at)]
        is_called = isinstance(statement.nodes[0], ast.FunctionDef | ast.ClassDef)
        return quote.about is None or quote.about in statement.numbers or is_called or not at

    def label_of(self, failure: Failure) -> Label | None:
        """What the report calls this failure. None if it does not have it."""
        if signal := failure.outcome.signal:
            return Label.ACTUAL if signal in self.reading.signals else None
        labels = [self.label_of_error(each) for each in failure.outcome.errors[:3]]
        return next(filter(None, labels), None)

    def label_of_error(self, error: Raised) -> Label | None:
        labels = {e.label or Label.ACTUAL for e in self.reading.errors if is_pasted(error, e)}
        if labels:
            return Label.EXPECTED if labels == {Label.EXPECTED} else Label.ACTUAL
        return Label.ACTUAL if has_message(self.reading.words, error.message) else None

    @functools.cached_property
    def lacks_failure(self) -> bool:
        """Whether the report shows an error or a signal, and the run has none of them."""
        has_one = self.reading.pasted_errors or self.reading.signals
        return bool(has_one) and not any(map(self.label_of, self.behaviour.failures))

    @property
    def logs_error(self) -> bool:
        """Whether it wrote a pasted error's message, without raising that."""
        words = words_of(self.behaviour.runs.outcomes[0].output)
        pasted = (words_of(each.message or "") for each in self.reading.pasted_errors)
        return self.lacks_failure and any(text.count(" ") > 2 and text in words for text in pasted)

    @functools.cached_property
    def other_values(self) -> list[Match]:
        """The lines that the report has as its own output, but with other values."""
        found = self._found
        answered = {id(m.line) for m in found if m.quote.label is not Label.EXPECTED}
        return [
            match
            for at, own in self.alike.items()
            for match in own
            if match.quote.label in (Label.ACTUAL, Label.WRONG)
            and self.may_be_about(match.quote, at)
            if id(match.line) not in answered
            and all(m.quote.text != match.quote.text for m in found)
            if match.is_whole or match.quote.place is not Place.BLOCK
        ]

    @functools.cached_property
    def lacks_output(self) -> bool:
        """Whether the report has more of the script's output than the run, or in another order."""
        seen = {each.quote for each in self._found}
        words = set(self.behaviour.runs.outcomes[0].output.split())
        errors = {each.number for each in self.reading.errors}
        blocks = {each.block for each in seen if each.place is Place.BLOCK} - {0}
        # A long block that the run has nothing of is a log, or a list of what is installed.
        sizes = Counter(quote.block for quote, _ in self._quotes if quote.is_announced)
        blocks |= {block for block, size in sizes.items() if block and size <= _SHORT_BLOCK}
        # Sentences retell a pasted output loosely.
        is_pasted_output = any(
            m.quote.block and m.is_whole and m.is_substantial for m in self._found
        )
        for quote, text in self._quotes:
            if quote in seen or quote.label in (None, Label.EXPECTED) or quote.number in errors:
                continue
            is_a_value = quote.place is not Place.BLOCK and (text.is_a_value or text.is_a_dtype)
            if is_a_value and not is_pasted_output:
                return True
            is_log = LOG_LINE.match(quote.text) or re.search(r"\d\.\d+\.\d", quote.text)
            is_output = quote.place is Place.BLOCK and (quote.about or quote.block in blocks)
            if is_output and not (is_log or words & {*quote.text.split()[:1]}):
                return True
        return bool(self.other_values) or not self._is_in_order()

    @property
    def _found(self) -> list[Match]:
        return [match for at in self.alike for match in self.matches(at)]

    def _is_in_order(self) -> bool:
        order = {id(line): at for at, line in enumerate(self.behaviour.runs.lines)}
        found = [m for m in self._found if m.quote.block and m.is_whole and m.is_wrong]
        found.sort(key=lambda match: (match.quote.number, order[id(match.line)]))
        for _, block in groupby(found, key=lambda match: match.quote.block):
            reached = -1
            for _, own in groupby(block, key=lambda match: match.quote.number):
                places = [at for match in own if (at := order[id(match.line)]) > reached]
                if not places:
                    return False
                reached = places[0]
        return True

    def _alike(self, seen: SeenLine) -> Iterator[Match]:
        line = Text.of(seen.pattern)
        for quote, text in self._quotes if line.shape else ():
            is_retyped = quote.place is not Place.BLOCK
            # A pasted line may have a label before it, or a remark after it.
            is_pasted_line = not is_retyped and bool(quote.block or quote.about)
            is_within = is_pasted_line and line.is_substantial and len(text.shape) > len(line.shape)
            if is_within and (start := text.shape.find(line.shape)) >= 0:
                if start in (0, len(text.shape) - len(line.shape)):
                    yield from _match(quote, text.tokens[start:], seen, line, 0, len(line.shape))
            elif is_retyped or len(text.shape) == len(line.shape) or text.is_a_value:
                found = (
                    match
                    for start in places_of(text, line)
                    for match in _match(quote, text.tokens, seen, line, start, len(text.shape))
                )
                yield from sorted(found, key=lambda match: len(match.unlike))[:1]

    def _is_constant(self, at: int) -> bool:
        """What the script spells out, as in print("expected", 10), shows nothing."""
        script = self.behaviour.script
        statement = script.statements[script.position_of(at)]
        return bool(at) and statement.is_expression and names_in(*statement.nodes) <= {"print"}


def _match(
    quote: Quote, quoted: Sequence[Token], seen: SeenLine, line: Text, start: int, count: int
) -> Iterator[Match]:
    printed = line.tokens[start : start + count]
    unlike = differing(tuple(quoted), printed, is_retyped=quote.place is not Place.BLOCK)
    if is_steady(printed):
        is_whole = count == len(line.tokens)
        is_substantial = Text.of(printed).is_substantial
        yield Match(
            quote, seen, line.stretch(start, count), is_whole, is_substantial, tuple(unlike)
        )


@functools.lru_cache(maxsize=8192)
def _text_of(text: str, noise: Script) -> Text:
    return Text.of(tokens_of(respelt(text[:20_000], noise)))
