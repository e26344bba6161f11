"""Turns failures into symptoms, for a script that declares none. No I/O."""

from collections.abc import Collection, Sequence

from bugrepro.symptoms.kinds import KINDS, find_match
from bugrepro.symptoms.mistakes import own_mistake
from bugrepro.symptoms.outcome import Outcome
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.symptom import NothingToLearn, Symptom
from bugrepro.symptoms.transient import transient_cause


def learn(
    outcomes: Sequence[Outcome], script: Script, installed: Collection[str] = ()
) -> tuple[Symptom, ...]:
    """One symptom for each way in which the runs failed. `installed` are names of modules."""
    symptoms: list[Symptom] = []
    for outcome in outcomes:
        if outcome.finished or transient_cause(outcome):
            continue
        causes = script.causes(outcome)
        mistakes = [own_mistake(outcome, cause, script, installed) for cause in causes]
        if all(mistakes):
            raise NothingToLearn(mistakes[0])
        # Of several failed tests the first is the bug: a release may lack what the others need.
        cause = causes[mistakes.index(None)]
        new = next(filter(None, (kind.learn(cause, script) for kind in KINDS)), None)
        if new and not find_match(outcome, symptoms, script):
            symptoms = _merged_into(new, symptoms)
    if not symptoms:
        raise NothingToLearn("only an exception, a crash or a hang can be a symptom")
    return tuple(symptoms)


def _merged_into(new: Symptom, symptoms: list[Symptom]) -> list[Symptom]:
    for old in symptoms:
        if merged := old.merged_with(new):
            return [merged if each is old else each for each in symptoms]
    return [*symptoms, new]
