"""Finds the commit that brought a bug back."""

from dataclasses import replace

from bugrepro.cases.model import Pin
from bugrepro.results.model import Boundary, GateRow
from bugrepro.support.cancellation import time_limit
from bugrepro.support.errors import NoAnswer, Untestable
from bugrepro.symptoms.odds import Rate
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.axes.commit_runner import CommitRunner
from bugrepro.workflows.bisect.commit_search import CommitSearch
from bugrepro.workflows.fixes.git import Clone, borrowed, commit_of_release, is_shallow, precedes
from bugrepro.workflows.fixes.own_code import OwnCode
from bugrepro.workflows.fixes.plain_git import git, output_of
from bugrepro.workflows.gate.guards import Guard
from bugrepro.workflows.gate.judging import Finding

SECONDS = 300  # for each bug
_EACH_OF_THE_LAST = 8  # commits is tried, and from there on ever fewer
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
    trial = replace(
        run.asked,
        symptoms=case.symptoms,
        rate=Rate.over([run.trial.rate, run.result.rate]),
        forking=None,
    )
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
    bad, (fix, candidates) = line[0], _where_to_look(clone, line, finding.guard, str(code.package))
    for commit in candidates:
        if (verdict := verdict_at(commit)) is Verdict.PASSED:
            blank = Boundary(case.name, "commit", code.package, "introduced", None, None)
            files = filter(None, (frame.installed_as for frame in run.result.outcome.frames))
            search = CommitSearch(runner, blank, commit, bad)
            search.rate_elsewhere = trial.rate
            found = search.search(list(files))
            session.results.boundaries = [*(session.results.boundaries or ()), found]
            return _blamed(row, found, is_sure=bool(fix) or commit in line[: _EACH_OF_THE_LAST + 1])
        bad = commit if verdict is Verdict.REPRODUCED and commit != fix else bad
    if is_shallow(clone.folder):
        raise NoAnswer("the clone is shallow. Run `git fetch --unshallow` there")
    raise NoAnswer("no earlier commit that was tried is without it. Does this branch lack the fix?")


def _blamed(row: GateRow, found: Boundary, *, is_sure: bool) -> GateRow:
    """Without a commit that is known to have the fix, a pass may be from before the bug began."""
    before, after = str(found.before)[:10], str(found.after)[:10]
    if found.skipped:
        blame = f"It passes on {before} and shows on {after}. Those between cannot be judged."
        return replace(row, blame=blame)
    if is_sure:
        return replace(row, commit=found.after, blame=f"Brought back by {after} {found.subject}")
    doubt = "No tag tells where it was fixed, so a later commit may have brought it back."
    blame = f"It passes on {before}, and shows on the next, {after} {found.subject}. {doubt}"
    return replace(row, commit=found.after, blame=blame)


def _where_to_look(
    clone: Clone, line: list[str], guard: Guard, package: str
) -> tuple[str | None, list[str]]:
    """A commit that is said to have the fix, and ever older ones that may be without the bug."""

    def tag_of(pin: Pin | None) -> str | None:
        release = guard.release_of(pin)
        return commit_of_release(clone.folder, package, str(release)) if release else None

    folder, with_the_bug = clone.folder, tag_of(guard.with_the_bug)
    # A release may be tagged on a branch of its own.
    said = filter(None, (guard.case.fixed_in.get(package), tag_of(guard.with_the_fix)))
    shared = [git(folder, "merge-base", "--", "HEAD", each).output.strip() for each in said]

    def is_after_the_bug(commit: str) -> bool:
        return commit != line[0] and not (with_the_bug and precedes(folder, commit, with_the_bug))

    fix = next((each for each in shared if each and is_after_the_bug(each)), None)
    steps = {
        *range(_EACH_OF_THE_LAST),
        *(2**n for n in range(len(line).bit_length())),
        len(line) - 1,
    }
    older = list(filter(is_after_the_bug, (line[at] for at in sorted(steps) if at < len(line))))
    if not fix:
        return None, older
    return fix, [*(each for each in older if each != fix and precedes(folder, fix, each)), fix]
