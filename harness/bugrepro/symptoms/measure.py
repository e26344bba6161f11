"""How much more time or memory a script uses than it does on a reference."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from bugrepro.symptoms.outcome import Outcome

# A smaller ratio than this is not taken for a bug.
LEAST_RATIO = 1.25
# Anything less counts as this much, since two such amounts cannot be compared.
_FLOORS = {"time": 0.01, "memory": 10e6}


@dataclass(frozen=True)
class Measure:
    """Runs of a script, each beside one on the reference. This is part of the JSON format."""

    of: str  # "time", in seconds, or "memory", in bytes
    ratio: float  # the median
    low: float
    high: float
    amount: float
    reference_amount: float
    reference: str
    rounds: int

    @classmethod
    def take(cls, of: str, outcomes: Sequence[Outcome], reference: str) -> Self:
        pairs = [(each.usage, each.reference_usage) for each in outcomes]
        own, theirs = (
            [max(u.seconds if of == "time" else u.bytes, _FLOORS[of]) for u in side if u]
            for side in zip(*pairs, strict=True)
        )
        ratios = sorted(a / b for a, b in zip(own, theirs, strict=True))
        # From 9 rounds on, the true median is between these with a chance of 96% or more.
        left_out = max(len(ratios) - 5, 0) // 4
        numbers = (statistics.median(ratios), ratios[left_out], ratios[-1 - left_out])
        amounts = (statistics.median(own), statistics.median(theirs))
        rounded = (float(f"{number:.3g}") for number in (*numbers, *amounts))
        return cls(of, *rounded, reference, len(ratios))  # type: ignore[arg-type, call-arg]

    def __str__(self) -> str:
        verb, what = ("takes", "as long") if self.of == "time" else ("uses", "as much memory")
        return (
            f"{verb} {self.ratio:g} times {what} as on {self.reference} ({self.spread}): "
            f"{self.in_units(self.amount)} against {self.in_units(self.reference_amount)}"
        )

    @property
    def spread(self) -> str:
        return f"{self.low:g} to {self.high:g} in {self.rounds} rounds"

    def in_units(self, amount: float) -> str:
        text = f"{amount:g} s" if self.of == "time" else f"{amount / 1e6:.0f} MB"
        return f"{text} or less" if amount <= _FLOORS[self.of] else text

    @property
    def is_clearly_more(self) -> bool:
        is_above_noise = self.high / self.low < self.ratio and self.low**2 >= self.ratio
        return self.ratio >= LEAST_RATIO and is_above_noise
