"""The trials of a case's pins, which several commands and the pytest plugin start from."""

from collections.abc import Sequence
from dataclasses import replace

from bugrepro.cases.model import Case, Pin
from bugrepro.cases.targets import target_of
from bugrepro.environments.planning.locks import Lock, read_lock
from bugrepro.environments.planning.profiles import Profiles
from bugrepro.execution.engine import Trial, TrialResult
from bugrepro.execution.session import Session
from bugrepro.results.model import Cell
from bugrepro.support.errors import NoAnswer
from bugrepro.symptoms.idle_scripts import advice_on_passing
from bugrepro.symptoms.verdict import Verdict


def stored_lock(case: Case, pin: Pin, profiles: Profiles) -> Lock | None:
    path = case.lock_path(pin)
    mend = f"Run `repro lock {target_of(case)}` to lock pins.{pin.name} again."
    return read_lock(path, pin.spec, profiles, mend) if path.exists() else None


def subject_of(case: Case, pin: Pin, profiles: Profiles) -> str | None:
    """The package that a case is about: one that it walks, a framework, or the first it names."""
    named = list(map(profiles.family, pin.spec.requires))
    walked = [profiles.of(history.package).name for history in case.histories]
    frameworks = [name for name in named if profiles.of(name) in profiles.known]
    return next(iter([*(name for name in walked if name in named), *frameworks, *named]), None)


def pin_trial(
    session: Session, case: Case, pin: Pin, script: str | None = None, *, locked: bool = True
) -> Trial:
    script = script or case.script
    lock = stored_lock(case, pin, session.engine.profiles) if locked else None
    if locked and lock is None:
        session.note(
            f"{case.name} has no lock for pin '{pin.name}', so it is resolved now; "
            "`repro lock` writes one"
        )
    blank = Cell(
        case=case.name,
        script=script,
        verdict=Verdict.UNTESTABLE,
        pin=pin.name,
        expected=pin.expect if script == case.script else Verdict.PASSED,
        package=subject_of(case, pin, session.engine.profiles),
        replay=session.replay("run", case, "--pin", pin.name),
    )
    return Trial(case, pin.spec, blank, case.symptoms_on(pin), lock, keywords=pin.inputs)


def with_symptom(session: Session, case: Case) -> Case:
    """For a script that declares no symptom: learns one on the reported pin."""
    if case.symptoms:
        return case
    trial = replace(pin_trial(session, case, case.pin()), reuse=True)
    [result] = session.run_trials([trial], record=False)
    if not result.learnt:
        session.record(result)
        raise not_reproduced(result, case)
    return session.learnt(case, result)


def not_reproduced(result: TrialResult, case: Case, ending: str = "") -> NoAnswer:
    cell = result.cell
    advice = _advice_on_a_pass(cell, case) if cell.verdict is Verdict.PASSED else []
    seen = f"The verdict there is {cell.verdict}: {cell.detail.rstrip('.')}."
    lead = f"{cell.case} does not reproduce on {cell.place}, so there is nothing to go by."
    return NoAnswer(" ".join(filter(None, (lead, seen, *advice, ending))))


def unproven(case: Case, cells: Sequence[Cell]) -> NoAnswer | None:
    """A failure that may be the script's own counts as a bug only if some release passes."""
    if not case.doubt or any(cell.verdict is Verdict.PASSED for cell in cells):
        return None
    return NoAnswer(
        f"cannot tell whether this is a bug or a mistake in {case.script}: {case.symptoms[0]}. "
        f"No release that was tried passes, and {case.doubt}. "
        "If it is the bug, declare the symptom."
    )


def _advice_on_a_pass(cell: Cell, case: Case) -> list[str]:
    advice = [
        advice_on_passing((case.folder / case.script).read_bytes()) or "",
        f"It ran on Python {cell.python}: if the report is from another, pass --python.",
        "If the bug depends on other packages' versions, pass --date or --requires; "
        "if it does not show every time, pass --repeat.",
    ]
    if cell.repairs:
        advice.append(
            f"These repairs were applied: {', '.join(cell.repairs)}. "
            "If one hides the bug, leave it out with --without-repair."
        )
    return advice
