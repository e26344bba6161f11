"""Trials that are answered from a table, for tests of the code that decides what to run."""

import contextlib
import itertools
from dataclasses import replace

from bugrepro.execution.assessment import Assessment
from bugrepro.execution.cells import unjudged_cell
from bugrepro.execution.job import Runs
from bugrepro.execution.reporter import SilentReporter
from bugrepro.execution.session import Session
from bugrepro.execution.settling import settle
from bugrepro.execution.trial import TrialResult
from bugrepro.support.settings import load_settings
from bugrepro.symptoms.judging import Judgement
from bugrepro.symptoms.outcome import Ending, Outcome
from bugrepro.symptoms.verdict import Verdict

# A row has one letter for each run, and repeats: bad, good, different, untestable, or a fault.
VERDICTS = {
    "b": Verdict.REPRODUCED,
    "d": Verdict.DIFFERENT,
    "u": Verdict.UNTESTABLE,
    "f": Verdict.UNTESTABLE,
    "g": Verdict.PASSED,
}


def answer(trial, lock, row, loaded=(), repeat=1):
    outcome = Outcome(Ending.FINISHED, loaded=tuple(loaded))

    def test(made):
        runs = "".join(itertools.islice(itertools.cycle(row), len(made.outcomes)))
        verdict = next(verdict for letter, verdict in VERDICTS.items() if letter in runs)
        judged = Judgement(verdict, "", outcome, sightings=runs.count("b"), transient="f" in runs)
        return Assessment(judged)

    made, found = settle(lambda count: Runs([outcome] * count, lock.python), test, trial, repeat)
    cell = replace(
        unjudged_cell(trial),
        verdict=found.judgement.verdict,
        runs=len(made.outcomes),
        sightings=found.judgement.sightings,
        transient=found.judgement.transient,
        python=lock.python,
        packages=lock.versions,
    )
    return TrialResult(cell, lock, outcome)


def session_with(run_trial):
    return contextlib.closing(Session(load_settings(), SilentReporter(), run_trial=run_trial))
