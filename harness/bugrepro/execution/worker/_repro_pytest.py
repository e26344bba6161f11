"""Runs a script's tests under pytest, and records what became of each."""

import importlib
import sys

import _repro_selection

MYPY = False
if MYPY:
    from typing import Any, Dict, List

MAX_FAILURES = 50
# A test that is expected to fail still shows the bug, and what a test prints is not held back.
FLAGS = ["--runxfail", "--capture=no", "--tb=no", "-q", "-p", "no:cacheprovider"]
# The worker takes the stacks of a crash itself.
FLAGS += ["-p", "no:faulthandler"]


class Pytest(object):
    """It is also a plugin."""

    def __init__(self, folder):
        # type: (str) -> None
        self.folder = folder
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

    def pytest_runtest_logreport(self, report):
        # type: (Any) -> None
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
        return dict(found, uncollected=self.uncollected, passed_tests=self.passed)
