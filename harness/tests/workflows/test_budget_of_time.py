"""--budget and signals end a command, whatever it waits for. What it waits for here never ends."""

import json
import signal
import threading
from pathlib import Path

import pytest

import toy

pytestmark = pytest.mark.slow

REPORT = "toy 1.0\n```python\nimport toy\ntoy.double(3)\n```\n```\nValueError: cannot double 3\n```"
COMMANDS = {
    "triage": ["report.md"],
    "bisect": ["bug.py", "--package=toy", "--bad=1.0"],
    "compare": ["bug.py", "--package=toy"],
    "reduce": ["bug.py", "--package=toy", "--bad=1.0", "--output=small.py"],
}


@pytest.fixture
def stall(index, cache, script, monkeypatch):
    """Makes the index drip its answer, or keep silent, for the paths that have some words."""
    monkeypatch.setenv("UV_HTTP_TIMEOUT", "86400")
    index.publish("toy", "1.0", toy.BROKEN)
    index.publish("toy", "1.1", toy.WORKING)
    script()
    Path("report.md").write_text(REPORT)
    asked, over = threading.Event(), threading.Event()

    def stall_at(words, *, drips=True):
        def fault(request):
            if words not in request.path:
                return False
            asked.set()
            if drips:
                request.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 99999999\r\n\r\n")
            while not over.wait(0.1):
                request.wfile.write(b" " if drips else b"")
            return True

        index.fault = fault
        return asked

    yield stall_at
    over.set()


def results_of(child):
    child.communicate(timeout=300)  # only so that a failure ends
    return json.loads(Path("found.json").read_text())


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(("words", "drips"), [("/simple/", True), ("/files/", False)])
def test_the_budget_ends_a_wait_for_the_index(stall, start, command, words, drips):
    stall(words, drips=drips)
    child = start(command, *COMMANDS[command], "--budget=3", "--json=found.json")
    found = results_of(child)
    assert (child.returncode, found["complete"]) == (125, False)
    if triage := found.get("triage"):
        assert (triage["stopped"], triage["questions"]) == ("budget", [])


def test_the_budget_ends_a_wait_for_the_tracker(stall, start, index, monkeypatch):
    stall("/repos/")
    monkeypatch.setenv("GITHUB_API_URL", index.url)
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://tracker.test")
    child = start(
        "triage", "https://tracker.test/a/toy/issues/1", "--budget=2", "--json=found.json"
    )
    assert not results_of(child)["complete"]


def test_a_triage_that_the_budget_cut_short_is_not_complete(stall, start):
    stall("/files/toy-1.1")
    found = results_of(
        start("triage", "report.md", "--budget=15", "--case=case", "--json=found.json")
    )
    assert (found["complete"], found["triage"]["stopped"]) == (False, "budget")
    assert found["triage"]["status"] == "observed" and found["triage"]["undone"]


@pytest.mark.parametrize(
    ("number", "words"), [(signal.SIGTERM, "/files/toy-1.1"), (signal.SIGINT, "/files/toy-1.0")]
)
def test_a_signal_is_not_taken_for_the_budget(stall, start, number, words):
    asked = stall(words)
    child = start("triage", "report.md", "--jobs=1", "--json=found.json", "--markdown=comment.md")
    assert asked.wait(300)
    child.send_signal(number)
    found = results_of(child)
    assert (child.returncode, found["complete"]) == (130, False)
    assert (found["triage"]["stopped"], found["triage"]["questions"]) == ("interruption", [])
    assert "lack of time" not in Path("comment.md").read_text()
