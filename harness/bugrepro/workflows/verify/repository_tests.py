"""A repository's test files, as trials."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bugrepro.cases.load import under_pytest
from bugrepro.cases.model import Case
from bugrepro.cases.pytest_files import tests_in
from bugrepro.execution.trial import Trial

TEST_FILE = re.compile(r"(^|/)(test[^/]*|[^/]*_tests?)\.py$")


def new_or_changed_tests(before: bytes, after: bytes) -> tuple[str, ...]:
    old = tests_in(before)
    return tuple(name for name, code in tests_in(after).items() if old.get(name) != code)


def trial_of_tests(side: Trial, path: Path, source: bytes, tests: Sequence[str] = ()) -> Trial:
    """In the environment of `side`. With no `tests`, all in the file are run."""
    files, is_there = {path.name: source}, path.parent.is_dir()
    case = under_pytest(Case(path.stem, path, side.case.pins, True, files, on_disk=is_there), None)
    case = replace(case, tests=tuple(tests), isolated=side.case.isolated)
    location = replace(side.location, case=case.name, script=case.script, expected=None, replay="")
    return Trial(case, side.spec, location, (), side.lock, overlay=side.overlay)
