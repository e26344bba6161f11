"""What is missing from a report, or misread in it, is a reason to run more."""

import json

import pytest

import toy
from toy import BROKEN, WORKING

pytestmark = pytest.mark.slow

CALL = "```python\nimport toy\nprint(toy.double(3))\n```"
ERROR = "```\nValueError: cannot double 3\n```"


def issue(body, **more):
    return json.dumps(
        {"title": "Fails", "body": body, "url": "https://t.example/a/toy/issues/1", **more}
    )


def test_with_no_version_and_no_date_the_older_releases_are_run(triage):
    releases = {f"1.{n}": BROKEN if n == 1 else WORKING for n in range(7)}
    ran = triage(f"{CALL}\n{ERROR}", releases)
    assert (ran.status, ran.boundaries[-1]) == ("fixed", ("fixed", "1.1", "1.2"))


def test_a_release_that_cannot_be_installed_gives_way_to_the_oldest_that_can(triage, index):
    index.publish("dep", "2.0")
    for version in ("1.0", "1.1"):
        index.publish("toy", version, BROKEN, requires=["dep<2"])
    ran = triage(f"toy 1.0\n{CALL}\n{ERROR}", {"1.2": BROKEN, "1.3": BROKEN, "1.4": WORKING})
    assert (ran.status, ran.triage["bad"], ran.boundaries[-1][2]) == ("fixed", "1.2", "1.4")


def test_a_fix_before_the_reporters_release_closes_nothing(triage):
    text = f"toy 1.1.0. The changelog of spam 1.0.0 has more.\n{CALL}\n{ERROR}"
    ran = triage(text, {"1.0.0": BROKEN, "1.1.0": WORKING})
    assert (ran.status, ran.triage["bad"]) == ("observed", "1.0.0")


def test_a_transcript_goes_on_after_an_error_and_has_the_last_value(triage):
    rows = [">>> mine()", ">>> double(1)", "2", ">>> double(_ + 1)", "5", "", "It should be `6`."]
    wrong = "double = lambda n: 5 if n == 3 else 2 * n"
    ran = triage(
        issue("toy 1.0\n\n" + "\n".join(rows)), {"1.0": wrong, "1.1": WORKING}, name="i.json"
    )
    assert (ran.status, ran.boundaries[-1]) == ("fixed", ("fixed", "1.0", "1.1"))
    assert "mine" not in ran.triage["script"] and "from toy import double" in ran.triage["script"]


def test_what_a_packages_users_take_for_granted_is_in_its_profile(triage, profiles):
    profiles(toy='assumed = { n = "n = 3" }')
    ran = triage(f"toy 1.0\n```python\nimport toy\ntoy.double(n)\n```\n{ERROR}", {"1.0": BROKEN})
    assert ran.status == "confirmed"


def test_an_error_that_the_script_prints_is_seen(triage):
    code = "import toy, traceback\ntry: toy.double(3)\nexcept Exception: traceback.print_exc()"
    ran = triage(f"toy 1.0\n```python\n{code}\n```\n{ERROR}", {"1.0": BROKEN, "1.1": WORKING})
    assert (ran.status, ran.boundaries[-1]) == ("fixed", ("fixed", "1.0", "1.1"))


def test_a_warning_is_compared(triage):
    warns = (
        "import warnings\ndouble = lambda n: warnings.warn('odd numbers are slow here') or 2 * n"
    )
    pasted = "```\na.py:2: UserWarning: odd numbers are slow here\n```"
    text = f"# A needless warning\n\ntoy 1.0\n{CALL}\n{pasted}"
    assert triage(text, {"1.0": warns, "1.1": WORKING}).status == "fixed"


def test_the_error_that_the_report_wants_is_a_fix(triage):
    refuses = "def double(n):\n    if n == 3: raise TypeError('3 is odd')\n    return 2 * n"
    ran = triage(
        f"toy 1.0\n{CALL}\n{ERROR}\nIt should raise a TypeError.", {"1.0": BROKEN, "1.1": refuses}
    )
    assert (ran.status, ran.boundaries[-1][1:]) == ("fixed", ("1.0", "1.1"))


def test_the_scripts_own_slip_is_not_the_packages(triage):
    code = "import toy\nsize = [1, 2][2]\ntoy.double(3)"
    text = f"toy 1.0\n```python\n{code}\n```\n```\nIndexError: list index out of range\n```"
    assert triage(text, {"1.0": WORKING, "1.1": WORKING}).status == "observed"


def test_not_reproduced_needs_the_code_of_the_traceback_to_have_run(triage):
    def report(function):
        frame = f'File "/site-packages/toy/__init__.py", line 2, in {function}\n    go()'
        pasted = f"```\n{frame}\nValueError: cannot double 3\n```"
        return f"# It fails\n\ntoy 1.0, on an A100\n{CALL}\n{pasted}"

    assert triage(report("draw"), {"1.0": WORKING}).status == "observed"
    ran = triage(report("double"), {})
    assert ran.status == "not-reproduced" and "GPU" in ran.triage["remarks"][0]


def test_a_backend_has_the_bug_in_its_own_words_or_is_not_judged(triage, profiles):
    profiles(toy='backends = { ENGINE = ["sail", "motor", "oars"] }')
    code = """
import os
engine = os.environ.get("ENGINE", "sail")
size = 3 if engine != "oars" else None
def double(n):
    if n == 3:
        raise ValueError("cannot double 3") if engine == "sail" else TypeError("three is unlucky")
    return 2 * n
"""
    text = f"toy 1.0\n```python\nimport toy\ntoy.double(toy.size + 0)\n```\n{ERROR}"
    cells = [cell for cell in triage(text, {"1.0": code}).cells if cell["variant"]]
    assert {cell["variant"]["ENGINE"]: cell["verdict"] for cell in cells} == {
        "motor": "reproduced",
        "oars": "untestable",
    }


def test_another_script_is_held_against_the_reports_text(triage, tmp_path):
    text = "Doubling three in toy 1.0 stops with “ValueError: cannot double 3”"
    (tmp_path / "mine.py").write_bytes(b"\xef\xbb\xbfimport toy\r\ntoy.double(3)\r\n")
    assert triage(text, {"1.0": BROKEN, "1.1": WORKING}).triage["asks"][0] == "code"
    assert triage(text, {}, "--script=mine.py").status == "fixed"
    (tmp_path / "mine.py").write_text("import toy\nprint(toy.double)\n")
    assert triage(text, {}, "--script=mine.py").status == "not-reproduced"


def test_a_quick_triage_runs_two_releases_and_claims_no_other(triage):
    releases = {"1.0": BROKEN, "1.1": BROKEN, "1.2": WORKING, "1.3": WORKING}
    ran = triage(f"toy 1.1\n{CALL}\n{ERROR}", releases, "--quick")
    assert (ran.status, [cell["release"] for cell in ran.cells]) == ("fixed", ["1.1", "1.3"])
    assert ran.results["complete"] and "boundaries" not in ran.results


def test_a_backlog_gives_one_table_and_a_bad_report_stops_no_other(repro, index, tmp_path):
    index.publish("toy", "1.0", BROKEN)
    index.publish("toy", "1.1", WORKING)
    bodies = [f"toy 1.0\n{CALL}\n{ERROR}", "It does not work."]
    (tmp_path / "list.json").write_text(f"[{', '.join(map(issue, bodies))}]")
    ran = repro("triage", "list.json", "--quick", "--markdown=table.md")
    assert (ran.code, [each["status"] for each in ran.results["triages"]]) == (
        0,
        ["fixed", "incomplete"],
    )
    rows = (tmp_path / "table.md").read_text().splitlines()[2:]
    assert [row.split(" | ")[2] for row in rows] == ["close", "ask"]

    (folder := tmp_path / "backlog").mkdir()
    (folder / "a.json").write_text("{")
    (folder / "b.md").write_text(bodies[0])
    ran = repro("triage", "backlog", "--quick")
    found = [(each["report"], each.get("status")) for each in ran.results["triages"]]
    assert (ran.code, found) == (125, [("backlog/a.json", None), ("backlog/b.md", "fixed")])
    assert repro("triage", "backlog", "--bad=1.0").code == 2


def test_a_short_name_for_the_package_is_asked_of_it(triage):
    text = issue(f"toy 1.0\n```python\nprint(ty.double(3))\n```\n{ERROR}")
    ran = triage(text, {"1.0": BROKEN}, name="i.json")
    assert ran.status == "confirmed" and "import toy as ty" in ran.triage["script"]


def test_code_that_fails_only_the_second_time_is_run_twice(triage):
    once = "seen = []\ndef double(n):\n    seen.append(n)\n    if seen[1:]: "
    once += "raise ValueError('cannot double 3')"
    ran = triage(f"toy 1.0. Run this cell twice.\n{CALL}\n{ERROR}", {"1.0": once, "1.1": WORKING})
    assert (ran.status, ran.boundaries[-1]) == ("fixed", ("fixed", "1.0", "1.1"))


def test_a_warning_that_is_missing(triage):
    warns = "import warnings\ndef double(n): warnings.warn('odd', RuntimeWarning); return 2 * n"
    text = f"toy 1.0\n{CALL}\nThis should give a RuntimeWarning."
    ran = triage(text, {"1.0": WORKING, "1.1": warns})
    assert (ran.status, ran.boundaries[-1]) == ("fixed", ("fixed", "1.0", "1.1"))


def test_a_backend_that_the_report_calls_good_shows_that_a_failure_is_the_bug(triage, profiles):
    profiles(toy='backends = { ENGINE = ["sail", "motor"] }')
    code = "import os\ndef double(n):\n    assert os.environ['ENGINE'] == 'sail', 'no fuel is left'"
    text = f"# It fails on motor\n\ntoy 1.0. It is fine with the sail backend.\n{CALL}"
    assert triage(text, {"1.0": code}).status == "confirmed"


def test_what_the_code_lacks_is_asked_for_although_it_failed_sooner(triage):
    code = "import toy\ndef main():\n    toy.halve(1)\n    toy.double(Loader().size)\nmain()"
    ran = triage(f"toy 1.0\n```python\n{code}\n```\n{ERROR}", {"1.0": BROKEN})
    assert "`Loader`" in ran.triage["questions"][0]


@pytest.mark.parametrize("order", [1, -1])
def test_a_report_with_two_lists_of_packages(triage, index, order):
    for minor in range(4):
        index.publish("dep", f"1.{minor}", toy.BROKEN if minor >= 2 else toy.WORKING)
    index.publish("toy", "1.0", "from dep import double", requires=["dep<1.1"], python="==3.11.*")
    lists = [f"```\ndep=={v}\nsix==1.16\ntoy==1.0\n```" for v in ("1.0", "1.3")][::order]
    code = "```python\nimport toy\ntoy.double(3)\n```"
    text = (
        f"# It broke\n{code}\nValueError: cannot double 3\n\nHere:\n{lists[0]}\nThere:\n{lists[1]}"
    )
    ran = triage(text, {})
    assert ran.status == "confirmed" and "six" not in ran.triage["script"]
    found = [(b["package"], b["before"], b["after"]) for b in ran.results["boundaries"]]
    assert ("dep", "1.1", "1.2") in found
    assert ran.results["upgrade"]["good"] == ("the first list" if order == 1 else "the second list")
    assert "Install dep==1.1." in ran.out
