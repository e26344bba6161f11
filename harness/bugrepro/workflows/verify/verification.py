"""The checks of one case: that the baseline has its bug, and that the candidate cures it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bugrepro.cases.model import INPUTS, Case
from bugrepro.environments.planning.locks import Lock
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import CandidateInfo, Cell, Check
from bugrepro.results.model import Change as Move
from bugrepro.results.text.cells import counts
from bugrepro.support.errors import NoAnswer, OutOfTime, TransientError, UsageError
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.verdict import JUDGED, Verdict
from bugrepro.triggers.lifting import Lifted
from bugrepro.workflows.batches import batch_task, blank_batch, can_take_inputs
from bugrepro.workflows.fixes.candidates import Candidate
from bugrepro.workflows.fixes.doubts import doubt_about_a_fix
from bugrepro.workflows.fixes.own_code import OwnCode, Run
from bugrepro.workflows.fixes.surroundings import trials_for
from bugrepro.workflows.inputs.neighbours import Neighbours
from bugrepro.workflows.inputs.sides import isolated
from bugrepro.workflows.inputs.trigger import NOTHING_TO_VARY
from bugrepro.workflows.options import Releases, VerifyOptions
from bugrepro.workflows.pins import pin_trial
from bugrepro.workflows.verify.change import Change
from bugrepro.workflows.verify.regressions import nothing_else_broke

EXAMPLES = 50
_HELD = "other packages are held, as far as it allows"


class Verification:
    def __init__(
        self, code: OwnCode, case: Case, options: VerifyOptions, change: Change | None = None
    ) -> None:
        """Without a change, the baseline is the release of a pin."""
        self._code, self._session, self._case = code, code.session, case
        self._options, self._change, self._pin = options, change, case.pin(options.one_pin)
        self._trial = pin_trial(code.session, case, self._pin)  # the baseline's
        self._run: Run | None = None  # of the candidate
        # The trials of the baseline and the candidate, once the candidate is known to cure it.
        self.sides: tuple[Trial, Trial] | None = None

    def script_alone(self) -> Iterator[Check]:
        """For git bisect: only the symptom makes a commit bad."""
        self._check_it_replaces_a_package()
        yield from self._candidate(self._trial, self._session.lock_of(self._trial), None)

    def every_check(self, others: Sequence[Case] = ()) -> Iterator[Check]:
        self._check_it_replaces_a_package()
        baseline, base = self._baseline()
        self._session.record(baseline)
        where = self._change.where if self._change else f"pin '{self._pin.name}'"
        seen = f"{baseline.cell.verdict} on {where}: {baseline.cell.detail}"
        if self._change and baseline.cell.verdict is Verdict.PASSED:
            seen += ". So the change is not what fixed it; --base names an earlier commit"
        reproduced = baseline.cell.verdict is Verdict.REPRODUCED
        yield self._check("the baseline reproduces", reproduced or None, seen)
        if not (reproduced and baseline.lock):
            return
        self._case = case = self._session.learnt(self._case, baseline)
        symptoms = case.symptoms_on(self._pin)
        self._trial = replace(self._trial, case=case, symptoms=symptoms, lock=baseline.lock)
        asked = replace(base.asked if base else self._trial, case=case, symptoms=symptoms)
        asked = replace(asked, learn=False, rate=baseline.rate)
        checks = list(self._candidate(asked, baseline.lock, baseline))
        yield from checks
        if self._run and self._run.candidate and not any(check.exit_code for check in checks):
            self.sides = self._trial, self._run.trial
            yield self._inputs(self._run.trial.at_risk(Risk.PROBE), baseline)
            before: Candidate | None = base.candidate if base else None
            candidate = self._run.candidate
            rest = nothing_else_broke(self._session, before, candidate, case, self._pin, others)
            if rest.checked or not self._change:  # a change has further checks of that
                yield rest

    def _check_it_replaces_a_package(self) -> None:
        package, session, options = self._code.package, self._session, self._options
        if not package or options.patch or (self._change and self._case.lone):
            return
        if not session.engine.profiles.installed(package, session.lock_of(self._trial).versions):
            raise UsageError(
                f"{options.wheel or options.source or options.repo}: the baseline has no "
                f"{package} for it to replace. Name the package with --package."
            )

    def _baseline(self) -> tuple[TrialResult, Run | None]:
        """A base runs in the first environment in which it can be judged."""
        risk = self._risk(Risk.BASELINE)
        if not self._change:
            trial = self._trial.at_risk(risk).expecting(Verdict.REPRODUCED)
            return self._session.run_trials([trial], record=False)[0], None
        runs: list[Run] = []
        for trial in self._environments(self._change.base):
            trial = trial.learning().at_risk(risk).expecting(Verdict.REPRODUCED)
            runs.insert(0, self._change.base.run(trial))
            if runs[0].result.cell.verdict in JUDGED or runs[0].result.cell.transient:
                break
        else:
            runs.sort(key=lambda run: not run.result.outcome)
        run = runs[0]
        self._trial = replace(run.trial, learn=False, risk=Risk.PROBE)
        self._code.must_be_built |= bool(run.candidate and not run.candidate.is_packed)
        return run.result, run

    def _environments(self, base: OwnCode) -> Iterator[Trial]:
        if self._options.pin:
            yield self._trial
            return
        family = self._session.engine.profiles.family
        names_it = str(base.package) in map(family, self._pin.spec.requires)
        pins = [self._pin] if names_it or not self._case.lone else []
        yield from trials_for(base, self._case, pins, self._options.to(Releases))
        if not pins:  # the package may have no release yet
            yield self._trial

    def _risk(self, usual: Risk) -> Risk:
        return Risk.ASKED if self._options.repeat else usual

    def _candidate(self, trial: Trial, lock: Lock, baseline: TrialResult | None) -> Iterator[Check]:
        """`lock` is the baseline's. Without `baseline`, only the script is judged."""
        session = self._session
        trial = trial.at_risk(self._risk(Risk.FIX)).expecting(Verdict.PASSED)
        self._run = run = self._code.run(trial, beside=lock)
        cell = run.result.cell
        if not (candidate := run.candidate):
            yield self._check("the candidate passes", None, f"it cannot be tested: {cell.detail}")
            return
        session.record(run.result)
        about = CandidateInfo(
            self._case.name,
            candidate.description,
            candidate.skipped,
            candidate.commit,
            candidate.uncommitted,
            self._change.base.commit if self._change else None,
        )
        session.results.candidates = [*(session.results.candidates or ()), about]
        yield self._check("the candidate passes", *self._judged(run.result, baseline))
        if cell.verdict is Verdict.UNTESTABLE:
            return
        own = {
            *session.engine.profiles.of(candidate.package).all_names,
            candidate.wheel and candidate.wheel.name,
        }
        session.results.moved = moved = [
            Move(name, lock.versions.get(name), cell.packages.get(name))
            for name in sorted((lock.versions.keys() | cell.packages.keys()) - own)
            if lock.versions.get(name) != cell.packages.get(name)
        ]
        listed = f"had to move: {'; '.join(map(str, moved))}"
        if not moved:
            yield self._check(_HELD, True, "none moved")
        elif baseline and cell.verdict is Verdict.PASSED:
            original = replace(self._trial, rate=trial.rate, risk=trial.risk)
            holds, seen = self._is_cure_in_candidate(
                original, run.trial, lock, {each.package for each in moved}
            )
            yield self._check(_HELD, holds, f"{listed}; {seen}")
        else:
            yield self._not_checked(_HELD, listed)
        if cell.verdict is Verdict.PASSED:
            yield self._check("it was the candidate that ran", run.is_proven or None, run.proof)

    def _judged(self, result: TrialResult, baseline: TrialResult | None) -> tuple[bool | None, str]:
        verdict, seen = result.cell.verdict, f"{result.cell.verdict}: {result.cell.detail}"
        if verdict is Verdict.REPRODUCED:
            return False, seen
        if verdict is not Verdict.PASSED:
            return (False if baseline and verdict is not Verdict.UNTESTABLE else None), seen
        doubt = doubt_about_a_fix(self._case, baseline, result)
        return (None, f"{seen}. {doubt}") if doubt else (True, seen)

    def _is_cure_in_candidate(
        self, original: Trial, changed: Trial, baseline: Lock, moved: set[str]
    ) -> tuple[bool | None, str]:
        """Whether the cure is in the candidate, and not in the packages that it moved."""
        assert changed.lock

        def mixed(trial: Trial, moved_from: Lock, rest_from: Lock) -> Cell:
            packages = [each for each in moved_from.packages if each.name in moved]
            packages += [each for each in rest_from.packages if each.name not in moved]
            mixture = replace(trial, lock=replace(baseline, packages=tuple(sorted(packages))))
            return self._session.run_trials([mixture], record=False)[0].cell

        alone = mixed(original, changed.lock, baseline)
        if alone.verdict is Verdict.REPRODUCED:
            return True, "with only that, the baseline still has the bug"
        without = mixed(changed, baseline, changed.lock)
        if without.verdict is Verdict.PASSED:
            return True, "the candidate passes without that too"
        if alone.verdict is Verdict.PASSED:
            return None, "that alone cures the baseline, so the candidate's code gets no credit"
        return None, f"that may be the cure: the baseline with only that is {alone.verdict}"

    def _inputs(self, trial: Trial, baseline: TrialResult) -> Check:
        examples = EXAMPLES if self._options.examples is None else self._options.examples
        seed, session = self._options.seed or 0, self._session
        name = "it passes for generated inputs"
        if not can_take_inputs(self._case):
            return self._not_checked(name, "a test, or a case of time or memory, takes no inputs")
        if not (self._case.has(INPUTS) or Lifted(self._case.code).literals):
            return self._not_checked(name, NOTHING_TO_VARY)
        if not examples:
            return self._check(name, None, "--examples 0 leaves them untried")
        replay = f"the same `repro verify`, with --examples {examples} --seed {seed}"
        if self._case.has(INPUTS):
            task = batch_task(
                session,
                trial,
                examples=examples,
                seed=seed,
                verifying=True,
                reference=self._trial,
                replay=replay,
            )
            [batch] = session.run_tasks([task], session.record)
        else:
            blank = blank_batch(session, trial, examples=examples, seed=seed)
            try:
                neighbours = self._neighbours(baseline, trial)
            except (OutOfTime, TransientError):
                raise
            except (NoAnswer, UsageError) as reason:
                return self._not_checked(name, str(reason))
            session.record(batch := neighbours.run(replace(blank, replay=replay), examples))
        if batch.inputs:
            return self._check(
                name, False, f"{batch.inputs[0].call} fails: {batch.inputs[0].detail}"
            )
        if batch.no_answer:
            return self._check(name, None, batch.no_answer)
        if batch.shown_on_baseline == "none":
            why = (
                "on the baseline, main() does not show the bug even with its defaults. "
                "Let main() itself raise or assert"
            )
            return self._check(name, None, why)
        excused = " (those fail on the baseline too)" if Verdict.DIFFERENT in batch.counts else ""
        seen = f"{counts(batch)}{excused}; seed {seed}"
        if batch.shown_on_baseline == "reported":
            return self._not_checked(name, f"none of them shows the bug on the baseline: {seen}")
        return self._check(name, True, seen)

    def _neighbours(self, baseline: TrialResult, trial: Trial) -> Neighbours:
        case = self._case if self._options.backend else isolated(self._session, self._case)
        before, after = (replace(each, case=case) for each in (self._trial, trial))
        return Neighbours(self._session, before, baseline, after)

    def _check(self, name: str, holds: bool | None, detail: str) -> Check:
        return Check(self._case.name, name, holds, detail)

    def _not_checked(self, name: str, detail: str) -> Check:
        return Check(self._case.name, name, None, detail, checked=False)
