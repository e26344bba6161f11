"""What another release does in the place of one statement's output, and whether that is right."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from bugrepro.issues.behaviour import Failure
from bugrepro.issues.cues import Label
from bugrepro.issues.quoted import Match, Quoted
from bugrepro.issues.statements import comment_of
from bugrepro.issues.values import are_same_shapes, are_same_values, values_in
from bugrepro.symptoms.output.lines import SeenLine, unlike_lines


@dataclass(frozen=True)
class Change:
    release: Version
    lines: Sequence[SeenLine]
    gone: Sequence[Match]  # the quotes that no longer fit
    new: Sequence[Match]  # those that now fit, and are of what is right
    refusal: Failure | None  # the error that the report asks for
    meets_control: bool  # it now has the values of the statement beside it
    is_right: bool


def change_of(
    own: Quoted, at: int, release: Version, other: Quoted, *, is_known_good: bool
) -> Change | None:
    """Of the statement on the line `at`. None if the other release does the same there."""
    mine, theirs = own.behaviour, other.behaviour
    before, wrong = mine.printed.get(at, []), own.wrong(at)
    places, failure = [at], None
    if at not in theirs.printed:  # it takes another branch, or is stopped on the way
        places = [each for each in theirs.printed if each not in mine.printed and before]
        last = len(mine.script.statements) if before else mine.script.position_of(at)
        new_failures = (each for each in theirs.failures if not mine.failure_at(each))
        failure = next((each for each in new_failures if each.position <= last), None)
    lines = [line for each in places for line in theirs.printed[each]]
    matches = [match for each in places for match in other.matches(each)]
    gone = [m for m in wrong if m.quote not in {each.quote for each in matches}]
    in_order = iter(match.quote for match in matches)
    is_still_quoted = wrong and all(match.quote in in_order for match in wrong)
    if is_still_quoted or not (failure or gone or unlike_lines(before, lines)):
        return None
    refusal = failure if failure and _is_asked_for(failure, own, at, other) else None
    new = _new_quotes(own, at, lines, [*matches, *_like_the_control(own, at, other)])
    meets = _meets_a_control(own, at, lines, other)
    is_right = meets or _is_negated(before, lines) or (is_known_good and lines and not failure)
    # What the report expects in so many words outweighs all that is inferred.
    is_right = is_right and not any(map(other.unmet, places))
    return Change(release, lines, gone, new, refusal, meets, bool(refusal or new or is_right))


def is_called_wrong(own: Quoted, at: int) -> bool:
    """By a comment on its line."""
    rows = own.behaviour.script.text.split("\n")
    return own.reading.cues.label(comment_of(rows[at - 1])) is Label.WRONG


def _new_quotes(
    own: Quoted, at: int, lines: Sequence[SeenLine], matches: list[Match]
) -> list[Match]:
    """A report also quotes inputs and other wrong values. Only a control's output is right too."""
    controls = {m.quote for each in own.alike if each != at for m in own.matches(each)}

    def is_right(match: Match) -> bool:
        quote = match.quote
        if quote.label is Label.EXPECTED or (quote.about and not quote.label):
            return True
        is_clear = match.is_substantial or match.is_whole
        return (
            quote in controls and quote.label is not Label.WRONG and is_clear and not own.unmet(at)
        )

    right, had = list(filter(is_right, matches)), {m.quote.text for m in own.matches(at)}
    # Of a long output, one more line that fits is no sign that the whole is right.
    changed = [x for x in lines if not any(map(x.is_like, own.behaviour.printed.get(at, [])))]
    is_whole = {id(line) for line in changed} <= {id(match.line) for match in right}
    return [match for match in right if match.quote.text not in had] if is_whole else []


def _like_the_control(own: Quoted, at: int, other: Quoted) -> Iterator[Match]:
    """Where it now prints what a control does, but for one value that its own code has."""
    controls = {m.quote for each in other.alike if each != at for m in other.matches(each)}
    numbers = re.findall(r"\d+", other.behaviour.code_at(at))
    had_that_shape = {match.quote for match in own.alike.get(at, ())}
    for match in other.alike.get(at, ()):
        is_own = len(match.unlike) == 1 and match.unlike[0].text in numbers
        is_expected = match.quote.label is Label.EXPECTED and match.quote in controls
        if is_own and is_expected and match.is_whole and match.quote not in had_that_shape:
            yield replace(match, is_substantial=False)


def _meets_a_control(own: Quoted, at: int, lines: Sequence[SeenLine], other: Quoted) -> bool:
    """Many reports print two values that should agree, one after the other."""
    printed, now = own.behaviour.printed, values_in(lines)
    places = [each for each in sorted(own.alike) if each == at or values_in(printed[each])]
    is_told = own.reading.speaks_of("disagreement") or is_called_wrong(own, at)
    if at not in places or not (is_told or (own.wrong(at) and len(now) > 1)):
        return False
    beside = places[max(places.index(at) - 1, 0) : places.index(at) + 2]
    return any(
        agree(values_in(printed[control]), now)
        and agree(values_in(other.behaviour.printed.get(control, ())), now)
        and not agree(values_in(printed[control]), values_in(printed[at]))
        for control in beside
        for agree in (are_same_values, are_same_shapes)
    )


def _is_asked_for(failure: Failure, own: Quoted, at: int, other: Quoted) -> bool:
    """Whether the report wants this error. One about a name that is gone is never wanted."""
    raised, reading = failure.outcome.exception, other.reading
    if not raised or failure.is_in_the_way or raised.is_a("AttributeError", "ImportError"):
        return False
    if failure.doubt or other.behaviour.source.is_own_check(failure.outcome):
        return False
    if other.label_of(failure) is Label.EXPECTED or raised.name in reading.wanted_errors:
        return True
    is_deliberate = all(
        f.code.startswith("raise") or not f.code for f in failure.outcome.frames[-1:]
    )
    wants_another_thing = reading.wanted_errors or own.unmet(at)
    return is_deliberate and reading.speaks_of("wants_error") and not wants_another_thing


def _is_negated(old: Sequence[SeenLine], new: Sequence[SeenLine]) -> bool:
    """Where one flag is wrong, its opposite is right."""
    texts = ["\n".join(line.text for line in lines) for lines in (old, new)]
    flags = [re.findall(r"\b(?:True|False)\b", text) for text in texts]
    is_same_otherwise = len({re.sub(r"True|False|np\.|_|\s", "", text) for text in texts}) == 1
    return is_same_otherwise and len(flags[0]) == 1 and flags[0] != flags[1]
