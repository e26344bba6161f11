"""Every bundled case is whole. `nox -s repro` runs them."""

import pytest

from bugrepro.cases.targets import find_cases
from bugrepro.environments.planning.profiles import load_profiles
from bugrepro.execution.stored_locks import stored_lock
from bugrepro.support.files import bundled
from bugrepro.symptoms.verdict import Verdict


@pytest.mark.parametrize("case", find_cases([str(bundled("cases"))]), ids=lambda case: case.name)
def test_it_is_locked_described_and_has_a_right_answer(case):
    profiles = load_profiles()
    for pin in case.pins.values():
        assert stored_lock(case, pin, profiles).packages
        profiles.check_repair_names(pin.spec.without_repairs, case.name)
    assert case.report.startswith("https://")
    assert case.report in (case.path / "README.md").read_text(encoding="utf-8")
    assert case.cause and case.histories
    assert {"tensorflow", "keras", "paddle"} & set(case.tags)
    assert case.has("fixed.py") or any(pin.expect is Verdict.PASSED for pin in case.pins.values())
