"""Probes the points of an axis, and confirms those that decide the answer."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from bugrepro.execution.trial import Forking, Trial, TrialResult
from bugrepro.search.flips import coarse_to_fine, flips
from bugrepro.support.scheduling import meanwhile, together
from bugrepro.symptoms.odds import Rate, Risk
from bugrepro.symptoms.verdict import JUDGED, Verdict
from bugrepro.workflows.axes.base import Axis
from bugrepro.workflows.axes.releases import ReleaseAxis
from bugrepro.workflows.survey.holding import Holding

# With a script that takes longer than this for a probe, no release is cheap.
_CHEAP_SECONDS = 10


class Survey(ABC):
    """A position, `at`, is an index into the axis's points. `results` has the latest of each.

    Every release that costs only a layer is probed. A subclass chooses among the others.
    """

    side_risk = Risk.CLAIM  # of the results on which the answer rests

    def __init__(self, axis: Axis[Any], *, hold: bool, fork: bool = True) -> None:
        self.axis, self.session, self.size = axis, axis.session, len(axis.points)
        self.results: dict[int, TrialResult] = {}
        # What the user or the case says. A held result that differs from it is checked.
        self.said = {at: claim for at, claim in enumerate(map(axis.claim, axis.points)) if claim}
        # Time and memory are compared with a release in its own environment.
        holds = hold and not axis.case.is_measured
        self.holding = Holding(axis) if holds and isinstance(axis, ReleaseAxis) else None
        self.rate_elsewhere = Rate()  # of the same bug, in runs that `results` lacks
        # None until a fork was compared with a fresh process.
        self._forks_work: bool | None = None if fork else False
        self._variables_set: set[tuple[str, str]] = set()  # by the code that ran in that fork
        self._confirmed: dict[int, int] = {}  # with the clean runs that were asked for then
        self._not_in_forks: dict[int, Risk] = {}
        self._once_a_side: set[int] = set()  # of a flip between held results that were dropped

    @abstractmethod
    def choose(self) -> list[int]:
        """The untried positions to run next. None, once the answer is as narrow as it gets."""

    @abstractmethod
    def deciding(self, wanted: Sequence[int]) -> list[int]:
        """The positions on which the answer rests, whatever the `wanted` ones will show."""

    def first_spans(self) -> Sequence[range]:
        """The positions whose answers are wanted before the others, the most wanted first."""
        return ()

    def is_judged(self, result: TrialResult) -> bool:
        return result.cell.verdict in JUDGED

    def agree(self, one: TrialResult, other: TrialResult) -> bool:
        return one.cell.verdict is other.cell.verdict

    def can_test_forks(self, result: TrialResult) -> bool:
        """A bug that shows only in a fresh process is searched in fresh processes."""
        return result.cell.verdict is Verdict.REPRODUCED

    def trial(self, at: int) -> Trial:
        """In its own environment. A search finds out; it is `matrix` that checks claims."""
        return replace(self.axis.trial(self.axis.points[at]), rate=self.rate).expecting(None)

    def rate_for_claim(self, at: int) -> Rate:
        return self.rate

    def prepare(self, result: TrialResult) -> TrialResult:
        """Each result passes through this as it comes."""
        return result

    @property
    def rate(self) -> Rate:
        fresh = (each.rate for each in list(self.results.values()) if not each.cell.forked)
        return Rate.over([self.rate_elsewhere, *fresh])

    @property
    def untried(self) -> list[int]:
        return [at for at in range(self.size) if at not in self.results]

    @property
    def flips(self) -> list[tuple[int, int]]:
        known = dict(self.results)
        judged = [at for at in known if self.is_judged(known[at])]
        return flips(judged, lambda low, high: self.agree(known[low], known[high]))

    def run(self, on_step: Callable[[], Sequence[Callable[[], None]]] = list) -> None:
        """Until nothing is left to probe, confirm or check.

        `on_step` is called between steps, and may return work to do beside the next.
        """
        while True:
            wanted, again, checks = self._next_step()
            if not ((beside := on_step()) or wanted or again or checks):
                return
            self.visit(wanted, again, checks, beside)

    def visit(
        self,
        positions: Sequence[int],
        again: Sequence[int] = (),
        checks: Sequence[int] = (),
        beside: Sequence[Callable[[], None]] = (),
    ) -> None:
        """Probes `positions`, confirms `again`, and runs `checks` in their own environments."""
        asked = {at: self._probe(at) for at in positions} | {at: self._claim(at) for at in again}
        needed = {at: self._clean_runs(asked[at]) for at in again}
        trials = [*map(self.trial, checks), *asked.values()]
        places = {trial.location.point: at for at, trial in asked.items()}
        in_own = {trial.location.point for trial in trials[: len(checks)]}
        found: list[TrialResult] = []

        def keep(result: TrialResult) -> None:
            if result.cell.held_from or result.cell.point not in in_own:
                self.keep(at := places[result.cell.point], result)
                self._confirmed |= {at: needed[at]} if at in needed else {}

        def run_trials() -> None:
            found.extend(self.session.run_tasks(list(map(self.axis.task, trials)), keep))

        if self.axis.case.is_measured or not beside:
            for work in (*beside, run_trials):  # in turn, or they would disturb each other
                work()
        else:
            together([*beside, run_trials])
        # Results are dropped only now that nothing else reads them.
        if self._forks_work is False or self.rate.is_flaky:
            self.forget([at for at, each in self.results.items() if each.cell.forked])
        for at, result in zip(checks, found, strict=False):
            self._take_check(at, self.prepare(result))

    def visit_in_own_environment(self, at: int) -> TrialResult:
        if self.holding:
            self.holding.exclude(at)
        if at not in self.results:
            self.visit([at])
        return self.results[at]

    def keep(self, at: int, result: TrialResult) -> None:
        result, earlier = self.prepare(result), self.results.get(at)
        if earlier and self._refutes_fork(earlier, result):
            self._forks_work = False
            if earlier.cell.sightings:  # it may be flaky, and then a few passes mean little
                self._not_in_forks[at] = Risk.FIX
            return  # it is forgotten with the other forks, and then run anew
        if result.cell.forked and _variables_of(result) - self._variables_set:
            # They came too late for what the parent had imported.
            self._not_in_forks[at] = Risk.PROBE
            return
        is_reversed = earlier and {earlier.cell.verdict, result.cell.verdict} == {*JUDGED}
        if earlier and is_reversed and not result.rate.is_flaky:
            # The later runs need not include the earlier, and together they show a flaky bug.
            both = Rate(
                earlier.rate.sightings + result.rate.sightings, earlier.rate.runs + result.rate.runs
            )
            self.rate_elsewhere = Rate.over([self.rate_elsewhere, both])
        if earlier:
            self.session.results.cells.remove(earlier.cell)
        self.results[at] = result
        self._confirmed.pop(at, None)
        self.session.record(result)
        if self.holding and not result.cell.held_from:
            self.holding.offer_base(at, result)

    def forget(self, positions: Collection[int]) -> None:
        for at in positions:
            self.session.results.cells.remove(self.results.pop(at).cell)
            self._confirmed.pop(at, None)

    def is_sure_of(self, positions: Sequence[int]) -> bool:
        """Whether none of them is still to be confirmed or checked."""
        return not (self._to_confirm(positions) or {*positions} & {*self._to_check()})

    def is_checked(self, at: int) -> bool:
        return at in self.results and at not in self._to_check()

    def _next_step(self) -> tuple[list[int], list[int], list[int]]:
        """What to probe, confirm and check, in the first span that has anything left."""
        steps = map(self._next_step_in, (*self.first_spans(), range(self.size)))
        return next((step for step in steps if any(step)), ([], [], []))

    def _next_step_in(self, span: range) -> tuple[list[int], list[int], list[int]]:
        """Flips come first, and then the other cheap points."""

        def within(positions: Iterable[int]) -> list[int]:
            return [at for at in positions if at in span]

        cheap, wanted = within(self.cheap_positions()), self.choose()
        checks = within(self._to_check())
        if not cheap:
            sides = sorted(self._once_a_side - self.results.keys())
            wanted = within(sides) or within(self._next_base()) or wanted
            return within(wanted), self._to_confirm(within(self.deciding(wanted))), checks
        deciding = within(self.deciding(wanted))
        again = self._to_confirm(deciding)
        urgent = {*deciding, self.size - 1, *(at for a, b in self.flips for at in range(a + 1, b))}
        checks = [at for at in checks if at in urgent]
        wanted = [at for at in wanted if at in cheap]
        return wanted if wanted or again or checks else cheap, again, checks

    def cheap_positions(self) -> list[int]:
        if not self.holding:
            return []
        served = self.holding.serves(self.untried)
        return coarse_to_fine(served) if self._is_cheap else []

    def _next_base(self) -> list[int]:
        return self.holding.next_base(self.results) if self.holding and self._is_cheap else []

    @property
    def _is_cheap(self) -> bool:
        """By the quickest run that showed the bug, since the first one also compiles."""
        cells = [each.cell for each in self.results.values() if self.can_test_forks(each)]
        seconds = min((cell.seconds / cell.runs for cell in cells if cell.runs), default=0)
        runs = Risk.PROBE.runs_without_the_bug(self.rate, self._repeat)
        hangs = any(each.capture().hang_seconds for each in self.axis.case.symptoms)
        return runs * seconds <= _CHEAP_SECONDS and not hangs

    def _probe(self, at: int) -> Trial:
        trial, layer = self.trial(at), self.axis.layer
        if held := self.holding and self.holding.held(at, trial):
            trial, layer = held
        if at in self._not_in_forks:
            return trial.at_risk(self._not_in_forks[at])
        return replace(trial, forking=Forking(layer)) if layer and self._may_fork() else trial

    def _claim(self, at: int) -> Trial:
        """It stays in the environment that it had."""
        trial, cell = self.trial(at), self.results[at].cell
        if cell.held_from and self.holding and (held := self.holding.held(at, trial)):
            trial = held[0]
        return replace(trial, risk=self.side_risk, rate=self.rate_for_claim(at))

    def _may_fork(self) -> bool:
        """Only once a fork has done what a fresh process did."""
        fresh = (at for at, each in self.results.items() if self.can_test_forks(each))
        if self._forks_work is None and (at := next(fresh, None)) is not None:
            own = self.results[at]
            layer = self.axis.layer or (self.axis.points[at].distribution,)
            trial = replace(self.trial(at), lock=own.lock, forking=Forking(layer))
            tasks = [self.axis.task(trial)] if self.session.engine.may_fork(trial) else []
            found = list(map(self.prepare, self.session.run_tasks(tasks)))
            self._forks_work = any(self._does_the_same(own, each) for each in found)
            self._variables_set = {pair for each in found for pair in _variables_of(each)}
        return bool(self._forks_work)

    def _refutes_fork(self, earlier: TrialResult, result: TrialResult) -> bool:
        is_its_check = earlier.cell.forked and earlier.lock == result.lock
        return is_its_check and not (result.cell.transient or self._does_the_same(earlier, result))

    def _does_the_same(self, one: TrialResult, other: TrialResult) -> bool:
        if self.is_judged(one) and self.is_judged(other):
            return self.agree(one, other)
        return one.cell.verdict is other.cell.verdict

    def _to_confirm(self, positions: Sequence[int]) -> list[int]:
        if self.axis.case.is_measured:
            return []  # each cell has had its rounds
        needed = {at: self._clean_runs(self._claim(at)) for at in positions}
        return sorted(at for at in needed if self._confirmed.get(at, 0) < needed[at])

    def _clean_runs(self, trial: Trial) -> int:
        return trial.risk.runs_without_the_bug(trial.rate, self._repeat)

    @property
    def _repeat(self) -> int:
        return self.session.engine.repeat(self.axis.case)

    def _to_check(self) -> list[int]:
        if not self.holding:
            return []
        results = dict(self.results)
        found = set(self.holding.sides_to_check(results, self.flips))
        if not self._is_cheap or not self.holding.waiting(self.untried):
            found.update(self.holding.others_to_check(results, self.said, self._does_the_same))
        return sorted(found)

    def _take_check(self, at: int, own: TrialResult) -> None:
        assert self.holding
        if at not in self.results or not self.results[at].cell.held_from:
            return  # another check has outdated it, and its own result is stored
        replaces, outdated = self.holding.take_check(at, own, self.results, self.flips, self.agree)
        if replaces or own.cell.transient:
            self._once_a_side |= {side for pair in self.flips for side in pair if side in outdated}
            self.forget([at, *outdated])
            self.keep(at, own)


def _variables_of(result: TrialResult) -> set[tuple[str, str]]:
    return set(result.outcome.variables_set.items()) if result.outcome else set()


@contextlib.contextmanager
def newest_meanwhile(axis: Axis[Any], *, hold: bool) -> Iterator[None]:
    """Runs the newest release in its own environment, so that its check is ready when needed."""

    def run() -> None:
        has_room = axis.session.engine.settings.jobs > 1 and not axis.case.is_measured
        if hold and has_room and isinstance(axis, ReleaseAxis) and axis.points[-1].is_pure:
            axis.session.run_tasks([axis.task(axis.trial(axis.points[-1]))])

    with meanwhile(run) as work:
        yield
        work.cancel()
