import datetime
import tomllib

import pytest

import toy
from toy import BROKEN, OTHER_FAILURE, UNIMPORTABLE, WORKING

pytestmark = pytest.mark.slow

FROM_DEP = "from dep import double\n"


def publish(index, releases):
    for version, code in releases.items():
        index.publish("toy", version, code)


def boundaries(ran):
    assert ran.code == 0, ran.err
    return [(b["kind"], b["before"], b["after"]) for b in ran.results["boundaries"]]


def blamed(ran):
    assert ran.code == 0, ran.err
    [found] = [b for b in ran.results["boundaries"] if b["before"] and b["after"]]
    return found["blame"], [(c["package"], c["before"], c["after"]) for c in found["culprits"]]


def lone(tmp_path):
    (path := tmp_path / "bug.py").write_text(toy.SCRIPT)
    return path


def test_a_bare_script_is_bisected_and_summed_up(repro, index, tmp_path):
    publish(index, {"1.8": WORKING, "1.9": OTHER_FAILURE, "1.9.1": UNIMPORTABLE})
    index.publish("toy", "1.10", BROKEN, yanked=True)
    publish(index, {"1.11rc1": WORKING, "1.11": WORKING})
    ran = repro("bisect", lone(tmp_path), "--package=toy", "--bad=1.10", "--markdown=out.md")
    assert boundaries(ran) == [("introduced", "1.8", "1.10"), ("fixed", "1.10", "1.11")]
    assert [b["skipped"] for b in ran.results["boundaries"]] == [["1.9", "1.9.1"], []]
    summary = (tmp_path / "out.md").read_text().replace("\\", "")
    for words in (
        "Symptom: ValueError: cannot double 3",
        "None was declared",
        "Introduced after toy 1.8, and no later than 1.10 (yanked).",
        "Could not judge 1.9, where the script goes wrong in another way: KeyError",
        "libtoy.so is missing",
        "Fixed in toy 1.11;",
        "confirmed by swapping: toy 1.10",
        "bug.py --package toy --bad 1.10",
    ):
        assert words in summary


def test_the_known_bad_release_must_reproduce(repro, index, make_case):
    publish(index, {"1.0": WORKING, "2.0": BROKEN})
    ran = repro("bisect", make_case())
    assert (ran.code, ran.verdicts) == (125, ["passed"])
    assert "boundaries" not in ran.results
    for flags in (["--bad=3"], ["--good=1.0"], ["--history=none"], ["--by=date"]):
        assert repro("bisect", make_case(), *flags).code == 2


def test_a_later_failure_of_another_kind_is_no_fix(repro, index, make_case):
    publish(index, {"1.0": BROKEN, "2.0": OTHER_FAILURE})
    ran = repro("bisect", make_case(), "--good=2.0")
    assert boundaries(ran) == [("introduced", None, "1.0"), ("fixed", "1.0", None)]
    said = " ".join(ran.out.split())
    assert "--good 2.0 is different" in said
    assert "Still there in toy 1.0, the newest release that could be judged" in said
    assert "Fixed" not in said


def test_good_narrows_the_search(repro, index, make_case):
    publish(index, {f"0.{n}": WORKING if n < 3 else BROKEN for n in range(6)} | {"1.0": BROKEN})
    ran = repro(
        "bisect", make_case(), "--good=0.2", "--bad=0.3", "--releases=<0.4", "--date=release"
    )
    assert boundaries(ran)[0] == ("introduced", "0.2", "0.3")
    assert [cell["release"] for cell in ran.cells] == ["0.2", "0.3"]


def test_a_backport_and_a_comeback_are_saved_and_matrix_agrees(repro, index, make_case):
    publish(index, {"1.0": BROKEN, "1.1": BROKEN, "1.1.1": WORKING, "1.0.1": WORKING})
    case = make_case("# the head\n" + toy.CASE + "# the tail")
    assert boundaries(repro("bisect", case, "--save")) == [
        ("introduced", None, "1.0"),
        ("fixed", "1.0", "1.0.1"),
        ("introduced", "1.0.1", "1.1"),
        ("fixed", "1.1", "1.1.1"),
    ]
    saved = (case / "case.toml").read_text()
    assert saved.startswith("# the head\n" + toy.CASE + "# the tail\n")
    assert tomllib.loads(saved)["histories"][0]["affected"] == [">=1.0,<1.0.1", ">=1.1,<1.1.1"]
    ran = repro("matrix", case)
    assert ran.code == 0
    assert [cell["expected"] for cell in ran.cells] == ["reproduced", "passed"] * 2


@pytest.mark.parametrize(
    ("by_date", "said"),
    [
        ("1.0 1.2 1.0.1", "Still there in toy 1.2, which came out before 1.0.1 had the fix."),
        ("1.0 1.0.1 1.2", "Introduced in toy 1.2; the last good one is 1.0.1."),
        ("1.0 1.1 1.2 1.0.1", "Introduced in toy 1.2; the last good one is 1.1."),
    ],
)
def test_a_release_older_than_a_backport_is_not_blamed(repro, index, make_case, by_date, said):
    publish(index, {v: BROKEN if v in ("1.0", "1.2") else WORKING for v in by_date.split()})
    ran = repro("bisect", make_case())
    assert said in ran.out and ("Culprit" in ran.out) == said.startswith("Introduced")


def test_save_claims_only_what_was_searched_and_keeps_the_flags(repro, index, make_case):
    publish(index, {"1.0": BROKEN, "2.0": WORKING})
    case = make_case()
    assert repro("bisect", case, "--save", "--releases=<2", "--env=MODE=old").code == 0
    [history] = tomllib.loads((case / "case.toml").read_text())["histories"]
    assert (history["releases"], history["variables"]) == (">=1.0,<=1.0", {"MODE": "old"})


def test_a_cure_is_credited_to_the_dependency(repro, index, make_case):
    for version, code in (("1.0", BROKEN), ("2.0", WORKING)):
        index.publish("dep", version, code)
        index.publish("bystander", version)
        index.publish("toy", version, FROM_DEP, requires=["dep", "bystander"])
    assert blamed(repro("bisect", make_case())) == ("confirmed", [("dep", "1.0", "2.0")])


def test_a_new_package_that_the_culprit_needs_is_not_blamed(repro, index, make_case):
    index.publish("dep", "1.0")
    index.publish("toy", "0.9", WORKING)
    index.publish("toy", "1.0", "import dep\n" + BROKEN, requires=["dep"])
    assert blamed(repro("bisect", make_case())) == ("confirmed", [("toy", "0.9", "1.0")])


def test_two_culprits_together(repro, index, make_case):
    for version, code in (("0.9", WORKING), ("1.0", BROKEN)):
        index.publish("dep", version, code)
        index.publish("toy", version, WORKING if code is WORKING else FROM_DEP, requires=["dep"])
    both = [("dep", "0.9", "1.0"), ("toy", "0.9", "1.0")]
    assert blamed(repro("bisect", make_case(), "--date=release")) == ("confirmed", both)
    # With the reported dep held, the step of toy is all that it takes.
    assert blamed(repro("bisect", make_case())) == ("confirmed", both[1:])


def test_blame_is_unconfirmed_where_no_mixture_works(repro, index, make_case):
    for version, name, code in (("0.9", "old", WORKING), ("1.0", "new", BROKEN)):
        index.publish("dep", version, f"{name} = 1")
        index.publish("toy", version, f"from dep import {name}\n{code}", requires=["dep"])
    ran = repro("bisect", make_case())
    assert blamed(ran) == ("unconfirmed", [("dep", "0.9", "1.0"), ("toy", "0.9", "1.0")])
    assert "Blame is unconfirmed" in ran.out


@pytest.mark.parametrize("culprit", ["toy", "dep"])
def test_a_dependency_that_must_move_along_is_told_apart(repro, index, make_case, culprit):
    """Neither release of toy runs with the other's dep, but both do with the one in between."""
    for version, names in (("1", "old"), ("2", "old = new"), ("3", "new")):
        code = BROKEN if version != "1" else WORKING
        index.publish(
            "dep", version, f"{names} = 1\n{code}", date=datetime.date(2020, int(version), 1)
        )
    for version, name, needs, code in (
        ("0.9", "old", "dep<2", WORKING),
        ("1.0", "new", "dep>=2", BROKEN),
    ):
        own = code if culprit == "toy" else FROM_DEP
        index.publish("toy", version, f"from dep import {name}\n{own}", requires=[needs])
    blame, changes = blamed(repro("bisect", make_case()))
    if culprit == "toy":
        assert (blame, changes) == ("confirmed", [("toy", "0.9", "1.0")])
    else:
        assert (blame, changes) == ("unconfirmed", [("dep", "1", "3"), ("toy", "0.9", "1.0")])


def test_the_interpreter_can_be_the_culprit(repro, index, make_case):
    code = f"import sys\nexec({BROKEN!r} if sys.version_info > (3, 7) else {WORKING!r})"
    index.publish("toy", "0.9", code, date=datetime.date(2018, 1, 1))
    index.publish("toy", "1.0", code)
    blame, [(name, before, after)] = blamed(repro("bisect", make_case()))
    assert (blame, name, before[:4], after[:5]) == ("confirmed", "python", "3.6.", "3.11.")


def test_the_walked_package_is_forced_past_a_cap(repro, index, make_case):
    index.publish("dep", "1.0", WORKING)
    index.publish("toy", "1.0", FROM_DEP, requires=["dep<2"])
    index.publish("dep", "2.0", BROKEN, yanked=True)
    index.publish("toy", "2.0", WORKING)
    ran = repro("bisect", make_case(), "--package=dep", "--bad=2.0", "--python=3.11")
    assert blamed(ran) == ("confirmed", [("dep", "1.0", "2.0")])
    assert {cell["packages"]["toy"] for cell in ran.cells} == {"1.0"}
    assert "Held at every release: toy==1.0." in ran.out


def test_by_date_names_the_upload(repro, index, make_case):
    index.publish("dep", "1.0", WORKING)
    index.publish("toy", "1.0", FROM_DEP, requires=["dep"])
    index.publish("dep", "2.0", BROKEN, date=datetime.date(2023, 8, 9))
    ran = repro("bisect", make_case(), "--by=date", "--good=2023-08-05", "--bad=2023-08-12")
    assert boundaries(ran) == [("introduced", "2023-08-08", "2023-08-09")]
    assert blamed(ran) == ("confirmed", [("dep", "1.0", "2.0")])
    assert "2023-08-09T12:00:00Z" in ran.out
    ran = repro("bisect", make_case(), "--by=date", "--good=2023-08-09", "--bad=2023-08-12")
    assert (ran.code, "does not pass as of 2023-08-09" in ran.err) == (125, True)


@pytest.mark.parametrize(
    ("code", "symptom"),
    [
        (UNIMPORTABLE, 'raises = "ImportError"\nduring = "import"'),
        ("import time\ndouble = lambda n: time.sleep(99)", 'hangs = 1\nat = "<lambda>"'),
        ("import ctypes\ndouble = lambda n: ctypes.string_at(0)", 'signal = "SIGSEGV"'),
    ],
    ids=["import", "hang", "segfault"],
)
def test_other_kinds_of_symptom(repro, index, make_case, code, symptom):
    publish(index, {"1.0": code, "2.0": WORKING})
    case = make_case(toy.CASE.replace('raises = "ValueError"\ncontains = "cannot double"', symptom))
    assert boundaries(repro("bisect", case))[1] == ("fixed", "1.0", "2.0")


def flaky(counter, pattern):
    """Fails on those runs at which the repeated pattern has an x."""
    return f"""
        def double(n):
            with open({str(counter)!r}, "a") as runs:
                run = runs.tell()
                runs.write(".")
            if {pattern!r}[run % {len(pattern)}] == "x":
                raise ValueError("cannot double")
            return 2 * n
    """


def test_one_lucky_pass_places_no_boundary(repro, index, make_case, tmp_path):
    publish(index, {"1.0": flaky(tmp_path / "a", "x"), "1.1": flaky(tmp_path / "b", ".xx")})
    publish(index, {"1.2": WORKING})
    ran = repro("bisect", make_case())
    assert boundaries(ran)[1] == ("fixed", "1.1", "1.2")
    assert ran.cells[-1]["runs"] > 3


def test_repeat_finds_a_bug_that_one_run_misses(repro, index, make_case, tmp_path):
    publish(index, {"1.0": flaky(tmp_path / "a", ".xxx"), "1.1": WORKING})
    case = make_case()
    ran = repro("bisect", case, "--date=today", "--python=3.11")
    assert (ran.code, "--repeat" in ran.err) == (125, True)
    ran = repro("bisect", case, "--repeat=4", "--save")
    assert boundaries(ran)[1] == ("fixed", "1.0", "1.1")
    assert "1.0 [6 of 8]" in ran.out
    assert tomllib.loads((case / "case.toml").read_text())["repeat"] == 6


def test_a_lucky_pass_is_not_put_down_to_the_environment(repro, index, make_case, tmp_path):
    publish(index, {"1.0": flaky(tmp_path / "a", ".xxx"), "1.1": WORKING})
    ran = repro("bisect", make_case())
    assert boundaries(ran)[1] == ("fixed", "1.0", "1.1")
    assert ran.results["axes"][0]["condition"] == ""


def test_stored_results(repro, index, make_case, tmp_path):
    counter = tmp_path / "runs"
    publish(index, {"1.0": flaky(counter, "x")})
    case = make_case()

    def runs(*flags):
        counter.write_text("")
        index.requests.clear()
        assert repro("bisect", case, *flags).code == 0
        return len(counter.read_text())

    assert runs() == 1
    assert (runs(), set(index.requests)) == (0, {"/simple/toy/"}), "the list is confirmed once"
    assert (runs(), index.requests) == (0, [])
    assert (runs("--fresh"), bool(index.requests)) == (1, True)
    assert runs("--env=A=b") == 1
    for name in ("repro.py", "data.txt"):
        with (case / name).open("a") as file:
            file.write("# changed\n")
        assert runs() == 1


def test_a_network_fault_is_not_stored(repro, index, make_case, monkeypatch):
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    publish(index, {"1.0": BROKEN, "2.0": WORKING})
    case = make_case()
    index.fault = lambda request: "toy-2.0" in request.path and not request.answer(503)
    ran = repro("bisect", case, "--save")
    assert (ran.code, ran.verdicts) == (125, ["reproduced", "untestable"])
    assert (case / "case.toml").read_text() == toy.CASE
    index.fault = None
    ran = repro("bisect", case)
    assert boundaries(ran)[1] == ("fixed", "1.0", "2.0")
