"""Records what unittest runs. By itself it tells only an exit code, or not even that."""

import sys

MYPY = False
if MYPY:
    from typing import Any, Dict, List

MAX_FAILURES = 10


class Tests(object):
    def __init__(self):
        # type: () -> None
        self.calls = {}  # type: Dict[str, int]
        self.failures = []  # type: List[Any]
        self.skipped = []  # type: List[str]
        self.watching = False

    def watch(self):
        # type: () -> None
        """Does nothing until something has imported unittest."""
        result = getattr(sys.modules.get("unittest.result"), "TestResult", None)
        if result is None or self.watching:
            return
        self.watching = True
        for name in ("startTestRun", "addSuccess", "addSkip", "addError", "addFailure"):
            self.record(result, name)
        if hasattr(result, "addSubTest"):
            self.record(result, "addSubTest")

    def record(self, result, name):
        # type: (Any, str) -> None
        real = getattr(result, name)

        def method(*arguments, **keywords):
            # type: (Any, Any) -> Any
            self.calls[name] = self.calls.get(name, 0) + 1
            if name == "addSkip":
                self.skipped.append(getattr(arguments[1], "_testMethodName", ""))
            if isinstance(arguments[-1], tuple) and len(self.failures) < MAX_FAILURES:
                self.failures.append(arguments[-1])
            return real(*arguments, **keywords)

        setattr(result, name, method)

    def counts(self):
        # type: () -> Dict[str, Any]
        if "startTestRun" not in self.calls:
            return {}
        return {"tests_passed": self.calls.get("addSuccess", 0), "tests_skipped": self.skipped}
