"""What a case expects of a package's own code."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from bugrepro.cases.claims import last_word
from bugrepro.cases.model import Case, History, Pin
from bugrepro.execution.session import Session
from bugrepro.support.errors import Untestable
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.pins import pin_trial


@dataclass(frozen=True)
class Guard:
    """A case, or one of its histories where it has several of the package."""

    case: Case
    history: History | None
    is_fixed: bool
    has_ended: bool
    releases: dict[str, Version]  # of the package, by the name of each pin that has it
    with_the_bug: Pin | None  # the pin of the newest release that has it, in the case's setting
    with_the_fix: Pin | None
    chosen: tuple[Pin, ...] = ()  # by the user

    @property
    def pins(self) -> Sequence[Pin]:
        """In whose environments to run it. A pass tells most where a release has the bug."""
        return self.chosen or [pin for pin in (self.with_the_bug, self.with_the_fix) if pin]

    def release_of(self, pin: Pin | None) -> Version | None:
        return self.releases.get(pin.name) if pin else None


def guards_of(session: Session, case: Case, package: str, pins: Sequence[Pin] = ()) -> list[Guard]:
    """`pins` are those that the user has chosen."""
    profiles, releases = session.engine.profiles, {}
    for pin in case.pins.values():
        with contextlib.suppress(Untestable):
            lock = session.lock_of(pin_trial(session, case, pin))
            if found := profiles.installed(package, lock.versions):
                releases[pin.name] = found[1]
    histories = [each for each in case.histories if profiles.of(each.package).name == package]
    is_saved, guards = package in case.fixed_in, []
    for history in [*histories] if histories else [None]:
        word = last_word(case, history, releases)
        is_fixed, has_ended = word.verdict is Verdict.PASSED, word.has_ended and not is_saved
        sides = word.with_the_bug, word.with_the_fix
        guards.append(
            Guard(case, history, is_fixed or is_saved, has_ended, releases, *sides, tuple(pins))
        )
    return guards
