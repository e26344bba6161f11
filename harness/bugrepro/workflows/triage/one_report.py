"""The triage of one report: explore, reproduce, follow, answer."""

from dataclasses import replace

from bugrepro.cases.assignments import assignments_in
from bugrepro.cases.histories import measured
from bugrepro.execution.session import Session
from bugrepro.issues.drafting import account_of, likeliest_script
from bugrepro.issues.findings import Grade
from bugrepro.results.model import Status, Stop, TriageInfo
from bugrepro.support.cancellation import time_limit
from bugrepro.support.errors import NoAnswer, OutOfTime, TransientError
from bugrepro.symptoms.symptom import NoDifference, NothingToLearn
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.allowed_packages import why_withheld
from bugrepro.workflows.case_writing import write_case
from bugrepro.workflows.options import TriageOptions
from bugrepro.workflows.reports import Source, read
from bugrepro.workflows.triage import answer, questions
from bugrepro.workflows.triage.attempts import Attempt, Attempts
from bugrepro.workflows.triage.exploring import Exploration
from bugrepro.workflows.triage.following import BOUNDARIES, Following
from bugrepro.workflows.triage.no_bug import CANNOT_RUN, COMPARISON, NoBug, answered
from bugrepro.workflows.triage.reproducing import Reproduction, measure, reproduce

DEFAULT_BUDGET = 600
_SECONDS_FOR_THE_CASE = 60
_SHARE_FOR_EXPLORING = 2 / 3


class Triage:
    def __init__(
        self, session: Session, source: Source, options: TriageOptions, name: str, started: float
    ) -> None:
        """`name` is that of its cells. Its budget counts from `started`, by time.monotonic()."""
        self.session, self.options, self.started = session, options, started
        self.budget = options.budget or DEFAULT_BUDGET
        with time_limit(self.budget, since=started):
            self.reading = reading = read(source, session.engine, options, script=options.script)
        self.exploration: Exploration | None = None
        self.explored: Attempt | None = None  # where the bug was found
        self.following: Following | None = None
        self.no_bug: NoBug | None = None
        self.stopped: Stop | None = None
        script = likeliest_script(reading)
        own = {each.name: each.value for each in assignments_in(script.text.encode())}
        deciding = session.engine.profiles.of(reading.package or "").deciding_variables
        self.info = TriageInfo(
            package=reading.package,
            bad=options.bad or next(iter(reading.releases.bad), None),
            good=options.good or next(iter(reading.releases.good), None),
            variables={k: v for k, v in own.items() if k in deciding}
            | next(iter(reading.variables), {}),
            script=script.text,
            edits=script.edits,
            title=reading.title,
            report=source.name,
            reading=tuple(account_of(reading)),
            case=name,
        )

    def run(self) -> TriageInfo:
        """The session's results have the answer, even if this raises."""
        results, can_run = self.session.results, self.reading.scripts and self.reading.package
        if self.options.dry_run:
            results.triage = self.info if can_run else replace(self._without_a_run(), status=None)
            return results.triage
        try:
            if can_run:
                self._run()
        except BaseException as error:
            self.stopped = _stop_of(error)
            if not isinstance(error, OutOfTime):
                raise
        finally:
            results.triage = self._answer()
        if self.options.case:
            self._write_case()
        return results.triage

    def _run(self) -> None:
        with time_limit(self.budget, since=self.started):
            attempts = Attempts(self.session, self.reading, self.options, self.info.case)
            if not attempts.releases.likely:
                return
            deadline = self.started + self.budget * _SHARE_FOR_EXPLORING
            self.exploration = exploration = Exploration(attempts, deadline)
            try:
                exploration.explore()
            except OutOfTime:
                self.stopped = Stop.BUDGET
            self.session.results.cells = []
            found = (
                self._reproduce(exploration) if exploration.first in exploration.results else None
            )
        seconds = self.budget
        if self.options.case and found:
            seconds -= min(_SECONDS_FOR_THE_CASE, self.budget / 5)
        with time_limit(seconds, since=self.started):
            if self.following:
                self.following.run(self.started + seconds)
            elif self.no_bug:
                self.no_bug.run()

    def _reproduce(self, exploration: Exploration) -> Reproduction | None:
        self.no_bug, best, found = NoBug(exploration), exploration.best(), None
        costs = [each for each in ("time", "memory") if self.reading.is_about(each)]
        # Where a package was withheld, any other failure may come from that.
        if (
            best
            and best[1].grade >= Grade.UNSURE
            and (best[1].is_quoted or not exploration.withheld)
        ):
            self.explored, found = best[0], reproduce(exploration, *best)
        elif costs and not exploration.obstacles:
            try:
                self.explored = exploration.first
                found = measure(exploration.attempts, self.no_bug.plain, costs[0])
            except NoDifference as reason:
                self.no_bug.absence = str(reason)
            except NothingToLearn as reason:
                self.no_bug.remark = str(reason)
        if found:
            self.following = Following(exploration.attempts, found)
            self.session.add_case(found.axis.case)
            cell = found.result.cell
            self.session.reporter.note(f"reproduced on {cell.place}: {cell.detail}")
        else:
            self.session.add_case(exploration.attempts.axis(exploration.first).case)
        return found

    def _answer(self) -> TriageInfo:
        results, exploration, following = self.session.results, self.exploration, self.following
        if not (exploration and exploration.first in exploration.results):
            info = self._without_a_run()
        elif following and self.explored:
            following.keep()
            info = answer.shown(self.info, exploration, following, self.explored)
            if (lists := following.between_lists).upgrade and lists.upgrade.causes:
                results.upgrade = lists.upgrade
                known = {(b.package, b.before, b.after) for b in results.boundaries or ()}
                new = (
                    b for b in lists.boundaries or () if (b.package, b.before, b.after) not in known
                )
                results.boundaries = [*(results.boundaries or ()), *new] or None
            results.reduction = results.reduction and replace(results.reduction, header=info.header)
        else:
            info = (no_bug := self.no_bug or NoBug(exploration)).answer(self.info)
            undone = [] if exploration.is_finished else ["try the other readings of the report"]
            info = replace(
                info,
                undone=(*undone, *([COMPARISON] if self.stopped and no_bug.is_compared else [])),
            )
        if exploration and exploration.withheld:
            remark = why_withheld(exploration.attempts.package, exploration.withheld)
            info = replace(info, remarks=(*info.remarks, f"Triage {remark}."))
        if stopped := self.stopped or self._shortfall():
            # What a whole run would have found is unknown, so the reporter is not troubled.
            return replace(info, stopped=stopped, questions=(), asks=())
        return info

    def _shortfall(self) -> Stop | None:
        """For a run that came to its end, having passed over something on the way."""
        following, exploration = self.following, self.exploration
        tries = list(exploration.results.values()) if exploration else []
        has_fault = any(
            cell.transient for cell in (*self.session.results.cells, *(r.cell for r in tries))
        )
        if has_fault or self.session.engine.index.outdated:
            return Stop.FAULT
        if following and (following.faults or following.boundaries.faults):
            return Stop.FAULT
        deciding = [following.on_newest] if following else tries
        if any(each and each.was_cut_short for each in deciding):
            return Stop.LIMIT
        return Stop.BUDGET if following and following.undone else None

    def _without_a_run(self) -> TriageInfo:
        reading, info = self.reading, self.info
        version = questions.about_version(reading, self.options.bad)
        if not reading.scripts:
            return answered(
                info,
                Status.INCOMPLETE,
                "The report has no code to run.",
                [questions.CODE, *version],
            )
        gaps = list(questions.about_gaps(reading, reading.scripts[0], ()))
        if not reading.package or (gaps and not self.stopped):
            asked = gaps if reading.package else [questions.PACKAGE, *gaps]
            return answered(info, Status.INCOMPLETE, CANNOT_RUN, [*asked, *version])
        causes = {
            None: f"the index has no {info.package} that can be installed on Linux",
            Stop.BUDGET: f"the budget of {self.budget:g} s ran out before the script had run",
            Stop.INTERRUPTION: "the triage was interrupted before the script had run",
            Stop.FAULT: "a fault stopped the triage before the script had run",
            Stop.ERROR: "an error stopped the triage before the script had run",
        }
        asked = [questions.about_newest(info.package)]
        return answered(
            info, Status.UNTESTABLE, f"Could not test this: {causes[self.stopped]}.", asked
        )

    def _write_case(self) -> None:
        session, folder, following = self.session, self.options.case, self.following
        if not (following and folder):
            session.note("--case wrote nothing, since the reported behaviour was not seen")
            return
        found, axis, results = following.found, following.axis, following.bisection.results
        case = replace(found.axis.case, isolated=True)
        is_searched = BOUNDARIES not in following.undone and not self.options.quick
        # A history runs on the usual Python and the dependencies of each release's day.
        if is_searched and found.attempt.date == "release" and not following.remarks:
            verdicts = {
                axis.points[at].version: each.cell.verdict
                for at, each in results.items()
                if each.cell.sightings or not each.cell.forked  # a fork cannot call a release good
            }
            versions = [release.version for release in axis.published]
            case = replace(case, histories=(measured(axis.history, versions, verdicts),))
        others = [
            axis.trial(release)
            for release in dict.fromkeys([following.good, following.newest])
            if release and (result := following.result_on(release))
            if result.cell.verdict is Verdict.PASSED
        ]
        cells = list(session.results.cells)
        try:
            with time_limit(self.budget, since=self.started):
                session.results.new_case = write_case(session, folder, case, found.result, others)
        except (NoAnswer, TransientError) as reason:
            if not session.results.new_case:
                session.remark(f"No case was written: {reason}")
                self._leave_case_undone(reason)
        finally:
            session.results.cells = cells

    def _leave_case_undone(self, reason: Exception) -> None:
        if isinstance(reason, OutOfTime | TransientError) and (info := self.session.results.triage):
            stopped, undone = info.stopped or _stop_of(reason), (*info.undone, "write the case")
            self.session.results.triage = replace(info, stopped=stopped, undone=undone)


def _stop_of(error: BaseException) -> Stop:
    if isinstance(error, OutOfTime):
        return Stop.BUDGET
    if isinstance(error, KeyboardInterrupt):
        return Stop.INTERRUPTION
    return Stop.FAULT if isinstance(error, TransientError | OSError) else Stop.ERROR
