"""A sentence claims only what was run, and an answer that is known is given."""

import json
import signal
import tomllib
from pathlib import Path

import pytest

import toy
from toy import BROKEN, OTHER_FAILURE, UNIMPORTABLE, WORKING
from watching import until

pytestmark = pytest.mark.slow

HISTORY = '[[histories]]\npackage = "toy"\n'


def publish(index, releases):
    for version, code in releases.items():
        index.publish("toy", version, code)


def edges(results):
    return [(b["kind"], b["before"], b["after"]) for b in results["boundaries"]]


def said(ran):
    return " ".join(ran.out.split())


def in_turn(counter, *statements):
    """Each call runs the next of the statements."""
    return f"""
        import os
        def double(n):
            with open({str(counter)!r}, "a") as runs:
                run = runs.tell()
                runs.write(".")
            exec({statements!r}[run % {len(statements)}])
            return 2 * n + ({statements!r}[run % {len(statements)}] == "'wrong'")
    """


def waits_for(path):
    return f"""
        import os, time
        def double(n):
            open({f"{path}.waiting"!r}, "w").close()
            while not os.path.exists({str(path)!r}):
                time.sleep(0.05)
            return 2 * n
    """


def test_the_headline_names_the_dependency_that_did_it(repro, index, make_case):
    for version, code in (("1.0", BROKEN), ("2.0", WORKING)):
        index.publish("dep", version, code)
        index.publish("toy", version, "from dep import double", requires=["dep"])
    ran = repro("bisect", make_case(), "--json=r.json", "--markdown=r.md", "--junit=r.xml")
    repro("report", "r.json", "--html=r.html")
    for text in (ran.out, *(Path(f"r.{kind}").read_text() for kind in ("md", "xml", "html"))):
        assert "Fixed by dep 2.0 (in place of 1.0), not by toy." in text
        assert "Fixed in" not in text


def test_releases_that_a_filter_hid_are_not_absent(repro, index, make_case):
    publish(index, dict.fromkeys(["0.9", "1.0", "1.1"], BROKEN) | {"1.2": WORKING})
    index.publish("toy", "2.0rc1", WORKING)
    ran = repro("bisect", make_case(), "--releases=>=1,<1.2")
    assert "toy 1.0, the oldest release that was searched" in said(ran)
    assert "toy 1.1, the newest release that was searched" in said(ran)
    ran = repro("bisect", make_case(), "--releases=!=1.1")
    assert "Fixed after toy 1.0, and no later than 1.2." in said(ran)


def test_a_prerelease_as_bad_brings_the_others(repro, index, make_case):
    publish(index, {"0.9": WORKING, "1.0rc1": BROKEN, "1.0rc2": BROKEN, "1.0": WORKING})
    ran = repro("bisect", make_case(), "--bad=1.0rc2")
    assert edges(ran.results) == [("introduced", "0.9", "1.0rc1"), ("fixed", "1.0rc2", "1.0")]


def test_a_bad_release_outside_the_history_brings_its_neighbours(repro, index, make_case):
    publish(index, {"1.0": BROKEN, "1.1": WORKING, "2.0": BROKEN, "2.1": BROKEN})
    case = make_case(toy.CASE + HISTORY + 'releases = "<2"\n')
    assert ("introduced", "1.1", "2.0") in edges(repro("bisect", case, "--bad=2.1").results)


def test_a_rare_bug_states_how_sure_its_edge_is(repro, index, make_case, tmp_path):
    fails = "raise ValueError('cannot double')"
    publish(index, {"1.0": in_turn(tmp_path / "runs", fails, "pass"), "1.1": WORKING})
    ran = repro("bisect", make_case())
    assert ran.code == 0 and 0 < ran.results["boundaries"][1]["miss_chance"] < 0.05
    assert "If 1.1 had it too, the chance that it passed all its runs is" in said(ran)


def test_a_bug_that_fails_in_several_ways_has_one_boundary(repro, index, tmp_path):
    ways = ("'wrong'", "os.abort()")
    publish(index, {"1.0": in_turn(tmp_path / "a", *ways), "1.1": in_turn(tmp_path / "b", ways[1])})
    index.publish("toy", "1.2", WORKING)
    Path("bug.py").write_text(toy.SCRIPT)
    ran = repro("bisect", "bug.py", "--package=toy", "--bad=1.0")
    assert edges(ran.results)[1] == ("fixed", "1.1", "1.2")
    assert "wrong number (5 of 10 runs); also SIGABRT" in said(ran)


def test_save_keeps_what_the_run_did_not_contradict(repro, index, make_case):
    publish(index, {"0.8": WORKING, "0.9": BROKEN, "1.0": BROKEN, "1.1": WORKING, "2.0": BROKEN})
    case = make_case(toy.CASE + HISTORY + 'affected = [">=0.9,<1.0.5", ">=2"]\n')
    assert repro("bisect", case, "--save", "--releases=>=1,<2").code == 0
    [history] = tomllib.loads((case / "case.toml").read_text())["histories"]
    assert history["affected"] == [">=0.9,<1.0.5", ">=2"]


def test_a_fault_in_a_swap_is_no_answer(repro, index, make_case, monkeypatch):
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    for version, code in (("1.0", BROKEN), ("2.0", WORKING)):
        index.publish("dep", version, code)
        index.publish("toy", version, "from dep import double", requires=["dep"])
    assert repro("matrix", make_case(), "--repeat=3").code == 0
    assert repro("lock", make_case()).code == 0
    repro("cache", "prune")
    index.fault = lambda request: "/files/" in request.path and not request.answer(503)
    ran = repro("bisect", make_case())
    assert ran.code == 125 and "a fault kept blame from being tested" in ran.err
    assert ran.results["boundaries"][1]["blame"] == "unconfirmed"


def test_a_good_date_that_passed_by_luck_is_no_answer(repro, index, make_case, tmp_path):
    fails = "raise ValueError('cannot double')"
    index.publish("dep", "1.0", in_turn(tmp_path / "runs", "pass", *[fails] * 99))
    index.publish("toy", "1.0", "from dep import double", requires=["dep"], date="2023-08-01")
    index.publish("dep", "2.0", BROKEN, date="2023-08-03")
    ran = repro("bisect", make_case(), "--by=date", "--good=2023-08-02", "--bad=2023-08-03")
    assert ran.code == 125 and "does not pass as of 2023-08-02" in ran.err


def test_only_searches_one_side(repro, index, make_case):
    publish(index, {"0.9": WORKING, "1.0": BROKEN, "1.1": WORKING})
    for side, edge in (("fixed", ("1.0", "1.1")), ("introduced", ("0.9", "1.0"))):
        ran = repro("bisect", make_case(), "--only", side)
        assert edges(ran.results) == [(side, *edge)]
        assert tuple(cell["release"] for cell in ran.cells) == edge


def test_the_walk_back_stops_where_nothing_can_be_judged(repro, index, make_case):
    publish(index, {"0.1": WORKING} | {f"0.{n}": UNIMPORTABLE for n in range(2, 12)})
    publish(index, {"0.12": OTHER_FAILURE, "1.0": BROKEN})
    assert edges(repro("bisect", make_case()).results)[0] == ("introduced", "0.1", "1.0")
    ran = repro("bisect", make_case(), "--date=release")  # then each costs an environment
    assert ran.code == 0 and len(ran.cells) == 6
    assert "none near them could be judged. --releases '>=0.1' sends the search" in said(ran)
    ran = repro("bisect", make_case(), "--date=release", "--releases=>=0.1")
    assert edges(ran.results)[0] == ("introduced", "0.1", "1.0")


@pytest.fixture
def stalling(index, make_case, tmp_path):
    """A case whose fix is soon found, and whose search then stalls on the newest release."""
    publish(index, {"1.0": BROKEN, "1.1": WORKING, "1.2": waits_for(tmp_path / "never")})
    return make_case()


def test_a_budget_ends_the_search_with_what_it_has(repro, stalling):
    assert repro("bisect", stalling, "--releases=<1.2").code == 0
    ran = repro("bisect", stalling, "--budget=5")
    assert (ran.code, ran.results["complete"]) == (0, False)
    assert ("fixed", "1.0", "1.1") in edges(ran.results) and "budget of 5 s ran out" in said(ran)
    assert repro("bisect", stalling, "--budget=0.01", "--fresh").code == 125


def test_an_interruption_leaves_what_was_settled_in_every_output(repro, start, stalling, tmp_path):
    assert repro("bisect", stalling, "--releases=<1.2").code == 0
    child = start("bisect", stalling, "--json=r.json", "--markdown=r.md", "--junit=r.xml")
    assert any("toy 1.1" in line and "passed" in line for line in child.stderr)
    until((tmp_path / "never.waiting").exists)
    child.send_signal(signal.SIGINT)
    out, _ = child.communicate()
    assert child.returncode == 130
    for text in (out, Path("r.md").read_text(), Path("r.xml").read_text()):
        assert "Fixed between toy 1.0 and 1.1" in text and "partial" in text
    results = json.loads(Path("r.json").read_text())
    assert not results["complete"] and ("fixed", "1.0", "1.1") in edges(results)


def test_shards_that_saw_different_releases_are_not_complete(repro, index, make_case):
    publish(index, {"1.0": BROKEN, "1.1": BROKEN})
    case = make_case()
    repro("matrix", case, "--shard=1/2", "--json=1.json")
    repro("matrix", case, "--shard=2/2", "--json=2.json")
    assert repro("report", "1.json", "2.json").results["complete"]
    publish(index, {f"1.{n}": WORKING for n in (2, 3, 4)})
    repro("matrix", case, "--shard=2/2", "--json=2.json", "--fresh")
    ran = repro("report", "1.json", "2.json")
    assert not ran.results["complete"] and "none of them ran" in ran.out


def test_cells_that_differ_only_in_their_setting_are_all_kept(repro, index, make_case):
    index.publish("toy", "1.0", BROKEN)
    variants = [["--env=A=1"], ["--env=A=2"], ["--env=A=2", "--python=3.6"], ["--env=A=1"]]
    for number, flags in enumerate(variants):
        repro("matrix", make_case(), *flags, f"--json={number}.json")
    assert len(repro("report", *(f"{number}.json" for number in range(4))).cells) == 3
