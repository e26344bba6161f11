"""repro verify: whether a candidate fixes a case, for every input, and breaks nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bugrepro.cases.model import Case, Verdict
from bugrepro.commands.batches import batch_task, takes_inputs
from bugrepro.commands.pins import pin_trial, subject_of, with_symptom
from bugrepro.commands.regressions import nothing_else_broke
from bugrepro.errors import Exit, Untestable, UsageError, most_urgent
from bugrepro.fixes.candidates import Candidate, Offer, examine_with_proof, prepare
from bugrepro.lab import Trial
from bugrepro.output.cells import counts, show_failure
from bugrepro.planning.locks import Lock
from bugrepro.results import Change, Check
from bugrepro.running.odds import runs_to_trust
from bugrepro.session import Session

# How seldom a candidate that fixes nothing may pass every run.
MISS_CHANCE = 0.01
_HOLDS = {True: "yes", False: "NO", None: "NO ANSWER"}
_CONCLUSIONS = {
    Exit.OK: "The fix holds.",
    Exit.SURPRISE: "The fix does not hold.",
    Exit.NO_ANSWER: "Nothing was verified.",
}


def verify(
    session: Session,
    cases: Sequence[Case],
    offer: Offer,
    *,
    suite: Sequence[Case] = (),
    pin: str | None = None,
    script_only: bool = False,
    examples: int = 50,
    seed: int = 0,
) -> Exit:
    offer.check()
    if session.lab.settings.scheduler and not offer.patch:
        raise UsageError("--scheduler: its workers cannot see a wheel or a checkout. Leave it out.")
    everything = list({case.path.resolve(): case for case in (*suite, *cases)}.values())
    for case in everything:
        session.introduce(case)
    checks: list[Check] = []
    session.results.checks = checks
    subjects = cases if len(cases) == 1 else _open_bugs(session, cases, offer, pin)
    for case in subjects:
        others = (
            [other for other in everything if other not in subjects] if case is subjects[0] else []
        )
        verification = _Verification(session, with_symptom(session, case), offer, pin)
        checks += (
            verification.script_alone() if script_only else verification.all(others, examples, seed)
        )
    code = most_urgent(check.exit_code for check in checks)
    named = len(subjects) > 1
    rows = [(_HOLDS[c.holds], f"{c.case}: " * named + c.name, c.detail) for c in checks]
    session.document.table([("holds", "check", "seen"), *rows], wrap=True)
    session.document.say(_CONCLUSIONS[code])
    return code


def _open_bugs(
    session: Session, cases: Sequence[Case], offer: Offer, pin: str | None
) -> list[Case]:
    """Of a folder: the cases reported on the newest release. The others must merely not break."""
    profiles = session.lab.profiles
    package = offer.package or (
        offer.wheel and offer.wheel.name.split("-")[0].lower().replace("_", "-")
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
    session.document.say(
        f"Expected to be fixed: {', '.join(case.name for case in chosen)}. "
        "To choose, name the case first and the folder after it."
    )
    return chosen


class _Verification:
    def __init__(self, session: Session, case: Case, offer: Offer, pin: str | None) -> None:
        self._session, self._case, self._offer = session, case, offer
        self._pin = case.pin(pin)
        self._trial = pin_trial(session, case, self._pin).expecting(Verdict.REPRODUCED)
        self._ready: tuple[Candidate, Trial] | None = None

    def script_alone(self) -> Iterator[Check]:
        """For git bisect: only the symptom makes a commit bad."""
        baseline = self._session.lock_of(self._trial)
        try:
            yield from self._candidate(self._trial, baseline, other_failure=None)
        except UsageError as error:
            if not self._offer.source:
                raise
            # This commit builds a package of another name. Exit code 2 would mark it as bad.
            yield self._check("the candidate passes", None, f"it cannot be tested: {error}")

    def all(self, others: Sequence[Case], examples: int, seed: int) -> Iterator[Check]:
        [baseline] = self._session.examine([self._trial])
        seen = f"{baseline.cell.verdict} on pin '{self._pin.name}': {baseline.cell.detail}"
        reproduced = baseline.cell.verdict is Verdict.REPRODUCED
        yield self._check("the baseline reproduces", reproduced or None, seen)
        if not (reproduced and baseline.lock):
            return
        needed = runs_to_trust(baseline.cell.sightings, baseline.cell.runs, miss=MISS_CHANCE)
        patient = replace(self._trial, runs=max(baseline.cell.runs, needed))
        checks = list(self._candidate(patient, baseline.lock, other_failure=False))
        yield from checks
        if self._ready and all(check.holds for check in checks):
            candidate, trial = self._ready
            yield self._inputs(trial, examples, seed)
            yield nothing_else_broke(
                self._session, candidate, self._case, self._pin, baseline.lock, others
            )

    def _candidate(
        self, trial: Trial, baseline: Lock, other_failure: bool | None
    ) -> Iterator[Check]:
        session, lab = self._session, self._session.lab
        try:
            with session.progress.task(f"{self._case.name} candidate") as say:
                candidate = prepare(lab, self._offer, trial, baseline, say)
                trial = candidate.in_place_of(lab, trial.expecting(Verdict.PASSED), baseline, say)
                finding, proven, proof = examine_with_proof(lab, trial, candidate, say)
        except Untestable as error:
            yield self._check("the candidate passes", None, f"it cannot be tested: {error}")
            return
        self._ready = candidate, trial
        session.record(finding)
        cell = finding.cell
        session.document.heading(f"{self._case.name}: {candidate.description}")
        if candidate.skipped:
            session.document.say(f"Skipped as tests or docs: {', '.join(candidate.skipped)}.")
        if cell.verdict is not Verdict.PASSED:
            show_failure(session.document, cell)
        holds = {Verdict.PASSED: True, Verdict.REPRODUCED: False, Verdict.UNTESTABLE: None}
        yield self._check(
            "the candidate passes",
            holds.get(cell.verdict, other_failure),
            f"{cell.verdict}: {cell.detail}",
        )
        own = {*lab.profiles.of(candidate.package).names, candidate.wheel and candidate.wheel.name}
        session.results.moved = moved = [
            Change(name, baseline.versions.get(name), cell.packages.get(name))
            for name in sorted((baseline.versions.keys() | cell.packages.keys()) - own)
            if baseline.versions.get(name) != cell.packages.get(name)
        ]
        held = f"had to move: {'; '.join(map(str, moved))}" if moved else "none moved"
        yield self._check("other packages are held, as far as it allows", True, held)
        if cell.verdict is Verdict.PASSED:
            yield self._check("it was the candidate that ran", proven or None, proof)

    def _inputs(self, trial: Trial, examples: int, seed: int) -> Check:
        name = "it passes for generated inputs"
        if not takes_inputs(self._case):
            return self._check(name, True, "the case takes no inputs")
        if not examples:
            return self._check(name, None, "--examples 0 leaves them untried")
        task = batch_task(
            self._session,
            trial,
            examples=examples,
            seed=seed,
            reference=self._trial,
            replay=f"the same `repro verify`, with --examples {examples} --seed {seed}",
        )
        [batch] = self._session.perform([task], self._session.record)
        if batch.inputs:
            return self._check(
                name, False, f"{batch.inputs[0].call} fails: {batch.inputs[0].detail}"
            )
        excused = " (those fail alike on the baseline)" * (Verdict.DIFFERENT in batch.counts)
        seen = batch.no_answer or f"{counts(batch)}{excused}; seed {seed}"
        return self._check(name, None if batch.no_answer else True, seen)

    def _check(self, name: str, holds: bool | None, detail: str) -> Check:
        return Check(self._case.name, name, holds, detail)
