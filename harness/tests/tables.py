"""Trials that are answered from a table, for tests of the code that decides what to run."""

import contextlib
import itertools
from dataclasses import replace

from bugrepro.execution.engine import TrialResult
from bugrepro.execution.reporter import SilentReporter
from bugrepro.execution.session import Session
from bugrepro.support.settings import load_settings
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


def answer(trial, lock, row, loaded=()):
    runs = "".join(itertools.islice(itertools.cycle(row), trial.runs or 1))
    cell = replace(
        trial.blank,
        verdict=next(verdict for letter, verdict in VERDICTS.items() if letter in runs),
        runs=len(runs),
        sightings=runs.count("b"),
        transient="f" in runs,
        python=lock.python,
        packages=lock.versions,
    )
    return TrialResult(cell, lock, Outcome(Ending.FINISHED, loaded=tuple(loaded)))


def session_with(run_trial):
    return contextlib.closing(Session(load_settings(), SilentReporter(), run_trial=run_trial))
