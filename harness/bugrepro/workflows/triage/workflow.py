"""repro triage: reads a report, runs it, and answers what a maintainer would want to know."""

from dataclasses import replace

from bugrepro.cases.assignments import assignments_in
from bugrepro.cases.histories import measured
from bugrepro.execution.session import Session
from bugrepro.issues.drafting import account_of
from bugrepro.issues.questions import about_versions, obstacles
from bugrepro.issues.reading import Reading
from bugrepro.results.model import Results, Status, Stop, TriageInfo
from bugrepro.support.cancellation import time_limit
from bugrepro.support.errors import Exit, NoAnswer, OutOfTime, TransientError, UsageError
from bugrepro.support.files import check_vacant
from bugrepro.support.scheduling import meanwhile
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.allowed_packages import why_withheld
from bugrepro.workflows.case_writing import write_case
from bugrepro.workflows.options import TriageOptions
from bugrepro.workflows.reports import read
from bugrepro.workflows.triage import answer
from bugrepro.workflows.triage.attempts import Attempts
from bugrepro.workflows.triage.following import BOUNDARIES, Following, compare_releases
from bugrepro.workflows.triage.matching import Fit, JudgedAttempt
from bugrepro.workflows.triage.reproducing import Reproduction

DEFAULT_BUDGET = 600
_SECONDS_FOR_THE_CASE = 60
_ANSWERS = (Status.CONFIRMED, Status.FIXED, Status.OBSERVED)


def triage(session: Session, options: TriageOptions) -> Results:
    if len(options.targets) != 1:
        raise UsageError("REPORT: name one file, an issue's address, or '-'.")
    if options.case:
        check_vacant(options.case)
    with time_limit(options.budget or DEFAULT_BUDGET, since=options.started):
        reading = read(options.targets[0], session.engine, options)
    work = _Triage(session, reading, options)
    if options.dry_run:
        return session.finish(Exit.OK, triage=work.info)
    try:
        if not work.info.questions:
            work.run()
    finally:
        session.results.triage = work.answer()
    if options.case:
        work.write_case()
    info = session.results.triage
    code = Exit.OK if info.status in _ANSWERS else Exit.NO_ANSWER
    return session.finish(code, complete=not info.stopped)


class _Triage:
    def __init__(self, session: Session, reading: Reading, options: TriageOptions) -> None:
        self.session, self.reading, self.options = session, reading, options
        self.reproduction: Reproduction | None = None
        self.following: Following | None = None
        self.undone: tuple[str, ...] = ()
        self.stopped: Stop | None = None
        self.budget = options.budget or DEFAULT_BUDGET
        asked = obstacles(reading)
        own = {each.name: each.value for each in assignments_in(reading.code.encode())}
        deciding = session.engine.profiles.of(reading.package or "").deciding_variables
        self.info = TriageInfo(
            package=reading.package,
            bad=options.bad or next(iter(reading.releases.bad), None),
            good=options.good or next(iter(reading.releases.good), None),
            variables={k: v for k, v in own.items() if k in deciding}
            | next(iter(reading.variables), {}),
            script=reading.code,
            edits=reading.scripts[0].edits if reading.scripts else (),
            questions=(*asked, *about_versions(reading, options.bad)) if asked else (),
            title=reading.title,
            report=options.targets[0],
            reading=tuple(account_of(reading)),
        )

    def run(self) -> None:
        try:
            self._run()
        except BaseException as error:
            self.stopped = _stop_of(error)
            if not isinstance(error, OutOfTime):
                raise

    def answer(self) -> TriageInfo:
        info = self._answer()
        if self.reproduction and (withheld := self.reproduction.withheld):
            remark = why_withheld(self.reproduction.attempts.package, withheld)
            info = replace(info, remarks=(*info.remarks, f"Triage {remark}."))
        if stopped := self.stopped or self._shortfall():
            # What a whole run would have found is unknown, so the reporter is not troubled.
            return replace(info, stopped=stopped, questions=())
        return info

    def _shortfall(self) -> Stop | None:
        """For a run that came to its end, having passed over something on the way."""
        following = self.following
        if self.session.engine.index.outdated:
            return Stop.FAULT
        tries = [m.result for m in self.reproduction.matches.values()] if self.reproduction else []
        if any(cell.transient for cell in (*self.session.results.cells, *(r.cell for r in tries))):
            return Stop.FAULT
        if following and (following.faults or following.boundaries.faults):
            return Stop.FAULT
        deciding = [following.newest_result] if following else tries
        if any(each and each.was_cut_short for each in deciding):
            return Stop.LIMIT
        return Stop.BUDGET if following and following.undone else None

    def _answer(self) -> TriageInfo:
        info, results = self.info, self.session.results
        if info.questions:
            what = (
                "code in this report cannot run as given"
                if info.script
                else "report has no code to run"
            )
            return replace(info, status=Status.INCOMPLETE, verdict=f"The {what}.")
        if not self.reproduction or not (match := self.reproduction.best):
            asked = f"Does it also happen with the newest release of {info.package}?"
            verdict = f"Could not test this: {self._obstacle()}."
            return replace(info, status=Status.UNTESTABLE, verdict=verdict, questions=(asked,))
        attempts = self.reproduction.attempts
        info = answer.about_attempt(info, attempts, match)
        if self.following:
            self.following.keep()
            results.reduction = results.reduction and replace(results.reduction, header=info.header)
            return answer.shown(info, self.reproduction, self.following)
        if match.fit is Fit.UNCLEAR:
            return replace(answer.unclear(info, attempts, match), undone=self.undone)
        results.cells = [each.result.cell for each in self.reproduction.matches.values()]
        return answer.not_shown(info, self.reproduction, match)

    def _obstacle(self) -> str:
        """Why the script has not run at all."""
        if not self.stopped:
            named = " ".join([str(self.info.package), *self.reading.releases.bad[:1]])
            return f"the index has no {named} that can be installed on Linux"
        cause = {
            Stop.BUDGET: f"the budget of {self.budget:g} s ran out",
            Stop.INTERRUPTION: "the triage was interrupted",
            Stop.FAULT: "a fault stopped the triage",
            Stop.ERROR: "an error stopped the triage",
        }
        return f"{cause[self.stopped]} before the script had run"

    def write_case(self) -> None:
        session, folder, following = self.session, self.options.case, self.following
        if not (following and folder):
            session.note("--case wrote nothing, since the reported behaviour was not seen")
            return
        match, axis, results = following.match, following.axis, following.bisection.results
        case = replace(match.axis.case, isolated=True)
        if BOUNDARIES not in following.undone and match.attempt.date == "release":
            verdicts = {
                axis.points[at].version: each.cell.verdict
                for at, each in results.items()
                if each.cell.sightings or not each.cell.forked  # a fork cannot call a release good
            }
            versions = [release.version for release in axis.published]
            case = replace(case, histories=(measured(axis.history, versions, verdicts),))
        others = [match.watch.good] if match.watch and match.watch.good else []
        if (newest := following.on_newest) and newest.verdict is Verdict.PASSED:
            others.append(axis.trial(following.newest))
        cells = list(session.results.cells)
        try:
            with time_limit(self.budget, since=self.options.started):
                session.results.new_case = write_case(session, folder, case, match.result, others)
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

    def _run(self) -> None:
        started = self.options.started
        with time_limit(self.budget, since=started):
            attempts = Attempts(self.session, self.reading, self.options)
            if not (releases := attempts.bad_releases()):
                return
            self.reproduction = Reproduction(attempts, releases, started + self.budget * 2 / 3)
            match = self._reproduce(self.reproduction)
        seconds = self.budget
        if self.options.case and self.following:
            seconds -= min(_SECONDS_FOR_THE_CASE, self.budget / 5)
        with time_limit(seconds, since=started):
            if self.following:
                self.following.run(started + seconds)
            elif match.fit is Fit.UNCLEAR:
                self.undone = ("finish comparing the later releases",)
                compare_releases(attempts, match)
                self.undone = ()

    def _reproduce(self, reproduction: Reproduction) -> JudgedAttempt:
        with meanwhile(reproduction.look_ahead) as look_ahead:
            try:
                reproduction.find()
            except OutOfTime:
                self.stopped = Stop.BUDGET
            finally:
                # Even a stop at this moment must not hide that the bug was seen.
                if (match := reproduction.best) and match.fit is Fit.SHOWN:
                    self.following = Following(reproduction.attempts, match)
            assert match
            self.session.add_case(match.axis.case)
            if match.fit is Fit.SHOWN:
                cell = match.result.cell
                self.session.reporter.note(f"reproduced on {cell.place}: {cell.detail}")
            elif match.fit is not Fit.UNCLEAR:
                look_ahead.cancel()
        return match


def _stop_of(error: BaseException) -> Stop:
    if isinstance(error, OutOfTime):
        return Stop.BUDGET
    if isinstance(error, KeyboardInterrupt):
        return Stop.INTERRUPTION
    return Stop.FAULT if isinstance(error, TransientError | OSError) else Stop.ERROR
