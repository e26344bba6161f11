"""The symptoms of a slowdown and of a leak: a script uses more than it does on a reference."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from bugrepro.support import values
from bugrepro.support.table import Table
from bugrepro.symptoms.measure import LEAST_RATIO, Measure
from bugrepro.symptoms.odds import ROUNDS
from bugrepro.symptoms.outcome import Outcome
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.symptom import (
    Capture,
    Finding,
    NoDifference,
    NothingToLearn,
    Observation,
    key,
)
from bugrepro.symptoms.verdict import Reason, Verdict


@dataclass(frozen=True, kw_only=True)
class UsesMore(Observation):
    of: ClassVar[str]
    than: str = key(values.text)  # the pin that is the reference

    @property
    def times(self) -> float:
        """From this ratio on, it is the bug."""
        return float(getattr(self, self.main_key))

    @classmethod
    def parse(cls, table: Table) -> Self:
        table.need("than", values.text, '"NAME", the pin to compare with')
        return super().parse(table)

    @classmethod
    def of_ratio(cls, ratio: float, than: str) -> Self:
        keys: dict[str, Any] = {cls.main_key: ratio, "than": than}
        return cls(**keys)

    @classmethod
    def learn_from(cls, measure: Measure, than: str) -> Self:
        """Half-way between the two, so that noise must be large to carry a release across."""
        if measure.is_clearly_more:
            return cls.of_ratio(round(math.sqrt(measure.ratio), 2), than)
        if measure.high < LEAST_RATIO:
            raise NoDifference(f"it {measure}. Less than {LEAST_RATIO} times is not counted")
        raise NothingToLearn(
            f"it {measure}, so the noise is as large as the difference. Try a quieter machine, "
            "or give the script more work to do"
        )

    def __str__(self) -> str:
        what = "as long" if self.of == "time" else "as much memory"
        return f"at least {self.times:g} times {what} as on {self.than}"

    def capture(self) -> Capture:
        return Capture(reference=self.than)

    def judge(self, outcomes: Sequence[Outcome], script: Script) -> Finding:
        first = outcomes[0]
        if not all(each.finished for each in outcomes):
            return Finding(Verdict.DIFFERENT, "it does not finish", first)
        if not first.reference_usage:
            return Finding(Verdict.PASSED, "it is the reference", first)
        if unlike := sorted(set(first.caught) ^ set(first.reference_caught)):
            detail = f"it catches a {unlike[0]} on one side only, and so does other work"
            return Finding(Verdict.DIFFERENT, detail, first)
        measure = Measure.take(self.of, outcomes, self.than)
        verdict = self._verdict(measure)
        more = [count for count in ROUNDS if count > len(outcomes)]
        is_open = verdict is None or verdict is Verdict.DIFFERENT or len(outcomes) < ROUNDS[0]
        remarks = {
            None: "; the noise is too large to tell",
            Verdict.DIFFERENT: ", which is between the two",
        }
        return Finding(
            verdict or Verdict.UNTESTABLE,
            f"{measure}{remarks.get(verdict, '')}",
            first,
            sightings=len(outcomes) if verdict is Verdict.REPRODUCED else 0,
            runs_wanted=more[0] if is_open and more else 0,
            measure=measure,
            reason=None if verdict else Reason.TOO_NOISY,
        )

    def _verdict(self, measure: Measure) -> Verdict | None:
        if measure.low >= self.times:
            return Verdict.REPRODUCED
        if measure.high < self.times and measure.ratio <= self.times ** (2 / 3):
            return Verdict.PASSED
        return Verdict.DIFFERENT if measure.high / measure.low < self.times else None


def _ratio(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 1 < value < 1e9:
        raise ValueError(f"{value!r} must be a ratio above 1, like 2 or 1.5, without quotes.")
    return float(value)


@dataclass(frozen=True, kw_only=True)
class Slower(UsesMore):
    main_key, of = "slower", "time"
    slower: float = key(_ratio)


@dataclass(frozen=True, kw_only=True)
class MoreMemory(UsesMore):
    main_key, of = "more_memory", "memory"
    more_memory: float = key(_ratio)
