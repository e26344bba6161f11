"""Runs the tests that a candidate adds or changes, on the baseline and on the candidate."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import Cell, Check
from bugrepro.symptoms.mistakes import environment_gap
from bugrepro.symptoms.source import parse
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.fixes.diffs import Edit, read_edits
from bugrepro.workflows.fixes.hunks import DoesNotApply, apply_hunks
from bugrepro.workflows.verify.change import Change
from bugrepro.workflows.verify.repository_tests import (
    TEST_FILE,
    new_or_changed_tests,
    trial_of_tests,
)

NAME = "the tests that it adds pass"
MAX_FILES = 10


@dataclass(frozen=True)
class _File:
    path: Path
    before: bytes
    after: bytes | None  # None if a patch holds only a part of it

    @property
    def tests(self) -> tuple[str, ...]:
        return new_or_changed_tests(self.before, self.after or b"")


def added_tests_pass(
    session: Session, origin: Change | Path, baseline: Trial, candidate: Trial
) -> Iterator[Check]:
    """`origin` may be a patch. Yields nothing if the candidate changes no test."""
    found = _of_patch(read_edits(origin)) if isinstance(origin, Path) else _of_checkout(origin)
    files = [each for each in found if each.after is None or each.tests or not parse(each.after)]
    for file in files[:MAX_FILES]:
        holds, seen = _judge(session, file, baseline, candidate)
        detail = f"{file.path.name}: {seen}"
        yield Check(baseline.case.name, NAME, holds, detail, checked=holds is not None)
    if left := len(files[MAX_FILES:]):
        yield Check(
            baseline.case.name, NAME, None, f"{left} more files were not run", checked=False
        )


def _judge(
    session: Session, file: _File, baseline: Trial, candidate: Trial
) -> tuple[bool | None, str]:
    if file.after is None:
        return None, "a patch has only a part of it. Run this at the top of a clone that has it"
    sides = (baseline, candidate)
    trials = [trial_of_tests(side, file.path, file.after, file.tests) for side in sides]
    before, after = session.run_trials(trials, record=False)
    if after.outcome and after.outcome.uncollected and file.tests:
        # A test of a mixin has the name of each class that takes it.
        whole = [trial_of_tests(side, file.path, file.after) for side in sides]
        before, after = (_only(file.tests, r) for r in session.run_trials(whole, record=False))
    if after.outcome and after.outcome.kind in ("SyntaxError", "IndentationError"):
        return False, f"it cannot be read: {after.outcome.describe()}"
    more = ", ..." if len(file.tests) > 3 else ""
    names, cell = ", ".join(file.tests[:3]) + more, after.cell
    installed = [name.replace("-", "_") for name in cell.packages]
    failures = after.outcome.behind if after.outcome else ()
    own = [each for each in failures if not environment_gap(each, installed)]
    if cell.verdict is Verdict.UNTESTABLE or (failures and not own):
        return None, f"they cannot be run here: {cell.detail}"
    if cell.verdict is not Verdict.PASSED:
        name, seen = (own[0].test, own[0].describe()) if own else (names, cell.detail)
        return False, f"{name} fails with it: {seen}"
    if after.outcome and after.outcome.tests_skipped:
        return None, f"{after.outcome.tests_skipped[0]} was skipped"
    if before.cell.verdict is Verdict.PASSED:
        return None, f"{names} passed on the baseline too, and so would not catch the bug"
    return True, f"{names} passed; on the baseline: {_words(before.cell)}"


def _only(tests: Sequence[str], result: TrialResult) -> TrialResult:
    """Without the failures of the file's other tests."""
    if not (outcome := result.outcome) or outcome.uncollected or not outcome.in_tests:
        return result
    names = {test.rpartition("::")[2] for test in tests}
    own = tuple(e for e in outcome.behind if e.test.split("[")[0].rpartition("::")[2] in names)
    cell = result.cell if own else replace(result.cell, verdict=Verdict.PASSED)
    return replace(result, cell=cell, outcome=replace(outcome, behind=own))


def _words(cell: Cell) -> str:
    return cell.detail if cell.verdict is not Verdict.UNTESTABLE else f"not run ({cell.detail})"


def _of_patch(edits: list[Edit]) -> Iterator[_File]:
    """A wheel seldom has its tests, so a file that is changed is taken from the working folder."""
    for name in dict.fromkeys(e.after for e in edits if e.after and TEST_FILE.search(e.after)):
        own, path = [edit for edit in edits if edit.after == name], Path(name)
        if path.is_absolute() or ".." in path.parts:
            continue
        there = path.read_bytes() if path.is_file() else None
        before = there if own[0].before else b""
        try:
            after = before
            for edit in own:
                after = None if after is None else apply_hunks(after, edit.hunks, edit.old_hash)
        except DoesNotApply:
            # The clone may have the patch already. Then its own lines tell which tests are new.
            added = "".join(x.value for e in own for hunk in e.hunks for x in hunk if x.is_added)
            new = re.findall(r"def (test\w*)", added)
            renamed = rb"def (%s)\b" % "|".join(new).encode()
            is_applied = bool(there and new and re.search(renamed, there))
            before, after = re.sub(renamed, b"def _", there or b""), there if is_applied else None
        yield _File(path, before or b"", after)


def _of_checkout(change: Change) -> Iterator[_File]:
    for name in filter(TEST_FILE.search, change.files):
        old, new = change.old_top / name, change.new_top / name
        if new.is_file():
            yield _File(new, old.read_bytes() if old.is_file() else b"", new.read_bytes())
