"""The outputs of a run that may be a report's bug, each with the symptom that would show it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from textwrap import shorten

from packaging.version import Version

from bugrepro.issues.changes import Change, change_of, is_called_wrong
from bugrepro.issues.cues import Label
from bugrepro.issues.findings import Finding, Grade, Runs
from bugrepro.issues.quoted import Match, Quoted
from bugrepro.issues.quotes import Place
from bugrepro.symptoms.output.lines import SeenLine, unlike_lines
from bugrepro.symptoms.output.tokens import as_pattern
from bugrepro.symptoms.prints import Prints
from bugrepro.symptoms.wording import gist

_COMPARISON = re.compile(r"allclose\(|array_equal\(|isclose\(|\.equals\(| == ")
_OTHER_COMPLAINTS = ("hang", "time", "memory", "warning")


def output_findings(release: Version, runs: Runs) -> list[Finding]:
    own = runs.on[release]
    failing = {f.line for _, other in runs.others(release) for f in other.behaviour.failures}
    places = own.alike.keys() | failing - {each.line for each in own.behaviour.failures}
    statements = [_Statement(release, at, runs) for at in sorted(places)]
    # Where the report points at some statements, the others are controls.
    meant = [each for each in statements if each.is_pointed_at and each.finding()] or statements
    return list(filter(None, (each.finding() for each in meant)))


class _Statement:
    def __init__(self, release: Version, at: int, runs: Runs) -> None:
        self.release, self.at, self.runs, self.own = release, at, runs, runs.on[release]
        self.lines, self.wrong = self.own.behaviour.printed.get(at, []), self.own.wrong(at)
        self.labels = {match.quote.label for match in self.wrong}
        changes = (
            change_of(
                self.own, at, version, other, is_known_good=self._is_known_good(version, other)
            )
            for version, other in runs.others(release)
        )
        self.changes = list(filter(None, changes))

    @property
    def is_pointed_at(self) -> bool:
        """By a comment or an answer of its own, which calls it wrong or expects another value."""
        wrong = (m for m in self.wrong if m.quote.label is Label.WRONG)
        has_own = any(match.quote.about for match in (*wrong, *self.own.unmet(self.at)))
        return has_own or is_called_wrong(self.own, self.at)

    def finding(self) -> Finding | None:
        right = [each for each in self.changes if each.is_right]
        ended = [each for each in self.changes if each.release > self.release]
        if not self.wrong:
            return self._unquoted(right)
        expected = {
            id(m.line) for m in self.own.matches(self.at) if m.quote.label is Label.EXPECTED
        }
        if expected >= {id(match.line) for match in self.wrong} and Label.WRONG not in self.labels:
            return None  # it is a control, or a workaround
        if right:
            return self._finding(Grade.SURE, right[-1])
        if ended:
            doubt = "The rest of the report did not show there." if self._is_in_part else ""
            return replace(self._finding(Grade.CHANGED, ended[0]), doubt=doubt)
        is_seen = any(m.quote.label and not self.own.may_be_an_input(m.quote) for m in self.wrong)
        if not (is_seen or self.is_pointed_at) or self._is_in_part or self.own.lacks_output:
            return None
        if Label.WRONG in self.labels or self.own.unmet(self.at):
            return self._finding(Grade.STEADY, None)
        if self._has_unquoted_change():
            return None  # that may be the bug, and this a control
        last = max(at for at in self.own.alike if self.own.behaviour.printed[at] or at == self.at)
        doubt = "" if self.own.matches(last) else "The report does not quote its last output."
        return replace(self._finding(Grade.STEADY, None), doubt=doubt)

    def _is_known_good(self, version: Version, other: Quoted) -> bool:
        """Of two releases whose outputs a report gives, the earlier is the good one."""
        is_quoted = version < self.release and other.wrong(self.at) and self.wrong
        return version in self.runs.roles.good or bool(is_quoted)

    @property
    def _is_in_part(self) -> bool:
        """Whether the report complains of something that the run does not show."""
        return self.own.lacks_failure or any(map(self.own.reading.is_about, _OTHER_COMPLAINTS))

    def _unquoted(self, right: Sequence[Change]) -> Finding | None:
        """Only what is right is in the report."""
        own, roles = self.own, self.runs.roles
        is_contradicted = any(match.line in self.lines for match in own.other_values)
        failures = (each for each in own.behaviour.failures if not each.is_caught)
        is_stopped = not self.lines and any(each.line <= self.at for each in failures)
        if self.release not in roles.likely or self._is_in_part or is_contradicted or is_stopped:
            return None
        for change in reversed(right):
            # A bare value in a comment is the right one, if the reporter's release has another.
            meant = {Label.EXPECTED, None} if self.release in roles.named else {Label.EXPECTED}
            quotes = (m.quote for m in change.new if own.may_be_about(m.quote, self.at))
            is_expected = any(each.label in meant and (each.label or each.about) for each in quotes)
            is_described = self.lines and (is_expected or self._is_a_failed_check)
            if change.refusal or change.meets_control or is_described:
                return self._finding(Grade.FIRM, change)
        if self.changes or own.lacks_output:
            return None
        is_the_one_unmet = [at for at in own.alike if self._is_clearly_unmet(at)] == [self.at]
        return (
            self._finding(Grade.STEADY, None)
            if is_the_one_unmet or self._is_a_failed_check
            else None
        )

    def _is_clearly_unmet(self, at: int) -> bool:
        return b"rand" not in self.own.behaviour.source.source and any(
            m.is_substantial or m.quote.about or (m.quote.place is Place.BLOCK and m.is_whole)
            for m in self.own.unmet(at)
        )

    @property
    def _is_a_failed_check(self) -> bool:
        """Many scripts print a comparison, where a test would assert it."""
        is_false = len(self.lines) == 1 and self.lines[0].text.endswith("False")
        is_told = self.own.reading.speaks_of("disagreement") and not self.own.matches(self.at)
        return (
            is_false and is_told and bool(_COMPARISON.search(self.own.behaviour.code_at(self.at)))
        )

    def _has_unquoted_change(self) -> bool:
        mine = self.own.behaviour
        quoted = {id(match.line) for at in self.own.alike for match in self.own.wrong(at)}
        for theirs in (run.behaviour for v, run in self.runs.on.items() if v > self.release):
            pairs = unlike_lines(mine.runs.lines, theirs.runs.lines)
            fails = any(not mine.failure_at(each) for each in theirs.failures)
            if fails or any(id(line) not in quoted for line, _ in pairs):
                return True
        return False

    def _symptom(self, change: Change | None) -> Prints:
        """With the least text that tells the two apart, so that a cosmetic change leaves it."""
        whole = Prints(prints=_text(self.lines), extent="all")
        refusal = change.refusal if change else None
        if refusal and refusal.outcome.exception and not refusal.is_caught:
            raises = f"{refusal.outcome.kind}: {gist(refusal.outcome.exception.message)}"
            return replace(whole, instead_raises=raises.removesuffix(": "))
        wrong, right = (change.gone, change.new) if change else (self.wrong, ())
        is_known = bool(change and change.is_right)
        are_parts = all(m.is_substantial and not m.is_whole for m in (*wrong, *right))
        if wrong and (right or not is_known) and are_parts:
            return Prints(
                prints=_stretches(wrong), instead=_stretches(right) or None, extent="part"
            )
        theirs = change.lines if change else []
        old = _lines_of(wrong) or [x for x in self.lines if not any(map(x.is_like, theirs))]
        new = _lines_of(right) or [x for x in theirs if not any(map(x.is_like, self.lines))]
        if old and (new or not is_known):
            return Prints(
                prints=_text(old), instead=_text(new) if is_known else None, extent="lines"
            )
        return replace(whole, instead=_text(theirs) if is_known else None)

    def _finding(self, grade: Grade, change: Change | None) -> Finding:
        script = self.own.behaviour.script
        shown = _lines_of(change.gone if change and change.gone else self.wrong) or self.lines
        text = shorten(" / ".join(line.text for line in shown), 200, placeholder=" ...")
        right = change if change and change.is_right else None
        signs = [Label.WRONG in self.labels]
        if right:
            signs.append(Label.EXPECTED in {match.quote.label for match in right.new})
            signs.append(right.release < self.release)  # two releases are mostly a regression
        later = [each.release for each in self.changes if each.release > self.release]
        return Finding(
            self.release,
            script.position_of(self.at) % len(script.statements),
            grade,
            f"prints {text}" if shown else "raises no error",
            is_quoted=bool(self.wrong),
            symptom=self._symptom(change),
            lines=(
                self.at,
                *sorted({line.line for line in right.lines} - {self.at} if right else ()),
            ),
            ended=next(iter(later), None),
            is_on_newest=max(self.runs.on) not in later,
            weight=sum(signs),
            is_right_quoted=bool(right and right.new),
        )


def _lines_of(matches: Sequence[Match]) -> list[SeenLine]:
    return list({id(match.line): match.line for match in matches}.values())


def _stretches(matches: Sequence[Match]) -> str:
    """One for each line."""
    return "\n".join({id(match.line): match.stretch for match in matches}.values())


def _text(lines: Sequence[SeenLine]) -> str:
    return "\n".join(as_pattern(line.pattern) for line in lines)
