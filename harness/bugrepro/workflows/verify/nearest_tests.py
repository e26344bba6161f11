"""Runs the existing tests that lie nearest a change, and looks for one that newly fails."""

import ast
import re
import time
from collections.abc import Iterator, Sequence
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
    trial_of_tests,
)

NAME = "the nearest tests still pass"
REWRITTEN = "the tests that it rewrites were wrong"
SECONDS = 60
_SECONDS_FOR_THE_LAST_TEST = 60
_FEW_FILES = 20  # in a repository with no more, all tests are near
_MANY_TESTS = 30  # in a file with more, those that name the changed code run first
_MOST_COMPARED = 200  # failures of one file
_FAR = 3
_PROSE = (".md", ".rst")


@dataclass(frozen=True)
class _Seen:
    file: str
    passed: int = 0
    is_whole: bool = False  # all of its tests had their turn
    broke: str = ""
    rewritten: tuple[str, ...] = ()  # they fail as they were, and pass as the change has them
    unknown: str = ""
    not_run: str = ""  # why they could be run on neither side


def nearest_tests_pass(
    session: Session, change: Change, base: Trial, candidate: Trial, seconds: float | None
) -> Iterator[Check]:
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
    yield Check(base.case.name, NAME, holds, detail, checked=bool(ran or problems or unknown))
    if rewritten := list(dict.fromkeys(test for each in found for test in each.rewritten)):
        detail = f"{len(rewritten)} would fail as they were, such as {', '.join(rewritten[:3])}"
        yield Check(base.case.name, REWRITTEN, None, detail, checked=False)


@dataclass(frozen=True)
class _Sides:
    session: Session
    change: Change
    base: Trial
    candidate: Trial
    deadline: float

    def compare(self, file: str, tests: Sequence[str]) -> _Seen:
        """The tests as the base has them. Only if one fails do they have to run on the base too."""
        if (seconds := self.deadline - time.monotonic()) <= 0:
            return _Seen(file)
        old = self.change.old_top / file
        now = self._run(self.candidate, old, tests, seconds)
        if now.cell.transient:
            return _Seen(file, unknown=f"{file} could not be run: {now.cell.detail}")
        passed, failed = _passed(now), _failed(now)
        seen = _Seen(file, len(passed), _has_run(now) and not _were_left(now))
        if _has_run(now) and not failed:
            return seen
        before = self._run(self.base, old, tests, seconds)
        if not _has_run(now):
            seen = seen if _passed(before) else replace(seen, not_run=now.cell.detail)
            failed = list(_passed(before))
        elif _were_left(before) and (late := [t for t in failed if t not in _ended(before)]):
            before = self._run(self.base, old, late[:_MOST_COMPARED])
        if failed and not _has_run(before):
            return replace(seen, unknown=f"{file}::{failed[0]} fails, and the base cannot run it")
        # Its parameters may have other names in each run.
        steady = set(map(_function, _passed(before))) - set(map(_function, _failed(before)))
        new = [test for test in failed if test in _passed(before) or _function(test) in steady]
        return self._as_changed(replace(seen, is_whole=True), new, seconds) if new else seen

    def _as_changed(self, seen: _Seen, new: list[str], seconds: float) -> _Seen:
        """Runs the newly failing tests again, as the change has them."""
        file, path = seen.file, self.change.new_top / seen.file
        functions = list(dict.fromkeys(map(_function, new)))[:_MOST_COMPARED]
        if not path.is_file():
            return replace(seen, broke=f"{file}::{new[0]} newly fails, and the change removes it")
        # Alone they are quick, but one may need those before it.
        again = self._run(self.candidate, path, functions)
        if not _has_run(again) or _failed(again):
            whole = self._run(self.candidate, path, (), seconds)
            again = again if _were_left(whole) else whole
        mended = set(map(_function, _passed(again))) - set(map(_function, _failed(again)))
        if still := [name for name in functions if name not in mended]:
            failures = again.outcome.behind if again.outcome else ()
            how = next((e.describe() for e in failures if _function(e.test) == still[0]), "")
            how = how or (
                "the change removes or skips it" if _has_run(again) else again.cell.detail
            )
            more = f" and {len(still) - 1} more newly fail" if still[1:] else " newly fails"
            return replace(seen, broke=f"{file}::{still[0]}{more}: {how}")
        if any(map(looks_like_test_or_doc, self.change.files)) and self._fails_again(
            file, functions
        ):
            return replace(seen, rewritten=tuple(functions))
        return replace(seen, unknown=f"{file}::{new[0]} failed once, and then passed")

    def _fails_again(self, file: str, tests: Sequence[str]) -> bool:
        again = self._run(self.candidate, self.change.old_top / file, tests)
        return bool(_failed(again)) or not _has_run(again)

    def _run(
        self, side: Trial, path: Path, tests: Sequence[str], seconds: float | None = None
    ) -> TrialResult:
        trial = trial_of_tests(side, path, _read(path), tests)
        case = replace(trial.case, timeout=seconds and seconds + _SECONDS_FOR_THE_LAST_TEST)
        trial = replace(trial, case=case, test_seconds=seconds)
        return self.session.run_trials([trial], record=False)[0]


def _function(test: str) -> str:
    return test.partition("[")[0]


def _failed(result: TrialResult) -> list[str]:
    return list(dict.fromkeys(result.outcome.failed_tests)) if result.outcome else []


def _passed(result: TrialResult) -> list[str]:
    """A test that passed may still have failed in its teardown."""
    failed = set(_failed(result))
    return [t for t in result.outcome.passed_tests if t not in failed] if result.outcome else []


def _ended(result: TrialResult) -> set[str]:
    return {*_passed(result), *_failed(result)}


def _were_left(result: TrialResult) -> bool:
    return bool(result.outcome and result.outcome.tests_not_run)


def _has_run(result: TrialResult) -> bool:
    outcome = result.outcome
    return bool(outcome and outcome.tests_passed is not None and not outcome.uncollected)


def _nearest_files(change: Change) -> list[str]:
    """Of the base, the nearest first."""
    paths = map(PurePosixPath, change.files)
    changed = [
        path for path in paths if not TEST_FILE.search(str(path)) and path.suffix not in _PROSE
    ]
    tests = filter(TEST_FILE.search, files_of_checkout(change.old_top))
    distances = {name: _distance(change, name, changed) for name in tests}
    near = [name for name in distances if distances[name][0] < _FAR]
    chosen = near if near and len(distances) > _FEW_FILES else distances
    return sorted(chosen, key=distances.__getitem__) if changed else []


def _distance(change: Change, name: str, changed: Sequence[PurePosixPath]) -> tuple[int, int]:
    """By its name, by what it imports, by its folder, and last by the folders that they share."""
    test = PurePosixPath(name)
    tested = re.sub(r"^test_?|_tests?$", "", test.stem).strip("_")
    source = _read(change.old_top / name).decode("utf-8", "replace")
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
    tests = tests_in(_read(change.old_top / file))
    words = {name.replace("_", "").lower() for name in names}
    texts = {test: f"{test} {code}".replace("_", "").lower() for test, code in tests.items()}
    found = tuple(test for test in tests if any(word in texts[test] for word in words))
    return found if len(tests) > max(_MANY_TESTS, 2 * len(found)) else ()


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""
