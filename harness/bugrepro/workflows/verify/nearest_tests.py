"""Runs the existing tests that lie nearest a change, and looks for one that newly fails."""

import ast
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os.path import commonprefix
from pathlib import Path, PurePosixPath

from bugrepro.cases.pytest_files import tests_in
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import Check
from bugrepro.support.scheduling import run_grouped
from bugrepro.symptoms.source import parse
from bugrepro.workflows.fixes.git import files_of_checkout
from bugrepro.workflows.fixes.installed_paths import looks_like_test_or_doc
from bugrepro.workflows.verify.change import Change
from bugrepro.workflows.verify.repository_tests import (
    TEST_FILE,
    new_or_changed_tests,
    trial_of_tests,
)

NAME = "the nearest tests still pass"
SECONDS = 60
_SECONDS_FOR_THE_LAST_TEST = 60
_FEW_FILES = 20  # in a repository with no more, all tests are near
_MANY_TESTS = 30  # in a file with more, those that name the changed code run first
_MOST_COMPARED = 200  # failures of one file
_FAR = 3


@dataclass(frozen=True)
class _Seen:
    file: str
    passed: int = 0
    is_whole: bool = False  # all of its tests had their turn
    broke: str = ""
    unknown: str = ""
    not_run: str = ""  # why they could be run on neither side


def nearest_tests_pass(
    session: Session, change: Change, base: Trial, candidate: Trial, seconds: float | None
) -> Check:
    budget = seconds or SECONDS
    files = _nearest_files(change)
    names = _changed_definitions(change)
    first = [(file, tests) for file in files[:2] if (tests := _naming(change, file, names))]
    sides = _Sides(session, change, base, candidate, time.monotonic() + budget)
    work = [*first, *((file, ()) for file in files)]
    threads = session.engine.settings.jobs
    found = run_grouped(lambda each: sides.compare(*each), work, str, threads)
    problems = list(dict.fromkeys(each.broke for each in found if each.broke))
    unknown = list(dict.fromkeys(each.unknown for each in found if each.unknown))
    passed = {file: max(each.passed for each in found if each.file == file) for file in files}
    said = [*problems[:3], *unknown[:3]]
    if ran := [PurePosixPath(file).name for file in files if passed[file]]:
        more = f" and {len(ran) - 3} more files" if len(ran) > 3 else ""
        said.append(f"{sum(passed.values())} passed, in {', '.join(ran[:3])}{more}")
    whole = found[len(first) :]
    if left := sum(not (each.is_whole or each.not_run) for each in whole):
        said.append(f"the budget of {budget:g} s ended before {left} of {len(files)} files did")
    if unfit := [each for each in whole if each.not_run]:
        said.append(f"{len(unfit)} cannot be run here, such as {unfit[0].file}: {unfit[0].not_run}")
    holds = False if problems else None if unknown or not ran else True
    detail = "; ".join(said) or "the checkout has no tests of the changed code"
    return Check(base.case.name, NAME, holds, detail, checked=bool(ran or problems or unknown))


@dataclass(frozen=True)
class _Sides:
    session: Session
    change: Change
    base: Trial
    candidate: Trial
    deadline: float

    def compare(self, file: str, tests: Sequence[str]) -> _Seen:
        """Only what fails with the change has to run on the base too."""
        if (seconds := self.deadline - time.monotonic()) <= 0:
            return _Seen(file)
        now = self._run(self.candidate, file, tests, seconds)
        if now.cell.transient:
            return _Seen(file, unknown=f"{file} could not be run: {now.cell.detail}")
        if not (_has_run(now) and now.outcome):
            before = self._run(self.base, file, tests, seconds)
            if _has_run(before) and before.outcome and before.outcome.passed_tests:
                return _Seen(file, is_whole=True, broke=f"{file} no longer runs: {now.cell.detail}")
            return _Seen(file, not_run=now.cell.detail)
        seen = _Seen(file, len(now.outcome.passed_tests), not now.outcome.tests_not_run)
        # Those that the change has rewritten are its own tests, and have their own check.
        own = new_or_changed_tests(*(_read(top / file) for top in self._tops))
        failed = [t for t in dict.fromkeys(now.outcome.failed_tests) if t.split("[")[0] not in own]
        return self._compare_failures(seen, failed[:_MOST_COMPARED]) if failed else seen

    def _compare_failures(self, seen: _Seen, failed: list[str]) -> _Seen:
        """Each side runs just those, so that neither their order nor one unlucky run decides."""
        file = seen.file
        before = self._run(self.base, file, failed)
        if not _has_run(before):  # the base may lack one of them
            before = self._run(self.base, file, ())
        if not (_has_run(before) and before.outcome):
            return replace(seen, unknown=f"{file}::{failed[0]} fails, and the base cannot run it")
        if not (new := [test for test in failed if test in before.outcome.passed_tests]):
            return seen
        again = self._run(self.candidate, file, new).outcome
        if not (again and again.failed_tests):
            return replace(seen, unknown=f"{file}::{new[0]} failed once, and then passed")
        test, count = again.failed_tests[0], len(set(again.failed_tests))
        how = next((f": {each.describe()}" for each in again.behind if each.test == test), "")
        more = f" and {count - 1} more newly fail" if count > 1 else " newly fails"
        return replace(seen, broke=f"{file}::{test}{more}{how}")

    @property
    def _tops(self) -> tuple[Path, Path]:
        return self.change.old_top, self.change.new_top

    def _run(
        self, side: Trial, file: str, tests: Sequence[str], seconds: float | None = None
    ) -> TrialResult:
        path = self._tops[side is self.candidate] / file
        trial = trial_of_tests(side, path, _read(path), tests)
        case = replace(trial.case, timeout=seconds and seconds + _SECONDS_FOR_THE_LAST_TEST)
        trial = replace(trial, case=case, test_seconds=seconds)
        return self.session.run_trials([trial], record=False)[0]


def _has_run(result: TrialResult) -> bool:
    outcome = result.outcome
    return bool(outcome and outcome.tests_passed is not None and not outcome.uncollected)


def _nearest_files(change: Change) -> list[str]:
    """Those that the base has too, the nearest first."""
    changed = [PurePosixPath(name) for name in change.files if not looks_like_test_or_doc(name)]
    named = filter(TEST_FILE.search, files_of_checkout(change.new_top))
    tests = (name for name in named if (change.old_top / name).is_file())
    distances = {name: _distance(change, name, changed) for name in tests}
    near = [name for name in distances if distances[name][0] < _FAR]
    chosen = near if near and len(distances) > _FEW_FILES else distances
    return sorted(chosen, key=distances.__getitem__) if changed else []


def _distance(change: Change, name: str, changed: Sequence[PurePosixPath]) -> tuple[int, int]:
    """By its name, by what it imports, by its folder, and last by the folders that they share."""
    test = PurePosixPath(name)
    tested = re.sub(r"^test_?|_tests?$", "", test.stem).strip("_")
    source = _read(change.new_top / name).decode("utf-8", "replace")
    imports = " ".join(re.findall(r"(?m)^\s*(?:from|import) .*", source))
    imported = set(re.findall(r"\w+", imports))

    def to(path: PurePosixPath) -> tuple[int, int]:
        module = path.parent.name if path.stem == "__init__" else path.stem
        is_beside = path.parent in test.parents[:2] and path.parent.name != ""
        ways = (tested == module.strip("_"), module in imported, is_beside, True)
        return ways.index(True), -len(commonprefix([path.parts, test.parts]))

    return min(map(to, changed), default=(_FAR, 0))


def _changed_definitions(change: Change) -> set[str]:
    """The names of the top-level functions and classes that differ."""

    def definitions(path: Path) -> set[tuple[str, str]]:
        body = tree.body if (tree := parse(_read(path))) else []
        return {(node.name, ast.dump(node)) for node in body if hasattr(node, "name")}

    code = (name for name in change.files if name.endswith(".py") and not TEST_FILE.search(name))
    return {
        defined
        for name in code
        for defined, _ in definitions(change.old_top / name) ^ definitions(change.new_top / name)
    }


def _naming(change: Change, file: str, names: set[str]) -> tuple[str, ...]:
    tests = tests_in(_read(change.new_top / file))
    words = {name.replace("_", "").lower() for name in names}
    texts = {test: f"{test} {code}".replace("_", "").lower() for test, code in tests.items()}
    found = tuple(test for test in tests if any(word in texts[test] for word in words))
    return found if len(tests) > max(_MANY_TESTS, 2 * len(found)) else ()


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""
