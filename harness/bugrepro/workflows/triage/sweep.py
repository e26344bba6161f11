"""Runs a report's script as at a prompt over many releases. Its results only propose."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.search.flips import next_after
from bugrepro.symptoms.verdict import Reason
from bugrepro.workflows.axes.releases import ReleaseAxis
from bugrepro.workflows.survey import Survey

_AT_ONCE = 2


def at_prompt(trial: Trial) -> Trial:
    """pytest runs each test by itself already."""
    return replace(trial, observes=True, at_prompt=trial.case.tests is None).expecting(None)


def has_run(result: TrialResult) -> bool:
    return bool(result.fingerprint) and result.reason not in (Reason.FAULT, Reason.SHADOWED)


class Sweep(Survey):
    def __init__(
        self,
        axis: ReleaseAxis,
        start: int,
        quoted: Callable[[TrialResult], Hashable],
        *,
        hold: bool,
    ) -> None:
        """`quoted` tells which of the report's passages a result has."""
        super().__init__(axis, hold=hold)
        self.start, self._quoted, self.said = start, quoted, {}
        self._wanted: Callable[[], Sequence[int]] = list

    def to_first_change(self) -> None:
        """It runs no other release, however cheap."""
        while wanted := self._narrowing():
            if self.holding:
                self.holding.serves([at for at in self.untried if at > self.start])
            self.visit(wanted)
            held = (at for at in wanted if at in self.results and self.results[at].cell.held_from)
            self.visit([], checks=[at for at in held if not self.is_judged(self.results[at])])

    def over(self, positions: Sequence[int], is_found: Callable[[], bool]) -> None:
        self._wanted = lambda: (
            [] if is_found() else [at for at in positions if at not in self.results]
        )
        self.run()

    def choose(self) -> list[int]:
        return list(self._wanted()[:_AT_ONCE])

    def deciding(self, wanted: Sequence[int]) -> list[int]:
        return []

    def is_judged(self, result: TrialResult) -> bool:
        return has_run(result) and result.reason is not Reason.PROBE_FAILED

    def agree(self, one: TrialResult, other: TrialResult) -> bool:
        return self._quoted(one) == self._quoted(other)

    def can_test_forks(self, result: TrialResult) -> bool:
        return self.is_judged(result)

    def trial(self, at: int) -> Trial:
        return at_prompt(super().trial(at))

    def _narrowing(self) -> list[int]:
        later = [(low, high) for low, high in self.flips if low >= self.start]
        return next_after(self.start, *later[0], self.results) if later else []
