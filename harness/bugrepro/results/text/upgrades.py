"""A search between two environments, in words."""

from collections.abc import Sequence

from bugrepro.results.model import Cause, Change, Remedy, Results, Upgrade
from bugrepro.results.ranges import version_order
from bugrepro.results.text.document import Document
from bugrepro.results.text.histories import describe_boundaries


def describe_upgrade(document: Document, results: Results) -> None:
    found = results.upgrade
    assert found
    document.heading(f"{found.case}: from {found.good} to {found.bad}")
    document.say(f"Symptom: {found.symptom}")
    document.say(upgrade_headline(found))
    boundaries, sizes = results.boundaries or (), {a.history: a.size for a in results.axes or ()}
    for history in dict.fromkeys(each.history for each in boundaries):
        cells = [cell for cell in results.cells if cell.history == history]
        cells.sort(key=lambda cell: version_order(cell.point))
        describe_boundaries(document, [b for b in boundaries if b.history == history], cells)
        if (rest := sizes.get(history, 0) - len(cells)) > 0:
            document.say(f"Not tested: the other {rest} of {sizes[history]} releases.")
    if lines := what_to_do(found):
        document.say("What to do:")
        document.items(lines)
    document.say(
        f"Differences that were installed: {len(found.searched)}. Mixtures: {found.probes}."
    )
    document.items(found.notes)
    document.say("To run this again:")
    document.code(found.replay, "sh")


def upgrade_headline(found: Upgrade) -> str:
    count = f"{found.differences} difference{'' if found.differences == 1 else 's'}"
    causes = list(map(_cause, found.causes))
    sentences = [f"Of {count}, what breaks it is {cause}." for cause in causes[:1]]
    sentences += (f"So does {cause}, by itself." for cause in causes[1:])
    if found.suspects:
        what = "Another cause" if causes else f"Of {count}, the cause"
        sentences.append(f"{what} is unconfirmed. Suspects: {'; '.join(map(str, found.suspects))}.")
    return " ".join(sentences) or f"The search of {count} was not finished."


def _cause(cause: Cause) -> str:
    how = ", which cannot run apart" if cause.inseparable else ", only together"
    return " and ".join(map(str, cause.changes)) + (how if cause.changes[1:] else "")


def what_to_do(found: Upgrade) -> list[str]:
    return [*(_in_words(each, found.bad) for each in found.remedies), *found.dead_ends]


def _in_words(remedy: Remedy, bad: str) -> str:
    own = [each for each in remedy.changes if each.package == remedy.package]
    others = [each for each in remedy.changes if each not in own]
    if remedy.kind == "upgrade":
        moved = ", ".join(f"{each.package} to {each.after}" for each in others if each.before)
        added = [f"{each.package} {each.after}" for each in others if not each.before]
        new = ", ".join(added) if len(added) <= 3 else f"{len(added)} packages"
        effects = [*([f"moves {moved}"] if moved else []), *([f"adds {new}"] if added else [])]
        beside = f", which {', and '.join(effects)}" if effects else ""
        lead = f"Upgrade to {remedy.package}=={own[0].after}{beside}"
    else:
        lead = (steps := _steps([*own, *others]))[0].upper() + steps[1:]
    against = f" But {'; '.join(remedy.conflicts)}." if remedy.conflicts else ""
    return f"{lead}. With that, {bad} passes.{against}"


def _steps(changes: Sequence[Change]) -> str:
    packages = [each for each in changes if each.package != "python"]
    steps: dict[str, list[str | None]] = {
        "use Python": [each.after for each in changes if each not in packages],
        "install": [f"{each.package}=={each.after}" for each in packages if each.after],
        "remove": [each.package for each in packages if not each.after],
    }
    return " and ".join(f"{verb} {' '.join(map(str, own))}" for verb, own in steps.items() if own)
