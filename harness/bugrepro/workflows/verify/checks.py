"""repro verify: whether a candidate fixes a case, for every input, and breaks nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bugrepro.cases.model import INPUTS, Case
from bugrepro.cases.targets import CaseFlags, find_cases
from bugrepro.environments.planning.locks import Lock
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import CandidateInfo, Cell, Change, Check, Results
from bugrepro.results.text.cells import counts
from bugrepro.support.errors import Untestable, UsageError, most_urgent
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.batches import batch_task, takes_inputs
from bugrepro.workflows.fixes.candidates import (
    Candidate,
    check_candidate,
    prepare,
    run_with_proof,
    with_commit_checked_out,
)
from bugrepro.workflows.known_bad import with_symptom
from bugrepro.workflows.options import VerifyOptions
from bugrepro.workflows.pins import pin_trial, subject_of
from bugrepro.workflows.verify.added_tests import added_tests_pass
from bugrepro.workflows.verify.regressions import nothing_else_broke

EXAMPLES = 50
_HELD = "other packages are held, as far as it allows"


def verify(session: Session, options: VerifyOptions) -> Results:
    with with_commit_checked_out(options) as checked_out:
        return _verify(session, checked_out)


def _verify(session: Session, options: VerifyOptions) -> Results:
    cases, pin = options.cases(), options.one_pin
    variables = CaseFlags(variables=dict(options.env), no_probe=options.no_probe)
    suite = map(variables.apply_to_pins, find_cases(options.suite) if options.suite else [])
    unused = [f"--{name}" for name in ("examples", "seed") if getattr(options, name) is not None]
    if options.bisect and (names := ", ".join([*unused, *options.suite])):
        session.note(f"--bisect judges only the script, so this has no effect: {names}")
    check_candidate(options)
    session.leave_cluster("the baseline and the candidate must run on one machine")
    everything = list({case.path.resolve(): case for case in (*suite, *cases)}.values())
    for case in everything:
        session.add_case(case)
    checks: list[Check] = []
    session.results.checks = checks
    subjects = cases if len(cases) == 1 else _open_bugs(session, cases, options, pin)
    for case in subjects:
        others = (
            [other for other in everything if other not in subjects] if case is subjects[0] else []
        )
        verification = _Verification(session, with_symptom(session, case), options, pin)
        checks += (
            verification.script_alone() if options.bisect else verification.every_check(others)
        )
    return session.finish(most_urgent(check.exit_code for check in checks))


def _open_bugs(
    session: Session, cases: Sequence[Case], options: VerifyOptions, pin: str | None
) -> list[Case]:
    """Of a folder: the cases reported on the newest release. The others must merely not break."""
    profiles = session.engine.profiles
    package = options.package or (
        options.wheel and options.wheel.name.split("-")[0].lower().replace("_", "-")
    )
    packages = {subject_of(case, case.pin(), profiles) for case in cases}
    if not package and len(packages) > 1:
        raise UsageError(
            "the cases are about several packages. Name the candidate's with --package."
        )
    releases = {}
    for case in cases:
        if (own := case.pins.get(pin or case.pin().name)) and own.expect is Verdict.REPRODUCED:
            lock = session.lock_of(pin_trial(session, case, own))
            if found := profiles.installed(package or str(*packages), lock.versions):
                releases[case.name] = found[1]
    if not releases:
        raise UsageError(f"no case is reported on {package}. Name the case that it should fix.")
    chosen = [case for case in cases if releases.get(case.name) == max(releases.values())]
    session.remark(
        f"Expected to be fixed: {', '.join(case.name for case in chosen)}. "
        "To choose, name the case first and the folder after it."
    )
    return chosen


class _Verification:
    def __init__(
        self, session: Session, case: Case, options: VerifyOptions, pin: str | None
    ) -> None:
        self._session, self._case, self._options = session, case, options
        self._pin = case.pin(pin)
        self._trial = pin_trial(session, case, self._pin).expecting(Verdict.REPRODUCED)
        self._ready: tuple[Candidate, Trial] | None = None

    def script_alone(self) -> Iterator[Check]:
        """For git bisect: only the symptom makes a commit bad."""
        baseline = self._session.lock_of(self._trial)
        yield from self._candidate(self._trial, baseline, None)

    def every_check(self, others: Sequence[Case]) -> Iterator[Check]:
        [baseline] = self._session.run_trials([self._trial.at_risk(Risk.BASELINE)])
        cell = baseline.cell
        seen = f"{cell.verdict} on pin '{self._pin.name}': {cell.detail}"
        reproduced = cell.verdict is Verdict.REPRODUCED
        yield self._check("the baseline reproduces", reproduced or None, seen)
        if not (reproduced and baseline.lock):
            return
        checks = []
        placed = self._session.learnt(self._case, baseline)
        self._trial = replace(self._trial, symptoms=placed.symptoms_on(self._pin))
        repeated = replace(self._trial, rate=baseline.rate)
        for check in self._candidate(repeated, baseline.lock, baseline):
            checks.append(check)
            yield check
        if self._ready and not any(check.exit_code for check in checks):
            candidate, trial = self._ready
            yield self._inputs(trial)
            original = replace(self._trial, lock=baseline.lock)
            yield from added_tests_pass(self._session, self._options, original, trial)
            yield nothing_else_broke(
                self._session,
                candidate,
                self._case,
                self._pin,
                baseline.lock,
                others,
            )

    def _candidate(self, trial: Trial, lock: Lock, baseline: TrialResult | None) -> Iterator[Check]:
        """Without `baseline`, only the script is judged."""
        session, engine = self._session, self._session.engine
        trial = trial.at_risk(Risk.FIX).expecting(Verdict.PASSED)
        try:
            with session.reporter.task(f"{self._case.name} candidate") as say:
                candidate = prepare(engine, self._options, trial, lock, say)
                changed = candidate.in_place_of(engine, trial, lock, say)
                result, proven, proof = run_with_proof(session, changed, candidate, say)
        except Untestable as error:
            yield self._check("the candidate passes", None, f"it cannot be tested: {error}")
            return
        self._ready = candidate, changed
        session.record(result)
        cell = result.cell
        about = CandidateInfo(
            self._case.name,
            candidate.description,
            candidate.skipped,
            candidate.commit,
            candidate.uncommitted,
        )
        session.results.candidates = [*(session.results.candidates or ()), about]
        holds, seen = _judge_candidate(result, baseline)
        if holds and baseline and not self._case.knows_right:
            holds, seen = None, f"{seen}. Give the right output as 'instead'"
        yield self._check("the candidate passes", holds, seen)
        if cell.verdict is Verdict.UNTESTABLE:
            return
        own = {
            *engine.profiles.of(candidate.package).all_names,
            candidate.wheel and candidate.wheel.name,
        }
        session.results.moved = moved = [
            Change(name, lock.versions.get(name), cell.packages.get(name))
            for name in sorted((lock.versions.keys() | cell.packages.keys()) - own)
            if lock.versions.get(name) != cell.packages.get(name)
        ]
        listed = f"had to move: {'; '.join(map(str, moved))}"
        if not moved:
            yield self._check(_HELD, True, "none moved")
        elif baseline and cell.verdict is Verdict.PASSED:
            holds, seen = self._is_cure_in_candidate(
                trial, changed, lock, {each.package for each in moved}
            )
            yield self._check(_HELD, holds, f"{listed}; {seen}")
        else:
            yield self._not_checked(_HELD, listed)
        if cell.verdict is Verdict.PASSED:
            yield self._check("it was the candidate that ran", proven or None, proof)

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

    def _inputs(self, trial: Trial) -> Check:
        examples = EXAMPLES if self._options.examples is None else self._options.examples
        seed = self._options.seed or 0
        name = "it passes for generated inputs"
        if not takes_inputs(self._case):
            return self._not_checked(name, "the case takes no inputs")
        if not examples:
            return self._check(name, None, "--examples 0 leaves them untried")
        task = batch_task(
            self._session,
            trial,
            examples=examples,
            seed=seed,
            verifying=True,
            reference=self._trial,
            replay=f"the same `repro verify`, with --examples {examples} --seed {seed}",
        )
        [batch] = self._session.run_tasks([task], self._session.record)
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
            own_inputs = self._case.has(INPUTS)
            return self._check(name, None, why) if own_inputs else self._not_checked(name, why)
        excused = " (those fail alike on the baseline)" if Verdict.DIFFERENT in batch.counts else ""
        seen = f"{counts(batch)}{excused}; seed {seed}"
        if batch.shown_on_baseline == "reported":
            return self._not_checked(name, f"none of them shows the bug on the baseline: {seen}")
        return self._check(name, True, seen)

    def _check(self, name: str, holds: bool | None, detail: str) -> Check:
        return Check(self._case.name, name, holds, detail)

    def _not_checked(self, name: str, detail: str) -> Check:
        return Check(self._case.name, name, None, detail, checked=False)


def _judge_candidate(
    candidate: TrialResult, baseline: TrialResult | None
) -> tuple[bool | None, str]:
    cell = candidate.cell
    seen = f"{cell.verdict}: {cell.detail}"
    if cell.verdict is Verdict.REPRODUCED:
        return False, seen
    if cell.verdict is not Verdict.PASSED:
        return (False if baseline and cell.verdict is not Verdict.UNTESTABLE else None), seen
    before, now = (
        {failure.kind for failure in found.outcome.background} if found and found.outcome else set()
        for found in (baseline, candidate)
    )
    if now - before:
        return None, f"{seen}. The bug may only have moved there"
    chance = baseline and baseline.rate.chance_to_miss(cell.runs)
    if chance and chance > Risk.FIX.miss and not (baseline and baseline.cell.measure):
        return None, f"{seen}, as so rare a bug would {chance:.0%} of the time. Raise --repeat"
    return True, seen
