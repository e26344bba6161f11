"""What a script did in one environment, and whether it did the same in another. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Self

from bugrepro.symptoms.observed import Observed, Warned
from bugrepro.symptoms.outcome import Ending, Outcome
from bugrepro.symptoms.output.lines import SeenLine, merged_lines, unlike_lines
from bugrepro.symptoms.output.noise import lines_that_count
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.signature import Difference, Signature, differences


class Level(Enum):
    """How alike two fingerprints must be. Each of the first two implies the last two."""

    SAME_BEHAVIOUR = "same behaviour"  # two releases end alike, and print the same if observed
    SAME_FAILURE = "same failure"  # a smaller script, or swapped code, fails in the very same way
    SIMILAR_FAILURE = "similar failure"  # its message means the same
    SAME_STATEMENT = "same statement"  # the same class or signal, whatever its message


_TOLERATED = {
    Level.SAME_BEHAVIOUR: {
        Difference.SPELLING,
        Difference.RAISING_LINE,
        Difference.FUNCTION,
        Difference.ORIGIN,
        Difference.VALUES,
    },
    Level.SAME_FAILURE: {Difference.SPELLING, Difference.RAISING_LINE, Difference.WORDING},
    Level.SIMILAR_FAILURE: set(Difference)
    - {Difference.KIND, Difference.STATEMENT, Difference.MEANING},
    Level.SAME_STATEMENT: set(Difference) - {Difference.KIND, Difference.STATEMENT},
}


@dataclass(frozen=True)
class Fingerprint:
    """Of one run or several. What differs between those runs is left out of any comparison."""

    outcomes: tuple[Outcome, ...]
    script: Script

    @classmethod
    def of(cls, outcomes: Sequence[Outcome], script: Script) -> Self:
        return cls(tuple(outcomes), script)

    @cached_property
    def signatures(self) -> tuple[Signature, ...]:
        """One for each way in which its runs ended."""
        found: list[Signature] = []
        for outcome in self.outcomes:
            new = Signature.of(self._cause(outcome), self.script)
            for at, old in enumerate(found):
                if merged := old.merged_with(new):
                    found[at] = merged
                    break
            else:
                found.append(new)
        return tuple(found)

    @property
    def failures(self) -> list[Signature]:
        return [each for each in self.signatures if each.kind != Ending.FINISHED]

    @property
    def endings(self) -> list[Outcome]:
        """The first run with each class of exception, signal or other ending."""
        first: dict[str, Outcome] = {}
        for outcome in self.outcomes:
            first.setdefault(outcome.kind, outcome)
        return list(first.values())

    @cached_property
    def lines(self) -> tuple[SeenLine, ...]:
        """What it printed, without noise."""
        return merged_lines([lines_that_count(run, self.script) for run in self._observed])

    @property
    def output(self) -> str:
        """All that its first run printed."""
        return "\n".join(line.text for run in self._observed[:1] for line in run.lines)

    @property
    def warnings(self) -> list[Warned]:
        """Those of its first run. No level compares them, since most releases change some."""
        return [warned for run in self._observed[:1] for warned in run.warnings]

    @property
    def is_observed(self) -> bool:
        return bool(self._observed)

    @property
    def _observed(self) -> list[Observed]:
        return [each.observed for each in self.outcomes if each.observed]

    def _cause(self, outcome: Outcome) -> Outcome:
        if outcome.finished and outcome.background:
            return outcome.background[0]
        return self.script.causes(outcome)[0]


def alike(one: Fingerprint, other: Fingerprint, level: Level) -> bool:
    """At the levels of failures one in common is enough, and so is having none on either side."""
    if level is Level.SAME_BEHAVIOUR:
        return end_alike(one, other) and _print_alike(one, other)
    if not (one.failures or other.failures):
        return True
    same_script = one.script.source == other.script.source
    return any(
        differences(mine, theirs, same_script=same_script) <= _TOLERATED[level]
        for mine in one.failures
        for theirs in other.failures
    )


def end_alike(one: Fingerprint, other: Fingerprint) -> bool:
    """Whether each way in which either ends is also a way of the other's."""
    same_script = one.script.source == other.script.source
    tolerated = _TOLERATED[Level.SAME_BEHAVIOUR]
    return all(
        any(differences(mine, each, same_script=same_script) <= tolerated for each in b.signatures)
        for a, b in ((one, other), (other, one))
        for mine in a.signatures
    )


def _print_alike(one: Fingerprint, other: Fingerprint) -> bool:
    if not (one.is_observed and other.is_observed):
        return True
    # Which lines are paired depends on which side comes first.
    return not (unlike_lines(one.lines, other.lines) or unlike_lines(other.lines, one.lines))
