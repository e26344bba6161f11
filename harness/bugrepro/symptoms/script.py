"""A script, and where in it or in a package a failure happened. No I/O."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from bugrepro.symptoms.outcome import CHILD, Frame, Outcome
from bugrepro.symptoms.source import numbered_statement, statements_at

# Frames of assert_allclose and its kind. What fails there is the check of whoever called them.
_TEST_HELPER = re.compile(
    r"(^|/)(_?testing|_pytest)(/|\.p)|(^|/)_?test_(util|case)s?\.py$|/_testing/|util/testing"
)
_CHILDS_CODE = re.compile(r"\b(returncode|exitcode|os\.system|subprocess\.call)\b")


@dataclass(frozen=True)
class Script:
    name: str
    source: bytes
    beside: frozenset[str] = frozenset()  # the names of the case's other files
    variables: frozenset[str] = frozenset()  # the names of those that it is given
    is_remedy: bool = False  # it is meant to avoid the bug
    # For telling noise in its output: the installed versions, and what the profiles know.
    versions: frozenset[str] = frozenset()
    same_output: tuple[tuple[str, str], ...] = ()
    log_lines: tuple[str, ...] = ()

    def owns(self, frame: Frame) -> bool:
        return frame.file == self.name or frame.file in self.beside

    def lines(self, outcome: Outcome) -> list[int]:
        """Those of the script that were under way, outermost first."""
        return [frame.line for frame in outcome.frames if frame.file == self.name]

    def statements(self, outcome: Outcome) -> list[list[str]]:
        """For each of those lines, the statements that it is in."""
        return [statements_at(self.source, line) for line in self.lines(outcome)]

    def path(self, outcome: Outcome) -> tuple[str, ...]:
        """The statements by which the script came to this failure."""
        return self.statements_on(self.lines(outcome))

    def statements_on(self, lines: Iterable[int]) -> tuple[str, ...]:
        found = (numbered_statement(self.source, line) for line in lines)
        return tuple(dict.fromkeys(filter(None, found)))

    def package_frames(self, outcome: Outcome) -> list[Frame]:
        """Those that came after the last of the script's own."""
        frames = outcome.frames
        last = max((at for at, frame in enumerate(frames) if self.owns(frame)), default=-1)
        asserts = outcome.exception and outcome.exception.is_a("AssertionError", "Failed")
        found = []
        for frame in frames[last + 1 :]:
            if asserts and _TEST_HELPER.search(frame.installed_as or ""):
                break
            if frame.installed_as:
                found.append(frame)
        return found

    def place(self, outcome: Outcome) -> Frame | None:
        """The innermost frame in a package, or else in a module beside the script."""
        own = [frame for frame in outcome.frames if self.owns(frame)][-1:]
        beside = [frame for frame in own if frame.file != self.name]
        return next(reversed(self.package_frames(outcome) or beside), None)

    def is_own_check(self, outcome: Outcome) -> bool:
        """Whether the script itself found something wrong, and asserted or raised."""
        if not outcome.exception or self.package_frames(outcome):
            return False
        last = outcome.frames[-1:]
        raises = any(self.owns(frame) and re.search(r"\braise\b", frame.code) for frame in last)
        return raises or outcome.exception.is_a("AssertionError", "Failed")

    def causes(self, outcome: Outcome) -> tuple[Outcome, ...]:
        """What really failed: the tests, or what the script caught before it gave up."""
        quits = outcome.exception and outcome.exception.is_a("SystemExit")
        looked_behind = outcome.is_group or quits or self.is_own_check(outcome)
        if looked_behind and outcome.behind:
            return tuple(
                replace(each, reach=outcome.reach, handled=outcome.handled)
                for each in outcome.behind
            )
        children = [each for each in outcome.background if each.where == CHILD]
        return (children[-1],) if children and self.is_exit_code_of_child(outcome) else (outcome,)

    def is_exit_code_of_child(self, outcome: Outcome) -> bool:
        if self.is_own_check(outcome):
            return any(_CHILDS_CODE.search(frame.code) for frame in outcome.frames[-1:])
        return bool(outcome.exception and outcome.exception.is_a("CalledProcessError"))

    def is_in_a_loop(self, outcome: Outcome) -> bool:
        return any(re.match(r"for\b", text) for each in self.statements(outcome) for text in each)
