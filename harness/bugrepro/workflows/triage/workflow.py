"""repro triage: reads a report, runs it, and answers what a maintainer would want to know."""

import time
from dataclasses import replace

from bugrepro.cases.assignments import assignments_in
from bugrepro.cases.histories import measured
from bugrepro.execution.session import Session
from bugrepro.issues.drafting import account_of
from bugrepro.issues.questions import about_versions, obstacles
from bugrepro.issues.reading import Reading
from bugrepro.results.model import Results, Status, TriageInfo
from bugrepro.support.cancellation import time_limit
from bugrepro.support.errors import Exit, NoAnswer, OutOfTime, UsageError
from bugrepro.support.files import check_vacant
from bugrepro.support.scheduling import meanwhile
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.allowed_packages import why_withheld
from bugrepro.workflows.case_writing import write_case
from bugrepro.workflows.options import Options
from bugrepro.workflows.reports import read
from bugrepro.workflows.triage import answer
from bugrepro.workflows.triage.attempts import Attempts
from bugrepro.workflows.triage.following import BOUNDARIES, Following, compare_releases
from bugrepro.workflows.triage.matching import Fit
from bugrepro.workflows.triage.reproducing import Reproduction

DEFAULT_BUDGET = 600
_ANSWERS = (Status.CONFIRMED, Status.FIXED, Status.OBSERVED)


def triage(session: Session, options: Options) -> Results:
    if len(options.targets) != 1:
        raise UsageError("REPORT: name one file, an issue's address, or '-'.")
    if options.case:
        check_vacant(options.case)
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
    is_answered = session.results.triage.status in _ANSWERS
    return session.finish(Exit.OK if is_answered else Exit.NO_ANSWER)


class _Triage:
    def __init__(self, session: Session, reading: Reading, options: Options) -> None:
        self.session, self.reading, self.options = session, reading, options
        self.reproduction: Reproduction | None = None
        self.following: Following | None = None
        self.undone: tuple[str, ...] = ()
        self.obstacle = "it was stopped before the script had run"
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
            reading=tuple(account_of(reading)),
        )

    def run(self) -> None:
        budget = self.options.budget or DEFAULT_BUDGET
        deadline = time.monotonic() + budget
        try:
            with time_limit(budget):
                self._run(deadline, budget)
        except OutOfTime as stop:
            self.obstacle = f"{stop} before the script had run"

    def answer(self) -> TriageInfo:
        info = self._answer()
        if self.reproduction and (withheld := self.reproduction.withheld):
            remark = why_withheld(self.reproduction.attempts.package, withheld)
            return replace(info, remarks=(*info.remarks, f"Triage {remark}."))
        return info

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
            verdict = f"Could not test this: {self.obstacle}."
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

    def write_case(self) -> None:
        session, folder, following = self.session, self.options.case, self.following
        if not (following and folder):
            session.note("--case wrote nothing, since the reported behaviour was not seen")
            return
        match, axis, results = following.match, following.axis, following.bisection.results
        case = replace(match.axis.case, isolated=True)
        if BOUNDARIES not in following.undone and match.attempt.date == "release":
            verdicts = {axis.points[at].version: each.cell.verdict for at, each in results.items()}
            versions = [release.version for release in axis.published]
            case = replace(case, histories=(measured(axis.history, versions, verdicts),))
        others = [match.watch.good] if match.watch and match.watch.good else []
        if (newest := following.on_newest) and newest.verdict is Verdict.PASSED:
            others.append(axis.trial(following.newest))
        cells = list(session.results.cells)
        try:
            session.results.new_case = write_case(session, folder, case, match.result, others)
        except NoAnswer as reason:
            session.remark(f"No case was written: {reason}")
        session.results.cells = cells

    def _run(self, deadline: float, budget: float) -> None:
        attempts = Attempts(self.session, self.reading, self.options)
        if not (releases := attempts.bad_releases()):
            named = " ".join([attempts.package, *self.reading.releases.bad[:1]])
            self.obstacle = f"the index has no {named} that can be installed on Linux"
            return
        self.reproduction = Reproduction(attempts, releases, deadline - budget / 3)
        with meanwhile(self.reproduction.look_ahead) as look_ahead:
            self.reproduction.find()
            match = self.reproduction.best
            assert match
            self.session.add_case(match.axis.case)
            if match.fit is Fit.SHOWN:
                cell = match.result.cell
                self.session.reporter.note(f"reproduced on {cell.place}: {cell.detail}")
            elif match.fit is not Fit.UNCLEAR:
                look_ahead.cancel()
        if match.fit is Fit.SHOWN:
            self.following = Following(attempts, match, deadline)
            self.following.run()
        elif match.fit is Fit.UNCLEAR:
            self.undone = ("finish comparing the later releases",)
            compare_releases(attempts, match)
            self.undone = ()
