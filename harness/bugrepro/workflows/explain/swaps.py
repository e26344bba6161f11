"""Runs the script on one side of a boundary, with some of the other side's code."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from bugrepro.execution.assessment import script_of
from bugrepro.execution.job import Overlay
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Forking, Trial, TrialResult
from bugrepro.search.narrowing import Way
from bugrepro.symptoms.fingerprint import Fingerprint, Level, alike
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.outcome import Call, Raised
from bugrepro.symptoms.verdict import Verdict

# It changes nothing, but a script that gets it runs from a copy of site-packages, as any swap does.
_NO_SWAP: Overlay = {"_repro_no_such_file": None}
_VERDICTS = {Way.CAUSES: Verdict.PASSED, Way.CURES: Verdict.REPRODUCED}


class Tried(NamedTuple):
    flips: bool | None  # None if it does neither as the other side nor as its own
    errors: list[Raised]


class Swaps:
    """All is kept by Way: the good side is where the bug is caused, and the bad side cured."""

    def __init__(
        self,
        session: Session,
        trials: dict[Way, Trial],
        results: dict[Way, TrialResult],
        forking: Forking | None,
    ) -> None:
        self.forking = forking
        self._session, self._trials, self._results = session, trials, results
        bad = trials[Way.CURES]
        assert bad.lock
        self.script = script_of(session.engine.job(bad, bad.lock))
        self._failure: Fingerprint | None = None

    def record_calls(self, tops: tuple[str, ...]) -> dict[Way, Collection[Call]] | None:
        """None if merely being watched, or run from a copy, changes a side's verdict."""
        found = self._run(
            [self._recording_trial(way, _NO_SWAP, tops) for way in Way], "recording calls"
        )
        by_way = dict(zip(Way, found, strict=True))
        for way, result in by_way.items():
            expected = Verdict.PASSED if self._trials[way].reference else _VERDICTS[way]
            if result.cell.verdict is not expected:
                if not result.cell.forked:
                    return None
                self.forking = None
                return self.record_calls(tops)
        bad = (by_way[Way.CURES].outcome, self._results[Way.CURES].outcome)
        self._failure = Fingerprint.of(list(filter(None, bad)), self.script)
        return {way: each.outcome.calls if each.outcome else () for way, each in by_way.items()}

    def calls_with(self, way: Way, overlay: Overlay, tops: tuple[str, ...]) -> Collection[Call]:
        [found] = self._run([self._recording_trial(way, overlay, tops)], "recording calls")
        return found.outcome.calls if found.outcome else ()

    def run(self, swaps: Sequence[tuple[Way, Overlay]], label: str, risk: Risk) -> list[Tried]:
        trials = [self._overlay_trial(way, overlay).at_risk(risk) for way, overlay in swaps]
        answers = []
        for (way, _), result in zip(swaps, self._run(trials, label), strict=True):
            like = next((side for side in Way if self._does_as(side, result)), None)
            errors = result.outcome.errors if result.outcome else []
            answers.append(Tried(None if like is None else like is not way, errors))
        return answers

    def _does_as(self, side: Way, result: TrialResult) -> bool:
        own = self._results[side]
        if result.cell.verdict is not own.cell.verdict or not (result.outcome and own.outcome):
            return False
        if side is Way.CURES:
            seen = Fingerprint.of([result.outcome], self.script)
            return not self._failure or alike(self._failure, seen, Level.SAME_FAILURE)
        if len(result.cell.other_failures) > len(own.cell.other_failures):
            return False  # the failure may only have moved to a thread
        if self._trials[side].case.knows_right or not (result.behaviour and own.behaviour):
            return True
        return alike(result.behaviour, own.behaviour, Level.SAME_BEHAVIOUR)

    def _overlay_trial(self, way: Way, overlay: Overlay) -> Trial:
        own = self._trials[way]
        return replace(own, overlay=own.overlay | overlay, forking=self.forking)

    def _recording_trial(self, way: Way, overlay: Overlay, tops: tuple[str, ...]) -> Trial:
        trial = replace(self._overlay_trial(way, overlay), calls_in=tops)
        # Being watched takes time and memory of its own.
        return replace(trial, symptoms=()) if trial.reference else trial

    def _run(self, trials: Sequence[Trial], label: str) -> list[TrialResult]:
        named = [
            replace(each, location=each.location.at(swap=f"{each.location.place}, {label}"))
            for each in trials
        ]
        return self._session.run_swaps(named)
