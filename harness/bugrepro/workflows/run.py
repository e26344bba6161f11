"""repro run: every pin of every case, and a small batch of generated inputs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from bugrepro.cases.model import INPUTS, REPORTED, Case, Pin
from bugrepro.cases.variants import Variant, own_first, variants_of, varied
from bugrepro.execution.cells import unjudged_cell
from bugrepro.execution.engine import Engine
from bugrepro.execution.session import Session, Task
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import Batch, Cell, Results
from bugrepro.support.errors import Exit, NoAnswer, UsageError, most_urgent
from bugrepro.support.steps import ReportStep
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.batches import RUN_EXAMPLES, batch_task, batched_scripts
from bugrepro.workflows.known_bad import checked_against_sightings, with_symptom
from bugrepro.workflows.options import RunOptions
from bugrepro.workflows.pins import choose_pins, pin_trial


def run(session: Session, options: RunOptions) -> Results:
    if options.has_own_code:
        from bugrepro.workflows.gate.workflow import gate  # slow to load

        return gate(session, options)
    cases = options.cases()
    if (options.examples or options.seed) and not any(case.has(INPUTS) for case in cases):
        session.note(
            f"--examples and --seed have no effect without an {INPUTS}; try `repro shapes`"
        )
    examples = RUN_EXAMPLES if options.examples is None else options.examples
    chosen, seed = choose_pins(cases, options.pin), options.seed or 0
    # Every file is checked before the first cell runs.
    for case, own in chosen:
        session.add_case(case)
        for pin in () if options.vary else own:
            pin_trial(session, case, pin)
    if options.vary:
        return _run_variants(session, chosen, options)
    tasks: list[Task[Any]] = []
    for case, own in chosen:
        try:
            if [pin.name for pin in own] != [REPORTED]:
                case = with_symptom(session, case)
        except NoAnswer as refusal:
            tasks += (_without_symptom(session, case, pin, str(refusal)) for pin in own)
            continue
        for pin in own:
            trials = [pin_trial(session, case, pin, script) for script in case.scripts_on(pin)]
            tasks += (session.cell_task(trial.learning()) for trial in trials)
            batched = [
                t for t in trials if examples and t.location.script in batched_scripts(case, pin)
            ]
            tasks += (batch_task(session, trial, examples=examples, seed=seed) for trial in batched)
    tasks = session.tasks_of_shard(tasks, options.shard)
    found = session.run_tasks(tasks, session.record)
    found = checked_against_sightings(session, [task.trial for task in tasks], found)
    for task, result in zip(tasks, found, strict=True):
        if isinstance(result, TrialResult):
            session.learnt(task.trial.case, result)
    return finish_in_order(session, [f.cell if isinstance(f, TrialResult) else f for f in found])


def _run_variants(
    session: Session, chosen: Sequence[tuple[Case, list[Pin]]], options: RunOptions
) -> Results:
    """Nothing is expected of a variant, so there are no remedies and no generated inputs."""
    if unused := options.as_flags("shard", "examples", "seed"):
        raise UsageError(f"{unused[0]} does not go with --vary. Leave one out.")
    variants, cells = variants_of(options.vary), []
    for case, pins in chosen:
        places = [(pin.name, variant) for pin in pins for variant in variants]
        found = session.run_trials([_varied(session, case, *each).learning() for each in places])
        order = [(pin.name, variant) for pin in pins for variant in own_first(case, variants)]
        first = next((r for place in order if (r := found[places.index(place)]).learnt), None)
        case = session.learnt(case, first) if first else case
        for place, result in zip(places, found, strict=True):
            # Each has taken its own failure for the bug, and only one of those can be.
            if first and result.learnt not in ((), first.learnt):
                [result] = session.run_trials([_varied(session, case, *place)], record=False)
            cells.append(result.cell)
    results = finish_in_order(session, cells)
    is_empty = all(cell.verdict is Verdict.UNTESTABLE for cell in cells)
    return replace(results, exit_code=Exit.NO_ANSWER) if is_empty else results


def _varied(session: Session, case: Case, pin: str, variant: Variant) -> Trial:
    case = varied(case, variant)
    return pin_trial(session, case, case.pin(pin))


def _without_symptom(session: Session, case: Case, pin: Pin, reason: str) -> Task[TrialResult]:
    """The other pins of a script that taught no symptom have nothing to be held against."""
    task = session.cell_task(pin_trial(session, case, pin).learning())
    return task if pin.name == REPORTED else replace(task, work=partial(_unjudged, reason))


def _unjudged(reason: str, _engine: Engine, trial: Trial, _say: ReportStep) -> TrialResult:
    return TrialResult(unjudged_cell(trial, reason))


def finish_in_order(session: Session, found: Sequence[Cell | Batch], **kept: Any) -> Results:
    """They were recorded as they finished. The results get them in the order of the cases."""
    code = most_urgent(each.exit_code for each in found)
    results = session.finish(code, **{"cells": [], "batches": None, "inputs": None, **kept})
    for each in found:
        results.add(each)
    return results
