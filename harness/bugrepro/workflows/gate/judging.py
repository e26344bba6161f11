"""Runs each guard on the user's code, and says what has become of its bug."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bugrepro.execution.cells import unjudged_cell
from bugrepro.execution.trial import Forking, Trial, TrialResult
from bugrepro.results.model import GateRow, GateState
from bugrepro.support.errors import NoAnswer, OutOfTime, TransientError, Untestable
from bugrepro.support.files import digest
from bugrepro.support.scheduling import run_grouped
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.verdict import JUDGED, Verdict
from bugrepro.workflows.fixes.doubts import doubt_about_a_fix
from bugrepro.workflows.fixes.own_code import OwnCode, Run
from bugrepro.workflows.fixes.surroundings import newest_trial, trials_for
from bugrepro.workflows.gate.guards import Guard
from bugrepro.workflows.known_bad import checked_against_sightings, with_symptom
from bugrepro.workflows.options import Releases
from bugrepro.workflows.pins import pin_trial

# Fewer cases than this in one environment do not repay a parent process, and the test of its forks.
_LEAST_FOR_FORKS = 4
_FORKING = Forking(lazy_imports=False)  # the bug may be a module that nothing has imported yet


@dataclass(frozen=True)
class Finding:
    guard: Guard
    run: Run
    state: GateState | None  # None where the case no longer applies to the package
    detail: str

    @property
    def row(self) -> GateRow:
        assert self.state
        case, history = self.guard.case, self.guard.history
        has_several = history and sum(h.package == history.package for h in case.histories) > 1
        name = history.name if history and has_several else None
        return GateRow(case.name, self.state, self.detail, name)


class Gate:
    def __init__(self, code: OwnCode, flags: Releases, *, only_pins: bool = False) -> None:
        self.code, self.session, self._only_pins = code, code.session, only_pins
        self._flags = flags.replace(package=code.package)

    def judge(
        self, guards: Sequence[Guard], done: Callable[[Finding], None] = lambda _: None
    ) -> list[Finding]:
        places = [self._environment_of(each) for each in guards]
        sharing = Counter(filter(None, places))

        def judge_one(at: int) -> Finding:
            finding = self._judge(guards[at], may_fork=sharing[places[at]] >= _LEAST_FOR_FORKS)
            done(finding)
            return finding

        # The first release that is met is the model for a checkout, and the newest is the best.
        order = sorted(range(len(guards)), key=lambda at: guards[at].release, reverse=True)
        threads = self.session.engine.settings.tasks_at_once
        found = run_grouped(judge_one, order, lambda at: places[at], threads)
        return [
            finding for _, finding in sorted(zip(order, found, strict=True), key=lambda p: p[0])
        ]

    def _environment_of(self, guard: Guard) -> str:
        """Equal for guards that will run in one environment. Empty where that is not known yet."""
        if not guard.pins:
            return digest(guard.history and replace(guard.history.spec, assignments=()))
        trial = pin_trial(self.session, guard.case, guard.pins[0])
        try:
            lock = self.session.lock_of(trial)
        except Untestable:
            return ""
        own = self.session.engine.profiles.of(str(self.code.package)).all_names
        others = [each for each in lock.packages if each.name not in own]
        return digest(lock.python, others, trial.spec.variables, guard.case.isolated)

    def _judge(self, guard: Guard, *, may_fork: bool) -> Finding:
        try:
            guard = replace(guard, case=with_symptom(self.session, guard.case))
            run = self._first_that_tells(guard, may_fork=may_fork)
            if run.result.cell.verdict not in JUDGED:
                return self._not_judged(guard, run)
        except OutOfTime:
            raise
        except (NoAnswer, TransientError) as reason:
            trial = pin_trial(self.session, guard.case, guard.case.pin()).expecting(None)
            run = Run(TrialResult(unjudged_cell(trial, str(reason))), trial, trial)
            return Finding(guard, run, GateState.NOT_JUDGED, str(reason))
        cell = run.result.cell
        if cell.verdict is Verdict.REPRODUCED:
            state = GateState.CAME_BACK if guard.is_fixed else GateState.STILL_OPEN
            return Finding(guard, run, state, cell.detail)
        if guard.is_fixed:
            return Finding(guard, run, GateState.STILL_FIXED, cell.detail)
        return self._now_fixed(guard, run)

    def _first_that_tells(self, guard: Guard, *, may_fork: bool) -> Run:
        runs: list[Run] = []
        for trial in trials_for(self.code, guard.case, guard.pins, self._flags, guard.history):
            runs.append(run := self._run(guard, trial, may_fork=may_fork and not runs))
            cell = run.result.cell
            if cell.verdict in JUDGED or cell.transient:
                return run
            if self._only_pins and len(runs) == len(guard.pins):
                break
        if not runs:
            raise NoAnswer(f"no pin of it fits, and the index has no {self.code.package}")
        return next((each for each in runs if each.result.outcome), runs[-1])

    def _run(self, guard: Guard, trial: Trial, *, may_fork: bool) -> Run:
        """A fork may say that all is as expected, if a fork of the reported pin shows the bug."""
        expected = Verdict.PASSED if guard.is_fixed else Verdict.REPRODUCED
        forked = replace(trial, forking=_FORKING)
        if may_fork and self.session.engine.may_fork(forked) and self._shows_in_a_fork(guard):
            run = self._checked(self.code.run(forked))
            if run.result.cell.verdict is expected or not run.result.cell.forked:
                return run
        return self._checked(self.code.run(trial))

    def _shows_in_a_fork(self, guard: Guard) -> bool:
        cell = self._on_reported_pin(guard, forking=_FORKING).cell
        return cell.forked and cell.verdict is Verdict.REPRODUCED

    def _on_reported_pin(
        self, guard: Guard, *, forking: Forking | None = None, risk: Risk = Risk.PROBE
    ) -> TrialResult:
        trial = pin_trial(self.session, guard.case, guard.case.pin()).expecting(None)
        trial = replace(trial, forking=forking, risk=risk, reuse=True)
        return self.session.run_trials([trial], record=False)[0]

    def _checked(self, run: Run) -> Run:
        """It must have been the user's code that ran, up to the statement of the bug."""
        [result] = checked_against_sightings(self.session, [run.trial], [run.result])
        if result.cell.verdict is Verdict.PASSED and not run.is_proven:
            result = replace(
                result, cell=replace(result.cell, verdict=Verdict.UNTESTABLE, detail=run.proof)
            )
        return replace(run, result=result)

    def _now_fixed(self, guard: Guard, run: Run) -> Finding:
        """That is a claim, so it takes as many runs as the bug's rate on the reported pin asks."""
        risk = Risk.ASKED if self.session.engine.settings.repeat else Risk.CLAIM
        reported = self._on_reported_pin(guard, risk=risk)
        if reported.cell.verdict is Verdict.PASSED and guard.case.pin().expect in JUDGED:
            why = "it passes, but on this machine so does the release of its reported pin"
            return Finding(guard, run, GateState.NOT_JUDGED, why)
        trial = replace(run.trial, rate=reported.rate, forking=None).at_risk(
            Risk.FIX if risk is Risk.CLAIM else risk
        )
        result = self.session.run_trials([trial], record=False)[0]
        run = self._checked(replace(run, result=result))
        cell = run.result.cell
        if cell.verdict is Verdict.REPRODUCED:
            return Finding(guard, run, GateState.STILL_OPEN, cell.detail)
        if cell.verdict is not Verdict.PASSED:
            return self._not_judged(replace(guard, has_ended=False), run)
        if doubt := doubt_about_a_fix(guard.case, reported, run.result):
            return Finding(guard, run, GateState.NOT_JUDGED, f"{cell.detail}. {doubt}")
        return Finding(guard, run, GateState.NOW_FIXED, cell.detail)

    def _not_judged(self, guard: Guard, run: Run) -> Finding:
        """A case whose history has ended may be about an interface that is long gone."""
        cell = run.result.cell
        asks = guard.has_ended and guard.history and not cell.transient
        if asks and (newest := newest_trial(self.session, guard.case, self._flags, guard.history)):
            there = self.session.run_trials([newest], record=False)[0].cell
            if there.verdict not in JUDGED and not there.transient:
                why = f"its history has ended, and it cannot be judged on {there.place} either"
                return Finding(guard, run, None, why)
        fails = "" if cell.verdict is Verdict.UNTESTABLE else "it fails in another way: "
        return Finding(guard, run, GateState.NOT_JUDGED, fails + cell.detail)
