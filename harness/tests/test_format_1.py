"""Files as a7b6270 and fffe547 wrote them. They must always open, so never regenerate them."""

import json
from pathlib import Path

import pytest

import toy
from bugrepro.results.formats import read_results, to_json

STORED = Path(__file__).parent / "fixtures" / "format-1"
LATER = STORED / "fffe547"
RESULTS = [STORED / "results.json", *sorted(STORED.rglob("results/*.json"))]
FAILS_FOR_ODD = (
    "def double(n):\n    if n % 2:\n        raise ValueError('cannot double %d' % n)\n"
    "    return 2 * n\n"
)
KEYS = ("case", "script", "pin", "release", "packages", "verdict", "expected", "repairs")


def assert_holds(new, old, where="results"):
    """Keys may have been added. Every old one must still have its value."""
    if isinstance(old, dict):
        for key in old:
            assert_holds(new[key], old[key], f"{where}.{key}")
    elif isinstance(old, list):
        for number, pair in enumerate(zip(new, old, strict=True)):
            assert_holds(*pair, f"{where}[{number}]")
    else:
        assert new == old, where


def stored_cells(name):
    cells = json.loads((STORED / "results" / name).read_text())["cells"]
    return [{key: cell[key] for key in KEYS} for cell in cells]


@pytest.fixture
def releases(repro, index, monkeypatch):
    """The index and the profile with which the files were written."""
    monkeypatch.setenv("REPRO_PROFILES", str(STORED / "profiles"))
    index.publish("helper", "1.0")
    index.publish("backend", "1.0")
    index.publish("toy", "0.7", toy.OTHER_FAILURE)
    index.publish("toy", "0.8", toy.WORKING)
    for version in ("0.9", "0.9.1", "1.0"):
        index.publish("toy", version, FAILS_FOR_ODD)
    index.publish("toy", "1.1", toy.WORKING)
    index.publish("dep", "2.0", toy.BROKEN)
    index.publish("front", "1.1", "from dep import double", requires=["dep"])


@pytest.mark.parametrize("path", RESULTS, ids=lambda path: str(path.relative_to(STORED)))
def test_results_open_whole(path):
    assert_holds(json.loads(to_json(read_results(path))), json.loads(path.read_text()))


@pytest.mark.parametrize("path", RESULTS, ids=lambda path: str(path.relative_to(STORED)))
def test_results_are_reported(repro, path, tmp_path):
    ran = repro("report", path, "--html=page.html", "--junit=out.xml", "--markdown=out.md")
    stored, page = json.loads(path.read_text()), (tmp_path / "page.html").read_text()
    assert ran.code == 0
    for key in ("cells", "boundaries", "ranges", "batches", "inputs", "checks", "moved", "cases"):
        # Merging puts the boundaries of each axis together.
        new, old = (
            sorted(each.get(key, []), key=lambda item: item.get("axis", ""))
            for each in (ran.results, stored)
        )
        assert_holds(new, old, key)
    assert all(cell["case"] in page for cell in stored["cells"])


@pytest.mark.parametrize(
    ("name", "command", "coordinates", "axes"),
    [
        ("run", "run", {"pin"}, []),
        ("matrix", "matrix", {"release", "history"}, ["release"]),
        ("bisect", "bisect", {"release", "history"}, ["release"]),
        ("dates", "bisect", {"date"}, ["date"]),
        ("verify", "verify", {"pin", "candidate"}, []),
        ("shapes", "shapes", set(), []),
        ("cache", "cache", set(), []),
    ],
)
def test_keys_that_were_added_later_are_filled_in(name, command, coordinates, axes):
    found = read_results(STORED / "results" / f"{name}.json")
    assert found.command == command
    assert {key for cell in found.cells for key in cell.coordinates} >= coordinates
    assert all(cell.point for cell in found.cells)
    assert [axis.kind for axis in found.axes or ()] == axes


def test_cases_with_learnt_symptoms_still_hold(repro, index):
    for version, code in {"0.9": toy.WORKING, "1.0": toy.BROKEN, "1.1": toy.WORKING}.items():
        index.publish("toy", version, code)
    ran = repro("run", LATER / "made", LATER / "triaged")
    assert ran.code == 0 and "no lock" not in ran.err
    assert ran.verdicts == ["reproduced", "reproduced", "passed"]
    assert repro("run", LATER / "small.py").verdicts == ["reproduced"]
    ran = repro("matrix", LATER / "made", "--releases", ">=0.9")
    assert (ran.code, ran.verdicts) == (0, ["passed", "reproduced", "passed"])


def test_a_case_runs_from_its_lock_and_gives_the_stored_results(repro, index):
    index.publish("toy", "1.0", toy.BROKEN)
    ran = repro("run", STORED / "double")
    assert ran.code == 0 and "no lock" not in ran.err
    [stored] = read_results(STORED / "results.json").cells
    for key in ("case", "script", "pin", "release", "packages", "verdict", "expected", "detail"):
        assert ran.cells[0][key] == getattr(stored, key)


def test_cases_with_every_key_run_from_their_locks_with_a_profile(repro, releases):
    ran = repro("run", STORED / "odd", STORED / "lone.py", STORED / "learnt")
    assert ran.code == 0 and "no lock" not in ran.err
    assert_holds(ran.cells, [*stored_cells("run.json"), *stored_cells("new.json")])


def test_a_saved_history_still_holds(repro, releases):
    ran = repro("matrix", STORED / "odd", "--releases", ">=0.7")
    assert ran.code == 0
    assert_holds(ran.cells, stored_cells("matrix.json"))
