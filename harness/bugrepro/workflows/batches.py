"""Tasks that try generated inputs, for `run`, `shapes`, `verify` and pytest."""

import os
import sys

from bugrepro.cases.main_function import inferable_defaults
from bugrepro.cases.model import INPUTS, REPORTED, Case, Pin
from bugrepro.execution.session import Session, Task
from bugrepro.execution.trial import Trial
from bugrepro.results.model import Batch
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.pins import pin_trial

RUN_EXAMPLES = 8


def takes_inputs(case: Case) -> bool:
    """A case about time or memory takes none, since each input would need its own rounds."""
    if case.is_measured or case.tests is not None:
        return False
    return case.has(INPUTS) or bool(inferable_defaults(case.code))


def batched_scripts(case: Case, pin: Pin) -> list[str]:
    """What the main job tries inputs on: the report, its remedy, and each release said to be fixed.

    A pin that passes with inputs of its own may pass only because of them.
    """
    fixed = pin.expect is Verdict.PASSED and pin.inputs is None
    has_inputs = case.has(INPUTS) and takes_inputs(case)
    return case.scripts_on(pin) if has_inputs and (pin.name == REPORTED or fixed) else []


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
    # Hypothesis would otherwise leave a folder in the working directory.
    if "hypothesis" not in sys.modules and "HYPOTHESIS_STORAGE_DIRECTORY" not in os.environ:
        from hypothesis.configuration import set_hypothesis_home_dir

        set_hypothesis_home_dir(session.engine.settings.root / "hypothesis")
    # Imported here because Hypothesis and NumPy take long to load.
    from bugrepro.workflows.inputs.input_search import InputSearch

    case, cell = trial.case, trial.location
    where = (
        ("--pin", cell.pin)
        if cell.pin
        else ("--package", str(cell.package), "--release", str(cell.release))
    )
    blank = Batch(
        case=case.name,
        script=cell.script,
        seed=seed,
        pin=cell.pin,
        release=cell.release,
        expected=cell.expected if cell.expected in (Verdict.REPRODUCED, Verdict.PASSED) else None,
        replay=replay
        or session.replay("shapes", case, *where, "--examples", str(examples), "--seed", str(seed)),
    )
    reference = reference or pin_trial(session, case, case.pin())
    work = InputSearch(blank, reference, examples, thorough, verifying)
    return Task(f"{case.name} {cell.place} {cell.script} with inputs", work, trial)
