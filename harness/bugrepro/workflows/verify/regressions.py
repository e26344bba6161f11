"""What passed on the baseline must still pass: a case's other scripts and pins, and other cases."""

from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from bugrepro.cases.model import Case, Pin
from bugrepro.environments.planning.locks import Lock
from bugrepro.execution.cells import unjudged_cell
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import Check
from bugrepro.support.errors import Unresolvable, Untestable
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.axes.releases import release_axes
from bugrepro.workflows.fixes.candidates import Candidate
from bugrepro.workflows.options import Releases
from bugrepro.workflows.pins import pin_trial


def nothing_else_broke(
    session: Session,
    base: Candidate | None,
    candidate: Candidate,
    case: Case,
    pin: Pin,
    others: Sequence[Case],
) -> Check:
    """The case's own scripts are run most often: they are the likeliest to break now and then."""
    package, baseline = candidate.package, session.lock_of(pin_trial(session, case, pin))
    found = session.engine.profiles.installed(package, baseline.versions)
    release = found[1] if found else Version("0")
    trials = _pins_on(session, case, package, release) or []
    trials = [t for t in trials if (t.location.pin, t.location.script) != (pin.name, case.script)]
    for other in others:
        own = _pins_on(session, other, package, release)
        if own is not None:
            trials += own or [_trial_on_release(session, other, package, release, baseline.python)]
    trials = [trial.learning() for trial in trials]
    if base:
        before = [_run_with(session, base, t.expecting(None), session.lock_of(t)) for t in trials]
    else:
        before = session.run_trials([trial.expecting(None) for trial in trials])
    often = Risk.ASKED if session.engine.settings.repeat else Risk.FIX
    after = [
        _run_with(
            session,
            candidate,
            trial.at_risk(often if trial.case is case else Risk.PROBE).expecting(Verdict.PASSED),
            result.lock,
        )
        for trial, result in zip(trials, before, strict=True)
        if result.cell.verdict is Verdict.PASSED and result.lock
    ]
    broken = [f.cell for f in after if f.cell.verdict not in (Verdict.PASSED, Verdict.UNTESTABLE)]
    unknown = [f.cell for f in after if f.cell.verdict is Verdict.UNTESTABLE]
    unknown += [f.cell for f in before if f.cell.transient]
    seen = "; ".join(f"{c.title} is {c.verdict}: {c.detail}" for c in (*broken, *unknown))
    still = ", ".join(f.cell.title for f in after)
    fine = f"still passing: {still}" if after else "no other pin or case passes on this release"
    if rest := len(before) - len(after):
        fine += f"; {rest} more did not pass before either"
    holds = False if broken else None if unknown else True
    if holds and not after:
        return Check(case.name, "nothing else broke", None, fine, checked=False)
    return Check(case.name, "nothing else broke", holds, seen or fine)


def _pins_on(session: Session, case: Case, package: str, release: Version) -> list[Trial] | None:
    """The case's pins of this release. None if the case does not use the package at all."""
    profiles = session.engine.profiles
    uses, trials = False, []
    for pin in case.pins.values():
        trial = pin_trial(session, case, pin)
        try:
            found = profiles.installed(package, session.lock_of(trial).versions)
        except Unresolvable:
            uses |= package in map(profiles.family, pin.spec.requires)
            continue  # what cannot be installed did not pass before either
        uses |= bool(found)
        if found and found[1] == release:
            trials += [pin_trial(session, case, pin, script) for script in case.scripts_on(pin)]
    return trials if uses else None


def _trial_on_release(
    session: Session, case: Case, package: str, release: Version, python: str
) -> Trial:
    axis = release_axes(session, case, Releases(package=package))[0]
    trial = axis.trial(axis.find(str(release), "the baseline"))
    return replace(trial, spec=replace(trial.spec, python=python), reuse=False)


def _run_with(session: Session, candidate: Candidate, trial: Trial, lock: Lock) -> TrialResult:
    try:
        with session.reporter.task(trial.case.name) as say:
            changed = candidate.in_place_of(session.engine, trial, lock, say)
    except Untestable as error:
        return TrialResult(unjudged_cell(trial, str(error)))
    return session.run_trials([changed])[0]
