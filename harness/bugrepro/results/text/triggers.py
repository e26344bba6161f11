"""Which inputs of a plain script show its bug, in words."""

from collections import defaultdict

from bugrepro.results.model import Batch, Trigger
from bugrepro.results.text.document import Document, Styled
from bugrepro.symptoms.verdict import Verdict

_MOST_LISTED = 12
_COLOURS = {"bug": "red", "ok": "blue", "both": "magenta"}


def trigger_headline(trigger: Trigger) -> str:
    if not trigger.rule:
        return f"No rule was found for which inputs show it: {trigger.why_no_rule}."
    if trigger.rule.startswith("any input"):
        lead = f"It shows for {trigger.rule}"
    else:
        lead = f"It shows only when {trigger.rule}"
    if not trigger.checked:
        return f"{lead}. No other input is left to try."
    return f"{lead}. That held for {trigger.checked} further inputs, drawn to break it."


def describe_trigger(document: Document, trigger: Trigger) -> None:
    """All but the headline."""
    words = {True: "Matters", False: "Does not matter", None: "May or may not matter"}
    groups = defaultdict[str, list[str]](list)
    for each in sorted(trigger.literals, key=lambda each: list(words).index(each.matters)):
        name = f" ({each.name})" if each.name.isidentifier() else ""
        groups[words[each.matters]].append(f"{each.text[:60]} on line {each.line}{name}")
    for held in trigger.held:
        groups[f"Not varied ({held.why})"].append(f"{held.text[:60]} on line {held.line}")
    document.items([f"{lead}: {_listed(own)}." for lead, own in groups.items()])
    total = sum(trigger.counts.values())
    valid = total - trigger.counts.get(Verdict.DIFFERENT, 0)
    document.say(
        f"{valid} of {total} inputs were valid, and {trigger.counts.get(Verdict.REPRODUCED, 0)} "
        f"showed the bug, judged by {trigger.judged_by}. Text and paths are never varied."
    )
    document.table([[Styled(word, _COLOURS.get(word, "")) for word in row] for row in trigger.map])
    document.say(f"The smallest input that shows it has {trigger.smallest_in_words}:")
    document.code(trigger.smallest, "python")
    if trigger.nearest:
        document.say(f"With {trigger.nearest_in_words}, it is gone.")


def describe_changed_values(document: Document, batch: Batch) -> None:
    if batch.doubtful:
        document.say("These inputs had the bug and still fail, which they may deserve:")
        document.items(batch.doubtful[:5])
    if batch.changed:
        document.say("These inputs get other values now, and no check says which are right:")
        document.items(
            [
                f"Where {each.where} ({each.count}), as with {'; or '.join(each.examples)}"
                for each in batch.changed
            ]
        )


def _listed(items: list[str]) -> str:
    more = len(items) - _MOST_LISTED
    return "; ".join(items[:_MOST_LISTED]) + (f"; and {more} more" if more > 0 else "")
