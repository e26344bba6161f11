"""How many runs a verdict takes. Every such number is here."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Self

# A bug that may pass by luck more often than this is not said to have ended.
TRUSTED_MISS_CHANCE = 0.05
# Output is compared after two runs, which show what varies, and is called steady after five.
RUNS_TO_SEE_NOISE, RUNS_TO_SHOW_STEADY = 2, 5
# For a script that fails in several ways, so that each of them is seen.
RUNS_TO_SEE_EVERY_ENDING = 10
# Time and memory are measured in so many rounds, and then in more while the noise hides the answer.
ROUNDS = (3, 5, 9, 13)


@dataclass(frozen=True)
class Rate:
    """How often a bug showed, where it is known to be."""

    sightings: int = 0
    runs: int = 0

    @classmethod
    def over(cls, rates: Iterable["Rate"]) -> Self:
        """Of those that saw it at all."""
        seen = [each for each in rates if each.sightings]
        return cls(sum(each.sightings for each in seen), sum(each.runs for each in seen))

    @property
    def is_flaky(self) -> bool:
        return 0 < self.sightings < self.runs

    def chance_to_miss(self, clean_runs: int) -> float:
        """That the bug passes so many runs. It may be rarer than it looked (Laplace's rule)."""
        if not self.is_flaky:
            return 0
        misses = self.runs - self.sightings
        return math.prod((misses + 1 + n) / (self.runs + 2 + n) for n in range(clean_runs))


# Stands for a printed value that is known to vary, and may fall alike by chance.
COIN = Rate(2, 4)


class Risk(Enum):
    """What rests on a verdict.

    Each has the runs that it takes if the bug shows, the runs if it does not, the chance with
    which a flaky bug may be missed, and the most runs that are spent on that.
    """

    PROBE = (1, 1, 0.1, 60)  # where to look next. Only a probe may run in a fork.
    CLAIM = (3, 3, 0.01, 120)  # it will be told: a boundary's side, a swap, a reduced script
    BASELINE = (7, 7, 0.01, 300)  # it measures the rate by which a fix is judged
    FIX = (1, 10, 0.01, 300)  # the bug is said to be gone, and one failure refutes that
    ASKED = (1, 1, 0.01, 300)  # in the place of those two, where --repeat gives the count

    def __init__(self, if_shown: int, if_not: int, miss: float, limit: int) -> None:
        self.if_shown, self.if_not, self.miss, self.limit = if_shown, if_not, miss, limit

    def runs_without_the_bug(self, rate: Rate, repeat: int = 1) -> int:
        """`repeat` is what the user or the case asks for."""
        least = max(self.if_not, self._asked(repeat))
        most = max(self.limit, 5 * repeat)
        enough = (runs for runs in range(least, most) if rate.chance_to_miss(runs) <= self.miss)
        return next(enough, max(least, most))

    def runs_with_the_bug(self, repeat: int = 1) -> int:
        return self.if_shown if self is Risk.FIX else max(self.if_shown, self._asked(repeat))

    def _asked(self, repeat: int) -> int:
        return 2 * repeat if self is Risk.CLAIM else repeat
