"""Runs a report's code widely before anything is decided, until a run does what the report has."""

import bisect
import contextlib
import time
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from bugrepro.cases.histories import branch
from bugrepro.environments.planning.releases import Release
from bugrepro.execution.trial import TrialResult
from bugrepro.issues.behaviour import Behaviour, Failure
from bugrepro.issues.cues import Label
from bugrepro.issues.failure_findings import failure_findings, warning_findings
from bugrepro.issues.findings import Finding, Grade, Runs, best_of
from bugrepro.issues.output_findings import output_findings
from bugrepro.issues.quoted import Quoted
from bugrepro.search.flips import coarse_to_fine
from bugrepro.support.cancellation import time_limit
from bugrepro.support.errors import OutOfTime, TransientError, Untestable
from bugrepro.support.scheduling import run_grouped
from bugrepro.symptoms.verdict import Reason
from bugrepro.workflows.allowed_packages import why_withheld
from bugrepro.workflows.triage.attempts import Attempt, Attempts
from bugrepro.workflows.triage.releases import oldest_worth_trying
from bugrepro.workflows.triage.repairs import missing_package, with_exports, with_submodules
from bugrepro.workflows.triage.sweep import Sweep, at_prompt, has_run

_MOST_OLDER = 16  # releases that are installed one by one, for a report that names none


class Exploration:
    def __init__(self, attempts: Attempts, deadline: float) -> None:
        """No further attempt is begun after the deadline, which is by time.monotonic()."""
        self.attempts, self.releases, self.deadline = attempts, attempts.releases, deadline
        reading = attempts.reading
        variables = tuple(next(iter(reading.variables), {}).items())
        self.first = Attempt(reading.scripts[0], self.releases.likely[0], variables)
        self.results: dict[Attempt, TrialResult] = {}
        self.withheld: list[str] = []  # what any attempt asked of a private index in vain
        self.is_on_a_later_one = False  # since the reporter's release does not work here
        self.is_finished = False
        self._quoted: dict[int, tuple[TrialResult, Quoted]] = {}
        self._settings: list[Attempt] = []

    def explore(self) -> None:
        self.first = self._repaired(self.first)
        if self._is_broken(self.first):
            self.first = self._repaired(self._working(self.first))
        for attempts in self._further():
            if self._is_found():
                break
            self._check_time()
            self._run(attempts)
        else:
            self._search_older()
        if best := self.best():
            self._settle(best[0])
        self.is_finished = True

    def best(self) -> tuple[Attempt, Finding] | None:
        """The finding, and where it was made. Of equal ones, that of the likeliest reading."""
        found = [(each, best_of(self.findings(each), self.runs(each))) for each in self._settings]
        pairs = [(setting, finding) for setting, finding in found if finding]
        if not pairs:
            return None
        setting, finding = max(pairs, key=lambda pair: pair[1].grade)
        own = (each for each in self.results if each.is_like(setting))
        return next(each for each in own if each.release.version == finding.release), finding

    def findings(self, setting: Attempt) -> list[Finding]:
        runs, finders = self.runs(setting), (failure_findings, output_findings, warning_findings)
        return [each for release in runs.on for find in finders for each in find(release, runs)]

    def runs(self, setting: Attempt) -> Runs:
        """All that differ from this attempt only in their release."""
        own = ((each, self.quoted(each)) for each in self.results if each.is_like(setting))
        on = {each.release.version: seen for each, seen in own if seen}
        good = filter(None, map(self.quoted, self._on_good_backends(setting)))
        return Runs(on, self.releases.roles, list(good))

    def _on_good_backends(self, setting: Attempt) -> list[Attempt]:
        reading = self.attempts.reading
        good = set(reading.named_backends) - {
            v for each in reading.variables for v in each.values()
        }
        choices = (each for each in self.attempts.backends() if each[0][1] in good)
        return [replace(setting.on(self.first.release), variables=each) for each in choices]

    def quoted(self, attempt: Attempt) -> Quoted | None:
        result = self.results.get(attempt)
        if not (result and (seen := self._quoted_in(result, attempt))):
            return None
        # An import that breaks may be the bug, although it breaks the health probe too.
        is_broken = result.reason is Reason.PROBE_FAILED
        return None if is_broken and not any(map(seen.label_of, seen.behaviour.failures)) else seen

    @property
    def obstacles(self) -> list[Failure]:
        """What kept the report's own code from running on the likeliest release."""
        own = seen.behaviour.obstacles if (seen := self.quoted(self.first)) else []
        return [each for each in own if not self.first.script.is_stray(each.position)]

    def _quoted_in(self, result: TrialResult, attempt: Attempt) -> Quoted | None:
        if not (has_run(result) and result.fingerprint):
            return None
        if id(result) not in self._quoted:
            reading = self.attempts.reading
            modules = [
                reading.vocabulary.module(self.attempts.package),
                *self.attempts.profile.modules,
            ]
            installed = [name.replace("-", "_") for name in result.cell.packages]
            behaviour = Behaviour(
                result.fingerprint, attempt.script, modules, [*installed, *modules]
            )
            self._quoted[id(result)] = result, Quoted(reading, behaviour)
        return self._quoted[id(result)][1]

    def _is_found(self) -> bool:
        best = self.best()
        return bool(best) and best is not None and best[1].grade >= Grade.STEADY

    def _check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime("too little of the budget is left for another reading")

    def _with_contrasts(self, attempt: Attempt) -> list[Attempt]:
        others = filter(None, (self.releases.newest, self.releases.good, *self.releases.each_named))
        return [attempt, *map(attempt.on, others)]

    def _run(self, attempts: Sequence[Attempt]) -> None:
        """Keeps those that finished, even if the budget ends while another one waits."""
        session, finished = self.attempts.session, dict[Attempt, TrialResult]()
        new = [each for each in dict.fromkeys(attempts) if each not in self.results]
        trials = {each: at_prompt(self.attempts.axis(each).trial(each.release)) for each in new}

        def run(attempt: Attempt) -> None:
            [finished[attempt]] = session.run_trials([trials[attempt]], record=False)

        threads = session.engine.settings.tasks_at_once
        try:
            run_grouped(run, new, lambda each: trials[each].group, threads)
        finally:
            for attempt in filter(finished.__contains__, new):
                session.reporter.finished(finished[attempt].cell)
                self._keep(attempt, finished[attempt])
        for attempt in new:
            self._withhold(self.attempts.requirements(attempt).withheld)

    def _keep(self, attempt: Attempt, result: TrialResult) -> None:
        self.results.setdefault(attempt, result)
        if not any(attempt.is_like(each) for each in self._settings):
            self._settings.append(attempt)

    def _repaired(self, attempt: Attempt) -> Attempt:
        """Each run proposes its own repair, until it has none left."""
        self._run(self._with_contrasts(attempt))
        result = self.results[attempt]
        seen = self._quoted_in(result, attempt)
        if result.reason is Reason.CANNOT_INSTALL and self.attempts.requirements(attempt).allowed:
            alone = replace(attempt, is_alone=True, added=())
            better = alone if self._resolves(alone) else attempt
        elif not seen:
            return attempt
        elif name := self._missing(attempt, seen):
            better = replace(attempt, added=(*attempt.added, name))
        else:
            better = with_exports(self.attempts, attempt, seen.behaviour)
            better = with_submodules(better, seen)
        if better == attempt:
            return attempt
        self._settings = [each for each in self._settings if not each.is_like(attempt)]
        return self._repaired(better)

    def _missing(self, attempt: Attempt, seen: Quoted) -> str | None:
        if any(seen.label_of(each) for each in seen.behaviour.failures if each.is_in_the_way):
            return None  # that it is missing is the bug
        name = missing_package(self.attempts, attempt, self.results[attempt], seen.behaviour)
        if name and name in self.attempts.requirements(replace(attempt, added=(name,))).withheld:
            self._withhold([name])
            return None
        return name

    def _is_broken(self, attempt: Attempt) -> bool:
        self._run([attempt])
        reason = self.results[attempt].reason
        return reason in (Reason.CANNOT_INSTALL, Reason.PROBE_FAILED) and not self.quoted(attempt)

    def _working(self, attempt: Attempt) -> Attempt:
        """With the reporter's other versions, or else on the oldest later release that works."""
        installed = list(self.results[attempt].cell.packages)
        others = self.attempts.other_settings(attempt, installed) if installed else ()
        if found := next((each for each in others if not self._is_broken(each)), None):
            return found
        later = [attempt.on(r) for r in self.releases.finals if r.version > attempt.release.version]
        later = later[bisect.bisect_left(later, True, key=self._resolves) :]
        low, high = 0, 1
        while high < len(later) and self._is_broken(later[high - 1]):
            low, high = high, min(2 * high + 1, len(later))
        at = bisect.bisect_left(later[:high], True, low, key=lambda each: not self._is_broken(each))
        if at == len(later):
            return attempt
        self.is_on_a_later_one, self.releases.likely = True, [later[at].release]
        return later[at]

    def _resolves(self, attempt: Attempt) -> bool:
        try:
            self.attempts.session.lock_of(self.attempts.axis(attempt).trial(attempt.release))
        except TransientError:
            raise
        except Untestable:
            return False
        return True

    def _further(self) -> Iterator[list[Attempt]]:
        """Each differs in one respect from the likeliest reading."""
        reading, first = self.attempts.reading, self.first
        for script in reading.scripts[1:]:
            yield []
            self._repaired(replace(first, script=script, added=first.added))
        yield []
        if self.obstacles or self.needs_a_gpu or not self._has_something_to_look_for:
            return
        installed = list(self.results[first].cell.packages)
        yield from ([each] for each in self.attempts.as_listed(first, installed))
        choices = [tuple(each.items()) for each in reading.variables]
        yield from ([replace(first, variables=choice)] for choice in choices[1:])
        if (seen := self.quoted(first)) and seen.behaviour.failures:
            yield from ([each] for each in self._on_good_backends(first))
        yield [first.on(each) for each in self.releases.likely]
        if self.attempts.options.quick:
            return
        yield [first.on(each) for each in self.releases.further]
        yield from ([each] for each in self.attempts.other_settings(first, installed))
        own = {each.name for each in self.attempts.axis(first).history.spec.assignments}
        own |= dict(self.attempts.options.env).keys()
        for choice in [] if choices else self.attempts.backends()[1:3]:
            if choice[0][0] not in own:
                yield [replace(first, variables=choice)]

    @property
    def needs_a_gpu(self) -> bool:
        seen, cues = self.quoted(self.first), self.attempts.reading.cues
        errors = (
            e for each in (seen.behaviour.failures if seen else ()) for e in each.outcome.errors
        )
        return any(cues.has("needs_gpu", error.message[:2000]) for error in errors)

    @property
    def _has_something_to_look_for(self) -> bool:
        reading = self.attempts.reading
        has_output = any(each.label in (Label.ACTUAL, Label.WRONG) for each in reading.quotes)
        has_failure = reading.errors or reading.signals or reading.is_about("failure")
        return bool(has_output or has_failure or not self.quoted(self.first))

    def _search_older(self) -> None:
        """A report that names no release may be years older than its date, or have none."""
        if self._is_found() or self.releases.named or self.obstacles or self.attempts.options.quick:
            return
        if not (self._has_something_to_look_for and self.quoted(self.first)):
            return
        self._check_time()
        sweep = self._sweep(self.first)
        points = sweep.axis.points
        older = range(oldest_worth_trying(points, sweep.start), sweep.start)
        branches = {branch(points[at].version): at for at in older}
        tips = sorted(branches.values(), reverse=True)[:_MOST_OLDER]

        def is_found() -> bool:
            self._take(self.first, sweep)
            return self._is_found() or time.monotonic() > self.deadline

        sweep.over([*tips[:2], *coarse_to_fine(tips)], is_found)
        self._take(self.first, sweep)

    def _settle(self, attempt: Attempt) -> None:
        """Runs what tells its findings apart: the newest release, and then the first change."""
        self._run(self._with_contrasts(attempt))
        findings = [
            each for each in self.findings(attempt) if each.release == attempt.release.version
        ]
        ended = [each for each in findings if each.ended and each.grade >= Grade.STEADY]
        is_open = len(ended) > 1 or any(
            each.symptom and each.grade is Grade.CHANGED for each in ended
        )
        if (
            is_open
            and not self.attempts.options.quick
            and attempt.release in self.releases.published
        ):
            sweep = self._sweep(attempt)
            with contextlib.suppress(OutOfTime), time_limit(self.deadline - time.monotonic()):
                sweep.to_first_change()
            self._take(attempt, sweep)

    def _sweep(self, attempt: Attempt) -> Sweep:
        def passages(result: TrialResult) -> Hashable:
            seen = self._quoted_in(result, attempt)
            if not seen:
                return None
            errors = {(each.position, seen.label_of(each)) for each in seen.behaviour.failures}
            return frozenset(errors), tuple(m.quote for at in seen.alike for m in seen.matches(at))

        axis = self.attempts.axis_over(attempt, self.attempts.axis(attempt))
        start = axis.points.index(attempt.release)
        sweep = Sweep(axis, start, passages, hold=self.attempts.options.holds)
        for at in sorted(range(len(axis.points)), key=lambda at: at != start):
            if result := self.results.get(attempt.on(axis.points[at])):
                sweep.keep(at, result)
        return sweep

    def _take(self, attempt: Attempt, sweep: Sweep) -> None:
        points: Sequence[Release] = sweep.axis.points
        for at, result in list(sweep.results.items()):
            self._keep(attempt.on(points[at]), result)

    def _withhold(self, names: Sequence[str]) -> None:
        if new := [name for name in names if name not in self.withheld]:
            self.withheld += new
            self.attempts.session.note(why_withheld(self.attempts.package, new))
