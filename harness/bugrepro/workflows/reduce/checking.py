"""Whether a smaller script still has the bug: on the bad release, and not on the good one."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from bugrepro.execution.assessment import script_of
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Forking, Trial, TrialResult
from bugrepro.support.errors import TransientError
from bugrepro.symptoms.fingerprint import Fingerprint, Level, alike
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.outcome import Ending, Frame, Outcome
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.verdict import Verdict

# Without the line that ends it, a loop goes on for ever. That must cost little.
_LEAST_SECONDS = 5
_TIMES_AS_LONG = 3


class Checker:
    """`trials` and `first` are those of the bad release, and then of any good one."""

    def __init__(
        self, session: Session, trials: Sequence[Trial], first: Sequence[TrialResult]
    ) -> None:
        self._session, self._first = session, first
        # A script that swallows a new kind of error would pass for the wrong reason.
        catches = b"except" in trials[0].case.code
        self._trials = [replace(each, observes=each.observes or catches) for each in trials]
        self._caught: list[set[str]] = []
        self.seconds = max(each.outcome.seconds for each in first if each.outcome)
        self.forking: Forking | None = Forking()
        self.faults: list[str] = []  # of scripts that got no verdict, and so may have the bug
        failure = first[0].outcome
        assert failure
        self.script = self._script(trials[0].case.code)
        self._stack = _stack(failure, self.script)
        self._failure = Fingerprint.of([failure], self.script)
        self._limit = max(_LEAST_SECONDS, _TIMES_AS_LONG * self.seconds)
        self._waits_in_full = failure.ending is Ending.TIMEOUT or bool(trials[0].reference)

    @property
    def fails_in_a_package(self) -> bool:
        return bool(self._stack)

    def learn_from(self, again: Sequence[TrialResult], source: bytes) -> None:
        """More runs of the whole script, which show what varies and what it catches."""
        self._caught = [set(each.outcome.caught if each.outcome else ()) for each in again]
        first, other = self._first[0].outcome, again[0].outcome
        if first and other and again[0].cell.sightings:
            self._failure = Fingerprint.of([first, other], self._script(source))

    def run_fresh(self, source: bytes, risk: Risk) -> list[TrialResult]:
        trials = [self._trial(each, source, risk) for each in self._trials]
        results = self._session.run_trials(trials, record=False)
        for cell in (each.cell for each in results if each.cell.transient):
            raise TransientError(cell.detail)
        return results

    def holds(self, source: bytes) -> bool:
        """In forks, while `forking` is set. Most tries lose the bug, and need no good release."""
        results: list[TrialResult] = []
        for own in self._trials:
            trial = replace(self._trial(own, source, Risk.PROBE), forking=self.forking)
            results += self._session.run_trials([trial], record=False)
            self.faults += [results[-1].cell.detail] if results[-1].cell.transient else []
            if not self.show_the_bug(results, source):
                return False
        return True

    def show_the_bug(self, results: Sequence[TrialResult], source: bytes) -> bool:
        bad, *good = results
        if bad.cell.verdict is not Verdict.REPRODUCED or not bad.outcome:
            return False
        if any(
            each.cell.verdict is not Verdict.PASSED
            or len(each.cell.other_failures) > len(first.cell.other_failures)
            for each, first in zip(good, self._first[1:], strict=False)
        ):
            return False
        for each, known in zip(results, self._caught, strict=False):
            if each.outcome and not known.issuperset(each.outcome.caught):
                return False
        # With no release to compare with, a call that is merely wrong could raise there too.
        script, is_alone = self._script(source), len(self._trials) == 1
        if is_alone and bad.outcome.exception and _stack(bad.outcome, script) != self._stack:
            return False
        return alike(self._failure, Fingerprint.of([bad.outcome], script), Level.SAME_FAILURE)

    def _trial(self, own: Trial, source: bytes, risk: Risk) -> Trial:
        case = own.case
        if risk is Risk.PROBE and not self._waits_in_full:
            case = replace(case, timeout=min(case.timeout or self._limit, self._limit))
        return replace(own, case=case, source=source, risk=risk, reuse=False)

    def _script(self, source: bytes) -> Script:
        return replace(self._plain_script, source=source)

    @functools.cached_property
    def _plain_script(self) -> Script:
        trial = self._trials[0]
        assert trial.lock
        return script_of(self._session.engine.job(trial, trial.lock))


def _stack(outcome: Outcome, script: Script) -> list[Frame]:
    """The frames within packages, after the script's last."""
    return script.package_frames(script.causes(outcome)[0])
