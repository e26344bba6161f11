"""Turns failures into symptoms, for a script that declares none. No I/O."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from bugrepro.symptoms.kinds import KINDS, find_match
from bugrepro.symptoms.mistakes import own_mistake
from bugrepro.symptoms.outcome import Outcome
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.signature import Signature
from bugrepro.symptoms.symptom import NothingToLearn, Symptom
from bugrepro.symptoms.transient import transient_cause


class _WayToFail(NamedTuple):
    first: Outcome
    seen: Signature  # of all the runs that failed in this way
    symptom: Symptom


def learn(
    outcomes: Sequence[Outcome], script: Script, installed: Collection[str] = ()
) -> tuple[Symptom, ...]:
    """One symptom for each way in which the runs failed. `installed` are names of modules."""
    ways: list[_WayToFail] = []
    for outcome in outcomes:
        if outcome.finished or transient_cause(outcome):
            continue
        causes = script.causes(outcome)
        mistakes = [own_mistake(outcome, cause, script, installed) for cause in causes]
        if all(mistakes):
            raise NothingToLearn(mistakes[0])
        if not find_match(outcome, [way.symptom for way in ways], script):
            # Of several failed tests the first is the bug: a release may lack what the others need.
            ways = _with_failure(ways, outcome, causes[mistakes.index(None)], script)
    if not ways:
        raise NothingToLearn("only an exception, a crash or a hang can be a symptom")
    return tuple(way.symptom for way in ways)


def _with_failure(
    ways: list[_WayToFail], outcome: Outcome, cause: Outcome, script: Script
) -> list[_WayToFail]:
    """Widens a symptom until it fits this run too, or else adds one."""
    seen = Signature.of(cause, script)
    for old in ways:
        merged = old.seen.merged_with(seen)
        wider = merged and _way_to_fail(old.first, merged, script)
        if wider and find_match(outcome, [wider.symptom], script):
            return [wider if each is old else each for each in ways]
    new = _way_to_fail(cause, seen, script)
    return [*ways, new] if new else ways


def _way_to_fail(first: Outcome, seen: Signature, script: Script) -> _WayToFail | None:
    symptom = next(filter(None, (kind.learn(first, seen, script) for kind in KINDS)), None)
    return _WayToFail(first, seen, symptom) if symptom else None
