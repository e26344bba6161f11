"""Finds where a bug begins and ends along any axis."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.search.bisection import (
    Answer,
    Edge,
    backport_before,
    backport_positions,
    disputed_positions,
    edges,
    next_positions,
)
from bugrepro.support.errors import NoAnswer
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.axes.base import Axis
from bugrepro.workflows.survey import Survey

MAX_FAULTS = 6
ANSWERS = {Verdict.REPRODUCED: Answer.BAD, Verdict.PASSED: Answer.GOOD}


class Bisection(Survey):
    def __init__(
        self,
        axis: Axis[Any],
        start: int,
        first: TrialResult,
        *,
        hold: bool = False,
        fork: bool = True,
    ) -> None:
        """`first` is the result at the known-bad position, `start`."""
        super().__init__(axis, hold=hold, fork=fork)
        self.start = start
        self._branches = list(filter(None, map(axis.branch, axis.points)))
        self._limit = axis.limit(axis.points[start])
        self._claims = {at: ANSWERS[claim] for at, claim in self.said.items()}
        self.keep(start, first)

    @property
    def known(self) -> dict[int, Answer]:
        found = list(self.results.items())
        return {at: ANSWERS.get(result.cell.verdict, Answer.UNKNOWN) for at, result in found}

    def choose(self) -> list[int]:
        """Once the edges are narrow it looks for backports, and last at what the case disputes."""
        known = self.known
        if (wanted := self._narrowing()) or not self._branches:
            return wanted
        return backport_positions(known, self._branches) or disputed_positions(known, self._claims)

    def deciding(self, wanted: Sequence[int]) -> list[int]:
        narrow = (edge for edge in edges(self.known) if self._is_narrow(edge, wanted))
        return [at for edge in narrow for at in self._resting_on(edge)]

    def visit_good(self, at: int) -> TrialResult:
        """A point that is said to be good."""
        self.said[at] = Verdict.PASSED
        if self.holding:
            self.holding.serves(self.untried)
        self.visit([at])
        if self.results[at].cell.held_from and self.known[at] is not Answer.GOOD:
            self.visit([], checks=[at])
        return self.results[at]

    def finish(self, on_settled: Callable[[Edge], None], on_step: Callable[[], None]) -> None:
        """Searches until every edge is settled.

        `on_settled` hears of each closed edge once, and works beside the search's next step.
        """
        told: set[tuple[Edge, int, tuple[str | None, ...]]] = set()

        def between_steps() -> list[Callable[[], None]]:
            self._check_faults()
            on_step()
            runs = Risk.CLAIM.runs_without_the_bug(self.rate)
            settled = {
                (edge, runs, tuple(self.results[at].cell.held_from for at in edge.sides))
                for edge in edges(self.known)
                if edge.closed and self.is_settled(edge)
            }
            new = settled - told
            told.update(new)
            return [partial(on_settled, edge) for edge, _, _ in new]

        self.run(between_steps)
        if not edges(self.known):  # no position has the bug any more, not even the known-bad one
            cell = self.results[self.start].cell
            raise NoAnswer(f"run again, {cell.place} is {cell.verdict}: {cell.detail}")
        if (rate := self.rate).is_flaky:
            self.session.note(f"the bug showed in only {rate.sightings} of {rate.runs} runs")

    def is_settled(self, edge: Edge) -> bool:
        """Whether nothing is left to try between its sides, to confirm, or to check."""
        is_sure = self.is_sure_of(self._resting_on(edge))
        if self.holding and edge.closed and not edge.introduced:
            is_sure &= self.is_checked(self.size - 1) or not self.holding.waiting([self.size - 1])
        return is_sure and self._is_narrow(edge, self._narrowing())

    def sides(self, edge: Edge) -> tuple[list[Trial], list[TrialResult]]:
        """Of a closed edge: the trials for swaps, and the results. The earlier side is first."""
        return list(map(self.trial, edge.sides)), [self.results[at] for at in edge.sides]

    def backport_before(self, edge: Edge) -> int | None:
        return backport_before(edge, self.known, self._branches)

    def miss_chance(self, edge: Edge) -> float | None:
        """That the good side has the bug too. None for a bug that showed every time."""
        if edge.good is None or not self.rate.is_flaky:
            return None
        return self.rate.chance_to_miss(self.results[edge.good].cell.runs)

    def _narrowing(self) -> list[int]:
        return next_positions(self.known, self.size, self.start, self._limit, self.axis.likely)

    def _is_narrow(self, edge: Edge, wanted: Sequence[int]) -> bool:
        return not any(at in edge.between(self.size) for at in wanted)

    def _resting_on(self, edge: Edge) -> list[int]:
        """One lucky pass must not place a boundary, nor one odd failure widen it."""
        between = edge.between(self.size)
        next_to_bad = between[-1:] if edge.introduced else between[:1]
        odd = [
            at
            for at in next_to_bad
            if (found := self.results.get(at))
            and found.cell.verdict in (Verdict.DIFFERENT, Verdict.FLAKY)
        ]
        return [*edge.sides, *odd] if edge.closed else odd

    def _check_faults(self) -> None:
        faults = [each.cell for each in self.results.values() if each.cell.transient]
        if len(faults) >= MAX_FAULTS:
            raise NoAnswer(
                f"{len(faults)} cells failed with faults, the last with: {faults[-1].detail}"
            )
