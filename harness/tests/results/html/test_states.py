"""What the page says of each kind of answer, in a real browser."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from selenium.webdriver import Keys

import toy
from browsing import cell, find, press, shown, until
from bugrepro.results.model import Boundary, Change, Results
from bugrepro.symptoms.verdict import Verdict

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]

REPORT = "# {}\ntoy 1.1\n```python\nimport toy\nprint(toy.double(3))\n```\n{}"


def saved(ran):
    return json.dumps(ran.results).encode()


def opened(page, release):
    find(page, f'[data-release="{release}"] .square').click()
    return find(page, "dialog").text


def test_triages_keep_their_own_answers_diffs_and_behaviours(repro, index, show, tmp_path):
    index.publish("toy", "1.1", "def double(n):\n    raise ValueError('cannot double')\n")
    index.publish("toy", "1.2", "def double(n):\n    return 2 * n\n")
    index.publish("toy", "1.3", "def double(n):\n    return 3 * n\n")
    (tmp_path / "a.md").write_text(
        REPORT.format("It raises", "```\nValueError: cannot double\n```")
    )
    (tmp_path / "b.md").write_text(REPORT.format("Odd", "Is this right?").replace("1.1", "1.2"))
    page = show(*(saved(repro("triage", name, "--backend=local")) for name in ("a.md", "b.md")))
    assert shown(page, ".answer h2") == ["Triage: It raises", "Triage: Odd"]
    assert shown(page, ".answer h2 + p")[0] == "Reproduced on toy 1.1, and fixed since 1.2."
    assert shown(page, ".answer ins") == ["+    return 2 * n"]
    assert shown(page, ".behaviours mark") == ["6", "9"]
    assert shown(page, "tr[data-case]", "data-case") == ["results-0", "results-1"]
    assert not shown(page, "#conflicts")
    assert "The change is in double" in opened(page, "1.2")
    assert not shown(page, "dialog .diff")


@pytest.mark.parametrize(
    ("code", "conclusion"),
    [(toy.WORKING, "The fix holds."), (toy.OTHER_FAILURE, "The fix does not hold.")],
)
def test_a_verification(verify, index, make_case, wheel, show, code, conclusion):
    index.publish("toy", "1.0", toy.BROKEN)
    page = show(saved(verify(make_case(), "--wheel", wheel(code))))
    assert shown(page, ".answer > p")[-1].startswith(conclusion)
    assert shown(page, ".square .aside")


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_the_copied_command_runs(repro, index, make_case, show, program, tmp_path, shell):
    index.publish("toy", "1.0", toy.BROKEN)
    case = make_case(name="my bug")
    page = show(saved(repro("matrix", case, "--package", "toy")))
    assert str(tmp_path) not in opened(page, "1.0")
    find(page, "dialog .copy").click()
    until(page, lambda: find(page, "dialog .copy").text == "Copied")
    press(page, Keys.ESCAPE)
    until(page, lambda: "open=" not in page.current_url)
    find(page, "#text").send_keys(Keys.CONTROL, "v")
    command = find(page, "#text").get_attribute("value")
    assert "==1.0" in command
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        [program(shell), "-c", f"{command} --json -"], env=os.environ | path, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert [each["verdict"] for each in json.loads(done.stdout)["cells"]] == ["reproduced"]


def test_an_older_command_is_quoted_and_loses_a_far_path(show):
    replay = "repro matrix /home/somebody/bug.py --releases ==1.0"
    page = show(Results(cells=[cell("bug", "1.0", Verdict.PASSED, replay=replay)]))
    text = opened(page, "1.0")
    assert shown(page, ".replay") == ["repro matrix bug.py --releases '==1.0'"]
    assert "Run it in a folder that holds bug.py." in text


def test_unjudged_flaky_and_surprising_cells_are_explained(show):
    symptoms = ("ValueError like 'cannot double'",)
    cells = [
        cell("bug", "1.0", Verdict.DIFFERENT, detail="SIGABRT in <module>", symptoms=symptoms),
        cell("bug", "1.1", Verdict.FLAKY, detail="KeyError: 7", runs=5),
        cell("bug", "1.2", Verdict.REPRODUCED, expected=Verdict.PASSED, runs=5, sightings=2),
    ]
    said = {
        "1.0": (
            "The script goes wrong in another way. That may hide the bug",
            "What happened: the process was killed by SIGABRT, outside any function",
            f"What was looked for: {symptoms[0]}",
        ),
        "1.1": ("fails in some of its runs", "counts as neither good nor bad"),
        "1.2": ("Surprise: expected passed.", "the bug showed in 2 of 5 runs"),
    }
    for release, sentences in said.items():
        text = opened(page := show(Results(complete=True, cells=cells)), release)
        assert [each for each in sentences if each not in text] == []
    assert find(page, ".findings").text == "Reproduced on 1.2. Flaky on 1.1. A surprise on 1.2."


def test_exact_and_uncertain_boundaries_read_differently(show):
    exact = Boundary("bug", "release", "toy", "introduced", "1.0", "1.1")
    cure = {"blame": "confirmed", "culprits": (Change("toy", "1.1", "1.3"),)}
    fixed = replace(exact, kind="fixed", before="1.1", after="1.3", package_to_blame=True, **cure)
    commit = replace(exact, axis="commit", before="a" * 40, after="b" * 40, subject="Halve it")
    boundaries = [exact, replace(exact, untried=3), fixed, replace(commit, pull_request=12)]
    cells = [cell("bug", "1.0", Verdict.PASSED), cell("bug", "1.1", Verdict.REPRODUCED)]
    cells.append(replace(cells[1].at(commit="b" * 40), package_release=None, packages={}))
    page = show(Results(complete=True, cells=cells, boundaries=boundaries))
    texts = shown(page, ".boundaries dd")
    assert ["between" in text for text in texts] == [False, True, False, False]
    assert "What fixed it, confirmed" in texts[2] and "Culprit" not in texts[2]
    assert all(each in texts[3] for each in ("by commit bbbbbbbbbbbb", "Halve it", "#12"))
    assert "reproduced: repro.py on" in opened(page, "b" * 10)


def test_incomplete_results_say_so_first(show):
    page = show(Results(cells=[cell("bug", "1.0", Verdict.PASSED)], error="interrupted"))
    assert "(incomplete)" in page.title
    assert "results-0.json is incomplete: interrupted." in find(page, "header #gaps").text
