"""Holds what one attempt does against what the report says."""

import re
from dataclasses import dataclass, replace
from enum import IntEnum

from bugrepro.cases.model import Case
from bugrepro.environments.planning.releases import Release
from bugrepro.execution.engine import Trial, TrialResult
from bugrepro.issues.cues import Concern, Side
from bugrepro.issues.exceptions import Pasted
from bugrepro.issues.quoted_output import QuotedOutput
from bugrepro.issues.quotes import Quote
from bugrepro.issues.reading import Reading
from bugrepro.support.errors import NoAnswer
from bugrepro.symptoms.mistakes import own_mistake
from bugrepro.symptoms.outcome import Ending, Outcome
from bugrepro.symptoms.output.behaviour import Behaviour
from bugrepro.symptoms.output.tokens import as_pattern
from bugrepro.symptoms.prints import Prints
from bugrepro.symptoms.symptom import NothingToLearn, Symptom
from bugrepro.symptoms.verdict import Verdict
from bugrepro.symptoms.warns import Warns
from bugrepro.symptoms.wording import gist, likeness
from bugrepro.workflows.axes.releases import ReleaseAxis
from bugrepro.workflows.triage.attempts import Attempt
from bugrepro.workflows.watching import Watch

_RUNS = 3
_NEEDS_A_GPU = re.compile(
    r"(?i)not compiled with (cuda|gpu)|no (nvidia|cuda|gpu)|cuda.{0,30}(not available|driver"
    r"|unavailable)"
    r"|cannot use gpu|unknown (device|backend).{0,20}(gpu|cuda)|libcuda|/device:GPU"
    r"|backend '(gpu|cuda)'"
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
class Match:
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

    def match(self) -> Match:
        first = self._run(runs=1)
        outcome, cell = first.outcome, first.cell
        if not (outcome and first.observed) or cell.transient:
            return self._ends(Fit.UNTESTABLE, first, cell.detail)
        if outcome.finished and cell.verdict is Verdict.PASSED:
            return self._finished(self._run(runs=_RUNS))
        script = first.observed[1]
        cause = script.causes(outcome)[0]
        if self._is_pasted(outcome, cause):
            # An import that breaks is the bug, although it breaks the health probe too.
            probe = self.axis.case.probe and cell.verdict is not Verdict.UNTESTABLE
            return self._with(replace(self.axis.case, probe=probe))._failure(is_pasted=True)
        if "health probe" in cell.detail:
            return self._ends(Fit.UNTESTABLE, first, cell.detail)
        if any(_NEEDS_A_GPU.search(error.message) for error in outcome.errors):
            return replace(self._ends(Fit.UNTESTABLE, first, cell.detail), needs_a_gpu=True)
        installed = [name.replace("-", "_") for name in cell.packages]
        if (
            mistake := own_mistake(outcome, cause, script, installed)
            or cell.verdict is Verdict.UNTESTABLE
        ):
            return self._ends(Fit.INCOMPLETE, first, cell.detail if mistake is True else mistake)
        if self._is_described(cause, is_own_check=script.is_own_check(cause)):
            return self._failure(is_pasted=False)
        return self._ends(Fit.FAILS_OTHERWISE, first, f"it ends with {cause.describe()}")

    @property
    def _complaints(self) -> list[Pasted]:
        """The pasted exceptions, less those that the reporter would have liked to see."""
        wants_one = Concern.MISSING_ERROR in self.reading.main_concerns
        return [
            e for e in self.reading.exceptions if e.side is Side.BAD or not (e.side or wants_one)
        ]

    def _is_pasted(self, outcome: Outcome, cause: Outcome) -> bool:
        reading = self.reading
        if outcome.signal:
            return bool(reading.signal) or Concern.CRASH in reading.concerns
        return any(
            error.is_a(pasted.name) and _tells_the_same(pasted, error.message)
            for pasted in self._complaints
            for error in {*cause.errors, *outcome.errors}
        )

    def _is_described(self, cause: Outcome, *, is_own_check: bool) -> bool:
        """For a report that says that it fails, and pastes no error."""
        reading = self.reading
        if cause.ending is Ending.TIMEOUT:
            return Concern.HANG in reading.concerns and not cause.importing
        if not cause.exception or self._complaints or reading.signal or cause.importing:
            return False
        if is_own_check:
            return True
        if Concern.MISSING_ERROR in reading.concerns or reading.exceptions:
            return False
        if reading.named_errors:
            return cause.exception.is_a(*reading.named_errors)
        others = reading.main_concerns - {Concern.FAILURE, Concern.CRASH, Concern.REGRESSION}
        return Concern.FAILURE in reading.concerns and not others

    def _failure(self, *, is_pasted: bool) -> Match:
        result = self._run(runs=_RUNS, learn=True)
        if result.cell.verdict is not Verdict.REPRODUCED:
            return self._ends(Fit.INCOMPLETE, result, result.cell.detail)
        # The report vouches for a failure that it pastes, even if that looks like a slip.
        if result.doubt and not is_pasted and not _is_in_a_package(result):
            return self._ends(Fit.FAILS_OTHERWISE, result, f"it ends with {result.cell.detail}")
        case = self.axis.session.learnt(self.axis.case, replace(result, doubt=""))
        # Where an error is wanted, a script that runs to its end may be as wrong.
        case = replace(case, finishing_is_right=Concern.MISSING_ERROR not in self.reading.concerns)
        return Match(self.attempt, Fit.SHOWN, replace(self.axis, case=case), result)

    def _finished(self, result: TrialResult) -> Match:
        if result.cell.verdict is not Verdict.PASSED or not result.observed:
            return self._ends(
                Fit.UNCLEAR, result, f"its runs end in several ways: {result.cell.detail}"
            )
        reading, behaviour = self.reading, Behaviour.of(*result.observed)
        concerns = reading.main_concerns & {Concern.TIME, Concern.MEMORY, Concern.WARNING}
        if not (concerns or reading.main_concerns - {Concern.REGRESSION} or reading.exceptions):
            concerns = reading.concerns & {Concern.TIME, Concern.MEMORY, Concern.WARNING}
        if costs := sorted(concerns - {Concern.WARNING}):
            return self._cost(costs[0], result)
        if Concern.WARNING in reading.concerns and (shown := self._warning(result)):
            return shown
        if Concern.WARNING in concerns and reading.warnings:
            return self._ends(
                Fit.NOT_SHOWN, result, f"it gives no {reading.warnings[0].name} like that"
            )
        quoted = QuotedOutput(
            [*reading.quotes_about(self.attempt.script.text), *self._caught(behaviour)], behaviour
        )
        fails = bool(self._complaints or reading.signal) and not self._caught(behaviour)
        if not quoted.is_contradicted() and (
            shown := self._difference(result, quoted, fails=fails)
        ):
            return shown
        symptom = None if fails else quoted.symptom() or self._accepts(behaviour, quoted)
        if symptom and (shown := self._declared(symptom)):
            return shown
        if fails or Concern.HANG in reading.main_concerns:
            return self._ends(Fit.NOT_SHOWN, result, "it runs to its end")
        if quoted.is_contradicted():
            return self._ends(
                Fit.NOT_SHOWN, result, "it prints something else than the report quotes"
            )
        titled = reading.main_concerns - {Concern.REGRESSION}
        if titled and titled <= {Concern.FAILURE, Concern.CRASH} and not behaviour.lines:
            return self._ends(Fit.NOT_SHOWN, result, "it runs to its end")
        return self._ends(
            Fit.UNCLEAR, result, "nothing in the report tells whether that is the bug"
        )

    def _cost(self, concern: Concern, result: TrialResult) -> Match:
        if not (watch := self._watch(concern.value)):
            return self._ends(
                Fit.UNCLEAR, result, f"no good release is named to compare its {concern} with"
            )
        try:
            return self._shown(watch.learn(self.axis.session, self._trial(), result), watch)
        except NothingToLearn as reason:
            is_sure = "is not counted" in str(reason)
            return self._ends(Fit.NOT_SHOWN if is_sure else Fit.UNCLEAR, result, str(reason))

    def _warning(self, result: TrialResult) -> Match | None:
        seen = (
            result.outcome.observed.warnings if result.outcome and result.outcome.observed else ()
        )
        # Pasted logs hold warnings that nobody means, so the report must be about one.
        is_meant = Concern.WARNING in self.reading.main_concerns or not (
            self._complaints or self.reading.main_concerns
        )
        for pasted in self.reading.warnings if is_meant else ():
            for warned in seen:
                if pasted.name in warned.categories and _tells_the_same(pasted, warned.message):
                    caught = result.outcome.caught if result.outcome else ()
                    return self._declared(
                        Warns(warns=pasted.name, like=gist(warned.message), catches=caught)
                    )
        return None

    def _caught(self, behaviour: Behaviour) -> list[Quote]:
        """The lines in which the script prints a pasted error, having caught it."""
        words = [pasted.message[:80] for pasted in self._complaints if len(pasted.message) > 8]
        lines = [line.text for line in behaviour.lines if any(each in line.text for each in words)]
        return [Quote(tuple(lines), Side.BAD)] if lines else []

    def _difference(
        self, result: TrialResult, quoted: QuotedOutput, *, fails: bool
    ) -> Match | None:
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
                e.name == name and _tells_the_same(e, words) for e in self.reading.exceptions
            )
            is_meant = is_pasted or Concern.MISSING_ERROR in self.reading.concerns
        else:
            said = [line for _, line in quoted.agreement(Side.BAD).same]
            is_meant = not fails and (not said or any(symptom.is_about(line) for line in said))
        is_shown = is_meant and learnt.cell.verdict is Verdict.REPRODUCED
        return self._shown(learnt, watch) if is_shown else None

    def _accepts(self, behaviour: Behaviour, quoted: QuotedOutput) -> Prints | None:
        """For a report that the script goes on where it should raise a certain exception."""
        wanted = {each.name for each in self.reading.exceptions} | self.reading.named_errors
        swallows = b"except" in behaviour.script.source
        if Concern.MISSING_ERROR not in self.reading.concerns or len(wanted) != 1 or swallows:
            return None
        if quoted.is_contradicted():
            return None
        text = "\n".join(as_pattern(line.pattern) for line in behaviour.lines if line.always)
        return Prints(prints=text, instead_raises=wanted.pop(), extent="all")

    def _declared(self, symptom: Symptom) -> Match | None:
        result = self._run(runs=_RUNS, symptoms=(symptom,))
        is_shown = result.cell.verdict is Verdict.REPRODUCED
        return self._shown(replace(result, learnt=(symptom,)), None) if is_shown else None

    def _shown(self, result: TrialResult, watch: Watch | None) -> Match:
        session = self.axis.session
        case = session.learnt(
            watch.on(session, self.axis.case) if watch else self.axis.case, result
        )
        return Match(self.attempt, Fit.SHOWN, replace(self.axis, case=case), result, watch=watch)

    def _ends(self, fit: Fit, result: TrialResult, reason: str) -> Match:
        return Match(self.attempt, fit, self.axis, result, reason)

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
        self, *, runs: int, learn: bool = False, symptoms: tuple[Symptom, ...] = ()
    ) -> TrialResult:
        costs = self.reading.main_concerns & {Concern.TIME, Concern.MEMORY, Concern.HANG}
        runs = max(1 if costs else runs, self.axis.session.engine.runs(self.axis.case))
        trial = replace(self._trial(), observes=True, runs=runs, learn=learn, symptoms=symptoms)
        return self.axis.session.run_trials([trial], record=False)[0]


def _tells_the_same(pasted: Pasted, message: str) -> bool:
    words, whole = (" ".join(text.split()) for text in (pasted.message, message))
    if words.rstrip(".") in whole:
        return True
    return any(
        likeness(gist(words), gist(line))
        for line in (message, *message.splitlines()[:50])
        if line.strip()
    )


def _is_in_a_package(result: TrialResult) -> bool:
    return bool(result.outcome and result.outcome.frames and result.outcome.frames[-1].installed_as)
