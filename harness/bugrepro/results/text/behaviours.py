"""What a script does on each range of releases, in words."""

from collections.abc import Sequence
from itertools import groupby
from textwrap import shorten

from bugrepro.cases.variants import with_variant
from bugrepro.results.model import BehaviourInfo, Cell, Results
from bugrepro.results.text.boundaries import few, from_to, what_was_held
from bugrepro.results.text.document import Document
from bugrepro.symptoms.outcome import RAN_TO_ITS_END
from bugrepro.symptoms.verdict import Verdict


def title_of(behaviour: BehaviourInfo) -> str:
    span = from_to(behaviour.releases[0], behaviour.releases[-1])
    return f"{behaviour.label}: {with_variant(f'{behaviour.package} {span}', behaviour.variant)}"


def basis_of(behaviour: BehaviourInfo) -> str:
    inferred = f" Inferred from those: {few(behaviour.inferred)}." if behaviour.inferred else ""
    return f"Run on {', '.join(behaviour.run)}.{inferred}"


def behaviour_of(cell: Cell, behaviours: Sequence[BehaviourInfo]) -> BehaviourInfo | None:
    """What the script did, if it was only compared. With no symptom, a verdict says little."""
    if cell.symptoms or cell.verdict in (Verdict.REPRODUCED, Verdict.UNTESTABLE):
        return None
    own = (b for b in behaviours if (b.case, b.variant) == (cell.case, cell.variant))
    return next((b for b in own if b.package == cell.package and cell.point in b.run), None)


def marked_output(behaviour: BehaviourInfo) -> str:
    lines = behaviour.output.split("\n") if behaviour.output else []
    return "\n".join(
        f"{'!' if at in behaviour.differing_lines else ' '} {line}" for at, line in enumerate(lines)
    )


def describe_behaviours(document: Document, results: Results) -> None:
    behaviours = results.behaviours or []
    for case, group in groupby(behaviours, key=lambda each: each.case):
        own = list(group)
        count = len({each.label for each in own})
        marks = " Lines that differ have a '!'." if any(b.differing_lines for b in own) else ""
        same = "does the same wherever it was run, but for noise."
        document.say(f"{case} behaves in {count} ways.{marks}" if count > 1 else f"{case} {same}")
        describe_each(document, own)
    if behaviours and (held := what_was_held(results.cells)):
        document.say(held)
    unrun = (cell for cell in results.cells if cell.verdict is Verdict.UNTESTABLE)
    document.items(
        [
            f"Could not run {few([cell.place for cell in cells])}: {shorten(detail, 250)}"
            for detail, cells in groupby(unrun, key=lambda cell: cell.detail)
        ]
        if behaviours
        else []
    )
    for axis in (results.axes or [])[:1] if behaviours else ():
        left_out = f"{len(axis.left_out)} releases are left out; --releases and --pre change that. "
        document.say(f"{left_out if axis.left_out else ''}To run this again:")
        document.code(axis.replay)


def describe_each(document: Document, behaviours: Sequence[BehaviourInfo]) -> None:
    shown = set()
    for behaviour in behaviours:
        document.heading(title_of(behaviour))
        if behaviour.label not in shown:
            _describe(document, behaviour)
        document.say(basis_of(behaviour))
        shown.add(behaviour.label)


def _describe(document: Document, behaviour: BehaviourInfo) -> None:
    document.code(marked_output(behaviour))
    if behaviour.detail != RAN_TO_ITS_END:
        document.say(f"It ends with {behaviour.detail}")
    elif not behaviour.output:
        document.say("It prints nothing, and runs to its end.")
    document.items([f"Warns, which is not compared: {each}" for each in behaviour.warnings])
