"""Turns what a bad release prints into a symptom. With a good one, only what differs counts."""

import re
from collections.abc import Iterator, Sequence

from bugrepro.symptoms.fingerprint import Fingerprint
from bugrepro.symptoms.outcome import Outcome
from bugrepro.symptoms.output.lines import SeenLine, unlike_lines
from bugrepro.symptoms.output.tokens import as_pattern
from bugrepro.symptoms.prints import Prints
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.source import numbered_statement, statements_at
from bugrepro.symptoms.symptom import NothingToLearn
from bugrepro.symptoms.verdict import Verdict
from bugrepro.symptoms.wording import gist

RunsOfScript = tuple[Sequence[Outcome], Script]


def learn_output(bad: RunsOfScript, good: RunsOfScript | None) -> Prints:
    wrong = Fingerprint.of(*bad)
    if good is None:
        if not any(line.always for line in wrong.lines):
            raise NothingToLearn(_nothing_printed(wrong))
        return Prints(prints=_text([line for line in wrong.lines if line.always]), extent="all")
    right = Fingerprint.of(*good)
    if not all(ending.finished for ending in right.endings):
        return _instead_of_raising(wrong, right)
    if not (differences := unlike_lines(wrong.lines, right.lines)):
        raise NothingToLearn(_no_difference(wrong, right))
    for symptom in _readings(wrong, right, differences):
        on_good = symptom.judge(*good)
        if symptom.judge(*bad).verdict is Verdict.REPRODUCED and on_good.verdict is Verdict.PASSED:
            return symptom
    raise NothingToLearn("what it prints varies so much that the two cannot be told apart")


def _readings(
    wrong: Fingerprint,
    right: Fingerprint,
    differences: Sequence[tuple[SeenLine | None, SeenLine | None]],
) -> Iterator[Prints]:
    """From the least text to the most. The first that tells the two apart is taken."""
    source = wrong.script.source
    own, theirs = ([pair[side] for pair in differences] for side in (0, 1))
    numbers = sorted({line.line for line in (*own, *theirs) if line})
    statements = [numbered_statement(source, number) for number in numbers]
    named = tuple(dict.fromkeys(filter(None, statements))) if all(statements) else ()

    def printed_there(behaviour: Fingerprint) -> list[SeenLine]:
        return [
            line
            for line in behaviour.lines
            if line.always and (not named or numbered_statement(source, line.line) in named)
        ]

    bad_lines, good_lines = list(filter(None, own)), list(filter(None, theirs))
    shared = [line for line in printed_there(wrong) if line not in bad_lines]
    # "False" says little where the script prints that elsewhere too.
    is_unique = not any(line.is_like(each) for line in shared for each in bad_lines + good_lines)
    is_garbage = any(a and b and a.differs_only_by_varying(b) for a, b in differences)
    # In a loop, the right value of one round may be the wrong one of another.
    around = (text for number in numbers for text in statements_at(source, number))
    is_unique &= not (shared and any(re.match(r"(for|while|def)\b", text) for text in around))
    for strict in (True,) if is_garbage else (False, True):
        if bad_lines and good_lines and is_unique:
            texts = _text(bad_lines, strict=strict), _text(good_lines, strict=strict)
            yield Prints(prints=texts[0], instead=texts[1], extent="lines", statements=named)
        texts = _text(printed_there(wrong), strict), _text(printed_there(right), strict)
        yield Prints(prints=texts[0], instead=texts[1], extent="all", statements=named)


def _text(lines: Sequence[SeenLine], strict: bool = True) -> str:
    """Unless it is `strict`, a value that is new in each run is noise, and not the bug."""
    return "\n".join(
        as_pattern(line.tokens if strict and line.is_new_each_time else line.pattern)
        for line in lines
    )


def _instead_of_raising(wrong: Fingerprint, right: Fingerprint) -> Prints:
    """The bug is that the script goes on, where a good release refuses."""
    ending = right.script.causes(right.endings[0])[0]
    is_refusal = ending.exception and not ending.importing and right.script.package_frames(ending)
    lacks_api = ending.exception and ending.exception.is_a("AttributeError", "NameError")
    if len(right.endings) > 1 or not (is_refusal and ending.exception) or lacks_api:
        raise NothingToLearn(f"the script fails on the good one: {ending.describe()}")
    raises = f"{ending.kind}: {gist(ending.exception.message)}".removesuffix(": ")
    text = _text([line for line in wrong.lines if line.always], strict=False)
    return Prints(prints=text, instead_raises=raises, extent="all")


def _nothing_printed(behaviour: Fingerprint) -> str:
    if behaviour.output:
        return "all that it prints is noise, such as logs, timings and progress bars"
    return "it prints nothing. Print the value that is wrong, or give --good"


def _no_difference(wrong: Fingerprint, right: Fingerprint) -> str:
    if wrong.output == right.output:
        return "it prints the same on both" if wrong.output else "it prints nothing on either"
    return (
        "its outputs differ only in noise, such as versions, logs, timings, random values or "
        "the last digits of floats. If that is the bug, add an assert"
    )
