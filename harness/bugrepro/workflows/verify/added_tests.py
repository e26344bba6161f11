"""Runs the tests that a candidate adds or changes, on the baseline and on the candidate."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from bugrepro.cases.load import under_pytest
from bugrepro.cases.model import Case
from bugrepro.cases.pytest_files import tests_in
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial
from bugrepro.results.model import Cell, Check
from bugrepro.support.errors import ReproError
from bugrepro.symptoms.mistakes import environment_gap
from bugrepro.symptoms.odds import Rate, Risk
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.fixes.diffs import Edit, read_edits
from bugrepro.workflows.fixes.hunks import DoesNotApply, apply_hunks
from bugrepro.workflows.fixes.plain_git import git, output_of
from bugrepro.workflows.options import VerifyOptions

NAME = "the tests that it adds pass"
MAX_FILES = 10
_TEST_FILE = re.compile(r"(^|/)(test[^/]*|[^/]*_tests?)\.py$")


@dataclass(frozen=True)
class _Change:
    path: Path
    before: bytes
    after: bytes | None  # None if a patch holds only a part of it

    @property
    def tests(self) -> tuple[str, ...]:
        old = tests_in(self.before)
        return tuple(
            name for name, code in tests_in(self.after or b"").items() if old.get(name) != code
        )


def added_tests_pass(
    session: Session, options: VerifyOptions, baseline: Trial, candidate: Trial
) -> Iterator[Check]:
    """Yields nothing if the candidate changes no test."""
    changes = [each for each in _changes(options) if each.after is None or each.tests]
    for change in changes[:MAX_FILES]:
        holds, seen = _judge(session, change, baseline, candidate)
        detail = f"{change.path.name}: {seen}"
        yield Check(baseline.case.name, NAME, holds, detail, checked=holds is not None)
    if left := len(changes[MAX_FILES:]):
        yield Check(
            baseline.case.name, NAME, None, f"{left} more files were not run", checked=False
        )


def _judge(
    session: Session, change: _Change, baseline: Trial, candidate: Trial
) -> tuple[bool | None, str]:
    if change.after is None:
        return None, "a patch has only a part of it. Run this at the top of a clone that has it"
    path, files = change.path, {change.path.name: change.after}
    case = Case(path.stem, path, baseline.case.pins, True, files, on_disk=path.parent.is_dir())
    case = replace(under_pytest(case, None), tests=change.tests, isolated=baseline.case.isolated)
    trials = [
        replace(
            each,
            case=case,
            location=replace(
                each.location, case=case.name, script=case.script, expected=None, replay=""
            ),
            symptoms=(),
            keywords=None,
            risk=Risk.PROBE,
            rate=Rate(),
        )
        for each in (baseline, candidate)
    ]
    before, after = session.run_trials(trials, record=False)
    more = ", ..." if len(change.tests) > 3 else ""
    names, cell = ", ".join(change.tests[:3]) + more, after.cell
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


def _words(cell: Cell) -> str:
    return cell.detail if cell.verdict is not Verdict.UNTESTABLE else f"not run ({cell.detail})"


def _changes(options: VerifyOptions) -> Iterator[_Change]:
    if options.patch:
        yield from _of_patch(read_edits(options.patch))
    elif options.source:
        # It may be no clone, or have no commit.
        with contextlib.suppress(ReproError):
            yield from _of_checkout(options.source)


def _of_patch(edits: list[Edit]) -> Iterator[_Change]:
    """A wheel seldom has its tests, so a file that is changed is taken from the working folder."""
    for name in dict.fromkeys(e.after for e in edits if e.after and _TEST_FILE.search(e.after)):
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
        yield _Change(path, before or b"", after)


def _of_checkout(source: Path) -> Iterator[_Change]:
    top, base = Path(output_of(source, "rev-parse", "--show-toplevel")), _base(source)
    changed = output_of(top, "diff", "--name-only", "--diff-filter=d", "-z", base, "--")
    new = output_of(top, "ls-files", "--others", "--exclude-standard", "-z")
    for name in sorted(filter(_TEST_FILE.search, f"{changed}\0{new}".split("\0"))):
        old = git(top, "show", f"{base}:{name}")
        yield _Change(
            top / name, b"" if old.code else old.output.encode(), (top / name).read_bytes()
        )


def _base(source: Path) -> str:
    """Where the candidate begins: where it left the main line, or else at its last step."""
    head = output_of(source, "rev-parse", "HEAD")
    for line in ("origin/HEAD", "origin/main", "origin/master", "main", "master"):
        fork = git(source, "merge-base", "HEAD", line)
        if not fork.code and fork.output.strip() != head:
            return fork.output.strip()
    return head if output_of(source, "status", "--porcelain", "--", "*.py") else "HEAD~"
