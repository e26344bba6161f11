"""What follows a reproduction, in order of use: from the newest release to other backends."""

import contextlib
import functools
import time
from collections.abc import Sequence
from dataclasses import replace
from textwrap import shorten

from bugrepro.environments.planning.pythons import released
from bugrepro.environments.planning.releases import Release
from bugrepro.execution.trial import TrialResult
from bugrepro.results.model import Boundary, Cell, Reduction, Results
from bugrepro.results.ranges import in_stretches, spans
from bugrepro.search.flips import next_after
from bugrepro.support.cancellation import time_limit
from bugrepro.support.errors import NoAnswer, OutOfTime, TransientError, Untestable, UsageError
from bugrepro.support.scheduling import together
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.verdict import Verdict
from bugrepro.symptoms.wording import Likeness
from bugrepro.workflows.axes.nightlies import NightlyAxis, nightly_axis
from bugrepro.workflows.batches import can_take_inputs
from bugrepro.workflows.bisect.bisection import Bisection
from bugrepro.workflows.bisect.boundaries import Boundaries
from bugrepro.workflows.inputs.trigger import CHECKS, TriggerSearch
from bugrepro.workflows.reduce.draft import lines_of_code
from bugrepro.workflows.reduce.reducer import Reducer
from bugrepro.workflows.reduce.workflow import unplaced
from bugrepro.workflows.triage.attempts import Attempts
from bugrepro.workflows.triage.lists import search_lists
from bugrepro.workflows.triage.releases import oldest_worth_trying
from bugrepro.workflows.triage.reproducing import Reproduction

NEWEST = "finish checking the newest release"
BOUNDARIES = "finish the search for where it began and ended"
LISTS = "search between the two lists of packages"
PYTHONS = "run it on later Pythons"
NIGHTLY = "run the newest nightly"
CODE = "find the changed code"
REDUCTION = "finish shrinking the script"
TRIGGER = "find which inputs show it"
BACKENDS = "run the other backends"
_SHARE_OF_A_STEP = 0.7  # of the time that is left, for a step that could use it all up
_SECONDS_FOR_THE_TRIGGER = 60
_SHORT_SCRIPT_LINES = 3


class _FixFirst(Bisection):
    """Where it ended matters more than where it began, and is seldom far from the report."""

    minds_wording = False  # as in a report about a message

    def prepare(self, result: TrialResult) -> TrialResult:
        """An assertion that fails in other words may fail for a new reason."""
        cell, is_check = result.cell, result.outcome and result.outcome.kind == "AssertionError"
        is_reworded = cell.near_match == Likeness.REWORDED.value
        if not ((cell.near_match and self.minds_wording) or (is_reworded and is_check)):
            return result
        cell = replace(
            cell, verdict=Verdict.DIFFERENT, detail=cell.seen, sightings=0, near_match=""
        )
        return replace(result, cell=cell)

    def stop_at(self, oldest: int) -> None:
        if self._limit:
            self._limit = replace(self._limit, oldest=max(self._limit.oldest, oldest))

    def first_spans(self) -> list[range]:
        ends = [range(low, high + 1) for low, high in self.flips if low >= self.start]
        return [*ends[:1], range(self.start, self.size)]

    def choose(self) -> list[int]:
        wanted = super().choose()
        for low, high in self.flips:
            if low >= self.start and (inside := [at for at in wanted if low < at < high]):
                nearer = next_after(self.start, low, high, self.results)
                return [*nearer, *(at for at in wanted if at not in inside)]
        return wanted


class Following:
    """Each step takes itself off `undone`, so that a stop or a fault loses nothing."""

    def __init__(self, attempts: Attempts, found: Reproduction) -> None:
        self.attempts, self.found, self.session = attempts, found, attempts.session
        own, self.good = found.attempt.release, attempts.releases.good
        self.axis = axis = attempts.axis_over(found.attempt, found.axis)
        is_nightly = isinstance(axis, NightlyAxis)
        self.newest = axis.points[-1]
        hold = attempts.options.holds and not (is_nightly or attempts.options.quick)
        self.bisection = _FixFirst(axis, axis.points.index(own), found.result, hold=hold)
        self.bisection.minds_wording = attempts.reading.speaks_of("wording")
        self.bisection.stop_at(oldest_worth_trying(axis.points, self.bisection.start))
        self.boundaries = Boundaries(self.bisection)
        self.further: list[Cell] = []  # on the nightly, and on other backends
        self.between_lists = Results()
        self.remarks: list[str] = []
        self.doubt = ""  # why what the search found cannot be relied on
        self.faults: list[str] = []  # each has left a step undone
        wanted = {
            NEWEST: True,
            LISTS: bool(attempts.reading.lists) and not axis.case.is_measured,
            BOUNDARIES: True,
            PYTHONS: bool(axis.history.spec.preferred_python),
            NIGHTLY: bool(attempts.profile.nightlies and not is_nightly),
            CODE: True,
            REDUCTION: True,
            TRIGGER: attempts.options.examples != 0 and can_take_inputs(axis.case),
            BACKENDS: bool(attempts.backends()),
        }
        self.undone = [NEWEST] if attempts.options.quick else [n for n in wanted if wanted[n]]

    @property
    def on_newest(self) -> TrialResult | None:
        return None if NEWEST in self.undone else self.result_on(self.newest)

    def result_on(self, release: Release | None) -> TrialResult | None:
        is_there = release and release in self.axis.points
        return (
            self.bisection.results.get(self.axis.points.index(release))
            if release and is_there
            else None
        )

    @property
    def end(self) -> tuple[int, int] | None:
        """The last position with the reported behaviour, and the next one that could be judged."""
        known = dict(self.bisection.results)
        judged = [at for at in sorted(known) if known[at].cell.verdict is not Verdict.UNTESTABLE]
        last = max(
            (at for at in judged if known[at].cell.verdict is Verdict.REPRODUCED), default=None
        )
        later = [at for at in judged if last is not None and at > last]
        return (last, later[0]) if later and last is not None else None

    def run(self, deadline: float) -> None:
        """The deadline is by time.monotonic()."""
        self.deadline = deadline
        steps = {
            NEWEST: self._newest,
            LISTS: self._lists,
            BOUNDARIES: self._search,
            PYTHONS: self._pythons,
            NIGHTLY: self._nightly,
            CODE: self._explain,
            REDUCTION: self._reduce,
            TRIGGER: self._trigger,
            BACKENDS: self._backends,
        }

        def take(*names: str) -> None:
            for name in (each for each in names if each in self.undone):
                try:
                    with contextlib.suppress(OutOfTime):
                        steps[name]()
                        self.undone.remove(name)
                except TransientError as fault:
                    self.faults.append(f"Could not {name}: {fault}")

        take(NEWEST, LISTS, BOUNDARIES, PYTHONS, NIGHTLY)
        if self._works_side_by_side:
            # Each of these often has one script to run, and would leave the other cores idle.
            lines = (CODE, BACKENDS), (REDUCTION, TRIGGER)
            together([functools.partial(take, *names) for names in lines])
        else:
            take(CODE, REDUCTION, TRIGGER, BACKENDS)

    def keep(self) -> None:
        results, axis, found = self.session.results, self.axis, self.bisection.results
        runs = ((found[at].cell, found[at].fingerprint) for at in sorted(found))
        results.cells = [*in_stretches(runs), *self.further]
        results.axes = [replace(axis.info(), open_ends=self.boundaries.open_ends)]
        results.boundaries = [*(results.boundaries or ()), *self._other_end()] or None
        if not isinstance(axis, NightlyAxis):
            verdicts = {axis.points[at].version: each.cell.verdict for at, each in found.items()}
            versions = [release.version for release in axis.points]
            results.ranges = spans(axis.case.name, axis.history, versions, verdicts)

    def _other_end(self) -> Sequence[Boundary]:
        """Where it ended with no pass, which a bisection knows nothing of."""
        known, names = self.bisection.results, self.boundaries.names
        if (
            not self.end
            or known[self.end[1]].cell.verdict is Verdict.PASSED
            or self.attempts.options.quick
        ):
            return []
        low, high = self.end
        skipped = tuple(names[at] for at in range(low + 1, high) if at in known)
        found = replace(self.boundaries.blank, kind="changed", before=names[low], after=names[high])
        untried = high - low - 1 - len(skipped)
        return [replace(found, skipped=skipped, untried=untried, bad_side="before")]

    @property
    def _works_side_by_side(self) -> bool:
        return self.session.engine.settings.jobs > 1 and not self.axis.case.is_measured

    def _share(self) -> float:
        return _SHARE_OF_A_STEP * (self.deadline - time.monotonic())

    def _newest(self) -> None:
        bisection, at = self.bisection, self.axis.points.index(self.newest)
        cell = bisection.visit_in_own_environment(at).cell
        if cell.verdict is not Verdict.REPRODUCED and not self.axis.case.is_measured:
            bisection.visit([], again=[at])
        verdict = bisection.results[at].cell.verdict
        if verdict is not Verdict.REPRODUCED:
            self.undone = [name for name in self.undone if name not in (PYTHONS, NIGHTLY)]
        self.session.reporter.note(f"on the newest release, {cell.point}: {verdict}")

    def _lists(self) -> None:
        try:
            with time_limit(self._share()):
                search_lists(self.attempts, self.found.axis.case, self.between_lists)
        except (OutOfTime, TransientError):
            raise
        except (NoAnswer, Untestable, UsageError) as reason:
            said = shorten(str(reason), 400)
            self.remarks.append(f"The search between the two lists gave no answer: {said}")

    def _search(self) -> None:
        try:
            if self.good in self.axis.points and self.good and not self.result_on(self.good):
                self.bisection.visit_good(self.axis.points.index(self.good))
            self.boundaries.search()
            self.boundaries.exit_code()
        except OutOfTime:
            raise
        except NoAnswer as reason:
            self.doubt = str(reason)

    def _pythons(self) -> None:
        """The newest release may have it only on the reporter's Python."""
        result, trial = self.on_newest, self.axis.trial(self.newest).at_risk(Risk.CLAIM)
        if not (result and result.lock):
            return
        usual = self.session.lock_of(
            replace(trial, spec=replace(trial.spec, preferred_python=None))
        )
        own = result.lock.python
        pythons = self.session.engine.planner.pythons(trial.spec, self.newest)
        later = [
            each for each in pythons if released(own) < released(each) <= released(usual.python)
        ]

        def passes(python: str) -> bool:
            on_it = replace(trial, spec=replace(trial.spec, python=python))
            return self.session.run_swaps([on_it])[0].cell.verdict is Verdict.PASSED

        if later and passes(later[-1]):
            self.remarks.append(
                f"It depends on Python: {result.cell.place} has it on Python {own}, and "
                f"Python {next(filter(passes, later))} ends it."
            )

    def _nightly(self) -> None:
        with contextlib.suppress(NoAnswer):
            axis = nightly_axis(self.axis)
            for build in axis.since(self.newest)[-1:]:
                trial = replace(axis.trial(build), rate=self.bisection.rate)
                self.further.append(self.session.run_trials([trial], record=False)[0].cell)
                self.session.reporter.finished(self.further[-1])

    def _explain(self) -> None:
        with time_limit(self._share()):
            if not self.doubt:
                self.boundaries.explain()

    def _sides(self) -> list[int]:
        """The reported release, and the nearest good one if there is one."""
        found, start, case = self.bisection.results, self.bisection.start, self.axis.case
        good = [at for at in found if found[at].cell.verdict is Verdict.PASSED and case.knows_right]
        return [start, *sorted(good, key=lambda at: abs(at - start))[:1]]

    def _trigger(self) -> None:
        if self.doubt:
            return
        bisection, options, sides = self.bisection, self.attempts.options, self._sides()
        bad, *good = (replace(bisection.trial(at), lock=bisection.results[at].lock) for at in sides)
        try:
            search = TriggerSearch(self.session, bad, self.found.result, good)
            seconds = min(self._share(), _SECONDS_FOR_THE_TRIGGER)
            found = search.run(options.examples or CHECKS, options.seed or 0, seconds)
        except (OutOfTime, TransientError):
            raise
        except (NoAnswer, Untestable) as reason:
            self.session.reporter.note(f"no other inputs were tried: {reason}")
            return
        self.session.results.trigger = found

    def _reduce(self) -> None:
        bisection, found, sides = self.bisection, self.bisection.results, self._sides()
        if self.doubt or lines_of_code(self.found.attempt.script.text) <= _SHORT_SCRIPT_LINES:
            return

        def keep(best: Reduction) -> None:
            if best.confirmed and best.lines_after < best.lines_before:
                self.session.results.reduction = best

        try:
            trials = unplaced([bisection.trial(at) for at in sides])
            reducer = Reducer(self.session, trials, [found[at] for at in sides], keep)
            reducer.run(self.deadline)
        except (OutOfTime, TransientError):
            raise
        except (NoAnswer, Untestable) as reason:
            self.session.note(f"the script was not reduced: {reason}")
            return
        if not reducer.best.finished:
            raise OutOfTime

    def _backends(self) -> None:
        attempts, spec = self.attempts, self.axis.history.spec
        own = attempts.profile.variables(spec)
        variants = [
            dict(choice)
            for choice in attempts.backends()
            for name, value in choice
            if value != own.get(name, attempts.profile.backends[name][0])
        ]
        trials = [self.axis.varied(each).trial(self.found.attempt.release) for each in variants]
        tasks = [self.session.cell_task(replace(each, rate=self.bisection.rate)) for each in trials]
        self.session.run_tasks(
            tasks, lambda result: self.further.append(self._on_a_backend(result))
        )

    def _on_a_backend(self, result: TrialResult) -> Cell:
        """Each words its errors in its own way, and a script may be written for just one."""
        cell, own = result.cell, self.found.result
        if cell.verdict is not Verdict.DIFFERENT or not (
            result.fingerprint and result.outcome and own.outcome
        ):
            return cell
        script = result.fingerprint.script
        if result.outcome.finished:
            return cell
        if not script.package_frames(result.outcome):
            return replace(cell, verdict=Verdict.UNTESTABLE)
        if own.outcome.finished or script.path(result.outcome) != script.path(own.outcome):
            return cell
        return replace(
            cell, verdict=Verdict.REPRODUCED, near_match="it fails there in its own words"
        )
