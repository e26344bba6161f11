"""A boundary in words, which claim only what was run."""

from collections.abc import Collection, Sequence
from itertools import groupby
from textwrap import shorten

from bugrepro.results.model import PRE_RELEASE, Boundary, Cell, Change
from bugrepro.results.text.document import without_folders
from bugrepro.symptoms.odds import TRUSTED_MISS_CHANCE

_SUBJECTS = {"date": "", "python": "Python"}
_OF_A_PACKAGE = ("release", "nightly")
_ROLES = {"fixed": "What fixed it", "changed": "What changed it"}
_UNJUDGED = {
    "different": ", where the script goes wrong in another way",
    "flaky": ", where the script fails now and then in another way",
    "untestable": "",
}
_LONGEST_REASON = 250  # --json has all of it


def headline(boundary: Boundary, yanked: Collection[str] = ()) -> str:
    before, after = (_name(boundary, side, yanked) for side in (boundary.before, boundary.after))
    subject = _SUBJECTS.get(boundary.axis, boundary.axis)
    subject = str(boundary.package) if boundary.axis in _OF_A_PACKAGE else subject
    what = f"{subject} nightly " if boundary.axis == "nightly" else f"{subject} ".lstrip()
    by_version = boundary.axis in (*_OF_A_PACKAGE, "python")
    verb = boundary.kind.capitalize()
    if boundary.axis == "commit" and not after:
        return f"{verb} by a commit that could not be found."
    if boundary.axis == "package":
        return (
            f"{verb} by {'adding' if after else 'removing'} {boundary.package} {after or before}."
        )
    if not (before and after):
        return _open_end(boundary, f"{what}{before or after}")
    between = f"between {what}{before} and {after}"
    if (boundary.miss_chance or 0) > TRUSTED_MISS_CHANCE:
        return f"Perhaps {boundary.kind} {between}, but the bug is too rare to be sure."
    if boundary.backport:
        had = "had the fix" if boundary.kind == "introduced" else "made that change"
        return f"Still there in {what}{after}, which came out before {boundary.backport} {had}."
    is_exact = not (boundary.skipped or boundary.untried or boundary.partial)
    where = f"with the step from {what}{before} to {after}" if is_exact else between
    if by_version and not boundary.package_to_blame:
        if boundary.package_to_blame is None:
            return f"{verb} {where}, by {subject} or by what is installed with it."
        culprits = " with ".join(map(_new_state, boundary.culprits))
        return f"{verb} by {culprits}, not by {subject}. That came {where}."
    together = " and ".join(map(str, boundary.culprits))
    if by_version and len(boundary.culprits) > 1:
        if not boundary.inseparable:
            return f"{verb} {where}, by {together} together."
        partners = [change for change in boundary.culprits if change.package != subject]
        after += " with " + " and ".join(f"{c.package} {c.after or 'absent'}" for c in partners)
    if not is_exact:
        return f"{verb} after {what}{before}, and no later than {after}."
    last = {"introduced": "good one", "fixed": "bad one"}.get(boundary.kind, "one before that")
    word = {"commit": "by", "date": "on"}.get(boundary.axis, "in")
    return f"{verb} {word} {what}{after}; the last {last} is {before}."


def details(boundary: Boundary) -> list[str]:
    seen = [f"On {side}: {shorten(text, _LONGEST_REASON)}" for side, text in boundary.seen.items()]
    lines = [*seen, *_blame(boundary), *_certainty(boundary), *_not_judged(boundary)]
    lines += [boundary.note] if boundary.note else []
    return [*lines, f"Pull request #{boundary.pull_request}"] if boundary.pull_request else lines


def what_was_held(cells: Sequence[Cell]) -> str:
    by_base: dict[str, list[Cell]] = {}
    for cell in cells:
        if cell.held_from:
            by_base.setdefault(cell.held_from, []).append(cell)
    sentences = [
        f"These ran in the environment of {held[0].package} {base}, with its Python and its "
        f"dependencies of {held[0].date}: {few([cell.point for cell in held])}."
        for base, held in by_base.items()
    ]
    if forked := sum(cell.forked for cell in cells):
        sentences.append(
            f"{forked} ran only in a fork, with the dependencies imported already. "
            "--repeat 2 runs each in fresh processes."
        )
    return " ".join(sentences)


def few(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 12 else f"{len(names)} from {names[0]} to {names[-1]}"


def from_to(first: str, last: str) -> str:
    return first if first == last else f"{first} to {last}"


def _name(boundary: Boundary, side: str | None, yanked: Collection[str]) -> str | None:
    if side and boundary.axis == "commit":
        return side[:12]
    return f"{side} (yanked)" if side in yanked else side


def _new_state(change: Change) -> str:
    if not change.after:
        return f"the absence of {change.package}"
    return f"{change.package} {change.after}" + (
        f" (in place of {change.before})" if change.before else ""
    )


def _open_end(boundary: Boundary, release: str) -> str:
    end, further = ("oldest", "older") if boundary.after else ("newest", "newer")
    if boundary.partial:
        return f"Seen in {release}. The search of {further} ones was not finished."
    if boundary.skipped:
        which = "release that could be judged"
    elif boundary.untried or set(boundary.left_out.values()) - {PRE_RELEASE}:
        which = "release that was searched"
    else:
        which = "final release" if boundary.left_out else "release"
    if boundary.axis == "python":
        which = "that could be judged" if boundary.skipped else "that its requirements support"
    elif boundary.axis == "nightly":
        which = "that could be judged" if boundary.skipped or boundary.untried else "on the index"
    elif boundary.axis != "release":
        which = "that could be judged" if boundary.skipped else "that was searched"
    lead = "There since at least" if boundary.after else "Still there in"
    if boundary.kind == "changed":
        lead = "The same since at least" if boundary.after else "Still the same in"
    return f"{lead} {release}, the {end} {which}."


def _blame(boundary: Boundary) -> list[str]:
    if not (boundary.before and boundary.after) or boundary.axis == "commit" or boundary.backport:
        return []
    changes = "; ".join(map(str, boundary.culprits))
    if boundary.partial and not changes:
        return ["Partial: the search ended before it had narrowed, repeated and blamed this."]
    role = _ROLES.get(boundary.kind, "Culprit")
    if boundary.blame == "confirmed" and boundary.inseparable:
        names = sorted((c.package for c in boundary.culprits), key=lambda n: n != boundary.package)
        return [
            f"{role}: {' with '.join(names)}, confirmed as one; they cannot run apart: {changes}"
        ]
    if boundary.blame == "confirmed":
        return [f"{role}, confirmed by swapping: {changes}"]
    doubt = f"{role} is" if boundary.kind in _ROLES else "Blame is"
    return [f"{doubt} unconfirmed. Suspects: {changes}"] if changes else []


def _certainty(boundary: Boundary) -> list[str]:
    if (chance := boundary.miss_chance) is None:
        return []
    good = boundary.before if boundary.begins else boundary.after
    shown = f"{chance:.0%}" if chance >= 0.01 else "under 1%"
    return [
        f"The bug does not show every time. If {good} had it too, the chance that it passed all "
        f"its runs is {shown}; a higher --repeat lowers that."
    ]


def _because(reason: str) -> str:
    verdict, _, detail = (reason := shorten(reason, _LONGEST_REASON)).partition(": ")
    return f"{_UNJUDGED[verdict]}: {detail}" if verdict in _UNJUDGED else f": {reason}"


def _not_judged(boundary: Boundary) -> list[str]:
    tried = [item for item in boundary.reasons.items() if item[0] not in boundary.left_out]
    lines = [
        f"Could not judge {few([name for name, _ in group])}{_because(reason)}"
        for reason, group in groupby(tried, key=lambda item: without_folders(item[1]))
    ]
    if unexplained := [name for name in boundary.skipped if name not in boundary.reasons]:
        lines.append(f"Could not judge {few(unexplained)}")
    if boundary.untried:
        where = "in between" if boundary.before and boundary.after else "further out"
        why = f": {boundary.stopped}" if boundary.stopped else ""
        lines.append(f"Not tried: {boundary.untried} more, {where}{why}")
    for reason in dict.fromkeys(boundary.left_out.values()):
        names = few([name for name, why in boundary.left_out.items() if why == reason])
        if reason == PRE_RELEASE:
            lines.append(f"Not tried without --pre: {names}")
        else:
            lines.append(f"Not tried, being {reason} (--releases changes that): {names}")
    return lines
