"""The first step of most commands: run where the bug is known to be, and learn its symptom."""

from collections.abc import Sequence
from dataclasses import replace
from textwrap import shorten
from typing import Any, TypeVar, cast

from bugrepro.cases.model import Case
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import Cell
from bugrepro.support.errors import NoAnswer
from bugrepro.support.shell_words import command_line
from bugrepro.symptoms import checks
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.outcome import Outcome
from bugrepro.symptoms.reach import has_skipped_work, placed, why_the_bug_was_missed
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.symptom import NothingToLearn, Observation
from bugrepro.symptoms.verdict import Reason, Verdict
from bugrepro.workflows.axes.base import Alternative, Axis, P
from bugrepro.workflows.pins import pin_trial
from bugrepro.workflows.watching import Watch

R = TypeVar("R")
A = TypeVar("A", bound=Axis[Any])


def run_known_bad(
    session: Session, trial: Trial, ending: str = "", watch: Watch | None = None
) -> tuple[Case, TrialResult]:
    """Returns the case with a symptom: its own, or else the one that this trial shows.

    Raises NoAnswer, with `ending` as its last sentence, unless the bug reproduces.
    """
    result = _learn(session, trial, watch)
    if result.cell.verdict is not Verdict.REPRODUCED:
        session.record(result)
        raise not_reproduced(result, trial.case, ending, watched=bool(watch))
    return _learnt(session, trial.case, result, watch), result


def find_known_bad(axis: A, point: P, watch: Watch | None = None) -> tuple[A, P, TrialResult]:
    """As run_known_bad, but a pass is followed by the axis's alternatives.

    Returns the axis and the point that showed the bug. The axis's case has a symptom.
    """
    session = axis.session

    def run(axis: Axis[P], point: P, risk: Risk = Risk.PROBE) -> TrialResult:
        return _learn(session, axis.trial(point).at_risk(risk).expecting(None), watch)

    first = run(axis, point)
    if first.cell.verdict is Verdict.REPRODUCED:
        return replace(axis, case=_learnt(session, axis.case, first, watch)), point, first
    session.reporter.finished(first.cell)
    tried: list[str] = []
    # What is compared with a good release is compared in the environments of their days.
    may_move = first.cell.verdict is Verdict.PASSED and not (watch and watch.is_tied_to_good)
    for way in axis.alternatives(point, first) if may_move else ():
        for other in way:
            session.reporter.note(f"trying {other.words}")
            result = run(other.axis, other.point)
            cell = result.cell
            if cell.verdict is Verdict.REPRODUCED and not _may_be_its_own(result, first.cell):
                case = _learnt(session, axis.case, result, watch)
                # A flaky bug must not be put down to the environment where it happened to show.
                again = run(replace(axis, case=case), point, Risk.BASELINE)
                if again.cell.verdict is Verdict.REPRODUCED:
                    return replace(axis, case=case), point, again
                condition = _condition(first.cell, other)
                session.note(condition)
                return (
                    cast(A, replace(other.axis, case=case, condition=condition)),
                    other.point,
                    result,
                )
            if cell.verdict is Verdict.PASSED:
                tried.append(f"It also passes {other.words}.")
                break
            reason = shorten(cell.detail, 200).rstrip(".")
            tried.append(f"It could not be judged {other.words}: {reason}.")
    session.results.add(first.cell)
    raise not_reproduced(first, axis.case, tried=tried, watched=bool(watch))


def _learn(session: Session, trial: Trial, watch: Watch | None) -> TrialResult:
    watch, trial = None if trial.symptoms else watch, trial.learning()
    if trial.learn:  # from several runs, to see what varies
        trial = trial.at_risk(Risk.CLAIM)
    [first] = session.run_trials([watch.prepare(trial) if watch else trial], record=False)
    if not watch or first.cell.verdict is not Verdict.PASSED:
        return first
    try:
        return watch.learn(session, trial, first)
    except NothingToLearn as reason:
        detail = f"--watch {watch.what} finds nothing, since {reason}"
        return replace(first, cell=replace(first.cell, detail=detail))


def _learnt(session: Session, case: Case, result: TrialResult, watch: Watch | None) -> Case:
    if watch and any(isinstance(each, Observation) for each in result.learnt):
        case = watch.on(session, case)
    elif watch:
        session.note(f"--watch has no effect: the script fails on {result.cell.place}")
    return session.learnt(case, result)


def _may_be_its_own(result: TrialResult, passed: Cell) -> bool:
    """In an environment that nobody asked for, a script has many reasons of its own to fail."""
    last = result.outcome.frames[-1:] if result.outcome else []
    in_a_package = any(frame.installed_as for frame in last)
    return bool(result.doubt) and (result.cell.python != passed.python or not in_a_package)


def _condition(passed: Cell, other: Alternative[P]) -> str:
    usual = f" on Python {passed.python} with the dependencies of {passed.date or 'today'}"
    held = f", so all ran with {command_line(other.axis.flags)}" if other.axis.flags else ""
    where = "" if passed.axis == "python" else usual
    return f"{passed.place} passes{where}. The bug showed {other.words}{held}."


def with_symptom(session: Session, case: Case) -> Case:
    """For a script that declares no symptom: learns one on the reported pin."""
    if case.symptoms:
        return case
    return run_known_bad(session, replace(pin_trial(session, case, case.pin()), reuse=True))[0]


def checked_against_sightings(
    session: Session, trials: Sequence[Trial], found: Sequence[R]
) -> list[R]:
    """For trials that ran side by side: a pass must have come to where another showed the bug."""
    own = [
        (trial, result)
        for trial, result in zip(trials, found, strict=True)
        if isinstance(result, TrialResult) and trial.location.script == trial.case.script
    ]

    def checked(trial: Trial, result: R) -> R:
        if not (isinstance(result, TrialResult) and result.outcome):
            return result
        if result.cell.verdict is not Verdict.PASSED or trial.location.script != trial.case.script:
            return result
        script, symptoms = Script(trial.case.script, trial.case.code), trial.symptoms
        if not has_skipped_work(result.outcome, script):
            return result
        for outcome in _sightings(session, trial, own):
            symptoms = placed(symptoms, outcome, script)
        if not (why := why_the_bug_was_missed(result.outcome, symptoms, script)):
            return result
        if result.outcome.reach.cut_short:  # now that it has a place, it is watched to the end
            again = _run(session, replace(trial, symptoms=symptoms, lock=result.lock))
            if again.cell.verdict is Verdict.PASSED:
                return result
        detail = f"nothing was checked: {why}"
        cell = replace(result.cell, verdict=Verdict.UNTESTABLE, detail=detail, seen="")
        return replace(result, cell=cell, reason=Reason.NOTHING_CHECKED)

    return list(map(checked, trials, found))


def _sightings(
    session: Session, trial: Trial, ran: Sequence[tuple[Trial, TrialResult]]
) -> list[Outcome]:
    """Runs of the same script that showed the bug. If need be, the reported pin gives one."""
    case, reported = trial.case, trial.case.pin()
    alike = [r for t, r in ran if (t.case.name, t.keywords) == (case.name, trial.keywords)]
    is_known = trial.reference or all(each.place for each in trial.symptoms)
    has_tried = any(each.cell.sightings or each.cell.pin == reported.name for each in alike)
    if not (is_known or has_tried) and reported.inputs == trial.keywords:
        alike = [_run(session, replace(pin_trial(session, case, reported), reuse=True))]
    return [each.outcome for each in alike if each.outcome and each.cell.sightings]


def _run(session: Session, trial: Trial) -> TrialResult:
    return session.run_trials([trial.expecting(None)], record=False)[0]


def not_reproduced(
    result: TrialResult,
    case: Case,
    ending: str = "",
    tried: Sequence[str] = (),
    watched: bool = False,
) -> NoAnswer:
    cell = result.cell
    if watched and cell.verdict is Verdict.PASSED:
        return NoAnswer(" ".join([f"on {cell.place}, {cell.detail}.", *tried, ending]).strip())
    advice = _advice_on_a_pass(result, case) if cell.verdict is Verdict.PASSED else []
    if cell.backend != "local":
        advice.append(f"It ran with --backend {cell.backend}, which has no GPU and not your files.")
    seen = f"The verdict there is {cell.verdict}: {cell.detail.rstrip('.')}."
    lead = f"{cell.case} does not reproduce on {cell.place}, so there is nothing to go by."
    return NoAnswer(" ".join(filter(None, (lead, seen, *tried, *advice, ending))))


def unproven(case: Case, cells: Sequence[Cell]) -> NoAnswer | None:
    """A failure that may be the script's own counts as a bug only if some release passes."""
    if not case.doubt or any(cell.verdict is Verdict.PASSED for cell in cells):
        return None
    return NoAnswer(
        f"cannot tell whether this is a bug or a mistake in {case.script}: {case.symptoms[0]}. "
        f"No release that was tried passes, and {case.doubt}. "
        "If it is the bug, declare the symptom."
    )


def _advice_on_the_script(result: TrialResult, case: Case) -> str:
    """What in a script that passes, where it should fail, could be the reason."""
    or_watch = "or say what is wrong with --watch output, warning, time or memory."
    if any(isinstance(each, Observation) for each in case.symptoms):
        return ""
    if result.outcome and result.outcome.handled:
        error = result.outcome.handled[0].describe().rstrip(".")
        return f"It catches {error}. Let that through, {or_watch}"
    statements = checks.statements(case.code)
    if statements and not any(map(checks.is_check, statements)):
        return f"It asserts nothing, so a wrong value would pass: add an assert, {or_watch}"
    return ""


def _advice_on_a_pass(result: TrialResult, case: Case) -> list[str]:
    cell = result.cell
    advice = [
        _advice_on_the_script(result, case),
        f"It ran on Python {cell.python}: if the report is from another, pass --python.",
        "If the bug depends on other packages' versions, pass --date or --requires; "
        "if it does not show every time, pass --repeat.",
    ]
    if any(version.endswith("+cpu") for version in cell.packages.values()):
        advice.append("It ran on a build for CPUs: REPRO_CPU_INDEX=none takes the usual one.")
    if cell.repairs:
        advice.append(
            f"These repairs were applied: {', '.join(cell.repairs)}. "
            "If one hides the bug, leave it out with --without-repair."
        )
    return advice
