"""The kinds of symptom that a case can declare, and that can be learnt."""

from collections.abc import Sequence
from dataclasses import fields

from bugrepro.support.table import Table
from bugrepro.symptoms.failures import Crashes, Hangs
from bugrepro.symptoms.outcome import Outcome
from bugrepro.symptoms.raises import Raises
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.symptom import Match, Symptom

KINDS: tuple[type[Symptom], ...] = (Raises, Crashes, Hangs)


def parse_symptom(table: Table) -> Symptom:
    table.allow({each.name for kind in KINDS for each in fields(kind)})
    fitting = [kind for kind in KINDS if kind.main_key in table.data]
    if len(fitting) != 1:
        *others, last = (f"'{kind.main_key}'" for kind in KINDS)
        table.fail("", f"needs exactly one of {', '.join(others)} and {last}.")
    for name in table.data.keys() - {each.name for each in fields(fitting[0])}:
        table.fail(name, "only an exception has a message. Use 'at' for a crash or a hang.")
    return fitting[0].parse(table)


def find_match(outcome: Outcome, symptoms: Sequence[Symptom], script: Script) -> Match | None:
    """An exact match comes before a near one."""
    found = [match for symptom in symptoms for match in symptom.matches(outcome, script)]
    return min(found, key=lambda match: bool(match.near), default=None)
