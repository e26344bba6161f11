"""Which statement of a report's script shows its bug, by what several releases did there."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from packaging.version import Version

from bugrepro.issues.behaviour import Failure
from bugrepro.issues.quoted import Quoted
from bugrepro.symptoms.symptom import Symptom


class Grade(IntEnum):
    """How strong the evidence is."""

    HINT = 0  # it fails there, but not as the report says
    UNSURE = 1  # only words say that this is the bug
    STEADY = 2  # the report quotes it, and no release that was run does otherwise
    CHANGED = 3  # the report quotes it, and another release does a third thing
    FIRM = 4  # the report quotes the error, or it or the right output is described
    SURE = 5  # the report quotes it, and another release does what is right


@dataclass(frozen=True)
class Roles:
    named: tuple[Version, ...] = ()  # the reporter's, by the report or by --bad
    likely: tuple[Version, ...] = ()  # those, or else the one of the report's day
    good: tuple[Version, ...] = ()


@dataclass(frozen=True)
class Finding:
    release: Version
    position: int  # of the top-level statement
    grade: Grade
    seen: str  # what it did, in words
    is_quoted: bool
    failure: Failure | None = None
    symptom: Symptom | None = None  # None where it is learnt from the failure
    lines: tuple[int, ...] = ()  # of the statements whose output the symptom is about
    ended: Version | None = None  # the first later release that was seen to do otherwise
    is_on_newest: bool = True  # as far as its quotes tell
    weight: int = 0  # how many of the report's words and releases agree with this reading
    is_right_quoted: bool = False  # the report also has what another release does instead
    doubt: str = ""  # why no status may rest on it


@dataclass(frozen=True)
class Runs:
    """One script in one setting, on several releases."""

    on: Mapping[Version, Quoted]
    roles: Roles
    on_good_backends: Sequence[Quoted] = ()  # the likeliest release, where the report says it works

    def others(self, release: Version) -> Iterator[tuple[Version, Quoted]]:
        """Those that may show what is right: later ones, and older ones that the report names."""
        named = (*self.roles.good, *(self.roles.named if release in self.roles.named else ()))
        for other in sorted(self.on):
            if other > release or (other in named and other != release):
                yield other, self.on[other]


def best_of(findings: Sequence[Finding], runs: Runs) -> Finding | None:
    """Of equal evidence, the first change after the reporter's release, where the title points."""
    order, likely = sorted(runs.on), runs.roles.likely
    interest = _interest(findings, runs)

    def rank(each: Finding) -> tuple[int, ...]:
        return (
            each.grade,
            each.release in likely,
            each.weight,
            -likely.index(each.release) if each.release in likely else order.index(each.release),
            -order.index(each.ended) if each.ended else -len(order),
            interest[id(each)],
            -each.position if each.failure else each.position,  # a control comes before the bug
        )

    if not (best := max(findings, key=rank, default=None)):
        return None
    rivals = [each for each in findings if each.release == best.release and each.is_quoted]
    last = max(rivals, key=lambda each: each.position, default=best)
    is_control = best.grade is Grade.CHANGED and not (best.weight or interest[id(best)])
    if is_control and last.grade is Grade.STEADY and interest[id(last)]:
        return replace(last, doubt=f"Another of its outputs, {best.seen}, ended in {best.ended}.")
    return _with_rivals(
        best, [each for each in findings if each.release == best.release], order[-1]
    )


def _with_rivals(best: Finding, findings: Sequence[Finding], newest: Version) -> Finding:
    """A report of two errors, or of two wrong values, is settled only when both are over."""
    rivals = [
        each
        for each in findings
        if each.grade >= Grade.FIRM <= best.grade and bool(each.failure) == bool(best.failure)
        if each.is_quoted or not each.failure
    ]
    for rival in rivals:
        if rival.is_on_newest != best.is_on_newest:
            fate = "is not over" if rival.is_on_newest else "is over"
            return replace(
                best, doubt=f"The report also has this, which {fate} in {newest}: it {rival.seen}."
            )
    later = [each for each in rivals if each.ended and best.ended and each.ended > best.ended]
    return max(later, key=lambda each: each.ended or newest, default=best)


def _interest(findings: Sequence[Finding], runs: Runs) -> dict[int, int]:
    """For each, how many words of the title its statement has, apart from those that all have."""
    found = {}
    for each in findings:
        quoted = runs.on[each.release]
        code = quoted.behaviour.script.statements[each.position].text
        found[id(each)] = _words(f"{code} {each.seen}") & _words(quoted.reading.title or "")
    common = set.intersection(*found.values()) if found else set()
    return {key: len(words - common) for key, words in found.items()}


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z][a-z\d]{2,}", text.lower()))
