"""repro lock: writes the locks that are missing or stale."""

import contextlib

from bugrepro.cases.model import Case, Pin
from bugrepro.environments.planning.locks import check_replaceable, render_lock
from bugrepro.execution.session import Session
from bugrepro.execution.stored_locks import stored_lock
from bugrepro.results.model import LockInfo, Results
from bugrepro.support.errors import Exit, Untestable, UsageError, most_urgent
from bugrepro.support.files import save
from bugrepro.support.scheduling import run_grouped
from bugrepro.workflows.options import LockOptions
from bugrepro.workflows.pins import choose_pins, pin_trial


def lock(session: Session, options: LockOptions) -> Results:
    cases = options.cases()
    for case in cases:
        session.add_case(case)
    pairs = [(case, pin) for case, own in choose_pins(cases, options.pin) for pin in own]
    for case, pin in pairs:
        check_replaceable(case.lock_path(pin))
    done = run_grouped(
        lambda pair: _lock(session, *pair),
        pairs,
        lambda p: repr(p[1].spec),
        session.engine.settings.jobs,
    )
    locks = [
        LockInfo(case.name, pin.name, text)
        for (case, pin), (_, text) in zip(pairs, done, strict=True)
    ]
    return session.finish(most_urgent(code for code, _ in done), locks=locks)


def _lock(session: Session, case: Case, pin: Pin) -> tuple[Exit, str]:
    engine, path = session.engine, case.lock_path(pin)
    with contextlib.suppress(UsageError):
        if not engine.settings.fresh and stored_lock(case, pin, engine.profiles):
            return Exit.OK, "kept: it fits its pin (--fresh resolves it again)"
    try:
        resolved = session.lock_of(pin_trial(session, case, pin, locked=False))
    except Untestable as error:
        return Exit.NO_ANSWER, f"not written: {error}"
    # A lock is for good, and the list may have lacked the very release that should be in it.
    names = {name for package in resolved.versions for name in engine.profiles.of(package).names}
    if outdated := sorted(names & engine.index.outdated):
        return Exit.NO_ANSWER, f"not written: the index gave no current list of {outdated[0]}"
    save(path, render_lock(resolved, pin.spec).encode())
    return Exit.OK, f"wrote {path}: Python {resolved.python}, {len(resolved.packages)} packages"
