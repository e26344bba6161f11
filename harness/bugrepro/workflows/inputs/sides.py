"""Runs a script with other literals, and tells whether a run shows the bug that it showed."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from bugrepro.cases.model import Case
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Forking, Trial, TrialResult
from bugrepro.support.errors import NoAnswer, TransientError
from bugrepro.support.scheduling import together
from bugrepro.symptoms.failures import Failure
from bugrepro.symptoms.fingerprint import Level, alike
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.outcome import Ending, Outcome, SeenValue
from bugrepro.symptoms.prints import Prints
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.symptom import Symptom
from bugrepro.symptoms.verdict import Reason, Verdict
from bugrepro.triggers.lifting import Lifted
from bugrepro.triggers.literals import Input
from bugrepro.workflows.batches import keep_hypothesis_in_the_cache

_LEAST_SECONDS = 5
_TIMES_AS_LONG = 3
_CLOSE = 1e-4  # of two numbers that count as the same, relatively; a tenth of it absolutely
_NO_ENVIRONMENT = (Reason.CANNOT_INSTALL, Reason.PROBE_FAILED, Reason.SHADOWED)
_WHY_ISOLATED = (
    "a script with other flags and sizes may do what yours never does",
    "If it can do no harm, --backend local runs it as you.",
)


def isolated(session: Session, case: Case) -> Case:
    if not case.isolated:
        session.isolate(case.name, *_WHY_ISOLATED)
    return replace(case, isolated=True)


class Bug:
    """How the bug showed with the script's own input. Statements are known by their lines."""

    def __init__(self, trial: Trial, shown: TrialResult, *, with_defaults: bool = False) -> None:
        assert shown.outcome and shown.fingerprint
        case, self._shown = trial.case, shown
        self._script = script = Script(case.script, case.code)
        package = next(iter(shown.outcome.imported), "")
        self.lifted = Lifted(case.code, package, with_defaults=with_defaults)
        self.symptoms = tuple(map(_unplaced, shown.learnt or trial.symptoms))
        self._lines = script.lines(shown.outcome)
        self.is_own_check = script.is_own_check(script.causes(shown.outcome)[0])
        is_check = script.is_own_check(shown.outcome)
        self.check = self.lifted.check_at(self._lines[-1]) if is_check and self._lines else None
        prints = [each for each in shown.learnt or trial.symptoms if isinstance(each, Prints)]
        self.is_output = bool(prints) and shown.outcome.finished
        printing = (n for each in prints for n in each.lines_that_show(shown.outcome, script))
        self.deciding_lines = {self.check.lineno} if self.check else set(printing)
        self.edits = self.lifted.watching(
            () if self.check else self._lines, every_value=with_defaults
        )
        is_a_hang = shown.outcome.ending is Ending.TIMEOUT
        seconds = max(_LEAST_SECONDS, math.ceil(_TIMES_AS_LONG * shown.outcome.seconds))
        self.seconds = case.timeout if is_a_hang else min(case.timeout or seconds, seconds)

    @property
    def is_about_values(self) -> bool:
        """Then the script's expected value, or the report's output, fits only its own input."""
        return bool(self.check) or self.is_output

    def shows_in(self, result: TrialResult) -> bool:
        """Not for a bug in the output, which only a comparison can show."""
        outcome, own = result.outcome, self._shown.outcome
        assert outcome and own and result.fingerprint and self._shown.fingerprint
        if self.check:
            return self.check.lineno in outcome.failed_checks
        matches = result.cell.verdict is Verdict.REPRODUCED
        if own.finished or own.ending is Ending.TIMEOUT or self.is_output:
            return matches and not self.is_output
        is_there = self._script.lines(outcome)[-1:] == self._lines[-1:]
        places = (self._script.place(each) for each in (outcome, own))
        if not is_there or (own.exception and len({p and p.function for p in places}) > 1):
            return False
        return matches or alike(self._shown.fingerprint, result.fingerprint, Level.SIMILAR_FAILURE)


class Side:
    """One environment, in which the script runs with any input."""

    def __init__(self, session: Session, bug: Bug, trial: Trial) -> None:
        keep_hypothesis_in_the_cache(session)
        self._session, self._bug = session, bug
        self.place = trial.location.place
        self.forking: Forking | None = Forking()
        self.unsteady: set[int] = set()  # lines whose numbers differ from run to run
        self._trial = replace(
            trial.at_risk(Risk.PROBE).expecting(None),
            case=replace(trial.case, timeout=bug.seconds),
            lock=session.lock_of(trial),
            symptoms=() if bug.is_about_values else bug.symptoms,
            seed=0,
            reuse=False,
            learn=False,
            tells_values=True,
        )

    def run(self, inputs: Sequence[Input], *, fresh: bool = False) -> list[TrialResult]:
        bug, forking = self._bug, None if fresh else self.forking
        sources = (bug.lifted.script(given, bug.edits) for given in inputs)
        trials = [replace(self._trial, source=source, forking=forking) for source in sources]
        results = self._session.run_trials(trials, record=False)
        for result in results:
            if result.cell.transient and not result.outcome:
                raise TransientError(result.cell.detail)
            if result.reason in _NO_ENVIRONMENT or not result.outcome:
                raise NoAnswer(f"inputs cannot be tried on {self.place}: {result.cell.detail}")
        return results

    def calibrate(self) -> TrialResult:
        """Runs the script's own input, and finds out whether forks and values can be trusted."""
        reported = [self._bug.lifted.reported]
        [fresh], [forked] = together(partial(self.run, reported, fresh=f) for f in (True, False))
        endings = {(outcome_of(r).kind, outcome_of(r).failed_checks) for r in (fresh, forked)}
        if len(endings) > 1 or fresh.cell.verdict is not forked.cell.verdict:
            self.forking = None
            [forked] = self.run(reported)
        self.unsteady = differing_lines(fresh, forked)
        return fresh


def outcome_of(result: TrialResult) -> Outcome:
    assert result.outcome
    return result.outcome


def has_finished(result: TrialResult) -> bool:
    return outcome_of(result).finished and not outcome_of(result).background


def differing_lines(
    one: TrialResult, other: TrialResult, unsteady: Collection[int] = ()
) -> set[int]:
    """Where two runs had other values. Line 0 stands for all that they printed."""

    def by_line(result: TrialResult) -> dict[int, list[SeenValue]]:
        found = {0: [SeenValue(0, outcome_of(result).output)]}
        for value in outcome_of(result).seen_values:
            found.setdefault(value.line, []).append(value)
        return found

    def are_alike(line: int, mine: list[SeenValue], theirs: list[SeenValue]) -> bool:
        if len(mine) != len(theirs) or line in unsteady:
            return line in unsteady
        return all(
            a.form == b.form and all(map(_are_close, a.numbers, b.numbers))
            for a, b in zip(mine, theirs, strict=True)
        )

    mine, theirs = by_line(one), by_line(other)
    return {n for n in mine | theirs if not are_alike(n, mine.get(n, []), theirs.get(n, []))}


def _are_close(one: str, other: str) -> bool:
    return one == other or math.isclose(
        float(one), float(other), rel_tol=_CLOSE, abs_tol=_CLOSE / 10
    )


def _unplaced(symptom: Symptom) -> Symptom:
    """The text of a statement changes with its literals."""
    symptom = replace(symptom, must_run=(), must_run_within=(), must_be_seen=None)
    return replace(symptom, statements=(), line=None) if isinstance(symptom, Failure) else symptom
