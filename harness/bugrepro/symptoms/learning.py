"""Turns failures into symptoms, for a script that declares none. No I/O."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from bugrepro.symptoms.matching import find_match
from bugrepro.symptoms.mistakes import own_mistake
from bugrepro.symptoms.outcome import Ending, Outcome
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.symptom import Symptom
from bugrepro.symptoms.transient import transient_cause
from bugrepro.symptoms.wording import common_part, gist, likeness


class NothingToLearn(Exception):
    """The failure says nothing about a bug. The message is the reason."""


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
        new = _symptom_of(causes[mistakes.index(None)], script)
        if new and not find_match(outcome, symptoms, script):
            symptoms = _with(new, symptoms)
    if not symptoms:
        raise NothingToLearn("only an exception, a crash or a hang can be a symptom")
    return tuple(symptoms)


def fails_alike(
    one: Outcome, other: Outcome, script: Script, other_script: Script, *, one_release: bool = False
) -> bool:
    """Whether two runs that do not show the bug failed for one reason."""
    one, other = script.causes(one)[0], other_script.causes(other)[0]
    if one.kind != other.kind or not (one.exception and other.exception):
        return one.kind == other.kind
    if script.source == other_script.source:
        if script.path(one) != script.path(other):
            return False
        # Any wrong number is an AssertionError. Other errors are reworded between releases.
        if one.kind != "AssertionError":
            words = (gist(each.message) for each in (one.exception, other.exception))
            return not one_release or bool(likeness(*words))
    elif one.kind == "AssertionError" and script.path(one)[-1:] != other_script.path(other)[-1:]:
        return False
    return gist(one.exception.message) == gist(other.exception.message)


def _symptom_of(failure: Outcome, script: Script) -> Symptom | None:
    during = "import" if failure.importing else None
    if failure.ending is Ending.TIMEOUT and not during:
        around = next((each for each in reversed(script.statements(failure)) if each), [])
        # Within a loop, the line at which a hang is caught is chance.
        loops = [statement for statement in around if re.match(r"(for|while)\b", statement)]
        return Symptom(hangs=failure.waited, line=next(iter(loops or around[-1:]), None))
    if not (failure.exception or failure.signal):
        return None
    raised, place = failure.exception, script.place(failure)
    return Symptom(
        raises=raised.name if raised else None,
        signal=failure.signal,
        during=during,
        like=gist(raised.message) if raised else None,
        # Which of the script's imports loads the broken module is chance.
        statements=() if during else script.path(failure),
        raised_in=f"{place.installed_as or place.file}:{place.function}" if place else None,
        raised_by=(place.code or None) if place else None,
        caused_by=_wrapped(failure),
    )


def _wrapped(failure: Outcome) -> str | None:
    """None if the message repeats its cause, and so tells causes apart by itself."""
    root, raised = failure.root_cause, failure.exception
    if not (root and raised) or (root.message and root.message in raised.message):
        return None
    return f"{root.name}: {gist(root.message)}"


def _with(new: Symptom, symptoms: list[Symptom]) -> list[Symptom]:
    """What differs between runs on one release is no part of the symptom."""
    for old in symptoms:
        if old.like is not None and replace(old, like=new.like) == new:
            merged = replace(old, like=common_part(old.like, new.like or ""))
        elif old.signal and (old.signal, old.during) == (new.signal, new.during):
            same_path = old.statements == new.statements
            merged = replace(old, statements=old.statements if same_path else (), raised_in=None)
        else:
            continue
        return [merged if each is old else each for each in symptoms]
    return [*symptoms, new]
