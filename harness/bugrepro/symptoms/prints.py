"""The symptom of a bug that makes a script print something wrong."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from textwrap import shorten
from typing import Self

from bugrepro.support import values
from bugrepro.support.table import Table
from bugrepro.symptoms.fingerprint import Fingerprint
from bugrepro.symptoms.observed import PRINTS_TOO_MUCH, Observed
from bugrepro.symptoms.odds import RUNS_TO_SEE_NOISE, RUNS_TO_SHOW_STEADY
from bugrepro.symptoms.outcome import Outcome
from bugrepro.symptoms.output.lines import SeenLine
from bugrepro.symptoms.output.noise import all_lines, respelt, unwrapped
from bugrepro.symptoms.output.tokens import (
    ANYTHING,
    VARIES,
    Token,
    TokenKind,
    Tokens,
    differ_within_tolerance,
    exactly,
    fits,
    has_only_a_rounding_error,
    say_the_same,
    tokens_of,
)
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.source import has_statement, numbered_statement
from bugrepro.symptoms.symptom import Finding, Observation, key
from bugrepro.symptoms.verdict import Reason, Verdict
from bugrepro.symptoms.wording import gist, likeness

_ANYTHING = (Token(TokenKind.ANYTHING, ANYTHING),)


def _text_or_nothing(value: object) -> str:
    return "" if value == "" else values.text(value)


@dataclass(frozen=True, kw_only=True)
class Prints(Observation):
    main_key = "prints"
    prints: str = key(_text_or_nothing)
    instead: str | None = key(_text_or_nothing)
    instead_raises: str | None = key(values.text)  # "Class: message", where that is right
    # Whether each line of the text is part of a printed line, a whole one, or all is as printed.
    extent: str | None = key(values.one_of("part", "lines", "all"))
    statements: tuple[str, ...] = key(values.text, ())  # only what these print counts

    @classmethod
    def parse(cls, table: Table) -> Self:
        found = super().parse(table)
        for name, text in (("prints", found.prints), ("instead", found.instead)):
            is_empty = text is not None and not text.replace(ANYTHING, "").strip()
            if is_empty and found.extent != "all":
                table.fail(name, 'would fit any output. Quote some of it, or add extent = "all".')
        if found.prints == found.instead:
            table.fail("instead", "is the same as 'prints'. Give the right output, or remove it.")
        return found

    def __str__(self) -> str:
        right = f" instead of {_quoted(self.instead)}" if self.instead is not None else ""
        if self.instead_raises:
            right += f" instead of raising {shorten(self.instead_raises, 200)}"
        return f"prints {_quoted(self.prints)}{right}"

    @property
    def knows_right(self) -> bool:
        return self.instead is not None or bool(self.instead_raises)

    def judge(self, outcomes: Sequence[Outcome], script: Script) -> Finding:
        if any(outcome.observed and outcome.observed.too_long for outcome in outcomes):
            return Finding(
                Verdict.UNTESTABLE, PRINTS_TOO_MUCH, outcomes[0], reason=Reason.TOO_MUCH_OUTPUT
            )
        if VARIES not in f"{self.prints}{self.instead}":
            return self._counted([self._judge([each], script) for each in outcomes])
        found = self._judge(outcomes, script)
        is_steady = not any(each.varies for each in self._lines(outcomes, script))
        wanted = (
            RUNS_TO_SHOW_STEADY
            if is_steady and found.verdict is not Verdict.PASSED
            else RUNS_TO_SEE_NOISE
        )
        return replace(found, sightings=found.sightings * len(outcomes), runs_wanted=wanted)

    def lines_that_show(self, outcome: Outcome, script: Script) -> Sequence[int]:
        if self.instead or self.instead_raises:
            return ()  # a pass has to show the right behaviour, wherever it does
        wrong = self._find(self.prints, self._lines([outcome], script), script) or []
        return [each.line for each in wrong[-1:]]

    def is_about(self, line: SeenLine) -> bool:
        """Whether that line is one of the wrong ones."""
        right = (self.instead or "").splitlines()
        wrong = (text for text in self.prints.splitlines() if text not in right)
        return any(say_the_same(tokens_of(text, pattern=True), line.tokens) for text in wrong)

    def _counted(self, findings: Sequence[Finding]) -> Finding:
        order = (Verdict.REPRODUCED, Verdict.DIFFERENT, Verdict.PASSED)
        found = min(findings, key=lambda each: order.index(each.verdict))
        unsteady = found.verdict is Verdict.DIFFERENT and any(
            each.verdict is Verdict.PASSED for each in findings
        )
        return replace(
            found,
            verdict=Verdict.FLAKY if unsteady else found.verdict,
            sightings=sum(each.sightings for each in findings),
            explains_ending=all(each.explains_ending for each in findings),
        )

    def _judge(self, outcomes: Sequence[Outcome], script: Script) -> Finding:
        first, lines = outcomes[0], self._lines(outcomes, script)
        right = None if self.instead is None else self._find(self.instead, lines, script)
        # "1 2" is not the wrong output where it is only the start of the right one, "1 2 3".
        hides = right is not None and _size(self.instead or "") > _size(self.prints)
        rest = [each for each in lines if not hides or all(each is not r for r in right or ())]
        wrong = None if hides and self.extent == "all" else self._find(self.prints, rest, script)
        if wrong is not None and (self.extent != "all" or all(o.finished for o in outcomes)):
            return Finding(Verdict.REPRODUCED, self._shown(wrong), first, sightings=1)
        if all(self._raises_rightly(outcome, script) for outcome in outcomes):
            detail = f"raises {first.describe()}, as it should"
            return Finding(Verdict.PASSED, detail, first, explains_ending=True)
        if right is not None:
            return Finding(Verdict.PASSED, self._shown(right), first)
        seen = self._shown(self._nearest(lines or Fingerprint.of(outcomes, script).lines, script))
        if self.knows_right:
            return Finding(Verdict.DIFFERENT, f"{seen}, neither the wrong nor the right", first)
        return Finding(Verdict.PASSED, seen, first, remark=", which nothing says is right")

    def _lines(self, outcomes: Sequence[Outcome], script: Script) -> list[SeenLine]:
        lines = list(Fingerprint.of(outcomes, script).lines)
        if self.extent in (None, "part") and len(outcomes) == 1:
            observed = outcomes[0].observed or Observed()
            counted = {line.text for line in lines}
            lines = [replace(x, always=x.text in counted) for x in all_lines(observed, script)]
        # A remedy may print by other statements.
        is_own = any(
            has_statement(script.source, text.split("  # ")[0]) for text in self.statements
        )
        return [
            each
            for each in lines
            if not is_own or numbered_statement(script.source, each.line) in self.statements
        ]

    def _find(self, text: str, lines: Sequence[SeenLine], script: Script) -> list[SeenLine] | None:
        """The lines that fit those of the text, in their order. None if it was not printed."""
        patterns = _patterns(text, script)
        sides = (_patterns(each or "", script) for each in (self.prints, self.instead))
        is_about_rounding = self.instead is None and has_only_a_rounding_error(patterns)
        if is_about_rounding or any(map(differ_within_tolerance, *sides)):
            patterns = list(map(exactly, patterns))
        if self.extent == "all":
            lines = [each for each in lines if each.always]
            is_all = len(lines) == len(patterns) and all(map(self._fits, patterns, lines))
            return list(lines) if is_all else None
        rest = iter(lines)
        found = [next((x for x in rest if self._fits(each, x)), None) for each in patterns]
        return None if None in found else list(filter(None, found))

    def _fits(self, pattern: Tokens, line: SeenLine) -> bool:
        if self.extent in (None, "part"):
            return fits((*_ANYTHING, *pattern, *_ANYTHING), line.tokens)
        return say_the_same(pattern, line.tokens)

    def _raises_rightly(self, outcome: Outcome, script: Script) -> bool:
        name, _, words = (self.instead_raises or "").partition(": ")
        raised = script.causes(outcome)[0].exception
        if not (name and raised and raised.is_a(name)) or outcome.importing:
            return False
        return not words or bool(likeness(words, gist(raised.message)))

    def _nearest(self, lines: Sequence[SeenLine], script: Script) -> list[SeenLine]:
        """What to show of an output that is not the symptom's: the lines that are new."""
        patterns = _patterns(self.prints, script)
        new = [x for x in lines if x.always and not any(self._fits(p, x) for p in patterns)]
        return new or [each for each in lines if each.always]

    def _shown(self, lines: Sequence[SeenLine]) -> str:
        varying = " in one run, and not in the others" if any(x.varies for x in lines) else ""
        return f"prints {_quoted(chr(10).join(each.text for each in lines))}{varying}"


def _patterns(text: str, script: Script) -> list[Tokens]:
    return [tokens_of(respelt(line, script), pattern=True) for line in unwrapped(text.splitlines())]


def _size(text: str) -> int:
    loose = (TokenKind.ANYTHING, TokenKind.VARIES, TokenKind.ANY_NUMBER)
    return sum(token.kind not in loose for token in tokens_of(text, pattern=True))


def _quoted(text: str) -> str:
    lines = " / ".join(" ".join(line.split()) for line in unwrapped(text.splitlines()))
    return f'"{lines[:297] + "..." if len(lines) > 300 else lines}"' if lines else "nothing"
