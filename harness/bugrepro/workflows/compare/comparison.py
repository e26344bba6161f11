"""Runs a script along an axis until each change in what it does lies between two neighbours."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import Boundary
from bugrepro.search.flips import next_between, sample_of
from bugrepro.symptoms.fingerprint import Fingerprint, Level, alike, end_alike
from bugrepro.symptoms.observed import PRINTS_TOO_MUCH
from bugrepro.symptoms.odds import COIN, Rate
from bugrepro.symptoms.output.lines import unlike_lines
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.axes.releases import ReleaseAxis
from bugrepro.workflows.survey import Survey

# Between two unlike releases, so many that cannot be run end the search there.
MAX_UNKNOWN = 8


class Comparison(Survey):
    axis: ReleaseAxis

    def __init__(self, axis: ReleaseAxis, *, hold: bool) -> None:
        super().__init__(axis, hold=hold)
        self.said = {}
        self._first: set[int] = set()
        self._finished = False

    def search(self, named: Sequence[int], *, sample: bool = True) -> None:
        """Of the releases that are not cheap, it begins with a sample, or else with the newest."""
        branches = [self.axis.branch(point).branch for point in self.axis.points]
        self._first = {*named, *(sample_of(branches) if sample else [self.size - 1])}
        if self.holding:
            self.visit_in_own_environment(named[0] if named else self.size - 1)
        self.run()
        self._finished = True

    @property
    def behaviours(self) -> dict[int, Fingerprint]:
        found = list(self.results.items())
        return {at: own for at, each in found if self.is_judged(each) and (own := each.fingerprint)}

    def groups(self) -> list[list[int]]:
        """The positions that were run, split at each change."""
        starts = {high for _, high in self.flips}
        found: list[list[int]] = []
        for at in sorted(self.behaviours):
            if not found or at in starts:
                found.append([])
            found[-1].append(at)
        return found

    def boundaries(self) -> Iterator[Boundary]:
        info, names = self.axis.info(), list(map(self.axis.name, self.axis.points))
        for low, high in self.flips:
            skipped = {at: self.results[at].cell for at in self._tried_between(low, high)}
            yield Boundary(
                *(info.case, info.kind, info.package, "changed", names[low], names[high]),
                skipped=tuple(names[at] for at in skipped),
                reasons={names[at]: f"{c.verdict}: {c.detail}" for at, c in skipped.items()},
                untried=high - low - 1 - len(skipped),
                history=info.history,
                partial=not self._finished,
            )

    def choose(self) -> list[int]:
        narrowing = [
            at
            for low, high in self.flips
            if len(self._tried_between(low, high)) < MAX_UNKNOWN
            for at in next_between(low, high, self.results)
        ]
        return sorted(self._first - self.results.keys()) or narrowing or self._past_the_ends()

    def deciding(self, wanted: Sequence[int]) -> list[int]:
        return [] if wanted else [at for pair in self.flips for at in pair]

    def is_judged(self, result: TrialResult) -> bool:
        return bool(result.observed) and result.cell.verdict is not Verdict.UNTESTABLE

    def agree(self, one: TrialResult, other: TrialResult) -> bool:
        assert one.fingerprint and other.fingerprint
        return alike(one.fingerprint, other.fingerprint, Level.SAME_BEHAVIOUR)

    def can_test_forks(self, result: TrialResult) -> bool:
        return self.is_judged(result)

    def trial(self, at: int) -> Trial:
        return replace(super().trial(at), observes=True)

    def rate_for_claim(self, at: int) -> Rate:
        """A random value may be the same in a few runs, and then looks like a change."""
        seen = self.behaviours
        noisy = {x.line for each in seen.values() for x in each.lines if x.varies or not x.always}
        ends_vary = any(len(each.endings) > 1 for each in seen.values())
        for one, other in (
            (seen[low], seen[high]) for low, high in self.flips if at in (low, high)
        ):
            lines = {x.line for pair in unlike_lines(one.lines, other.lines) for x in pair if x}
            if lines <= noisy if end_alike(one, other) else ends_vary:
                return COIN
        return self.rate

    def prepare(self, result: TrialResult) -> TrialResult:
        outcomes = result.observed[0] if result.observed else ()
        if not any(each.observed and each.observed.too_long for each in outcomes):
            return result
        cell = replace(result.cell, verdict=Verdict.UNTESTABLE, detail=PRINTS_TOO_MUCH)
        return replace(result, cell=cell)

    def _tried_between(self, low: int, high: int) -> Collection[int]:
        return [at for at in range(low + 1, high) if at in self.results]

    def _past_the_ends(self) -> list[int]:
        """Where an end could not be run, the range that is known reaches as near it as it can."""
        judged, tried, found = sorted(self.behaviours), sorted(self.results), []
        for low, high in itertools.pairwise(tried) if judged else ():
            if high - low > 1 and (high == judged[0] or low == judged[-1]):
                found.append((low + high) // 2)
        return found
