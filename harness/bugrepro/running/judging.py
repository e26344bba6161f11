"""Holds outcomes against symptoms. No I/O."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bugrepro.cases.model import Symptom, Verdict
from bugrepro.cases.scripts import statements_at
from bugrepro.running.outcome import Ending, Outcome, uncoloured


@dataclass(frozen=True)
class Script:
    name: str
    source: bytes

    def statements(self, outcome: Outcome) -> list[list[str]]:
        """For each of the script's own frames, the statements that it was in."""
        lines = [frame.line for frame in outcome.frames if frame.file == self.name]
        return [statements_at(self.source, line) for line in lines]


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    detail: str
    outcome: Outcome  # the run that decided
    sightings: int = 0


def judge(
    outcomes: Sequence[Outcome],
    symptoms: Sequence[Symptom],
    script: Script,
    unhealthy: str | None = None,
) -> Judgement:
    """`unhealthy` is how the health probe failed in this environment, if it did."""
    failures = [outcome for outcome in outcomes if not outcome.finished]
    if not failures:
        return Judgement(
            Verdict.PASSED, _counted(outcomes[0].describe(), outcomes, outcomes), outcomes[0]
        )
    counting = [symptom for symptom in symptoms if symptom.during or not unhealthy]
    shown = [
        (outcome, symptom)
        for outcome in failures
        if (symptom := next((s for s in counting if shows(outcome, s, script)), None))
    ]
    if shown:
        outcome, symptom = shown[0]
        detail = outcome.describe(
            re.escape(symptom.contains) if symptom.contains else symptom.match
        )
        return Judgement(Verdict.REPRODUCED, _counted(detail, shown, outcomes), outcome, len(shown))
    if cramped := next((outcome for outcome in failures if outcome.lacked_space), None):
        return Judgement(Verdict.UNTESTABLE, f"the disk is full: {cramped.describe()}", cramped)
    first = failures[0]
    if unhealthy:
        return Judgement(Verdict.UNTESTABLE, f"the health probe fails: {unhealthy}", first)
    alike = [outcome for outcome in outcomes if outcome.kind == first.kind]
    verdict = Verdict.DIFFERENT if len(alike) == len(outcomes) else Verdict.FLAKY
    return Judgement(verdict, _counted(first.describe(), alike, outcomes), first)


def shows(outcome: Outcome, symptom: Symptom, script: Script) -> bool:
    if symptom.during and not outcome.importing:
        return False
    # A crash or a hang has no message by which to tell the bug from a broken import.
    if outcome.importing and not (symptom.during or symptom.contains or symptom.match):
        return False
    if symptom.at and all(frame.function != symptom.at for frame in outcome.frames):
        return False
    if symptom.line and all(
        symptom.line.strip() not in each for each in script.statements(outcome)
    ):
        return False
    if symptom.signal:
        return outcome.signal == symptom.signal
    if symptom.hangs:
        return outcome.ending is Ending.TIMEOUT and outcome.waited >= symptom.hangs
    raised = outcome.exception
    return (
        raised is not None
        and symptom.raises in (raised.name, *raised.bases)
        # People copy a message from a terminal, which does not show its colour codes.
        and any(
            (symptom.contains or "") in message and re.search(symptom.match or "", message)
            for message in (raised.message, uncoloured(raised.message))
        )
    )


def _counted(detail: str, some: Sequence[object], outcomes: Sequence[Outcome]) -> str:
    return f"{detail} ({len(some)} of {len(outcomes)} runs)" if len(outcomes) > 1 else detail
