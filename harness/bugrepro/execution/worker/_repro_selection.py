"""Chooses pytest's tests by the names in their source. `repro export` copies it, as a script."""

import importlib
import sys

MYPY = False
if MYPY:
    from typing import Any, List


class Selection(object):
    """A plugin. pytest alone does not find a test that a decorator has expanded and renamed."""

    def __init__(self, file, tests):
        # type: (str, List[str]) -> None
        self.file = file
        self.tests = tests

    def arguments(self):
        # type: () -> List[str]
        """What pytest is to collect: each test's class, or else the file."""
        owners = {_owner_and_name(test)[0] for test in self.tests}
        if not owners or "" in owners:
            return [self.file]
        return ["%s::%s" % (self.file, owner) for owner in sorted(owners)]

    def pytest_collection_modifyitems(self, items):
        # type: (List[Any]) -> None
        if not self.tests:
            return
        chosen = []  # type: List[Any]
        for test in self.tests:
            found = [item for item in items if _is_named(item, test)]
            found = found or [item for item in items if _is_expansion(item, test)]
            if not found:
                del items[:]
                pytest = importlib.import_module("pytest")
                raise pytest.UsageError("not found: %s::%s" % (self.file, test))
            chosen += [item for item in found if item not in chosen]
        items[:] = chosen


def _owner_and_name(test):
    # type: (str) -> List[str]
    owner, _, name = test.partition("[")[0].rpartition("::")
    return [owner, name]


def _is_named(item, test):
    # type: (Any, str) -> bool
    own = str(item.nodeid.partition("::")[2])
    return own == test or own.startswith((test + "::", test + "["))


def _is_expansion(item, test):
    # type: (Any, str) -> bool
    """Goes by what it wraps, since test_a_b may come from test_a or from test_a_b's own source."""
    owner, name = _owner_and_name(test)
    if "[" in test or _owner_and_name(item.nodeid.partition("::")[2])[0] != owner:
        return False
    functions = [getattr(item, "function", None)]  # type: List[Any]
    for function in functions:  # it grows
        if getattr(getattr(function, "__code__", None), "co_name", None) == name:
            return True
        functions += [each for each in _wrapped_by(function) if each not in functions]
    return False


def _wrapped_by(function):
    # type: (Any) -> List[Any]
    """Python 2 records no __wrapped__, and some decorators do not either."""
    inner = [getattr(function, "__wrapped__", None)]
    for cell in getattr(function, "__closure__", None) or ():
        try:
            inner.append(cell.cell_contents)
        except ValueError:  # the variable has no value yet
            continue
    return [each for each in inner if isinstance(each, type(_wrapped_by))]


if __name__ == "__main__":
    selection = Selection(sys.argv[1], sys.argv[2:])
    words = ["--runxfail"] + selection.arguments()
    sys.exit(importlib.import_module("pytest").main(words, plugins=[selection]))
