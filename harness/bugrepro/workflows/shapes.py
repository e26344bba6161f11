"""repro shapes: which inputs show a bug, and whether a fix holds for all of them."""

import random
from dataclasses import replace

from packaging.version import Version

from bugrepro.cases.model import INPUTS, REMEDY, Case
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial
from bugrepro.results.model import Results
from bugrepro.support.errors import UsageError
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.axes.releases import release_axes
from bugrepro.workflows.batches import batch_task, takes_inputs
from bugrepro.workflows.known_bad import with_symptom
from bugrepro.workflows.options import Releases, ShapesOptions
from bugrepro.workflows.pins import choose_pins, pin_trial
from bugrepro.workflows.run import finish_in_order


def shapes(session: Session, options: ShapesOptions) -> Results:
    pin, release = options.one_pin, options.release
    if (release and pin) or (options.package and not release):
        raise UsageError("give either --pin NAME, or --package P with --release VERSION.")
    cases = options.cases(over_releases=bool(release))
    examples = 100 if options.examples is None else options.examples
    if examples < 1:
        raise UsageError("--examples: must be 1 or more.")
    usable = [case for case, _ in choose_pins(cases, [pin] if pin else []) if takes_inputs(case)]
    if usable and (others := [case.name for case in cases if not takes_inputs(case)]):
        session.note(f"these take no inputs, and are left out: {', '.join(others)}")
    if not usable and (cases[0].is_measured or cases[0].tests is not None):
        raise UsageError(
            f"{cases[0].source}: inputs cannot be generated for a pytest test, nor for a symptom "
            "of time or memory. Write a script with main() that asserts or prints."
        )
    if not usable:
        raise UsageError(
            f"{cases[0].folder / cases[0].script}: takes no inputs. Give main() defaults that are "
            f"integers, shapes or booleans, or add an {INPUTS} to a case directory."
        )
    seed = random.randrange(10**6) if options.seed is None else options.seed
    tasks = []
    for case in usable:
        session.add_case(case)
        if release:
            trial, reference = _on_release(session, case, options, release)
        else:
            trial, reference = _on_pin(session, with_symptom(session, case), pin), None
        remedy = replace(
            trial, location=replace(trial.location, script=REMEDY, expected=Verdict.PASSED)
        )
        with_remedy = case.has(REMEDY) and trial.location.expected is Verdict.REPRODUCED
        tasks += [
            batch_task(
                session, each, examples=examples, seed=seed, thorough=True, reference=reference
            )
            for each in ((trial, remedy) if with_remedy else (trial,))
        ]
    batches = session.run_tasks(tasks, session.record)
    return finish_in_order(session, batches, cells=session.results.cells)


def _on_pin(session: Session, case: Case, name: str | None) -> Trial:
    pin = case.pin(name)
    trial = pin_trial(session, case, pin)
    # A pin that passes only by its inputs is on an affected release all the same.
    if any(p.spec == pin.spec and p.expect is Verdict.REPRODUCED for p in case.pins.values()):
        return trial.expecting(Verdict.REPRODUCED)
    return trial


def _on_release(
    session: Session, case: Case, options: ShapesOptions, version: Version
) -> tuple[Trial, Trial | None]:
    """Where no history says what to expect, the reported input's verdict there does."""
    has_baseline = bool(case.pin().spec.requires)
    axis = release_axes(
        session, with_symptom(session, case) if has_baseline else case, options.to(Releases)
    )[0]
    trial = axis.trial(axis.find(str(version), "--release"))
    if not trial.location.expected:
        [result] = session.run_trials([trial.learning()])
        case = session.learnt(axis.case, result)
        location = replace(trial.location, expected=result.cell.verdict)
        trial = replace(trial, case=case, symptoms=case.symptoms, location=location)
    return trial, None if has_baseline else trial
