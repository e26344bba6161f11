"""What tells one failure from another, and in which respects two failures differ. No I/O."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Self

from bugrepro.support.colours import uncoloured
from bugrepro.symptoms.outcome import Ending, Outcome, Raised
from bugrepro.symptoms.output.tokens import TokenKind, Tokens, say_the_same, tokens_of
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.wording import (
    Likeness,
    are_similar,
    common_part,
    gist,
    has_words,
    is_stock,
    likeness,
    quantities,
)


class Difference(Enum):
    KIND = auto()  # the class of the exception, the signal or the exit code
    STATEMENT = auto()  # of the script
    MEANING = auto()  # of the message, or of the exception that it wraps
    ORIGIN = auto()  # it is raised elsewhere, and no message shows that it is the same failure
    FUNCTION = auto()  # of the package, that raises it
    RAISING_LINE = auto()  # that raises a stock message was edited a little
    WORDING = auto()
    SPELLING = auto()
    NUMBERS = auto()  # in the message
    VALUES = auto()  # that the script's own check found


@dataclass(frozen=True)
class Signature:
    """How a run ended. None stands for what is not known, or varies between runs."""

    kind: str
    message: str | None = None  # its gist
    has_gaps: bool = False  # "..." in the message stands for words that vary
    numbers: Tokens | None = None  # in the message
    cause: str = ""  # "Class: message" of what it wraps, unless its own message repeats that
    wrapped: tuple[Raised, ...] = ()
    statements: tuple[str, ...] | None = None  # the script's, outermost first
    functions: frozenset[str] | None = None  # a package's innermost, in each run and thread
    raising_line: str = ""
    in_background: bool = False  # in a thread or a child process
    is_own_check: bool = False
    shows_only_values: bool = False  # it is the same check, whatever its message says
    values: dict[str, Tokens | None] = field(default_factory=dict)  # that the check looked at

    @classmethod
    def of(cls, failure: Outcome, script: Script) -> Self:
        # Where a hang is caught is chance, and so is which import loads a broken module.
        is_chance = failure.ending is Ending.TIMEOUT or failure.importing
        place, is_own_check = script.place(failure), script.is_own_check(failure)
        message = gist(failure.exception.message) if failure.exception else None
        return cls(
            kind=f"exit {failure.code}" if failure.ending is Ending.EXITED else failure.kind,
            message=message,
            numbers=tokens_of(" ".join(quantities(message or "", script.versions))),
            cause=_hidden_cause(failure),
            wrapped=(*failure.chain, failure.root_cause) if failure.root_cause else (),
            statements=None if is_chance else script.path(failure) or None,
            functions=_functions(failure, script),
            raising_line=place.code if place else "",
            in_background=bool(failure.where),
            is_own_check=is_own_check,
            shows_only_values=is_own_check and _shows_only_values(failure, script),
            values=_checked_values(failure) if is_own_check else {},
        )

    def merged_with(self, other: Self) -> Self | None:
        """One signature for two runs of a script, or None if they failed in different ways."""
        if self.kind != other.kind:
            return None
        # A crash may come anywhere once memory is corrupt. An exception has its place.
        if self.message is not None and self._origin != other._origin:
            return None
        message = self.message and common_part(self.message, other.message or "")
        if message is not None and not likeness(message, other.message or ""):
            return None
        return replace(
            self,
            message=message,
            has_gaps=self.has_gaps or message != self.message,
            numbers=_if_steady(self.numbers, other.numbers),
            statements=self.statements if self.statements == other.statements else None,
            functions=(self.functions or frozenset()) & (other.functions or frozenset()) or None,
            values={
                name: _if_steady(self.values.get(name), other.values.get(name))
                for name in self.values | other.values
            },
        )

    @property
    def _origin(self) -> tuple[object, ...]:
        return self.statements, self.functions, self.raising_line, self.cause


def differences(one: Signature, other: Signature, *, same_script: bool = True) -> set[Difference]:
    if one.kind != other.kind:
        return {Difference.KIND}
    found = set(_message_differences(one, other))
    if Difference.WORDING in found and not same_script:
        found.add(Difference.MEANING)  # only other code in the package rewords a message
    if _is_at_another_statement(one, other, same_script):
        found.add(Difference.STATEMENT)
    if _wraps_something_else(one, other) or _wraps_something_else(other, one):
        found.add(Difference.MEANING)
    if any(
        _differ(one.values.get(name, ()), other.values.get(name, ()))
        for name in one.values | other.values
    ):
        found.add(Difference.VALUES)
    return found | set(_place_differences(one, other, Difference.WORDING in found))


def is_same_path(one: Sequence[str], other: Sequence[str]) -> bool:
    """With inputs the call of main() is absent, and some releases hide a callback's frames."""
    shorter, longer = sorted((one, other), key=len)
    rest = iter(longer)
    return bool(shorter) and all(statement in rest for statement in shorter)


def _message_differences(one: Signature, other: Signature) -> Iterator[Difference]:
    if one.message is None or other.message is None:
        return
    words = _likeness(one, other)
    is_check = one.is_own_check and other.is_own_check
    if is_check and _is_about_shapes(one.message) != _is_about_shapes(other.message):
        yield Difference.MEANING
    elif not words and one.shows_only_values and other.shows_only_values:
        yield Difference.VALUES
        yield Difference.WORDING if has_words(one.message + other.message) else Difference.NUMBERS
    elif not words:
        yield Difference.MEANING
    elif words is Likeness.REWORDED:
        yield Difference.WORDING
        if is_check:
            yield Difference.VALUES
    else:
        if words is Likeness.VARIED:
            yield Difference.SPELLING
        if _differ(one.numbers, other.numbers):
            yield Difference.NUMBERS


def _likeness(one: Signature, other: Signature) -> Likeness | None:
    """A message with gaps is a pattern for the other. Two without must fit both ways."""
    pairs = ((one, other), (other, one))
    patterns = [pair for pair in pairs if pair[0].has_gaps]
    found = [likeness(a.message or "", b.message or "") for a, b in patterns or pairs]
    nearest_first = [*Likeness, None]
    return (min if patterns else max)(found, key=nearest_first.index)


def _place_differences(one: Signature, other: Signature, is_reworded: bool) -> Iterator[Difference]:
    messages = (one.message, other.message)
    is_in_the_script = one.is_own_check and other.is_own_check
    has_a_sure_place = not (is_in_the_script or one.in_background or other.in_background)
    says_little = has_a_sure_place and any(is_stock(text or "") for text in messages)
    if one.functions and other.functions and one.functions.isdisjoint(other.functions):
        yield Difference.FUNCTION
        if says_little or is_reworded:
            yield Difference.ORIGIN
    elif says_little and one.raising_line and other.raising_line:
        old, new = sorted((one.raising_line, other.raising_line))
        if re.findall(r"\w+", old) != re.findall(r"\w+", new):
            # With no message at all, that line is all there is to go by.
            is_edited = all(messages) and are_similar(old, new, 0.6)
            yield Difference.RAISING_LINE if is_edited else Difference.ORIGIN


def _is_at_another_statement(one: Signature, other: Signature, same_script: bool) -> bool:
    if not (one.statements and other.statements):
        return False
    if same_script:
        return not is_same_path(one.statements, other.statements)
    # In another script, a check that shows nothing is known only by its text.
    is_mute = all(each.is_own_check and not (each.message or each.values) for each in (one, other))
    return is_mute and one.statements[-1] != other.statements[-1]


def _wraps_something_else(one: Signature, other: Signature) -> bool:
    name, _, words = one.cause.partition(": ")
    is_among = any(e.is_a(name) and likeness(words, gist(e.message)) for e in other.wrapped)
    return bool(name and other.wrapped) and not is_among


def _hidden_cause(failure: Outcome) -> str:
    """A message that repeats its cause tells causes apart by itself."""
    root, raised = failure.root_cause, failure.exception
    if not (root and raised) or (root.message and root.message in raised.message):
        return ""
    return f"{root.name}: {gist(root.message)}"


def _functions(failure: Outcome, script: Script) -> frozenset[str] | None:
    """An empty name stands for a place outside any package. A crash may have no stack at all."""
    if not (failure.exception or failure.frames):
        return None
    threads = [replace(failure, stacks=(stack,)) for stack in failure.stacks]
    places = filter(None, map(script.place, threads))
    return frozenset(place.function for place in places) or frozenset({""})


def _checked_values(check: Outcome) -> dict[str, Tokens | None]:
    """What a message shows is what its author cares about. A variable may hold much else."""
    # NumPy's checks give the values far down, after lines that are the same for any.
    text = uncoloured(check.exception.message if check.exception else "")[:5000]
    shown = " ".join(word for word in text.split() if word.strip("[](),-")[:1].isdigit())
    if any(token.kind is TokenKind.NUMBER for token in tokens_of(shown)):
        return {"its message": tokens_of(shown)}
    return {name: tokens_of(value) for name, value in check.values.items()}


def _shows_only_values(check: Outcome, script: Script) -> bool:
    """False if a check's message may tell which error was caught, or which of a loop's cases."""
    by_hand = not any(frame.installed_as for frame in check.frames[-1:])
    return not (
        check.handled
        or script.is_exit_code_of_child(check)
        or (by_hand and script.is_in_a_loop(check))
    )


def _is_about_shapes(message: str) -> bool:
    """One call of an array library's check compares the shapes, and then the values."""
    return bool(re.search(r"\(shapes [^\n]{0,200} mismatch\)|'shape' do not match", message))


def _differ(one: Tokens | None, other: Tokens | None) -> bool:
    return one is not None and other is not None and not say_the_same(one, other)


def _if_steady(one: Tokens | None, other: Tokens | None) -> Tokens | None:
    return None if other is None or _differ(one, other) else one
