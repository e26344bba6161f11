"""Runs each guard on the user's code, and says what has become of its bug."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from bugrepro.cases.model import Pin
from bugrepro.execution.cells import unjudged_cell
from bugrepro.execution.trial import Forking, Trial, TrialResult
from bugrepro.results.model import GateRow, GateState
from bugrepro.support.errors import NoAnswer, OutOfTime, TransientError, Untestable
from bugrepro.support.files import digest
from bugrepro.support.scheduling import run_grouped
from bugrepro.symptoms.fingerprint import Level, alike
from bugrepro.symptoms.odds import Rate, Risk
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


def judge(
    code: OwnCode,
    guards: Sequence[Guard],
    flags: Releases,
    done: Callable[[Finding], None] | None = None,
) -> list[Finding]:
    """`done` hears of each finding as it comes."""
    session, flags = code.session, flags.replace(package=code.package)
    pins = [(guard, pin) for guard in guards for pin in guard.pins if guard.release_of(pin)]
    if newest := max(pins, key=lambda p: p[0].release_of(p[1]) or Version("0"), default=None):
        code.take_as_model(pin_trial(session, newest[0].case, newest[1]))
    places = [_environment_of(code, each) for each in guards]
    sharing = Counter(filter(None, places))

    def judge_one(at: int) -> Finding:
        may_fork = sharing[places[at]] >= _LEAST_FOR_FORKS
        finding = _Judgement(code, guards[at], flags, may_fork=may_fork).finding()
        if done:
            done(finding)
        return finding

    threads = session.engine.settings.tasks_at_once
    return run_grouped(judge_one, range(len(guards)), places.__getitem__, threads)


def _environment_of(code: OwnCode, guard: Guard) -> str:
    """Equal for guards that will run in one environment. Empty where that is not known yet."""
    if not guard.with_the_bug or guard.chosen:
        return ""
    trial = pin_trial(code.session, guard.case, guard.with_the_bug)
    try:
        lock = code.session.lock_of(trial)
    except Untestable:
        return ""
    own = code.session.engine.profiles.of(str(code.package)).all_names
    others = [each for each in lock.packages if each.name not in own]
    return digest(lock.python, others, trial.spec.variables, guard.case.isolated)


class _Judgement:
    """Of one guard. Its *control* is the release with the bug, whose runs are stored."""

    def __init__(self, code: OwnCode, guard: Guard, flags: Releases, *, may_fork: bool) -> None:
        self._code, self._session, self._guard = code, code.session, guard
        self._flags, self._may_fork = flags, may_fork
        self._control: TrialResult | None = None

    def finding(self) -> Finding:
        try:
            case = with_symptom(self._session, self._guard.case)
            self._guard = guard = replace(self._guard, case=case)
            run = self._first_that_tells()
            if run.result.cell.verdict is Verdict.PASSED:
                run = self._confirmed(run)
            verdict = run.result.cell.verdict
            if verdict is Verdict.PASSED:
                return self._passed(run)
            if verdict is not Verdict.REPRODUCED:
                return self._not_judged(run)
        except OutOfTime:
            raise
        except (NoAnswer, TransientError) as reason:
            trial = self._on_pin(self._guard.case.pin())
            run = Run(TrialResult(unjudged_cell(trial, str(reason))), trial, trial)
            return Finding(self._guard, run, GateState.NOT_JUDGED, str(reason))
        state = GateState.CAME_BACK if guard.is_fixed else GateState.STILL_OPEN
        return Finding(guard, run, state, run.result.cell.detail)

    def _first_that_tells(self) -> Run:
        guard, runs = self._guard, list[Run]()
        for trial in trials_for(self._code, guard.case, guard.pins, self._flags, guard.history):
            runs.append(run := (not runs and self._in_a_fork(trial)) or self._run(trial))
            cell = run.result.cell
            if cell.transient or (cell.verdict in JUDGED and not self._is_the_environments(run)):
                return run
            if len(runs) == len(guard.chosen):
                break
        if not runs:
            raise NoAnswer(f"no pin of it fits, and the index has no {self._code.package}")
        ran = [each for each in runs if each.result.outcome] or runs[-1:]
        return next((each for each in ran if each.result.cell.verdict not in JUDGED), ran[0])

    def _is_the_environments(self, run: Run) -> bool:
        """Whether the bug shows in a pin's environment with the release that is said to fix it."""
        guard, pin, lock = self._guard, self._guard.with_the_bug, run.result.lock
        is_back = guard.is_fixed and run.result.cell.verdict is Verdict.REPRODUCED
        if not (is_back and pin and lock and run.asked.location.pin == pin.name) or guard.chosen:
            return False
        if self._code.package in guard.case.fixed_in or guard.case.is_measured:
            return False
        fixed = guard.release_of(guard.with_the_fix)
        flags = self._flags.replace(releases=fixed and f"=={fixed}")
        if not (trial := newest_trial(self._session, guard.case, flags, guard.history)):
            return False
        spec = replace(pin.spec, python=lock.python, date=lock.date or "today")
        return self._stored(replace(trial, spec=spec)).cell.verdict is Verdict.REPRODUCED

    def _in_a_fork(self, trial: Trial) -> Run | None:
        """A fork may say that all is as expected, if forks of the control show the bug each time.

        Only the fork imports the package, since the bug may come back in what that does.
        """
        engine = self._session.engine
        if not (self._may_fork and engine.may_fork(replace(trial, forking=Forking()))):
            return None
        found = engine.profiles.installed(
            str(self._code.package), self._session.lock_of(trial).versions
        )
        if not (found and self._code.is_pure(trial)):
            return None
        trial = replace(trial, forking=Forking((found[0],)))
        for seed in range(Risk.CLAIM.if_shown):
            control = self._stored(replace(trial, seed=seed))
            if not (control.cell.forked and control.cell.verdict is Verdict.REPRODUCED):
                return None
        self._control, run = control, self._run(trial)
        expected = Verdict.PASSED if self._guard.is_fixed else Verdict.REPRODUCED
        return run if run.result.cell.verdict is expected or not run.result.cell.forked else None

    def _run(self, trial: Trial) -> Run:
        return self._checked(self._code.run(trial))

    def _checked(self, run: Run) -> Run:
        """It must have been the user's code that ran, up to the statement of the bug."""
        [result] = checked_against_sightings(self._session, [run.trial], [run.result])
        if result.cell.verdict is Verdict.PASSED and not run.is_proven:
            cell = replace(result.cell, verdict=Verdict.UNTESTABLE, detail=run.proof)
            result = replace(result, cell=cell)
        return replace(run, result=result)

    def _confirmed(self, run: Run) -> Run:
        """With as many runs as the control's rate asks for. A new fix takes more."""
        guard, is_asked = self._guard, bool(self._session.engine.settings.repeat)
        # Those take a large install, or many rounds. Their `repeat` has to do.
        is_costly = guard.case.is_measured or not (run.candidate and run.candidate.is_pure)
        if guard.with_the_bug and not (guard.is_fixed and (self._control or is_costly)):
            control = self._on_pin(guard.with_the_bug)
            self._control = self._stored(control.at_risk(Risk.CLAIM))
            if self._control.cell.verdict is Verdict.PASSED:
                self._control = self._stored(control.at_risk(Risk.FIX))
        rate = self._control.rate if self._control else Rate()
        if guard.is_fixed and not rate.is_flaky:
            return run
        risk = Risk.ASKED if is_asked or guard.is_fixed else Risk.FIX
        trial = replace(run.trial, rate=rate, forking=None, risk=risk)
        result = self._session.run_trials([trial], record=False)[0]
        return self._checked(replace(run, result=result))

    def _passed(self, run: Run) -> Finding:
        guard, control, detail = self._guard, self._control, run.result.cell.detail
        if control and control.cell.verdict is Verdict.PASSED:
            why = f"it passes, but on this machine so does the pin '{control.cell.pin}'"
            return Finding(guard, run, GateState.NOT_JUDGED, why)
        before = control if control and control.cell.sightings else None
        doubt = doubt_about_a_fix(guard.case, before, run.result)
        if doubt and not (guard.is_fixed and self._does_as_the_fix(run, before, doubt)):
            return Finding(guard, run, GateState.NOT_JUDGED, f"{detail}. {doubt}")
        state = GateState.STILL_FIXED if guard.is_fixed else GateState.NOW_FIXED
        return Finding(guard, run, state, detail)

    def _does_as_the_fix(self, run: Run, before: TrialResult | None, doubt: str) -> bool:
        guard, pin = self._guard, self._guard.with_the_fix
        trial = self._on_pin(pin) if pin else None
        trial = trial or newest_trial(self._session, guard.case, self._flags, guard.history)
        if not trial or (fixed := self._stored(trial)).cell.verdict is not Verdict.PASSED:
            return False
        own, theirs = run.result.fingerprint, fixed.fingerprint
        is_alike = guard.case.knows_right or (
            own and theirs and alike(own, theirs, Level.SAME_BEHAVIOUR)
        )
        return bool(is_alike) and doubt == doubt_about_a_fix(guard.case, before, fixed)

    def _not_judged(self, run: Run) -> Finding:
        """A case whose history has ended may be about an interface that is long gone."""
        guard, cell = self._guard, run.result.cell
        asks = guard.has_ended and not cell.transient
        if asks and (newest := newest_trial(self._session, guard.case, self._flags, guard.history)):
            there = self._stored(newest).cell
            if there.verdict not in JUDGED and not there.transient:
                why = f"its history has ended, and it cannot be judged on {there.place} either"
                return Finding(guard, run, None, why)
        fails = "" if cell.verdict is Verdict.UNTESTABLE else "it fails in another way: "
        return Finding(guard, run, GateState.NOT_JUDGED, fails + cell.detail)

    def _on_pin(self, pin: Pin) -> Trial:
        return pin_trial(self._session, self._guard.case, pin).expecting(None)

    def _stored(self, trial: Trial) -> TrialResult:
        return self._session.run_trials([replace(trial, reuse=True)], record=False)[0]
