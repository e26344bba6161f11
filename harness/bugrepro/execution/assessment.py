"""Judges a job's runs, after checking that they say something about the package."""

import re
from dataclasses import dataclass, replace

from bugrepro.cases.model import REMEDY
from bugrepro.execution.job import Job, Runs
from bugrepro.execution.trial import Trial
from bugrepro.symptoms.judging import Judgement, judge, untestable
from bugrepro.symptoms.learning import learn
from bugrepro.symptoms.mistakes import doubt_about, environment_gap
from bugrepro.symptoms.outcome import Ending, Outcome
from bugrepro.symptoms.reach import why_nothing_was_checked
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.symptom import NothingToLearn, Symptom
from bugrepro.symptoms.transient import may_not_recur, transient_cause
from bugrepro.symptoms.verdict import Reason, Verdict


@dataclass(frozen=True)
class Assessment:
    judgement: Judgement
    learnt: tuple[Symptom, ...] = ()
    doubt: str = ""


def script_of(job: Job) -> Script:
    beside = frozenset(job.files) - {job.script}
    variables, lock = frozenset(job.setup.variables), job.setup.recipe.lock
    versions = frozenset(each.partition("+")[0] for each in (*lock.versions.values(), lock.python))
    noise = (versions, job.same_output, job.log_lines)
    is_remedy = job.script == REMEDY and not job.lone
    return Script(job.script, job.files[job.script], beside, variables, is_remedy, *noise)


def assess(trial: Trial, job: Job, made: Runs) -> Assessment:
    outcomes = made.outcomes
    if shadowing := _shadowing(job, made.modules, outcomes):
        return Assessment(untestable(Reason.SHADOWED, shadowing, outcomes[0]))
    if trial.location.held_from and (rival := _rival_of_subject(job, made.modules)):
        detail = f"{rival}, which is held, installs a module of the same name as {job.subject}"
        return Assessment(untestable(Reason.SHADOWED, detail, outcomes[0]))
    probe = made.unhealthy if trial.case.probe else None
    unhealthy = probe.describe() if probe else None
    modules = made.modules.get(job.subject or "", [])
    judged = judge(outcomes, trial.symptoms, script_of(job), unhealthy, modules)
    if probe and judged.verdict is Verdict.UNTESTABLE and not judged.transient:
        advice = _advice_on(probe, made) if trial.learn else ""
        judged = replace(judged, detail=judged.detail + advice, transient=may_not_recur(probe))
    found = Assessment(judged)
    if outcomes[0].uncollected and not (probe or judged.transient):
        return Assessment(untestable(Reason.NOTHING_CHECKED, _uncollected(made), outcomes[0]))
    if trial.learn and judged.verdict in (Verdict.DIFFERENT, Verdict.FLAKY):
        found = _learnt(made, trial, job, judged)
    if reason := _shows_nothing(found.judgement, made, trial, job):
        return Assessment(untestable(Reason.NOTHING_CHECKED, reason, found.judgement.outcome))
    return found


def _shadowing(job: Job, modules: dict[str, list[str]], outcomes: list[Outcome]) -> str | None:
    """Other code than the installed package's, under its name."""
    for package in job.setup.probes:
        for module in modules.get(package, [])[:1]:
            path = module.replace(".", "/")
            files = {f"{path}.py", f"{path}/__init__.py"} & (
                {job.script} if job.lone else {*job.files}
            )
            strays = (outcome.imported.get(module) for outcome in outcomes)
            if stray := min(files, default=None) or next(filter(None, strays), None):
                return (
                    f"{'/'.join(stray.split('/')[-2:])} was imported from outside the environment, "
                    f"in place of the installed {package}. Rename it, or take it off sys.path"
                )
    return None


def _rival_of_subject(job: Job, modules: dict[str, list[str]]) -> str | None:
    own = modules.get(job.subject or "", [])[:1]
    others = (name for name in modules if name != job.subject)
    return next((name for name in others if own and own[0] in modules[name]), None)


def _learnt(made: Runs, trial: Trial, job: Job, judged: Judgement) -> Assessment:
    script, installed = script_of(job), [*_all_modules(made), *trial.absent_modules]
    try:
        symptoms = learn(made.outcomes, script, installed)
    except NothingToLearn as reason:
        return Assessment(_refused(judged, str(reason)))
    shown = judge(made.outcomes, symptoms, script)
    subject = made.modules.get(job.subject or "", [])
    cause = script.causes(shown.outcome)[0]
    doubt = doubt_about(cause, script, subject if trial.release else installed)
    # A search of releases settles the doubt by finding one that passes. One environment cannot.
    is_alone = not (trial.release or trial.passes_elsewhere)
    if doubt and doubt.unrelated and is_alone:
        return Assessment(
            _refused(judged, f"{doubt.reason}. If it is the bug, declare the symptom")
        )
    if doubt and is_alone:
        warning = f"it may be a mistake in the script, since {doubt.reason}"
        shown = replace(shown, detail=f"{shown.detail}; {warning}")
    return Assessment(shown, symptoms, doubt.reason if doubt else "")


def _refused(judged: Judgement, reason: str) -> Judgement:
    detail = f"{judged.detail.rstrip('.')}. That is not taken for the bug: {reason}"
    return replace(
        judged, verdict=Verdict.UNTESTABLE, detail=detail, reason=Reason.NOT_TAKEN_FOR_THE_BUG
    )


def _shows_nothing(judged: Judgement, made: Runs, trial: Trial, job: Job) -> str | None:
    """Why a run that passed or failed tells nothing of the package."""
    outcome = judged.outcome
    # A generated input may rightly take another way through the script.
    if judged.verdict is Verdict.PASSED and outcome.finished and job.seed is None:
        script, modules = script_of(job), made.modules.get(job.subject or "", [])
        reasons = [
            why_nothing_was_checked(each, trial.symptoms, script, modules) for each in made.outcomes
        ]
        if all(reasons):
            return f"nothing was checked: {reasons[0]}"
    if (
        trial.release
        and judged.verdict in (Verdict.PASSED, Verdict.REPRODUCED)
        and outcome.ending in (Ending.FINISHED, Ending.RAISED)
        and made.modules.get(job.subject or "")
        and not (outcome.imported or outcome.had_children or outcome.importing)
    ):
        return f"{judged.detail.rstrip('.')}, but the script never imported {job.subject}"
    return None


def _uncollected(made: Runs) -> str:
    outcome = made.outcomes[0]
    last = re.findall(r"(?m)^(?:E +|ERROR: |Exit: )(.+)", outcome.output)[-1:]
    reason = outcome.describe() if outcome.exception else "".join(last)[:300]
    gap = environment_gap(outcome, _all_modules(made))
    return ": ".join(filter(None, ("nothing was checked", outcome.uncollected, reason, gap)))


def _advice_on(probe: Outcome, made: Runs) -> str:
    if transient_cause(probe):
        return ""
    if gap := environment_gap(probe, _all_modules(made)):
        return f". The environment is broken: {gap}"
    return (
        ". The environment may be broken: try --python, --date or --requires. Only if this very "
        "failure is what was reported, --no-probe goes on without the probe"
    )


def _all_modules(made: Runs) -> list[str]:
    return [name for package, names in made.modules.items() for name in (*names, package)]
