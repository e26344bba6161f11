"""Runs a script's tests under pytest, and records what became of each."""

import importlib
import sys
from time import time as clock  # a test may replace time.time

import _repro_selection

MYPY = False
if MYPY:
    from typing import Any, Dict, List, Optional

MAX_FAILURES = 50
# A test that is expected to fail still shows the bug, and what a test prints is not held back.
FLAGS = ["--runxfail", "--capture=no", "--tb=no", "-q", "-p", "no:cacheprovider"]
# The worker takes the stacks of a crash itself.
FLAGS += ["-p", "no:faulthandler"]
# A project's conftest.py may ask for it, and it is not installed here.
FLAGS += ["-p", "no:bugrepro.pytest_plugin"]


class Pytest(object):
    """It is also a plugin."""

    def __init__(self, folder, seconds):
        # type: (str, Optional[float]) -> None
        self.folder = folder
        self.deadline = seconds and clock() + seconds
        self.not_run = 0
        self.failed = []  # type: List[str]
        self.passed = []  # type: List[str]
        self.skipped = []  # type: List[str]
        self.failures = []  # type: List[Any]
        self.names = {}  # type: Dict[int, str]
        self.uncollected = ""

    def run(self, name, tests):
        # type: (str, List[str]) -> None
        selection = _repro_selection.Selection(name, tests)
        flags = FLAGS + ["--rootdir", self.folder, "--confcutdir", self.folder, "-c", "pytest.ini"]
        sys.argv = ["pytest"]
        pytest = importlib.import_module("pytest")
        code = pytest.main(flags + selection.arguments(), plugins=[self, selection])
        if int(code) not in (0, 1) and not (self.uncollected or self.passed or self.failures):
            self.uncollected = "pytest ran no test"
        elif int(code) and not (self.uncollected or self.failures):
            self.uncollected = "pytest ended with code %d, before all tests had passed" % int(code)

    def pytest_runtest_protocol(self):
        # type: () -> Optional[bool]
        """True tells pytest that the test has been dealt with."""
        if not self.deadline or clock() < self.deadline:
            return None
        self.not_run += 1
        return True

    def pytest_runtest_logreport(self, report):
        # type: (Any) -> None
        if report.failed:
            self.failed.append(report.nodeid.partition("::")[2])
        if report.skipped:
            self.skipped.append(report.nodeid.partition("::")[2])
        if report.passed and report.when == "call":
            self.passed.append(report.nodeid.partition("::")[2])

    def pytest_collection_modifyitems(self, items):
        # type: (Any) -> None
        """What --runxfail does, for unittest's own mark."""
        for item in items:
            kind = getattr(item, "cls", None)
            for owner in (kind, getattr(kind, item.name, None)):
                if getattr(owner, "__unittest_expecting_failure__", False):
                    setattr(owner, "__unittest_expecting_failure__", False)  # noqa: B010

    def pytest_collectreport(self, report):
        # type: (Any) -> None
        if report.skipped:
            self.skipped.append("")

    def pytest_internalerror(self, excinfo):
        # type: (Any) -> None
        self.uncollected = "pytest itself failed, with %s" % excinfo.exconly()[:300]

    def pytest_exception_interact(self, call, report):
        # type: (Any, Any) -> None
        error, trace = call.excinfo.value, call.excinfo.tb
        if report.when == "collect":
            self.uncollected = "pytest could not collect it"
            error = getattr(error, "__cause__", None) or error
            trace = getattr(error, "__traceback__", trace)
        if len(self.failures) < MAX_FAILURES:
            self.failures.append((type(error), error, self.from_the_test(trace)))
            self.names[id(error)] = report.nodeid.partition("::")[2]

    def from_the_test(self, trace):
        # type: (Any) -> Any
        """Without the frames by which pytest came to it."""
        own = trace
        while own and not own.tb_frame.f_code.co_filename.startswith(self.folder):
            own = own.tb_next
        return own or trace

    def counts(self):
        # type: () -> Dict[str, Any]
        found = {"tests_passed": len(self.passed), "tests_skipped": self.skipped}
        found.update(failed_tests=self.failed, tests_not_run=self.not_run)
        return dict(found, uncollected=self.uncollected, passed_tests=self.passed)
