"""What --watch does: learns a symptom from a script that runs to its end."""

import contextlib
from dataclasses import dataclass, replace

from bugrepro.cases.model import Case, Pin
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.support.errors import NoAnswer, UsageError
from bugrepro.symptoms.measure import LEAST_RATIO
from bugrepro.symptoms.odds import ROUNDS, Risk
from bugrepro.symptoms.output.learning import learn_output
from bugrepro.symptoms.symptom import NothingToLearn, Symptom
from bugrepro.symptoms.usage import MoreMemory, Slower, UsesMore
from bugrepro.symptoms.verdict import Verdict
from bugrepro.symptoms.warns import Warns
from bugrepro.workflows.options import BisectOptions, Watching
from bugrepro.workflows.pins import passing_pin

_MEASURES: dict[str, type[UsesMore]] = {"time": Slower, "memory": MoreMemory}
# Noise can give a smaller ratio than this for a few rounds, so it is measured a second time.
_UNMISTAKABLE_RATIO = 2.5


@dataclass(frozen=True)
class Watch:
    """What to look at, and where the script is known to behave rightly."""

    what: str
    good: Trial | None = None
    flags: tuple[str, ...] = ()  # that ask for this again

    @property
    def is_tied_to_good(self) -> bool:
        return bool(self.good) and self.what != "warning"

    def prepare(self, trial: Trial) -> Trial:
        """For the first run on the known-bad release, which may also simply fail."""
        if self.what in _MEASURES:
            return trial.at_risk(Risk.PROBE)
        return replace(trial, observes=True, risk=Risk.CLAIM)

    def learn(self, session: Session, trial: Trial, first: TrialResult) -> TrialResult:
        """`first` has passed. Raises NothingToLearn, or returns the result under the symptom."""
        if self.what in _MEASURES:
            return self._measured(session, trial)
        assert first.observed
        good = self._observed_on_good(session)
        symptom: Symptom
        if self.what == "output":
            symptom = learn_output(first.observed, good.observed if good else None)
        else:
            theirs = good.observed[0] if good and good.observed else ()
            symptom, others = Warns.learn_from(first.observed[0], theirs)
            if others:
                session.remark(f"It gives other warnings too, which were not watched: {others[0]}")
        again = replace(self.prepare(trial), symptoms=(symptom,), learn=False)
        return replace(_run(session, again), learnt=(symptom,))

    def on(self, session: Session, case: Case) -> Case:
        """The case with what its learnt symptom refers to."""
        case = replace(case, learnt_with=self.flags)
        if self.what not in _MEASURES:
            return case
        return replace(case, pins={**case.pins, (pin := self.good_pin(session)).name: pin})

    def good_pin(self, session: Session) -> Pin:
        assert self.good
        return passing_pin(session, self.good)

    def _observed_on_good(self, session: Session) -> TrialResult | None:
        if not self.good:
            return None
        result = _run(session, self.prepare(replace(self.good, symptoms=())))
        cell = result.cell
        may_be_right = self.what == "output" and cell.verdict is Verdict.DIFFERENT
        if cell.verdict is not Verdict.PASSED and not may_be_right:
            session.record(result)
            raise NoAnswer(
                f"there is nothing to compare with, since {cell.place} is {cell.verdict}: "
                f"{cell.detail.rstrip('.')}. Give another --good."
            )
        return result

    def _measured(self, session: Session, trial: Trial) -> TrialResult:
        kind, case = _MEASURES[self.what], self.on(session, trial.case)
        than = self.good_pin(session).name
        trial = replace(trial, case=case, symptoms=(kind.of_ratio(LEAST_RATIO, than),), learn=False)
        result = _run(session, trial)
        if not (measure := result.cell.measure):
            raise NothingToLearn(result.cell.detail)
        if measure.rounds < ROUNDS[2] and measure.high >= LEAST_RATIO:
            with contextlib.suppress(NothingToLearn):
                if measure.ratio >= _UNMISTAKABLE_RATIO:
                    return _as_reproduced(kind.learn_from(measure, than), result)
            result = _run(session, replace(trial, case=replace(case, repeat=ROUNDS[2])))
        if not (measure := result.cell.measure):
            raise NothingToLearn(result.cell.detail)
        return _as_reproduced(kind.learn_from(measure, than), result)


def watch_of(options: Watching, good: Trial | None) -> Watch | None:
    if not options.watch:
        return None
    if options.watch in _MEASURES and not good:
        raise UsageError(f"--watch {options.watch} needs something to compare with. Add --good.")
    return Watch(options.watch, good, tuple(options.as_flags("watch", "good")))


def without_declared(session: Session, case: Case, options: Watching) -> Case:
    """What its histories claim is about the declared symptom, and so is set aside too."""
    if not (options.watch and case.symptoms):
        return case
    if isinstance(options, BisectOptions) and options.save:
        raise UsageError(f"--save: {case.source} is about another symptom. Leave out --watch.")
    session.note(f"--watch takes the place of the symptom that {case.name} declares")
    histories = tuple(replace(each, affected=None, unjudged=()) for each in case.histories)
    return replace(case, symptoms=(), histories=histories)


def _as_reproduced(symptom: Symptom, result: TrialResult) -> TrialResult:
    """The symptom was made to fit these rounds."""
    cell = replace(
        result.cell,
        verdict=Verdict.REPRODUCED,
        detail=str(result.cell.measure),
        symptoms=(str(symptom),),
        sightings=result.cell.runs,
        transient=False,
    )
    return replace(result, cell=cell, learnt=(symptom,))


def _run(session: Session, trial: Trial) -> TrialResult:
    return session.run_trials([trial.expecting(None)], record=False)[0]
