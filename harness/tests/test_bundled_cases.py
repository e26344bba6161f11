"""Every bundled case is whole. `nox -s repro` runs them."""

import pytest

import suite_pages
from bugrepro.cases.model import History, Spec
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
    assert set(suite_pages.FRAMEWORKS) & set(case.tags)
    assert case.has("fixed.py") or any(pin.expect is Verdict.PASSED for pin in case.pins.values())


def test_the_docs_say_what_the_cases_do():
    pages = suite_pages.pages()
    stale = [str(path) for path in pages if path.read_text(encoding="utf-8") != pages[path]]
    assert not stale, "run `nox -s suite_pages`"


@pytest.mark.parametrize(
    ("searched", "affected", "words"),
    [
        (">=1.0", ">=1.1,<1.3", "toy from 1.1, gone in 1.3"),
        (">=1.0", ">=1.0.0,<1.3", "toy from 1.0.0 (the oldest judged), gone in 1.3"),
        (">=1.0", "<1.3", "toy from 1.0 (the oldest judged), gone in 1.3"),
        (">=1.0,<=1.4", ">=1.1", "toy from 1.1, and as far as was searched"),
        (">=1.0", ">=1.1", "toy from 1.1, with no fixed release found"),
    ],
)
def test_a_range_claims_no_more_than_was_searched(searched, affected, words):
    assert suite_pages.affected(History("toy", Spec(), "toy", searched, (affected,))) == words
