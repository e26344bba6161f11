"""What follows a reproduction: the newest release, the nightly, boundaries and backends."""

import contextlib
import functools
import time
from dataclasses import replace

from bugrepro.environments.planning.releases import Release
from bugrepro.execution.trial import TrialResult
from bugrepro.issues.cues import Side
from bugrepro.issues.quoted_output import QuotedOutput
from bugrepro.results.model import Cell, Reduction
from bugrepro.results.ranges import in_stretches, spans
from bugrepro.support.cancellation import time_limit
from bugrepro.support.errors import NoAnswer, OutOfTime, TransientError, Untestable
from bugrepro.support.scheduling import together
from bugrepro.symptoms.symptom import Observation
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.axes.nightlies import NightlyAxis, nightly_axis
from bugrepro.workflows.bisect.bisection import Bisection
from bugrepro.workflows.bisect.boundaries import Boundaries
from bugrepro.workflows.compare.comparison import Comparison
from bugrepro.workflows.compare.workflow import keep_findings
from bugrepro.workflows.reduce.draft import lines_of_code
from bugrepro.workflows.reduce.reducer import Reducer
from bugrepro.workflows.reduce.workflow import unplaced
from bugrepro.workflows.triage.attempts import Attempts
from bugrepro.workflows.triage.matching import JudgedAttempt

NEWEST = "finish checking the newest release"
NIGHTLY = "run the newest nightly"
BOUNDARIES = "finish the search for where it began and ended"
BACKENDS = "run the other backends"
CODE = "find the changed code"
REDUCTION = "finish shrinking the script"
# The search could use any budget up, and would leave nothing for the step after it.
_SECONDS_FOR_BACKENDS = 75
_SHARE_FOR_CODE = 0.7
_SHORT_SCRIPT_LINES = 3


class Following:
    """Each step takes itself off `undone`, so that a stop or a fault loses nothing."""

    def __init__(self, attempts: Attempts, match: JudgedAttempt) -> None:
        self.attempts, self.match = attempts, match
        self.session, self.good = attempts.session, attempts.good_release()
        own, axis = match.attempt.release, match.axis
        if not isinstance(axis, NightlyAxis):
            last = max(own.version, attempts.finals[-1].version)
            later = [r for r in attempts.usable if r.version > last] * (last.is_prerelease)
            named = {*attempts.finals, *later, own, *filter(None, [self.good])}
            points = sorted(named, key=axis.order)
            axis = replace(axis, chosen=points)
        self.axis = axis
        self.newest: Release = next(r for r in reversed(axis.points) if not r.yanked or r == own)
        hold = attempts.options.date != "release" and not isinstance(axis, NightlyAxis)
        self.bisection = Bisection(axis, axis.points.index(own), match.result, hold=hold)
        self.boundaries = Boundaries(self.bisection)
        self.nightly: Cell | None = None
        self.backends: list[Cell] = []
        self.unexpected = ""  # what the newest release prints, if the report expects another thing
        self.doubt = ""  # why what the search found cannot be relied on
        self.faults: list[str] = []  # each has left a step undone
        has_nightlies = attempts.profile.nightlies and not isinstance(axis, NightlyAxis)
        self.undone = [NEWEST, *[NIGHTLY] * bool(has_nightlies), BOUNDARIES]
        self.undone += [BACKENDS] * bool(attempts.backends())
        self.undone += [CODE, REDUCTION]

    @property
    def newest_result(self) -> TrialResult | None:
        found = self.bisection.results.get(self.axis.points.index(self.newest))
        return None if NEWEST in self.undone else found

    @property
    def on_newest(self) -> Cell | None:
        return self.newest_result.cell if self.newest_result else None

    @property
    def newest_ending(self) -> str | None:
        """The exception's class or the signal, if the script fails there in another way."""
        outcome = self.newest_result and self.newest_result.outcome
        if not outcome or not (
            name := outcome.exception.name if outcome.exception else outcome.signal
        ):
            return None
        own = self.match.result.outcome
        return f"another {name}" if own and own.exception and own.exception.name == name else name

    @property
    def on_good(self) -> Cell | None:
        at = self.axis.points.index(self.good) if self.good in self.axis.points else None
        return found.cell if at is not None and (found := self.bisection.results.get(at)) else None

    def run(self, deadline: float) -> None:
        """The deadline is by time.monotonic()."""
        self.deadline = deadline
        steps = {
            NEWEST: self._newest,
            NIGHTLY: self._nightly,
            BOUNDARIES: self._search,
            BACKENDS: self._backends,
            CODE: self._explain,
            REDUCTION: self._reduce,
        }

        def take(*names: str) -> None:
            for name in filter(self.undone.__contains__, names):
                try:
                    with contextlib.suppress(OutOfTime):
                        steps[name]()
                        self.undone.remove(name)
                except TransientError as fault:
                    self.faults.append(f"Could not {name}: {fault}")

        take(NEWEST)
        if not self._works_side_by_side:
            take(NIGHTLY, BOUNDARIES, BACKENDS, CODE, REDUCTION)
            return
        # Each of these often has one script to run, and would leave the other cores idle.
        together([functools.partial(take, BOUNDARIES), functools.partial(take, NIGHTLY, BACKENDS)])
        together([functools.partial(take, CODE), functools.partial(take, REDUCTION)])

    def keep(self) -> None:
        results, axis, found = self.session.results, self.axis, self.bisection.results
        further = [*filter(None, [self.nightly]), *self.backends]
        runs = ((found[at].cell, found[at].fingerprint) for at in sorted(found))
        results.cells = [*in_stretches(runs), *further]
        results.axes = [replace(axis.info(), open_ends=self.boundaries.open_ends)]
        if not isinstance(axis, NightlyAxis):
            verdicts = {axis.points[at].version: each.cell.verdict for at, each in found.items()}
            versions = [release.version for release in axis.points]
            results.ranges = spans(axis.case.name, axis.history, versions, verdicts)

    @property
    def _works_side_by_side(self) -> bool:
        return self.session.engine.settings.jobs > 1 and not self.axis.case.is_measured

    def _newest(self) -> None:
        bisection, at = self.bisection, self.axis.points.index(self.newest)
        cell = bisection.visit_in_own_environment(at).cell
        if cell.verdict is Verdict.PASSED and not self.axis.case.is_measured:
            self.session.reporter.note(
                f"on the newest release, {cell.point}: passed so far; running it again"
            )
            bisection.visit([], again=[at])
        cell = bisection.results[at].cell
        if cell.verdict is Verdict.PASSED and not any(
            isinstance(each, Observation) for each in self.axis.case.symptoms
        ):
            self._check_output()
        self.session.reporter.note(f"on the newest release, {cell.point}: {cell.verdict}")

    def _check_output(self) -> None:
        """A script that no longer fails may still print something wrong."""
        quotes = self.attempts.reading.quotes_about(self.match.attempt.script)
        if expected := [each for each in quotes if each.side is Side.GOOD]:
            trial = replace(self.axis.trial(self.newest), observes=True)
            if behaviour := self.session.run_trials([trial], record=False)[0].behaviour:
                unlike = QuotedOutput(expected, behaviour).right.unlike
                self.unexpected = unlike[0][1].text if unlike else ""

    def _nightly(self) -> None:
        with contextlib.suppress(NoAnswer):
            axis = nightly_axis(self.axis)
            for build in axis.since(self.newest)[-1:]:
                trial = replace(axis.trial(build), rate=self.bisection.rate)
                self.nightly = self.session.run_trials([trial], record=False)[0].cell
                self.session.reporter.finished(self.nightly)

    def _search(self) -> None:
        left = self.deadline - time.monotonic()
        must_share = BACKENDS in self.undone and not self._works_side_by_side
        with time_limit(left - min(_SECONDS_FOR_BACKENDS, left / 4) if must_share else None):
            try:
                if self.good in self.axis.points and self.good and not self.on_good:
                    self.bisection.visit_good(self.axis.points.index(self.good))
                self.boundaries.search()
                self.boundaries.exit_code()
            except OutOfTime:
                raise
            except NoAnswer as reason:
                self.doubt = str(reason)

    def _explain(self) -> None:
        # Each of the last two steps could use up what is left.
        share = _SHARE_FOR_CODE * (self.deadline - time.monotonic())
        with time_limit(None if self._works_side_by_side else share):
            if not self.doubt:
                self.boundaries.explain()

    def _reduce(self) -> None:
        bisection, case = self.bisection, self.axis.case
        found, start = bisection.results, bisection.start
        good = [at for at in found if found[at].cell.verdict is Verdict.PASSED and case.knows_right]
        sides = [start, *sorted(good, key=lambda at: abs(at - start))[:1]]
        if self.doubt or lines_of_code(self.match.attempt.script.text) <= _SHORT_SCRIPT_LINES:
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
        trials = [self.axis.varied(each).trial(self.match.attempt.release) for each in variants]
        tasks = [self.session.cell_task(replace(each, rate=self.bisection.rate)) for each in trials]
        self.session.run_tasks(tasks, lambda result: self.backends.append(result.cell))


def compare_releases(attempts: Attempts, match: JudgedAttempt) -> None:
    """Where nothing says what is wrong: what the script does from the reported release on."""
    named = [match.attempt.release, *filter(None, [attempts.good_release()])]
    start = min(each.version for each in named)
    points = {*named, *(each for each in attempts.finals if each.version > start)}
    axis = replace(match.axis, chosen=sorted(points, key=match.axis.order))
    comparison = Comparison(axis, hold=attempts.options.date != "release")
    try:
        comparison.search(list(map(comparison.axis.points.index, named)), sample=False)
    finally:
        keep_findings(attempts.session, [comparison], "")
