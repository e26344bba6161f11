"""Tasks that try generated inputs, for `run`, `shapes`, `verify` and pytest."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace

from bugrepro.cases.model import INPUTS, REPORTED, Case, Pin
from bugrepro.execution.session import Session, Task
from bugrepro.execution.trial import Trial
from bugrepro.results.model import Batch
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.pins import pin_trial

RUN_EXAMPLES = 8


def can_take_inputs(case: Case) -> bool:
    """A case about time or memory cannot, since each input would need its own rounds."""
    return not case.is_measured and case.tests is None


def declares_inputs(case: Case) -> bool:
    return case.has(INPUTS) and can_take_inputs(case)


def batched_scripts(case: Case, pin: Pin) -> list[str]:
    """What the main job tries inputs on: the report, its remedy, and each release said to be fixed.

    A pin that passes with inputs of its own may pass only because of them.
    """
    fixed = pin.expect is Verdict.PASSED and pin.inputs is None
    return case.scripts_on(pin) if declares_inputs(case) and (pin.name == REPORTED or fixed) else []


def batch_task(
    session: Session,
    trial: Trial,
    *,
    examples: int,
    seed: int,
    thorough: bool = False,
    verifying: bool = False,
    reference: Trial | None = None,
    replay: str | None = None,
) -> Task[Batch]:
    keep_hypothesis_in_the_cache(session)
    # Imported here because Hypothesis and NumPy take long to load.
    from bugrepro.workflows.inputs.input_search import InputSearch

    case, cell = trial.case, trial.location
    blank = blank_batch(session, trial, examples=examples, seed=seed)
    reference = reference or pin_trial(session, case, case.pin())
    blank = replace(blank, replay=replay or blank.replay)
    work = InputSearch(blank, reference, examples, thorough, verifying)
    return Task(f"{case.name} {cell.place} {cell.script} with inputs", work, trial)


def blank_batch(
    session: Session, trial: Trial, *, examples: int, seed: int, flags: Sequence[str] = ()
) -> Batch:
    case, cell = trial.case, trial.location
    where = (
        ("--pin", cell.pin)
        if cell.pin
        else ("--package", str(cell.package), "--release", str(cell.release))
    )
    counts = "--examples", str(examples), "--seed", str(seed)
    return Batch(
        case=case.name,
        script=cell.script,
        seed=seed,
        pin=cell.pin,
        release=cell.release,
        expected=cell.expected if cell.expected in (Verdict.REPRODUCED, Verdict.PASSED) else None,
        replay=session.replay("shapes", case, *where, *flags, *counts),
    )


def keep_hypothesis_in_the_cache(session: Session) -> None:
    """It would otherwise leave a folder in the working directory."""
    if "HYPOTHESIS_STORAGE_DIRECTORY" not in os.environ and "hypothesis" not in sys.modules:
        from hypothesis.configuration import set_hypothesis_home_dir

        set_hypothesis_home_dir(session.engine.settings.root / "hypothesis")
