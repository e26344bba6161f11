"""Whether one failure shows a symptom. No I/O."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bugrepro.symptoms.dependence import keeps_caught_errors
from bugrepro.symptoms.outcome import Ending, Outcome, uncoloured
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.symptom import Symptom
from bugrepro.symptoms.transient import NETWORK_ERRORS, transient_cause
from bugrepro.symptoms.wording import Likeness, are_similar, gist, is_stock, likeness


@dataclass(frozen=True)
class Match:
    symptom: Symptom
    failure: Outcome  # the run's own ending, or a failure behind it
    near: str = ""  # how it differs from the failure that the symptom was learnt from

    def describe(self) -> str:
        contains = self.symptom.contains
        return self.failure.describe(re.escape(contains) if contains else self.symptom.match)


def find_match(outcome: Outcome, symptoms: Sequence[Symptom], script: Script) -> Match | None:
    found = [
        match
        for symptom in symptoms
        if not transient_cause(outcome) or (_names_a_fault(symptom) and not outcome.disk_full)
        for failure in _failures(outcome, symptom, script)
        if (match := _match(failure, symptom, script))
    ]
    return min(found, key=lambda match: bool(match.near), default=None)


def is_related(failure: Outcome, symptom: Symptom) -> bool:
    """Of a failure in a thread or a child: whether it could be the bug in another form."""
    raised = failure.exception
    if not raised or raised.is_a(symptom.raises or ""):
        return True
    function = symptom.at or (symptom.raised_in or "").rpartition(":")[2]
    words = symptom.contains or symptom.like
    return any(frame.function == function != "<module>" for frame in failure.frames) or bool(
        words and likeness(gist(words), gist(raised.message))
    )


def _names_a_fault(symptom: Symptom) -> bool:
    """A case may be about a refused connection or a full disk, but it has to say so."""
    named = symptom.raises in (*NETWORK_ERRORS, "ConnectionError")
    return not symptom.recorded and bool(
        symptom.contains or symptom.match or symptom.signal or named
    )


def _failures(outcome: Outcome, symptom: Symptom, script: Script) -> Sequence[Outcome]:
    if outcome.finished:
        return outcome.background
    if symptom.recorded:
        return script.causes(outcome)
    quits = outcome.exception and outcome.exception.is_a("SystemExit")
    return (outcome, *outcome.behind) if quits or outcome.is_group else (outcome,)


def _match(failure: Outcome, symptom: Symptom, script: Script) -> Match | None:
    # A thread or a child has none of the script's frames.
    wanted = replace(symptom, line=None, statements=()) if failure.where else symptom
    if not (_is_of_its_kind(failure, wanted) and _is_at_its_line(failure, wanted, script)):
        return None
    near = _difference(failure, wanted, script) if wanted.recorded else ""
    return None if near is None else Match(symptom, failure, near)


def _is_of_its_kind(failure: Outcome, symptom: Symptom) -> bool:
    if symptom.during and not failure.importing:
        return False
    # A crash or a hang has no message by which to tell the bug from a broken import.
    worded = symptom.contains or symptom.match or symptom.like
    if failure.importing and not (symptom.during or worded):
        return False
    if symptom.signal:
        return failure.signal == symptom.signal
    if symptom.hangs:
        return failure.ending is Ending.TIMEOUT and failure.waited >= symptom.hangs
    raised = failure.exception
    return (
        raised is not None
        and raised.is_a(symptom.raises or "")
        # People copy a message from a terminal, which does not show its colour codes.
        and any(
            (symptom.contains or "") in message and re.search(symptom.match or "", message)
            for message in (raised.message, uncoloured(raised.message))
        )
    )


def _is_at_its_line(failure: Outcome, symptom: Symptom, script: Script) -> bool:
    if symptom.at and all(frame.function != symptom.at for frame in failure.frames):
        return False
    if symptom.line and all(symptom.line.strip() not in s for s in script.statements(failure)):
        return False
    if not symptom.statements:
        return True
    # With inputs the call of main() is absent, and some releases hide a callback's frames.
    shorter, longer = sorted((symptom.statements, script.path(failure)), key=len)
    rest = iter(longer)
    return bool(shorter) and all(statement in rest for statement in shorter)


def _shows_only_values(check: Outcome, script: Script) -> bool:
    """False if a check's message may tell which error was caught, or which of a loop's cases."""
    by_hand = not any(frame.installed_as for frame in check.frames[-1:])
    return not (
        keeps_caught_errors(script.source)
        or script.is_exit_code_of_child(check)
        or (by_hand and script.is_in_a_loop(check))
    )


def _has_another_cause(failure: Outcome, symptom: Symptom) -> bool:
    name, _, words = (symptom.caused_by or "").partition(": ")
    alike = (error.is_a(name) and likeness(words, gist(error.message)) for error in failure.chain)
    return bool(name and failure.root_cause) and not any(alike)


def _difference(failure: Outcome, symptom: Symptom, script: Script) -> str | None:
    """How it differs from the recorded failure: "" for not at all, None for too much."""
    place = script.place(failure)
    function = (symptom.raised_in or "").rpartition(":")[2]
    moved = function != (place.function if place else "")
    if not failure.exception or symptom.like is None:
        # Only the place is known, and a child's crash has none.
        return None if symptom.raised_in and moved and not failure.where else ""
    words = likeness(symptom.like, gist(failure.exception.message))
    own_check = not symptom.raised_in and script.is_own_check(failure)
    if not words and own_check and not moved and _shows_only_values(failure, script):
        words = Likeness.REWORDED  # it is the same check, whatever values it shows
    if not words or _has_another_cause(failure, symptom):
        return None
    if is_stock(symptom.like) and not own_check and not failure.where:
        code = (symptom.raised_by or "", place.code if place else "")
        changed = all(code) and re.findall(r"\w+", code[0]) != re.findall(r"\w+", code[1])
        # With no message at all, that line is all there is to go by.
        if moved or (changed and not (symptom.like and are_similar(*code, 0.6))):
            return None
        if changed:
            return f"it is raised by a line that reads `{code[1]}`"
    if moved and words is Likeness.REWORDED:
        return None
    if moved:
        return f"it is raised in {f'{place.function}()' if place else 'compiled code'}"
    return "" if words is Likeness.SAME else words.value
