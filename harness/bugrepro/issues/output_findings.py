"""The outputs of a run that may be a report's bug, and what other releases show to be right."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from textwrap import shorten

from packaging.version import Version

from bugrepro.issues.behaviour import Failure
from bugrepro.issues.cues import Label
from bugrepro.issues.findings import Finding, Grade, Runs
from bugrepro.issues.quoted import Match, Quoted
from bugrepro.issues.quotes import Place
from bugrepro.issues.statements import comment_of
from bugrepro.issues.values import are_same_values, values_in
from bugrepro.symptoms.output.lines import SeenLine, unlike_lines
from bugrepro.symptoms.output.tokens import as_pattern
from bugrepro.symptoms.prints import Prints
from bugrepro.symptoms.source import statements_at
from bugrepro.symptoms.wording import gist

_COMPARISON = re.compile(r"allclose\(|array_equal\(|isclose\(|\.equals\(| == ")
_OTHER_COMPLAINTS = ("hang", "time", "memory", "warning")


@dataclass(frozen=True)
class _Change:
    """What another release does at a statement, in the place of one output."""

    release: Version
    lines: Sequence[SeenLine]
    gone: Sequence[Match]  # the quotes that no longer fit
    new: Sequence[Match]  # those that now fit, and may be of what is right
    refusal: Failure | None  # the error that the report asks for
    is_right: bool
    meets_control: bool  # it now has the values of the statement beside it


def output_findings(release: Version, runs: Runs) -> Iterator[Finding]:
    own = runs.on[release]
    failing = {f.line for _, other in runs.others(release) for f in other.behaviour.failures}
    for at in sorted(own.alike.keys() | failing - {f.line for f in own.behaviour.failures}):
        if finding := _Statement(release, at, runs).finding():
            yield finding


class _Statement:
    def __init__(self, release: Version, at: int, runs: Runs) -> None:
        self.release, self.at, self.runs, self.own = release, at, runs, runs.on[release]
        self.lines = self.own.behaviour.printed.get(at, [])
        self.wrong = self.own.wrong(at)
        changes = (self._change(*pair) for pair in runs.others(release))
        self.changes = [each for each in changes if each]

    def finding(self) -> Finding | None:
        right = [each for each in self.changes if each.is_right]
        ended = [each for each in self.changes if each.release > self.release]
        if not self.wrong:
            return self._unquoted(right)
        if right:
            return self._finding(Grade.SURE, self._symptom(right[-1]), right[-1])
        if ended:
            finding = self._finding(Grade.CHANGED, self._symptom(ended[0]), None)
            doubt = "The rest of the report did not show there." if self._is_in_part else ""
            return replace(finding, doubt=doubt)
        is_control = any(m.quote.label is Label.EXPECTED for m in self.own.matches(self.at))
        labels = {match.quote.label for match in self.wrong}
        is_said = Label.WRONG in labels or (Label.ACTUAL in labels and not is_control)
        if not is_said or self._is_in_part or self.own.lacks_output:
            return None
        if Label.WRONG not in labels and self._has_unquoted_change():
            return None  # that may be the bug, and this a control
        return self._finding(Grade.STEADY, self._symptom(None), None)

    @property
    def _is_in_part(self) -> bool:
        """Whether the report complains of something that the run does not show."""
        return self.own.lacks_failure or any(map(self.own.reading.is_about, _OTHER_COMPLAINTS))

    def _unquoted(self, right: Sequence[_Change]) -> Finding | None:
        """Only what is right is in the report."""
        own, roles = self.own, self.runs.roles
        is_contradicted = any(match.line in self.lines for match in own.other_values)
        is_stopped = any(
            not each.is_caught and each.line <= self.at for each in own.behaviour.failures
        )
        if self.release not in roles.likely or self._is_in_part or is_contradicted:
            return None
        if is_stopped and not self.lines:
            return None
        for change in reversed(right):
            labels = {m.quote.label for m in change.new if own.may_be_about(m.quote, self.at)}
            is_in_a_comment = any(m.quote.about and not m.quote.label for m in change.new)
            is_expected = Label.EXPECTED in labels or (
                is_in_a_comment and self.release in roles.named
            )
            if (
                change.refusal
                or change.meets_control
                or ((is_expected or self._is_a_failed_check) and self.lines)
            ):
                return self._finding(Grade.FIRM, self._symptom(change), change)
        if self._is_a_failed_check and not (self.changes or own.lacks_output):
            return self._finding(Grade.STEADY, self._symptom(None), None)
        missed = [(at, match) for at in own.alike for match in self._missed_expectations(at)]
        if not self.changes and {at for at, _ in missed} == {self.at} and not own.lacks_output:
            symptom = Prints(prints=_text([missed[0][1].line]), extent="lines")
            return self._finding(Grade.STEADY, symptom, None)
        return None

    def _missed_expectations(self, at: int) -> Iterator[Match]:
        """The lines that have the shape of what the report expects, and other values."""
        met = {m.quote for line in self.own.alike for m in self.own.matches(line)}
        is_random = b"rand" in self.own.behaviour.source.source
        for match in () if is_random else self.own.alike[at]:
            quote = match.quote
            is_clear = (
                match.is_substantial
                or quote.about
                or (quote.place is Place.BLOCK and match.is_whole)
            )
            is_missed = quote.label is Label.EXPECTED and quote not in met
            if is_missed and is_clear and self.own.may_be_about(quote, at):
                yield match

    def _change(self, release: Version, other: Quoted) -> _Change | None:
        mine, theirs = self.own.behaviour, other.behaviour
        failure = next((f for f in theirs.failures if not mine.failure_at(f)), None)
        places = [self.at]
        if self.at not in theirs.printed:
            # It takes another branch, or is stopped on the way.
            places = [at for at in theirs.printed if at not in mine.printed and self.lines]
            is_later = (
                failure and failure.position > mine.script.position_of(self.at) and not self.lines
            )
            failure = None if is_later else failure
        else:
            failure = None
        lines = [line for at in places for line in theirs.printed[at]]
        refusal = failure if failure and _is_asked_for(failure, other) else None
        matches = [match for at in places for match in other.matches(at)]
        rest = iter(match.quote for match in matches)
        gone = [m for m in self.wrong if m.quote not in {each.quote for each in matches}]
        if not (failure or gone or unlike_lines(self.lines, lines)):
            return None
        if self.wrong and not gone and all(match.quote in rest for match in self.wrong):
            return None  # what the report quotes is still there, in the same order
        before = {match.quote.text for match in self.own.matches(self.at)}
        new = [
            m
            for m in (*matches, *self._agreeing(other))
            if m.is_right and m.quote.text not in before
        ]
        # Of a long output, one more line that fits is no sign that the whole is right.
        changed = [line for line in lines if not any(map(line.is_like, self.lines))]
        if not {id(line) for line in changed} <= {
            id(m.line) for m in (*matches, *new) if m.is_right
        }:
            new = []
        is_good = release in self.runs.roles.good and bool(lines) and not failure
        meets = self._meets_a_control(lines, other)
        is_right = bool(refusal or new or is_good or meets or _is_negated(self.lines, lines))
        return _Change(release, lines, gone, new, refusal, is_right, meets)

    def _meets_a_control(self, lines: Sequence[SeenLine], other: Quoted) -> bool:
        """Many reports print two values that should agree, one after the other."""
        printed, now = self.own.behaviour.printed, values_in(lines)
        places = [at for at in sorted(self.own.alike) if at == self.at or values_in(printed[at])]
        is_told = self.own.reading.speaks_of("disagreement") or self._is_called_wrong
        if self.at not in places or not (is_told or (self.wrong and len(now) > 1)):
            return False
        at = places.index(self.at)
        return not are_same_values(values_in(self.lines), now) and any(
            are_same_values(values_in(other.behaviour.printed.get(control, ())), now)
            for control in places[max(at - 1, 0) : at + 2]
            if are_same_values(values_in(printed[control]), now)
        )

    @property
    def _is_a_failed_check(self) -> bool:
        """Many scripts print a comparison, where a test would assert it."""
        code = "".join(statements_at(self.own.behaviour.source.source, self.at)[-1:])
        is_false = len(self.lines) == 1 and self.lines[0].text.endswith("False")
        is_told = self.own.reading.speaks_of("disagreement") and not self.own.matches(self.at)
        return is_false and is_told and bool(_COMPARISON.search(code))

    @property
    def _is_called_wrong(self) -> bool:
        """By a comment on its line."""
        rows = self.own.behaviour.script.text.split("\n")
        return self.own.reading.cues.label(comment_of(rows[self.at - 1])) is Label.WRONG

    def _agreeing(self, other: Quoted) -> Iterator[Match]:
        """Where it now prints what a control does, but for a value that its own code has."""
        controls = {m.quote for at in other.alike if at != self.at for m in other.matches(at)}
        code = "".join(statements_at(other.behaviour.source.source, self.at)[-1:])
        had_that_shape = {match.quote for match in self.own.alike.get(self.at, ())}
        for match in other.alike.get(self.at, ()):
            is_own = len(match.unlike) == 1 and match.unlike[0].text in re.findall(r"\d+", code)
            is_expected = match.quote.label is Label.EXPECTED and match.quote in controls
            if is_own and is_expected and match.is_whole and match.quote not in had_that_shape:
                yield replace(match, is_substantial=False)

    def _has_unquoted_change(self) -> bool:
        mine = self.own.behaviour
        for release, other in self.runs.others(self.release):
            fails = any(not mine.failure_at(each) for each in other.behaviour.failures)
            pairs = unlike_lines(mine.runs.lines, other.behaviour.runs.lines)
            quoted = {id(m.line) for at in self.own.alike for m in self.own.wrong(at)}
            if release > self.release and (
                fails or any(id(line) not in quoted for line, _ in pairs)
            ):
                return True
        return False

    def _symptom(self, change: _Change | None) -> Prints:
        """With the least text that tells the two apart, so that a cosmetic change leaves it."""
        whole = Prints(prints=_text(self.lines), extent="all")
        if (
            change
            and (refusal := change.refusal)
            and refusal.outcome.exception
            and not refusal.is_caught
        ):
            raises = f"{refusal.outcome.kind}: {gist(refusal.outcome.exception.message)}"
            return replace(whole, instead_raises=raises.removesuffix(": "))
        wrong = change.gone if change else self.wrong
        right = change.new if change and change.is_right else ()
        is_known = bool(change and change.is_right)
        if (
            wrong
            and (right or not is_known)
            and all(m.is_substantial and not m.is_whole for m in (*wrong, *right))
        ):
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

    def _finding(self, grade: Grade, symptom: Prints, right: _Change | None) -> Finding:
        script, shown = self.own.behaviour.script, _lines_of(self.wrong) or self.lines
        gone = [line for change in self.changes[:1] for line in _lines_of(change.gone)]
        text = shorten(" / ".join(line.text for line in gone or shown), 200, placeholder=" ...")
        theirs = {line.line for line in right.lines} if right else set()
        labels = [Label.WRONG in {m.quote.label for m in self.wrong}]
        if right:
            labels.append(Label.EXPECTED in {m.quote.label for m in right.new})
            labels.append(right.release < self.release)  # two releases are mostly a regression
        return Finding(
            self.release,
            script.position_of(self.at) % len(script.statements),
            grade,
            f"prints {text}" if shown else "raises no error",
            is_quoted=bool(self.wrong),
            symptom=symptom,
            lines=(self.at, *sorted(theirs - {self.at})),
            ended=next(
                (each.release for each in self.changes if each.release > self.release), None
            ),
            is_on_newest=all(each.release != max(self.runs.on) for each in self.changes),
            weight=sum(labels),
            is_right_quoted=bool(right and right.new),
        )


def _is_asked_for(failure: Failure, other: Quoted) -> bool:
    """Whether the report wants this error, and it is not that of a name which is gone."""
    raised, reading = failure.outcome.exception, other.reading
    if not raised or failure.is_in_the_way or raised.is_a("AttributeError", "ImportError"):
        return False
    if other.behaviour.source.is_own_check(failure.outcome):
        return False
    if other.label_of(failure) is Label.EXPECTED or raised.name in reading.wanted_errors:
        return True
    is_open = not (reading.wanted_errors or failure.doubt) and reading.speaks_of("wants_error")
    return is_open and raised.is_a(
        "ValueError", "TypeError", "IndexError", "OpError", "NotImplementedError"
    )


def _is_negated(old: Sequence[SeenLine], new: Sequence[SeenLine]) -> bool:
    """Where one flag is wrong, its opposite is right."""
    texts = ["\n".join(line.text for line in lines) for lines in (old, new)]
    flags = [re.findall(r"\b(?:True|False)\b", text) for text in texts]
    is_same_otherwise = len({re.sub(r"True|False|np\.|_|\s", "", text) for text in texts}) == 1
    return is_same_otherwise and len(flags[0]) == 1 and flags[0] != flags[1]


def _lines_of(matches: Sequence[Match]) -> list[SeenLine]:
    return list({id(match.line): match.line for match in matches}.values())


def _stretches(matches: Sequence[Match]) -> str:
    """One for each line."""
    return "\n".join({id(match.line): match.stretch for match in matches}.values())


def _text(lines: Sequence[SeenLine]) -> str:
    return "\n".join(as_pattern(line.pattern) for line in lines)
