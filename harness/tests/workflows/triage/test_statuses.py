"""Whole triages of reports about the toy package. Most are about what must not be claimed."""

import io
import json
import re
import shlex

import pytest

import bugrepro
from toy import BROKEN, OTHER_FAILURE, UNIMPORTABLE, WORKING

pytestmark = pytest.mark.slow

WRONG = "double = lambda n: 5"
SLOW = "import time\ndouble = lambda n: time.sleep(60)"
ABORTS = "import os\ndef double(n):\n    os.abort()"
COMPILED, NO_LENGTH = "double = len", "object of type 'int' has no len()"
CALL = "```python\nimport toy\nprint('twice:', toy.double(3))\n```"
ERROR = "```\nValueError: cannot double 3\n```"


@pytest.mark.parametrize(
    ("says", "on_reported", "on_newest", "status"),
    [
        (ERROR, BROKEN, BROKEN, "confirmed"),
        (ERROR, BROKEN, WORKING, "fixed"),
        (ERROR, BROKEN, OTHER_FAILURE, "observed"),
        (ERROR, BROKEN, UNIMPORTABLE, "observed"),
        (ERROR, WORKING, WORKING, "not-reproduced"),
        (ERROR, OTHER_FAILURE, WORKING, "observed"),
        (ERROR, UNIMPORTABLE, WORKING, "observed"),
        (ERROR, UNIMPORTABLE, UNIMPORTABLE, "untestable"),
        (f"It only fails on my GPU:\n{ERROR}", WORKING, WORKING, "untestable"),
        ("It fails.", BROKEN, WORKING, "fixed"),
        ("It crashes.", ABORTS, ABORTS, "confirmed"),
        ("It fails.", ABORTS, ABORTS, "observed"),
        ("The result is wrong.", BROKEN, WORKING, "observed"),
        ("I get `twice: 5`, but expected `twice: 6`.", WRONG, WORKING, "fixed"),
        ("I get `5`, but expected `6`.", WRONG, "double = lambda n: 7", "observed"),
        ("I get `twice: 5`, but expected `twice: 6`.", WORKING, WORKING, "not-reproduced"),
        ("Expected output:\n```\ntwice: 6\n```", WRONG, WORKING, "fixed"),
        ("Output:\n```\ntwice: 5\n```", WRONG, WRONG, "confirmed"),
        ("Output:\n```\ntwice: 5\n```", WRONG, WORKING, "observed"),
        ("Is this right?", WRONG, WORKING, "observed"),
        ("This should raise a ValueError.", WORKING, BROKEN, "fixed"),
        (f"It should raise a TypeError, not:\n{ERROR}", BROKEN, WORKING, "observed"),
        (f"It should raise a TypeError, not:\n{ERROR}", BROKEN, COMPILED, "observed"),
        (f"It should raise a TypeError, {NO_LENGTH}. But:\n{ERROR}", BROKEN, COMPILED, "fixed"),
    ],
)
def test_the_status(triage, says, on_reported, on_newest, status):
    ran = triage(f"toy 1.1.0\n\n{CALL}\n\n{says}", {"1.1.0": on_reported, "1.2.0": on_newest})
    assert ran.status == status, ran.out
    assert ran.code == 0 or ran.triage["questions"]
    assert len(ran.triage["asks"]) == len(ran.triage["questions"])
    assert {cell["backend"] for cell in ran.cells} == {"sandbox"}


def test_what_the_good_release_prints_is_right(triage, repro, tmp_path):
    releases = {"1.0.0": WORKING, "1.1.0": WRONG, "1.1.1": WRONG, "1.2.0": WORKING}
    text = f"It was fine in toy 1.0.0, but is broken in 1.1.1.\n{CALL}\nI get `5`."
    ran = triage(text, releases, "--case=case", "--markdown=comment.md")
    assert ran.boundaries == [("introduced", "1.0.0", "1.1.0"), ("fixed", "1.1.1", "1.2.0")]
    assert ran.triage["evidence"][0] == {
        "seen": "prints twice: 5",
        "releases": ["1.1.0", "1.1.1"],
        "quoted": True,
    }
    comment = (tmp_path / "comment.md").read_text()
    assert comment.startswith("Reproduced on toy 1.1.1, and fixed since 1.2.0.\n")
    assert repro("run", "case").verdicts == ["reproduced", "passed", "passed"]
    assert repro("matrix", "case").code == 0
    script, command = re.findall(r"(?s)```(?:python|sh)\n(.*?)```", comment)
    (tmp_path / "bug.py").write_text(script)
    assert repro(*shlex.split(command)[1:]).boundaries == ran.boundaries


def test_a_quoted_output_is_in_the_script_that_the_comment_ends_with(triage, repro, tmp_path):
    text = f"toy 1.0\n{CALL}\nI get `twice: 5`, and it should be `twice: 6`."
    ran = triage(text, {"1.0": WRONG, "1.1": WORKING}, "--case=case")
    (tmp_path / "bug.py").write_text(ran.triage["header"] + ran.triage["script"])
    assert repro(*shlex.split(ran.triage["replay"])[1:]).boundaries == ran.boundaries
    assert repro("run", "case").code == 0


def test_the_pasted_error_may_be_the_good_behaviour(triage):
    text = f"# double no longer raises\n\ntoy 1.1.0\n{CALL}\nOn 1.0.0 it is correct:\n{ERROR}"
    ran = triage(text, {"1.0.0": BROKEN, "1.1.0": WORKING, "1.2.0": WORKING})
    assert (ran.status, ran.triage["good"]) == ("confirmed", "1.0.0")


def test_each_meaning_of_a_partial_version_is_tried(triage):
    releases = {"1.1.0": BROKEN, "1.1.1": WORKING, "1.2.0": WORKING}
    ran = triage(f"I am on toy 1.1.\n{CALL}\n{ERROR}", releases)
    assert (ran.status, ran.triage["bad"]) == ("fixed", "1.1.0")


def test_without_a_version_the_date_chooses(triage):
    issue = {"title": "Fails", "body": f"{CALL}\n{ERROR}", "createdAt": "2023-08-05T10:00:00Z"}
    ran = triage(json.dumps(issue), {"1.0": WORKING, "1.1": BROKEN, "1.2": WORKING}, name="i.json")
    assert (ran.status, ran.triage["bad"]) == ("fixed", "1.1")


def test_the_versions_of_other_packages_are_tried(triage, index):
    index.publish("dep", "1.0.0", BROKEN)
    index.publish("dep", "2.0.0", WORKING)
    index.publish("toy", "1.0.0", "from dep import double", requires=["dep"], python="==3.11.*")
    ran = triage(f"{CALL}\n{ERROR}\n```\ntoy==1.0.0\ndep==1.0.0\n```", {})
    assert ran.status == "confirmed" and "dep==1.0.0" in ran.out


def test_backends(triage, profiles):
    profiles(toy='backends = { ENGINE = ["sail", "motor", "oars"] }')
    code = f"import os\n{WORKING}if os.environ.get('ENGINE') == 'motor':\n    exec({BROKEN!r})"
    ran = triage(
        f"# It fails on the motor backend\n\ntoy 1.0\n{CALL}\n{ERROR}",
        {"1.0": code, "1.1": WORKING, "1.2": WORKING},
    )
    assert (ran.status, ran.boundaries[-1]) == ("fixed", ("fixed", "1.0", "1.1"))
    assert ran.triage["variables"] == {"ENGINE": "motor"}
    assert "oars does not show it; sail does not show it" in ran.out


@pytest.mark.parametrize(
    ("code", "ask", "named"),
    [
        ("toy.double(open('rows.csv').read())", "data", "rows.csv"),
        ("toy.double(size)", "names", "`size`"),
        ("import utils\ntoy.double(utils.N)", "module", "`utils`"),
        ("toy.double(", "whole-script", "Line 4"),
        ("def go(n):\n    toy.double(n)", "whole-script", "called"),
    ],
)
def test_what_cannot_run_gets_a_question(triage, code, ask, named):
    ran = triage(f"toy 1.0\n```python\nimport toy\n{code}\n```\n{ERROR}", {"1.0": BROKEN})
    assert (ran.status, ran.triage["asks"]) == ("incomplete", [ask])
    assert named in ran.triage["questions"][0]


def test_a_report_chooses_no_index_and_its_text_stays_text(triage, other_index, tmp_path):
    noise = "@someone <img src=x> [a](http://a.test) #12 www.a.test ```"
    broken = f"def double(n):\n    raise ValueError('cannot double %d ' % n + {noise!r})"
    installs = f"!pip install -i {other_index.url} toy==1.0 {other_index.url}a.whl ./here -e ."
    text = f"# {noise}\n```python\n{installs}\nimport toy\ntoy.double(3)\n```\n{ERROR}"
    ran = triage(text, {"1.0": broken}, "--markdown=comment.md")
    assert ran.status == "confirmed" and not other_index.requests
    prose = re.sub(r"(?ms)^(`{3,}).*?^\1$", "", (tmp_path / "comment.md").read_text())
    assert "someone" in prose
    assert not re.search(r"@\w|<img|[^\\]\]\(|://|[^&]#\d|www\.", prose)


def test_the_budget_ends_it_with_what_is_known(triage):
    ran = triage(f"toy 1.0\n{CALL}\n{ERROR}", {"1.0": "import time; time.sleep(80)"}, "--budget=3")
    assert ran.status == "untestable" and "budget of 3 s" in ran.out


def test_a_dry_run_asks_nothing_of_the_index(repro, index, monkeypatch, tmp_path):
    (tmp_path / "r.md").write_text(text := f"toy 1.0\n{CALL}\n{ERROR}")
    assert bugrepro.triage("r.md", dry_run=True).triage.bad == "1.0"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert "ValueError: cannot double" in repro("triage", "-", "--dry-run").out
    assert not index.requests


def test_it_refuses_to_run_without_a_safe_place(repro, index, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    monkeypatch.setenv("REPRO_BACKEND", "local")
    monkeypatch.setattr("bugrepro.execution.backends.bubblewrap._refusal", lambda _: "forbidden")
    index.publish("toy", "1.0", BROKEN)
    (tmp_path / "r.md").write_text(f"toy 1.0\n{CALL}\n{ERROR}")
    ran = repro("triage", "r.md")
    assert ran.code == 2 and "--backend local" in ran.err and not index.requests
    assert repro("triage", "r.md", "--backend=local").code == 0


def test_an_optional_dependency_that_the_package_asks_for_is_installed(triage, index):
    index.publish("dep", "1.0.0", BROKEN)
    code = """
import importlib.util
def double(n):
    if n == 3 and not importlib.util.find_spec("dep"):
        raise ImportError("dep>=1.0 is required for odd numbers.")
    return __import__("dep").double(n) if n == 3 else 2 * n
"""
    ran = triage(f"toy 1.0.0\n{CALL}\n{ERROR}", {"1.0.0": code})
    assert (ran.status, ran.triage["edits"]) == ("confirmed", ["installed dep, which it needs"])


def test_a_development_build_that_is_gone_is_not_called_sound(triage):
    ran = triage(f"toy 1.2.0.dev0\n{CALL}\n{ERROR}", {"1.1.0": WORKING, "1.2.0": WORKING})
    assert ran.status == "observed"
    assert "1.2.0.dev0" in ran.triage["verdict"]


@pytest.mark.parametrize(("name", "status"), [("double", "confirmed"), ("mine", "incomplete")])
def test_a_call_with_no_import_is_tried_from_the_trackers_package(triage, name, status):
    body = f"```python\nx = {name}(3)\n```\n{ERROR}"
    issue = {"title": "Fails", "body": body, "url": "https://tracker.example/a/toy/issues/1"}
    ran = triage(json.dumps(issue), {"1.0": BROKEN}, name="issue.json")
    assert ran.status == status
    assert ran.code == 0 or "`mine`" in ran.triage["questions"][0]


def test_a_message_that_is_pasted_without_its_class(triage):
    words = "called unwrap on a value that is odd"
    code = f"def double(n):\n    if n == 3: raise RuntimeError({words!r})\n    return 2 * n"
    text = f"# It hangs or ends\n\ntoy 1.0.0\n{CALL}\n```\nthread panicked:\n{words}\n```"
    assert triage(text, {"1.0.0": code}).status == "confirmed"


def test_the_comment_has_the_changed_code_and_a_smaller_script(triage, repro, tmp_path):
    code = "import json\nimport toy\nn = 3\nprint(json.dumps([n]))\nprint(toy.double(n))"
    text = f"toy 1.1.0\n\n```python\n{code}\n```\n\nI get `9`, but expected `6`."
    wrong = WORKING.replace("2 * n", "3 * n")
    ran = triage(text, {"1.1.0": wrong, "1.2.0": WORKING}, "--markdown", "comment.md")
    comment, reduced = (tmp_path / "comment.md").read_text(), ran.results["reduction"]
    assert "The change is in `double`" in comment and "+    return 2 * n" in comment
    assert reduced["script"] == "import toy\n\nprint(toy.double(3))\n"
    assert (posted := reduced["header"] + reduced["script"]) in comment
    (tmp_path / "bug.py").write_text(posted)
    assert repro("run", "bug.py").verdicts == ["reproduced"]


def test_a_version_that_the_maintainer_gave_is_not_asked_for(triage):
    report = "It fails.\n\n```python\nimport toy\ntoy.double(number)\n```\n"
    for flags, asks in (((), True), (("--bad", "1.0"), False)):
        releases = {} if flags else {"1.0": BROKEN}
        assert ("version" in triage(report, releases, *flags).triage["asks"]) is asks


@pytest.mark.parametrize(
    ("on_reported", "on_newest", "status"),
    [(SLOW, WORKING, "untestable"), (BROKEN, SLOW, "observed")],
)
def test_a_run_that_our_own_limit_ends_is_no_answer(triage, on_reported, on_newest, status):
    releases = {"1.1.0": on_reported, "1.2.0": on_newest}
    ran = triage(f"toy 1.1.0\n\n{CALL}\n\n{ERROR}", releases, "--timeout=2")
    assert (ran.status, ran.triage["stopped"], ran.results["complete"]) == (status, "limit", False)


def test_a_release_that_the_report_complains_of_is_not_the_fix(triage):
    text = f"It fails on toy 1.1.0, and toy 1.2.0 fails too.\n{CALL}\n{ERROR}"
    assert triage(text, {"1.1.0": BROKEN, "1.2.0": WORKING}).status == "observed"


def test_an_error_that_gives_way_to_an_unexpected_value_is_not_fixed(triage):
    text = f"toy 1.1.0\n{CALL}\n{ERROR}\nExpected output:\n```\ntwice: 6\n```"
    assert triage(text, {"1.1.0": BROKEN, "1.2.0": WRONG}).status == "observed"


def test_the_quoted_message_with_another_ending_is_still_the_bug(triage):
    code = "def double(n): raise ValueError('cannot double an odd number here\\n{}')"
    releases = {"1.1.0": code.format("in node add"), "1.2.0": code.format("see the stack below")}
    pasted = "```\nValueError: cannot double an odd number here\n```"
    assert triage(f"toy 1.1.0\n{CALL}\n{pasted}", releases).status == "confirmed"
