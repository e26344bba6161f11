"""repro run with --source, --wheel or --repo."""

from collections.abc import Sequence
from dataclasses import replace

from bugrepro.cases.model import Case, Pin
from bugrepro.cases.saving import save_fix
from bugrepro.execution.session import Session
from bugrepro.results.model import CandidateInfo, GateRow, GateState, Results
from bugrepro.support.errors import Exit, NoAnswer, UsageError, most_urgent
from bugrepro.support.scheduling import shard_of
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.batches import batch_task, declares_inputs
from bugrepro.workflows.fixes.own_code import OwnCode, open_own_code
from bugrepro.workflows.gate.blame import with_blame
from bugrepro.workflows.gate.guards import Guard, guards_of
from bugrepro.workflows.gate.judging import Finding, judge
from bugrepro.workflows.options import Releases, RunOptions
from bugrepro.workflows.pins import choose_pins, packages_of


def gate(session: Session, options: RunOptions) -> Results:
    if options.vary:
        raise UsageError("--vary does not go with your own code. Use --env for one value.")
    if options.seed is not None and not options.examples:
        raise UsageError("--seed: with your own code, inputs are generated only with --examples N.")
    chosen = choose_pins(options.cases(), options.pin)
    results = session.results
    with open_own_code(session, options, [case for case, _ in chosen]) as code:
        guards = choose_guards(code, [(c, pins if options.pin else []) for c, pins in chosen])
        if guards and options.shard:
            results.shard = "{}/{}".format(*options.shard)
            own = shard_of([each.case.name for each in guards], *options.shard)
            if not (guards := [each for each in guards if each.case.name in own]):
                return session.finish(Exit.OK, gate=[])
        findings = run_gate(code, guards, options)
    if options.save:
        for each in (each for each in findings if each.state is GateState.NOW_FIXED):
            _save(code, each, findings)
    return session.finish(most_urgent(row.exit_code for row in results.gate or ()))


def choose_guards(code: OwnCode, chosen: Sequence[tuple[Case, Sequence[Pin]]]) -> list[Guard]:
    """Records the cases that are about the code's package, and those that are left out."""
    session, guards = code.session, []
    for case, pins in chosen:
        if is_about_any(code, [case]):
            session.add_case(case)
            guards += guards_of(session, case, str(code.package), pins)
        else:
            about = " and ".join(packages_of(case, session.engine.profiles))
            _leave_out(session, case, f"about {about or 'no package'}")
    return guards


def is_about_any(code: OwnCode, cases: Sequence[Case]) -> bool:
    """Whether one of them is about the code's package. A script that names none is taken to be."""
    abouts = ((case, packages_of(case, code.session.engine.profiles)) for case in cases)
    return any(code.package in about or (case.lone and not about) for case, about in abouts)


def run_gate(code: OwnCode, guards: Sequence[Guard], options: RunOptions) -> list[Finding]:
    """Records the cells and the rows, as they come and at last in the order of the guards."""
    session, results = code.session, code.session.results

    def record(finding: Finding) -> None:
        session.record(finding.run.result)
        if finding.state:
            results.gate = [*(results.gate or ()), finding.row]

    findings = judge(code, guards, options.to(Releases), record)
    for each in (each for each in findings if not each.state):
        _leave_out(session, each.guard.case, each.detail)
    findings = [each for each in findings if each.state]
    own = options.as_flags("source", "wheel", "repo", "commit", "package")
    results.cells = [
        replace(each.run.result.cell, replay=session.replay("run", each.guard.case, *own))
        for each in findings
    ]
    if ran := next((each.run.candidate for each in findings if each.run.candidate), None):
        about = CandidateInfo(ran.package, ran.description, (), ran.commit, ran.uncommitted)
        results.candidates = [about]
    findings = [_with_inputs(session, each, options) for each in findings]
    results.gate = [each.row for each in findings]
    for at, each in enumerate(findings):
        if each.state is GateState.CAME_BACK and each.run.result.cell.verdict is Verdict.REPRODUCED:
            results.gate[at] = with_blame(code, each)
    if not findings:
        raise NoAnswer(
            f"no case applies to {code.package}, so nothing was checked. "
            "If your code is another package, name that with --package."
        )
    return findings


def _with_inputs(session: Session, finding: Finding, options: RunOptions) -> Finding:
    """With --examples, a bug counts as fixed only if it is so for generated inputs too."""
    is_fixed = finding.state in (GateState.STILL_FIXED, GateState.NOW_FIXED)
    if not (options.examples and is_fixed and declares_inputs(finding.guard.case)):
        return finding
    trial = finding.run.trial.at_risk(Risk.PROBE).expecting(Verdict.PASSED)
    task = batch_task(
        session, trial, examples=options.examples, seed=options.seed or 0, replay="the same command"
    )
    [batch] = session.run_tasks([task], session.record)
    if not batch.exit_code:
        return finding
    if batch.inputs and batch.inputs[0].verdict is Verdict.REPRODUCED:
        state = GateState.CAME_BACK if finding.guard.is_fixed else GateState.STILL_OPEN
    else:
        state = GateState.NOT_JUDGED
    seen = (f"{each.call} fails: {each.detail}" for each in batch.inputs)
    return replace(finding, state=state, detail=next(seen, str(batch.no_answer)))


def _save(code: OwnCode, finding: Finding, findings: Sequence[Finding]) -> None:
    case = finding.guard.case
    own: list[GateRow] = [each.row for each in findings if each.guard.case.name == case.name]
    if any(row.state not in (GateState.NOW_FIXED, GateState.STILL_FIXED) for row in own):
        code.session.remark(f"{case.name} was not saved, since not all its histories are fixed.")
        return
    where = code.commit if code.commit and not code.uncommitted else "the next release"
    save_fix(case, str(code.package), where)
    code.session.remark(f"Saved in {case.source} that it is fixed. From now on it is guarded.")


def _leave_out(session: Session, case: Case, why: str) -> None:
    session.results.left_out = {**(session.results.left_out or {}), case.name: why}
