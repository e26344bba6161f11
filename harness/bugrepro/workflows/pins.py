"""The trials of a case's pins, which several commands and the pytest plugin start from."""

from collections.abc import Sequence
from dataclasses import replace

from bugrepro.cases.model import Case, Pin, Spec
from bugrepro.cases.variants import flags_for
from bugrepro.environments.planning.locks import Lock
from bugrepro.environments.planning.profiles import Profiles
from bugrepro.execution.session import Session
from bugrepro.execution.stored_locks import stored_lock
from bugrepro.execution.trial import Trial
from bugrepro.results.model import Location
from bugrepro.support.errors import UsageError, suggest
from bugrepro.symptoms.verdict import Verdict


def choose_pins(cases: Sequence[Case], names: Sequence[str]) -> list[tuple[Case, list[Pin]]]:
    known = {name for case in cases for name in case.pins}
    for name in names:
        if name not in known:
            raise UsageError(f"--pin: no pin is named '{name}'. {suggest(name, known)}")
    chosen = [(c, [p for p in c.pins.values() if not names or p.name in names]) for c in cases]
    return [(case, pins) for case, pins in chosen if pins]


def subject_of(case: Case, pin: Pin, profiles: Profiles) -> str | None:
    """The package that a case is about: one that it walks, a framework, or the first it names."""
    named = list(map(profiles.family, pin.spec.requires))
    walked = [profiles.of(history.package).name for history in case.histories]
    frameworks = [name for name in named if profiles.of(name) in profiles.frameworks]
    return next(iter([*(name for name in walked if name in named), *frameworks, *named]), None)


def packages_of(case: Case, profiles: Profiles) -> list[str]:
    """All that a case is about: those of its histories, or its subject and what its pins vary."""
    if walked := [profiles.of(history.package).name for history in case.histories]:
        return list(dict.fromkeys(walked))
    asked = [{profiles.family(r): r for r in pin.spec.requires} for pin in case.pins.values()]
    varied = (name for name in asked[0] if len({each.get(name) for each in asked} - {None}) > 1)
    return list(dict.fromkeys(filter(None, [subject_of(case, case.pin(), profiles), *varied])))


def reported_lock(session: Session, case: Case, spec: Spec) -> Lock:
    """The lock file of the reported pin. If there is none, `spec` is resolved in its place."""
    with session.reporter.task(case.name) as say:
        stored = stored_lock(case, case.pin(), session.engine.profiles)
        return stored or session.engine.locks.of_spec(spec, say)


def passing_pin(session: Session, trial: Trial) -> Pin:
    """A pin for the environment of a trial on some axis."""
    spec, release = trial.spec, trial.release
    name = replace(trial.location, variant={}).place.replace(" ", "-")
    return Pin(
        name, session.engine.planner.walking(spec, release) if release else spec, Verdict.PASSED
    )


def pin_trial(
    session: Session, case: Case, pin: Pin, script: str | None = None, *, locked: bool = True
) -> Trial:
    script = script or case.script
    lock = stored_lock(case, pin, session.engine.profiles) if locked else None
    if locked and lock is None and not pin.spec.variant:
        session.note(
            f"{case.name} has no lock for pin '{pin.name}', so it is resolved now; "
            "`repro lock` writes one"
        )
    expected = pin.expect if script == case.script else Verdict.PASSED
    location = Location(
        case=case.name,
        script=script,
        expected=None if pin.spec.variant else expected,
        package=subject_of(case, pin, session.engine.profiles),
        replay=session.replay("run", case, "--pin", pin.name, *flags_for(pin.spec.variant)),
    ).at(pin=pin.name)
    return Trial(case, pin.spec, location, case.symptoms_on(pin), lock, keywords=pin.inputs)
