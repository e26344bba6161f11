"""Files as the first release wrote them. They must always open, so never regenerate them."""

from pathlib import Path

import toy
from bugrepro.output.formats import read_results

STORED = Path(__file__).parent / "fixtures" / "format-1"


def test_the_stored_case_runs_from_its_lock_and_gives_the_stored_results(repro, index):
    index.publish("toy", "1.0", toy.BROKEN)
    ran = repro("run", STORED / "double")
    assert ran.code == 0 and "no lock" not in ran.err
    [stored] = read_results(STORED / "results.json").cells
    for key in ("case", "script", "pin", "release", "packages", "verdict", "expected", "detail"):
        assert ran.cells[0][key] == getattr(stored, key)
