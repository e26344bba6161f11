"""Nothing that a results file holds is lost by `repro report --json`."""

import dataclasses
import json
import types
import typing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bugrepro.cli import main
from bugrepro.results.formats import to_json
from bugrepro.results.merging import merge
from bugrepro.results.model import (
    Boundary,
    CaseInfo,
    Cell,
    GateRow,
    GateState,
    Results,
    Source,
    Status,
    TriageInfo,
)
from bugrepro.symptoms.verdict import Verdict

STORED = sorted((Path(__file__).parents[1] / "fixtures").glob("*/**/*.json"))
COMMANDS = [None, "run", "matrix", "bisect", "triage", "reduce", "verify", "lock", "new", "cache"]
# Few words, so that files often speak of the same thing.
PLAIN = {
    str: st.sampled_from(["1.0", "2.0", "report"]),
    int: st.integers(0, 3),
    float: st.sampled_from([0.5, 2.0]),
}


def anything(kind, **fixed):
    """Follows the model's types, so that a new field is filled without a change here."""
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if dataclasses.is_dataclass(kind):
        hints = [(each.name, each.type) for each in dataclasses.fields(kind)]
        return st.builds(kind, **{k: anything(v) for k, v in hints if k not in fixed}, **fixed)
    if origin in (types.UnionType, typing.Union):
        return st.one_of(*map(anything, reversed(inner)))
    if origin in (list, tuple):
        return st.lists(anything(inner[0]), max_size=2).map(origin)
    if origin is dict:
        return st.dictionaries(*map(anything, inner), max_size=1)
    return PLAIN[kind] if kind in PLAIN else st.from_type(kind)


RESULTS = anything(
    Results,
    format=st.just(1),
    command=st.sampled_from(COMMANDS),
    shard=st.sampled_from([None, "1/1", "1/2", "2/2"]),
    sources=st.none(),  # only merging makes these, so the test merges twice
)


def holds(new, old, ignored=()):
    if isinstance(old, dict) and isinstance(new, dict):
        wanted = old.keys() - set(ignored)
        return all(key in new and holds(new[key], old[key], ignored) for key in wanted)
    if isinstance(old, list) and isinstance(new, list) and len(new) == len(old):
        return all(holds(*pair, ignored) for pair in zip(new, old, strict=True))
    return new == old


def assert_nothing_is_lost(merged, files):
    # Several triages are named after their files, and so are different scripts with one name.
    scripts = sum(
        bool(file.get("triages")) or any(about.get("code") for about in file.get("cases", ()))
        for file in files
    )
    is_renamed = len(files) > 1 and ("triages" in merged or scripts > 1)
    ignored = ("case", "report") if is_renamed else ()
    for file, source in zip(files, merged["sources"], strict=True):
        rest = source["results"]
        for key, value in file.items():
            if isinstance(value, list):
                kept = [*merged.get(key, []), *rest[key]]
                assert all(any(holds(new, old, ignored) for new in kept) for old in value), key
            else:
                assert holds(rest[key], value, ignored), key
    if len(files) == 1:
        assert holds(merged, files[0], ("exit_code", "complete", "sources"))


def as_json(results):
    return json.loads(to_json(results))


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(st.lists(RESULTS, min_size=1, max_size=3))
def test_any_results_come_through(several):
    files = list(map(as_json, several))
    merged = merge([Source(f"{at}.json", each) for at, each in enumerate(several)])
    assert_nothing_is_lost(first := as_json(merged), files)
    plain = Results(
        **{each.name: getattr(merged, each.name) for each in dataclasses.fields(Results)}
    )
    again = merge([Source("all.json", plain), Source("0.json", several[0])])
    assert_nothing_is_lost(as_json(again), [first, files[0]])


@pytest.mark.parametrize("paths", [*([path] for path in STORED), STORED], ids=lambda p: p[-1].stem)
def test_stored_files_come_through(paths, tmp_path):
    for out in (tmp_path / "once.json", tmp_path / "twice.json"):
        assert main(["report", *map(str, paths), "--json", str(out)]) == 0
        files = [json.loads(path.read_text()) for path in paths]
        assert_nothing_is_lost(json.loads(out.read_text()), files)
        paths = [out]


def test_several_triages_are_listed_and_stay_on_the_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for status in (Status.FIXED, Status.CONFIRMED):
        triage = TriageInfo(status, verdict=f"It is {status}.", report=f"{status}.md")
        cells = [Cell("report", "bug.py", Verdict.REPRODUCED, release="1.0")]
        results = Results(command="triage", complete=True, triage=triage, cells=cells)
        Path(f"{status}.json").write_bytes(to_json(results))
    assert main(["report", "fixed.json", "confirmed.json", "--json=all.json"]) == 0
    merged = json.loads(Path("all.json").read_text())
    listed = [(each["report"], each["status"]) for each in merged["triages"]]
    assert listed == [("fixed.md", "fixed"), ("confirmed.md", "confirmed")]
    assert [each["case"] for each in merged["triages"]] == [c["case"] for c in merged["cells"]]
    assert main(["report", "all.json", "--html=page.html"]) == 0
    assert all(each["verdict"] in Path("page.html").read_text() for each in merged["triages"])


def test_different_scripts_with_one_name_are_kept_apart():
    def source(name, verdict, **more):
        cells = [Cell("bug", "bug.py", verdict, release="1.0")]
        return Source(f"{name}.json", Results(complete=True, cells=cells, **more))

    def cases(*sources):
        assert not (merged := merge(sources)).conflicts
        return [cell.case for cell in merged.cells]

    one = source("a", Verdict.PASSED, cases=[CaseInfo("bug", code="one()")])
    saved = source("b", Verdict.PASSED, cases=[CaseInfo("bug", code="# /// script\n\none()")])
    other = source("c", Verdict.REPRODUCED, cases=[CaseInfo("bug", code="other()")])
    assert cases(one, saved) == ["bug"]
    assert cases(one, saved, other) == ["bug (a)", "bug (c)"]
    first, second = (
        source(name, Verdict.PASSED, cases=[CaseInfo("bug", code="one()", learnt=name)])
        for name in ("KeyError", "OSError")
    )
    assert cases(one, first) == ["bug"] and cases(first, second) == [
        "bug (KeyError)",
        "bug (OSError)",
    ]
    may = source("may", Verdict.PASSED, triages=[TriageInfo(report="1.md", case="bug")])
    june = source("june", Verdict.REPRODUCED, triages=[TriageInfo(report="2.md", case="bug")])
    assert cases(may, june) == ["bug (may)", "bug (june)"]


def test_a_blamed_commit_goes_with_the_gate_that_a_later_one_replaces():
    def gate(state, boundaries):
        rows = [GateRow("bug", GateState(state))]
        return Source(f"{state}.json", Results(complete=True, gate=rows, boundaries=boundaries))

    blamed = [Boundary("bug", "commit", "toy", "introduced", "abc", "def")]
    back, fixed = gate("came-back", blamed), gate("still-fixed", None)
    assert merge([back, fixed]).boundaries is None and merge([fixed, back]).boundaries == blamed
