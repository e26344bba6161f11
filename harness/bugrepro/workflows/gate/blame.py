"""Finds the commit that brought a bug back."""

from dataclasses import replace

from bugrepro.results.model import Boundary, GateRow
from bugrepro.support.cancellation import time_limit
from bugrepro.support.errors import NoAnswer, Untestable
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.axes.commit_runner import CommitRunner
from bugrepro.workflows.bisect.commit_search import CommitSearch
from bugrepro.workflows.fixes.git import Clone, borrowed, commit_of_release, is_shallow
from bugrepro.workflows.fixes.own_code import OwnCode
from bugrepro.workflows.fixes.plain_git import git, output_of
from bugrepro.workflows.gate.judging import Finding

SECONDS = 300  # for each bug
_FARTHEST = 4096  # commits back


def with_blame(code: OwnCode, finding: Finding) -> GateRow:
    """The row of a bug that came back."""
    row, cells = finding.row, code.session.results.cells.copy()
    if not (code.source and code.commit):
        return row
    if code.is_compiled:
        return replace(
            row, blame="To find its commit, by building each, use `repro bisect --repo`."
        )
    try:
        with time_limit(SECONDS), borrowed(code.source) as clone:
            return _search(code, finding, clone)
    except (NoAnswer, Untestable) as reason:
        return replace(row, blame=f"Its commit was not found: {reason}")
    finally:
        code.session.results.cells = cells


def _search(code: OwnCode, finding: Finding, clone: Clone) -> GateRow:
    session, row, run = code.session, finding.row, finding.run
    assert run.candidate and run.result.outcome
    case = session.learnt(finding.guard.case, run.result)
    trial = replace(run.asked, symptoms=case.symptoms, rate=run.result.rate, forking=None)
    runner = CommitRunner(session, clone, str(code.package), trial, session.lock_of(trial))
    runner.packs = run.candidate.is_packed

    def verdict_at(commit: str) -> Verdict:
        cell = session.run_tasks([runner.task(runner.at(commit))])[0].cell
        session.reporter.finished(cell)
        return cell.verdict

    line = output_of(clone.folder, "rev-list", "--first-parent", f"-{_FARTHEST}", "HEAD").split()
    if code.uncommitted and (at_head := verdict_at(line[0])) is not Verdict.REPRODUCED:
        if at_head is Verdict.PASSED:
            return replace(row, blame="Brought back by your uncommitted changes.")
        raise NoAnswer("the last commit cannot be judged")
    bad = line[0]
    for commit in _ever_older(clone, line, finding, str(code.package)):
        if (verdict := verdict_at(commit)) is Verdict.PASSED:
            blank = Boundary(case.name, "commit", code.package, "introduced", None, None)
            files = filter(None, (frame.installed_as for frame in run.result.outcome.frames))
            found = CommitSearch(runner, blank, commit, bad).search(list(files))
            session.results.boundaries = [*(session.results.boundaries or ()), found]
            if found.skipped:
                between = f"after {str(found.before)[:10]}, up to {str(found.after)[:10]}"
                return replace(row, blame=f"Brought back {between}. Some there cannot be judged.")
            blame = f"Brought back by {str(found.after)[:10]} {found.subject}"
            return replace(row, commit=found.after, blame=blame)
        bad = commit if verdict is Verdict.REPRODUCED else bad
    if is_shallow(clone.folder):
        raise NoAnswer("the clone is shallow. Run `git fetch --unshallow` there")
    raise NoAnswer("no earlier commit that was tried is without it. Does this branch lack the fix?")


def _ever_older(clone: Clone, line: list[str], finding: Finding, package: str) -> list[str]:
    """1, 2, 4 and more commits back, and those at which the bug is said to be fixed."""
    guard = finding.guard
    tag = commit_of_release(clone.folder, package, str(guard.release))
    said = filter(None, (guard.case.fixed_in.get(package), tag))
    shared = (git(clone.folder, "merge-base", "--", "HEAD", each).output.strip() for each in said)
    steps = {2**n for n in range(len(line).bit_length())} | {len(line) - 1}
    steps |= {line.index(commit) for commit in shared if commit in line}
    return [line[step] for step in sorted(steps) if 0 < step < len(line)]
