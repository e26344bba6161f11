"""Holds what one attempt does against what the report says."""

import re
from dataclasses import dataclass, replace
from enum import IntEnum

from bugrepro.cases.model import Case
from bugrepro.environments.planning.releases import Release
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.issues.complaint import Complaint, complaints_of
from bugrepro.issues.cues import Concern, Side, is_about_a_progress_bar
from bugrepro.issues.exceptions import Pasted
from bugrepro.issues.quoted_output import QuotedOutput
from bugrepro.issues.quotes import Quote
from bugrepro.issues.reading import Reading
from bugrepro.support.errors import NoAnswer
from bugrepro.symptoms.fingerprint import Fingerprint
from bugrepro.symptoms.mistakes import own_mistake
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.output.tokens import as_pattern
from bugrepro.symptoms.prints import Prints
from bugrepro.symptoms.raises import Raises
from bugrepro.symptoms.symptom import NoDifference, NothingToLearn, Symptom
from bugrepro.symptoms.verdict import Reason, Verdict
from bugrepro.symptoms.warns import Warns
from bugrepro.symptoms.wording import gist, is_quote_of
from bugrepro.workflows.axes.releases import ReleaseAxis
from bugrepro.workflows.triage.attempts import Attempt
from bugrepro.workflows.watching import Watch

_NOT_WRITABLE = re.compile(r"Read-only file system|Errno 13\b")
_NEEDS_A_GPU = re.compile(
    r"(?i)not compiled with (cuda|gpu)|no (nvidia|cuda|gpu)|cuda.{0,30}(not available|driver"
    r"|unavailable)"
    r"|cannot use gpu|unknown (device|backend).{0,20}(gpu|cuda)|libcuda|/device:GPU"
    r"|backend '(gpu|cuda)'|could not find device for node[\s\S]{0,500}no registered kernels"
)


class Fit(IntEnum):
    """How near an attempt came to what the report says. Higher is nearer."""

    UNTESTABLE = 0
    INCOMPLETE = 1  # the script cannot run as given
    FAILS_OTHERWISE = 2
    NOT_SHOWN = 3
    UNCLEAR = 4  # it ran, and nothing tells whether that was the bug
    SHOWN = 5


@dataclass(frozen=True)
class JudgedAttempt:
    attempt: Attempt
    fit: Fit
    axis: ReleaseAxis  # its case has the symptom, if the bug showed
    result: TrialResult
    reason: str = ""
    watch: Watch | None = None
    needs_a_gpu: bool = False


@dataclass(frozen=True)
class Matcher:
    reading: Reading
    attempt: Attempt
    axis: ReleaseAxis
    good: tuple[ReleaseAxis, Release] | None
    lacks_packages: bool = False  # some were withheld, and any failure may come from that

    def match(self) -> JudgedAttempt:
        first = self._run(Risk.PROBE)
        outcome, cell = first.outcome, first.cell
        if not (outcome and first.observed) or cell.transient:
            return self._ends(Fit.UNTESTABLE, first, cell.detail)
        script = first.observed[1]
        cause, complaint = script.causes(outcome)[0], Complaint(self.reading, script)
        for other in outcome.background:
            if (error := other.exception) and complaint.is_pasted(other, other):
                symptom = Raises(raises=error.name, like=gist(error.message))
                if shown := self._declared(symptom):
                    return shown
        if outcome.finished and cell.verdict is Verdict.PASSED:
            return self._finished(self._run(Risk.CLAIM))
        if complaint.is_pasted(outcome, cause):
            # An import that breaks is the bug, although it breaks the health probe too.
            probe = self.axis.case.probe and cell.verdict is not Verdict.UNTESTABLE
            return self._with(replace(self.axis.case, probe=probe))._failure(is_pasted=True)
        if first.reason is Reason.PROBE_FAILED:
            return self._ends(Fit.UNTESTABLE, first, cell.detail)
        if any(_NEEDS_A_GPU.search(error.message) for error in outcome.errors):
            return replace(self._ends(Fit.UNTESTABLE, first, cell.detail), needs_a_gpu=True)
        if any(_NOT_WRITABLE.search(error.message) for error in outcome.errors):
            return self._ends(
                Fit.UNTESTABLE, first, "it writes where the sandbox does not allow it"
            )
        for name in re.findall(r"cannot import name '?(\w+)", cause.describe()):
            if any(edit.endswith(f" import {name}`") for edit in self.attempt.script.edits):
                return self._ends(Fit.INCOMPLETE, first, f"it uses `{name}` without defining it")
        installed = [name.replace("-", "_") for name in cell.packages]
        if (
            mistake := own_mistake(outcome, cause, script, installed)
            or cell.verdict is Verdict.UNTESTABLE
        ):
            return self._ends(Fit.INCOMPLETE, first, cell.detail if mistake is True else mistake)
        if complaint.is_described(cause) and not self.lacks_packages:
            return self._failure(is_pasted=False)
        fit = Fit.UNTESTABLE if first.was_cut_short else Fit.FAILS_OTHERWISE
        return self._ends(fit, first, f"it ends with {cause.describe()}")

    @property
    def _complaints(self) -> list[Pasted]:
        return complaints_of(self.reading)

    def _failure(self, *, is_pasted: bool) -> JudgedAttempt:
        result = self._run(Risk.CLAIM, learn=True)
        if result.cell.verdict is not Verdict.REPRODUCED:
            return self._ends(Fit.INCOMPLETE, result, result.cell.detail)
        # The report vouches for a failure that it pastes, even if that looks like a slip.
        if result.doubt and not is_pasted and not _is_in_a_package(result):
            return self._ends(Fit.FAILS_OTHERWISE, result, f"it ends with {result.cell.detail}")
        case = self.axis.session.learnt(self.axis.case, replace(result, doubt=""))
        # Where an error is wanted, a script that runs to its end may be as wrong.
        case = replace(case, finishing_is_right=Concern.MISSING_ERROR not in self.reading.concerns)
        return JudgedAttempt(self.attempt, Fit.SHOWN, replace(self.axis, case=case), result)

    def _finished(self, result: TrialResult) -> JudgedAttempt:
        if result.cell.verdict is not Verdict.PASSED or not result.observed:
            return self._ends(
                Fit.UNCLEAR, result, f"its runs end in several ways: {result.cell.detail}"
            )
        reading, behaviour = self.reading, Fingerprint.of(*result.observed)
        concerns = reading.main_concerns & {Concern.TIME, Concern.MEMORY, Concern.WARNING}
        if not (concerns or reading.main_concerns - {Concern.REGRESSION} or reading.exceptions):
            concerns = reading.concerns & {Concern.TIME, Concern.MEMORY, Concern.WARNING}
        if costs := sorted(concerns - {Concern.WARNING}):
            return self._cost(costs[0], result)
        misses_one = Concern.MISSING_WARNING in reading.concerns
        if (
            Concern.WARNING in reading.concerns
            and not misses_one
            and (shown := self._warning(result))
        ):
            return shown
        if Concern.WARNING in concerns and reading.warnings and not misses_one:
            return self._ends(
                Fit.NOT_SHOWN, result, f"it gives no {reading.warnings[0].name} like that"
            )
        quoted = QuotedOutput(
            [*reading.quotes_about(self.attempt.script), *self._caught(behaviour)], behaviour
        )
        fails = bool(self._complaints or reading.signal) and not self._caught(behaviour)
        stops = {Concern.HANG, Concern.CRASH} & (reading.main_concerns or reading.concerns)
        if stops and Concern.WRONG_RESULT not in reading.concerns and not quoted.wrong:
            fails = True  # the report is of a hang or a crash, and of no wrong value
        if not fails and is_about_a_progress_bar(reading.title or ""):
            # The quote's other lines, which may be right, would be taken for the bug.
            return self._ends(Fit.UNCLEAR, result, "progress bars are not compared")
        contradiction = quoted.contradiction()
        if not contradiction and (shown := self._difference(result, quoted, fails=fails)):
            return shown
        is_open = not (fails or contradiction)
        symptom = (quoted.symptom() or self._accepts(behaviour)) if is_open else None
        if symptom and (shown := self._declared(symptom)):
            return shown
        if fails or Concern.HANG in reading.main_concerns:
            return self._ends(Fit.NOT_SHOWN, result, "it runs to its end")
        if contradiction:
            return self._ends(Fit.NOT_SHOWN, result, contradiction)
        titled = reading.main_concerns - {Concern.REGRESSION}
        if titled and titled <= {Concern.FAILURE, Concern.CRASH} and not behaviour.lines:
            return self._ends(Fit.NOT_SHOWN, result, "it runs to its end")
        return self._ends(
            Fit.UNCLEAR, result, "nothing in the report tells whether that is the bug"
        )

    def _cost(self, concern: Concern, result: TrialResult) -> JudgedAttempt:
        if not (watch := self._watch(concern.value)):
            return self._ends(
                Fit.UNCLEAR, result, f"no good release is named to compare its {concern} with"
            )
        try:
            return self._shown(watch.learn(self.axis.session, self._trial(), result), watch)
        except NoDifference as reason:
            return self._ends(Fit.NOT_SHOWN, result, str(reason))
        except NothingToLearn as reason:
            return self._ends(Fit.UNCLEAR, result, str(reason))

    def _warning(self, result: TrialResult) -> JudgedAttempt | None:
        seen = (
            result.outcome.observed.warnings if result.outcome and result.outcome.observed else ()
        )
        # Pasted logs hold warnings that nobody means, so the report must be about one.
        is_meant = Concern.WARNING in self.reading.main_concerns or not (
            self._complaints or self.reading.main_concerns
        )
        for pasted in self.reading.warnings if is_meant else ():
            for warned in seen:
                if pasted.name in warned.categories and is_quote_of(pasted.message, warned.message):
                    caught = result.outcome.caught if result.outcome else ()
                    return self._declared(
                        Warns(warns=pasted.name, like=gist(warned.message), catches=caught)
                    )
        return None

    def _caught(self, behaviour: Fingerprint) -> list[Quote]:
        """The lines in which the script prints a pasted error, having caught it."""
        words = [pasted.message[:80] for pasted in self._complaints if len(pasted.message) > 8]
        lines = [line.text for line in behaviour.lines if any(each in line.text for each in words)]
        return [Quote(tuple(lines), Side.BAD)] if lines else []

    def _difference(
        self, result: TrialResult, quoted: QuotedOutput, *, fails: bool
    ) -> JudgedAttempt | None:
        """What differs from the reporter's good release, if that is what the report is about."""
        if not (watch := self._watch("output")):
            return None
        try:
            learnt = watch.learn(self.axis.session, self._trial(), result)
        except (NothingToLearn, NoAnswer):
            return None
        [symptom] = learnt.learnt
        assert isinstance(symptom, Prints)
        if raised := symptom.instead_raises:
            name, _, words = raised.partition(": ")
            is_pasted = any(
                e.name == name and is_quote_of(e.message, words) for e in self.reading.exceptions
            )
            is_meant = is_pasted or Concern.MISSING_ERROR in self.reading.concerns
        else:
            said = [line for _, line in quoted.wrong.same]
            is_unquoted = not (said or quoted.wrong.is_incomplete)
            is_meant = not fails and (is_unquoted or any(map(symptom.is_about, said)))
        is_shown = is_meant and learnt.cell.verdict is Verdict.REPRODUCED
        return self._shown(learnt, watch) if is_shown else None

    def _accepts(self, behaviour: Fingerprint) -> Prints | None:
        """For a report that the script goes on where it should raise a certain exception."""
        pasted = (each for each in self.reading.exceptions if each not in self._complaints)
        wanted = {each.name for each in pasted} | self.reading.wanted_errors
        swallows = re.search(rb"except|suppress|[rR]aises", behaviour.script.source)
        if Concern.MISSING_ERROR not in self.reading.concerns or len(wanted) != 1 or swallows:
            return None
        text = "\n".join(as_pattern(line.pattern) for line in behaviour.lines if line.always)
        return Prints(prints=text, instead_raises=wanted.pop(), extent="all")

    def _declared(self, symptom: Symptom) -> JudgedAttempt | None:
        result = self._run(Risk.CLAIM, symptoms=(symptom,))
        is_shown = result.cell.verdict is Verdict.REPRODUCED
        return self._shown(replace(result, learnt=(symptom,)), None) if is_shown else None

    def _shown(self, result: TrialResult, watch: Watch | None) -> JudgedAttempt:
        session = self.axis.session
        case = session.learnt(
            watch.on(session, self.axis.case) if watch else self.axis.case, result
        )
        return JudgedAttempt(
            self.attempt, Fit.SHOWN, replace(self.axis, case=case), result, watch=watch
        )

    def _ends(self, fit: Fit, result: TrialResult, reason: str) -> JudgedAttempt:
        return JudgedAttempt(self.attempt, fit, self.axis, result, reason)

    def _watch(self, what: str) -> Watch | None:
        if not self.good:
            return None
        axis, release = self.good
        return Watch(what, axis.trial(release), ("--watch", what, "--good", str(release.version)))

    def _with(self, case: Case) -> "Matcher":
        return replace(self, axis=replace(self.axis, case=case))

    def _trial(self) -> Trial:
        return self.axis.trial(self.attempt.release)

    def _run(
        self, risk: Risk, *, learn: bool = False, symptoms: tuple[Symptom, ...] = ()
    ) -> TrialResult:
        costs = self.reading.main_concerns & {Concern.TIME, Concern.MEMORY, Concern.HANG}
        risk = Risk.PROBE if costs else risk
        trial = replace(self._trial(), observes=True, risk=risk, learn=learn, symptoms=symptoms)
        return self.axis.session.run_trials([trial], record=False)[0]


def _is_in_a_package(result: TrialResult) -> bool:
    return bool(result.outcome and result.outcome.frames and result.outcome.frames[-1].installed_as)
