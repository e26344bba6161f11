from pathlib import Path

import pytest
from packaging.version import Version

from bugrepro.cases.claims import last_word
from bugrepro.cases.model import Case, History, Pin, Spec
from bugrepro.symptoms.verdict import Verdict

BAD, GOOD = Verdict.REPRODUCED, Verdict.PASSED


def word(history=None, **pins):
    pins = {"reported": ("1.0", BAD), **pins}
    own = {
        name: Pin(name, Spec(variables=dict(*rest)), expect)
        for name, (_, expect, *rest) in pins.items()
    }
    releases = {name: Version(pin[0]) for name, pin in pins.items()}
    found = last_word(
        Case("bug", Path(), own), history and History("toy", Spec(), "toy", *history), releases
    )
    return found.verdict, [pin and pin.name for pin in (found.with_the_bug, found.with_the_fix)]


@pytest.mark.parametrize(
    ("releases", "affected", "verdict"),
    [
        (">=1.0", [">=1.0"], BAD),
        (">=1.0", ["<1.3"], GOOD),
        (">=1.0", ["<1.3", ">=2"], BAD),
        (">=1.0,<=1.3", ["<1.3"], GOOD),
        (">=1.0,<2", ["<=1.0"], GOOD),
        (">=1.0,<2", ["==1.0.*"], GOOD),
        (">=1.0,<2", ["<2"], BAD),
    ],
)
def test_a_history_speaks_through_its_last_claim(releases, affected, verdict):
    assert word((releases, tuple(affected)))[0] is verdict


def test_only_a_later_release_in_the_same_setting_shows_a_fix():
    assert word(later=("2.0", GOOD), latest=("3.0", GOOD)) == (GOOD, ["reported", "latest"])
    assert word(later=("2.0", GOOD), again=("3.0", BAD)) == (BAD, ["again", None])
    assert word(older=("0.9", GOOD), same=("1.0", GOOD)) == (BAD, ["reported", None])
    assert word(other=("2.0", GOOD, {"BACKEND": "other"})) == (BAD, ["reported", None])
    assert word((">=1.0,<=1.5", (">=1.0",)), later=("2.0", GOOD)) == (GOOD, ["reported", "later"])
