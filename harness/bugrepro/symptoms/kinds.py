"""The kinds of symptom that a case can declare, and that can be learnt."""

from collections.abc import Sequence
from dataclasses import fields

from bugrepro.support.table import Table
from bugrepro.symptoms.failures import Crashes, Hangs
from bugrepro.symptoms.outcome import Outcome
from bugrepro.symptoms.prints import Prints
from bugrepro.symptoms.raises import Raises
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.symptom import Sighting, Symptom
from bugrepro.symptoms.usage import MoreMemory, Slower
from bugrepro.symptoms.warns import Warns

KINDS: tuple[type[Symptom], ...] = (Raises, Crashes, Hangs, Prints, Warns, Slower, MoreMemory)


def parse_symptom(table: Table) -> Symptom:
    table.allow({each.name for kind in KINDS for each in fields(kind)})
    fitting = [kind for kind in KINDS if kind.main_key in table.data]
    if len(fitting) != 1:
        *others, last = (f"'{kind.main_key}'" for kind in KINDS)
        table.fail("", f"needs exactly one of {', '.join(others)} and {last}.")
    own = [each.name for each in fields(fitting[0])]
    for name in sorted(table.data.keys() - own):
        table.fail(
            name, f"does not go with '{fitting[0].main_key}', which takes: {', '.join(own)}."
        )
    return fitting[0].parse(table)


def find_match(outcome: Outcome, symptoms: Sequence[Symptom], script: Script) -> Sighting | None:
    """An exact match comes before a near one."""
    found = [match for symptom in symptoms for match in symptom.matches(outcome, script)]
    return min(found, key=lambda match: bool(match.near), default=None)
