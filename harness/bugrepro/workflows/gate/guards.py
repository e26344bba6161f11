"""What a case expects of a package's own code, and where to try that."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from bugrepro.cases.claims import last_word
from bugrepro.cases.model import Case, History, Pin
from bugrepro.execution.session import Session
from bugrepro.support.errors import Untestable
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.fixes.own_code import is_about_packaging
from bugrepro.workflows.pins import pin_trial


@dataclass(frozen=True)
class Guard:
    """A case, or one of its histories where it has several of the package."""

    case: Case
    history: History | None
    is_fixed: bool
    pins: tuple[Pin, ...]  # in whose environments to run it, the best first
    has_ended: bool
    release: Version  # of the first of those pins


def guards_of(session: Session, case: Case, package: str, pins: Sequence[Pin] = ()) -> list[Guard]:
    """`pins` are those that the user has chosen."""
    profiles, releases = session.engine.profiles, {}
    for pin in case.pins.values():
        with contextlib.suppress(Untestable):
            lock = session.lock_of(pin_trial(session, case, pin))
            if found := profiles.installed(package, lock.versions):
                releases[pin.name] = found[1]
    histories = [each for each in case.histories if profiles.of(each.package).name == package]
    guards = []
    for history in [*histories] if histories else [None]:
        word = last_word(case, history, releases)
        # A pin that passes may have the very requirement that the reported release lacked.
        reported = [case.pin()] if is_about_packaging(case) or not (histories or word.pins) else []
        own = tuple(pins or {pin.name: pin for pin in (*reported, *word.pins[:1])}.values())
        is_fixed = word.verdict is Verdict.PASSED or package in case.fixed_in
        release = releases.get(own[0].name if own else "", Version("0"))
        has_ended = word.has_ended and package not in case.fixed_in
        guards.append(Guard(case, history, is_fixed, own, has_ended, release))
    return guards
