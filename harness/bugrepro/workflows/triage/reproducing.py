"""Tries one reading of a report after another, until the script does what the report says."""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bugrepro.environments.planning.releases import Release
from bugrepro.issues.cues import Concern
from bugrepro.issues.quotes import is_telling
from bugrepro.support.errors import OutOfTime
from bugrepro.symptoms.mistakes import missing_modules
from bugrepro.symptoms.outcome import Outcome
from bugrepro.workflows.allowed_packages import why_withheld
from bugrepro.workflows.triage.attempts import Attempt, Attempts
from bugrepro.workflows.triage.matching import Fit, JudgedAttempt, Matcher

MAX_ATTEMPTS = 12
MAX_ADDED = 3
_NAME = r"['\"`]?([A-Za-z][\w-]{1,40})['\"`]?"
_ASKS_FOR = re.compile(
    rf"pip install {_NAME}|(?:optional dependency|[Pp]lease install|[Ii]nstall the) {_NAME}"
    rf"|^{_NAME}(?:[<>=]{{1,2}}[\d.]{{1,20}})? (?:is required|must be installed|is not installed)"
)


class Reproduction:
    def __init__(self, attempts: Attempts, releases: list[Release], deadline: float) -> None:
        """No further attempt is begun after the deadline, which is by time.monotonic()."""
        self.attempts, self.releases, self.deadline = attempts, releases, deadline
        self.matches: dict[Attempt, JudgedAttempt] = {}
        self.withheld: list[str] = []  # what any attempt asked of a private index in vain
        self.has_readings_left = True

    @property
    def best(self) -> JudgedAttempt | None:
        """Of those that came equally near, the likeliest reading."""
        matches = list(self.matches.values())
        first = next((each for each in matches if each.fit > Fit.INCOMPLETE), None)
        if first and not any(each.fit > Fit.NOT_SHOWN for each in matches):
            # That a less likely release runs to its end says little about the report.
            matches = [each for each in matches if each.attempt.release == first.attempt.release]
        return max(matches, key=lambda match: match.fit, default=None)

    def find(self) -> None:
        for attempt in self._candidates():
            if attempt in self.matches:
                continue
            if len(self.matches) >= MAX_ATTEMPTS:
                return
            if self.matches and time.monotonic() > self.deadline:
                raise OutOfTime("too little of the budget is left for another reading")
            match = self._try(attempt)
            if match.fit is Fit.SHOWN or match.needs_a_gpu:
                break
        self.has_readings_left = False

    def look_ahead(self) -> None:
        """Runs the likeliest reading on the newest release, which most triages need next."""
        attempts, first = self.attempts, next(self._candidates())
        newest = next((each for each in reversed(attempts.finals) if not each.yanked), None)
        is_measured = attempts.reading.concerns & {Concern.TIME, Concern.MEMORY, Concern.HANG}
        has_room = attempts.session.engine.settings.jobs > 1 and not is_measured
        if has_room and newest and newest.version > first.release.version:
            attempts.session.run_trials([attempts.axis(first).trial(newest)], record=False)

    def _candidates(self) -> Iterator[Attempt]:
        """Each differs in one respect from the best so far."""
        reading, attempts = self.attempts.reading, self.attempts
        choices = [tuple(each.items()) for each in reading.variables]
        yield Attempt(reading.scripts[0], self.releases[0], next(iter(choices), ()))
        yield from (replace(self._base, script=script) for script in reading.scripts[1:])
        quotes = any(map(is_telling, reading.quotes_about(self._base.script)))
        if self._fit is Fit.INCOMPLETE or (self._fit is Fit.UNCLEAR and not quotes):
            return
        yield from (replace(self._base, variables=choice) for choice in choices[1:])
        yield from (replace(self._base, release=release) for release in self.releases[1:])
        assert self.best
        yield from attempts.other_settings(self._base, list(self.best.result.cell.packages))
        if self._fit is Fit.UNCLEAR or choices:
            return
        own = {each.name for each in self.best.axis.history.spec.assignments} | dict(
            attempts.options.env
        ).keys()
        for choice in attempts.backends()[1:3]:
            if choice[0][0] not in own:
                yield replace(self._base, variables=choice)

    @property
    def _base(self) -> Attempt:
        assert self.best
        return self.best.attempt

    @property
    def _fit(self) -> Fit | None:
        return self.best.fit if self.best else None

    def _try(self, attempt: Attempt) -> JudgedAttempt:
        attempts, good = self.attempts, self.attempts.good_release()
        against = (attempts.axis(replace(attempt, release=good)), good) if good else None
        withheld = attempts.requirements(attempt).withheld
        self._withhold(withheld)
        axis = attempts.axis(attempt)
        match = Matcher(attempts.reading, attempt, axis, against, bool(withheld)).match()
        attempts.session.reporter.finished(match.result.cell)
        self.matches[attempt] = match
        if match.fit <= Fit.FAILS_OTHERWISE and (more := self._missing(match)):
            fuller = replace(attempt, added=(*attempt.added, more))
            if more in attempts.requirements(fuller).withheld:
                self._withhold([more])
            else:
                del self.matches[attempt]
                return self._try(fuller)
        return match

    def _withhold(self, names: Sequence[str]) -> None:
        if new := [name for name in names if name not in self.withheld]:
            self.withheld += new
            self.attempts.session.note(why_withheld(self.attempts.package, new))

    def _missing(self, match: JudgedAttempt) -> str | None:
        """A package that is needed along the way, and that the script does not import itself."""
        attempts, outcome, added = self.attempts, match.result.outcome, match.attempt.added
        for module in _asked_for(outcome) if outcome and len(added) < MAX_ADDED else ():
            name = attempts.vocabulary.package(module)
            is_new = name not in (*added, *match.result.cell.packages, attempts.package)
            is_a_name = module.isascii() and module[0].isalpha() and module[-1].isalnum()
            if is_new and is_a_name and module not in attempts.vocabulary.own_modules:
                return name if attempts.may_exist(name) else None
        return None


def _asked_for(outcome: Outcome) -> Iterator[str]:
    """A package that checks for an optional dependency raises an error of its own."""
    yield from missing_modules(outcome)
    for error in outcome.errors:
        if error.is_a("ImportError") and (found := _ASKS_FOR.search(error.message[:1000])):
            yield next(filter(None, found.groups()))
