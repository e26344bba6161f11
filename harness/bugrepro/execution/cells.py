"""Turns the evidence of a trial into its result."""

from dataclasses import replace

from bugrepro.environments.planning.locks import Lock
from bugrepro.execution.assessment import Assessment, script_of
from bugrepro.execution.job import Job, Runs
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import Cell
from bugrepro.support.errors import TransientError, Untestable
from bugrepro.symptoms.fingerprint import Fingerprint
from bugrepro.symptoms.verdict import Reason, Verdict

_SHOWN_TRACEBACK = 12_000


def unjudged_cell(trial: Trial, detail: str = "") -> Cell:
    location, variant = trial.location, trial.spec.variant
    location = replace(location, variant=variant, coordinates=location.coordinates | variant)
    return Cell(**vars(location), verdict=Verdict.UNTESTABLE, detail=detail)


def untested(cell: Cell, lock: Lock | None, error: Untestable) -> TrialResult:
    is_fault = isinstance(error, TransientError)
    reason = Reason.FAULT if is_fault else Reason.CANNOT_INSTALL
    return TrialResult(replace(cell, detail=str(error), transient=is_fault), lock, reason=reason)


def tested(trial: Trial, cell: Cell, job: Job, made: Runs, found: Assessment) -> TrialResult:
    judged, recipe = found.judgement, job.setup.recipe
    is_expected = judged.verdict is cell.expected
    cell = replace(
        cell,
        python=made.python,
        verdict=judged.verdict,
        detail=judged.detail,
        seen=judged.seen,
        symptoms=tuple(map(str, found.learnt or trial.symptoms)),
        runs=len(made.outcomes),
        sightings=judged.sightings,
        seconds=round(sum(outcome.seconds for outcome in made.outcomes), 2),
        stored=made.stored,
        forked=made.forked,
        without_headers=bool(recipe.left_out),
        transient=judged.transient,
        traceback=judged.outcome.stack_text()[-_SHOWN_TRACEBACK:],
        output=judged.outcome.output if job.observes or not is_expected else "",
        measure=judged.measure,
        log=judged.outcome.log,
        near_match=judged.near_match,
        other_failures=judged.other_failures,
    )
    runs = Fingerprint.of(made.outcomes, script_of(job))
    learnt = found.learnt, found.doubt
    return TrialResult(cell, recipe.lock, judged.outcome, *learnt, runs, judged.reason)
