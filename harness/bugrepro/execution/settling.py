"""The one rule for how often a script runs. Callers name a Risk, and never a count."""

from collections.abc import Callable

from bugrepro.execution.assessment import Assessment
from bugrepro.execution.job import Runs
from bugrepro.execution.trial import Trial
from bugrepro.symptoms.failures import Failure
from bugrepro.symptoms.odds import (
    ROUNDS,
    RUNS_TO_SEE_EVERY_ENDING,
    RUNS_TO_SEE_NOISE,
    RUNS_TO_SHOW_STEADY,
    Risk,
)
from bugrepro.symptoms.outcome import Ending
from bugrepro.symptoms.verdict import Reason, Verdict


def settle(
    runs: Callable[[int], Runs], test: Callable[[Runs], Assessment], trial: Trial, repeat: int
) -> tuple[Runs, Assessment]:
    """Adds runs until the verdict is as sure as the trial's risk asks for.

    `runs` returns at least so many runs, those that it has already first. `repeat` is what the
    user or the case asks for.
    """
    count = max(ROUNDS[0], repeat) if trial.reference else 1
    while True:
        found = test(made := runs(count))
        wanted = _runs_wanted(trial, repeat, made, found)
        if wanted <= len(made.outcomes):
            return made, found
        # In steps, since the next run may show the bug and so end it.
        count = wanted if trial.reference else min(wanted, 2 * len(made.outcomes) + 1)


def _runs_wanted(trial: Trial, repeat: int, made: Runs, found: Assessment) -> int:
    judged, risk = found.judgement, trial.risk
    if trial.reference:
        return judged.runs_wanted
    if judged.transient:
        return 0
    is_claim, shows_the_bug = risk is not Risk.PROBE, judged.verdict is Verdict.REPRODUCED
    # Each such run takes the whole time-out, and has no message that could vary.
    if judged.outcome.ending is Ending.TIMEOUT and (found.learnt or not shows_the_bug):
        return repeat
    wanted = [judged.runs_wanted]
    # A script that seldom comes to the bug's statement may do so in a later run.
    has_failed = (
        judged.verdict is not Verdict.PASSED and judged.reason is not Reason.NOTHING_CHECKED
    )
    if shows_the_bug or (risk is Risk.FIX and has_failed):
        wanted.append(risk.runs_with_the_bug(repeat))
    else:
        wanted.append(risk.runs_without_the_bug(trial.rate, repeat))
    if judged.outcome.finished and trial.compares_output:
        wanted.append(RUNS_TO_SHOW_STEADY if is_claim else 0)
    if judged.outcome.finished and trial.observes:
        wanted.append(RUNS_TO_SEE_NOISE)
    if _ends_in_several_ways(trial, made, found):
        wanted.append(RUNS_TO_SEE_EVERY_ENDING)
    return max(wanted)


def _ends_in_several_ways(trial: Trial, made: Runs, found: Assessment) -> bool:
    judged = found.judgement
    if found.learnt:
        is_unsteady = len(found.learnt) > 1 or judged.sightings < len(made.outcomes)
        return is_unsteady and trial.risk is not Risk.PROBE
    known_ways = sum(isinstance(each, Failure) and each.recorded for each in trial.symptoms)
    return known_ways > 1 and judged.verdict in (Verdict.DIFFERENT, Verdict.FLAKY)
