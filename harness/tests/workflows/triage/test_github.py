"""Against a mock of GitHub's API on loopback."""

import json
import os
import re
import subprocess
import sys
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import platformdirs
import pytest

import toy
from bugrepro.cli import main
from bugrepro.environments.store.interpreters import Interpreters
from bugrepro.results.formats import to_json
from bugrepro.results.model import Cell, Results, Status, TriageInfo
from bugrepro.support.steps import unreported
from bugrepro.symptoms.verdict import Verdict

ROOT = Path(__file__).parents[4]
ADDRESS = "https://tracker.test/acme/toy/issues/7"
BOT = {"login": "github-actions[bot]"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        api, parts = self.server, urlsplit(self.path)
        api.calls.append((self.command, parts.path, self.headers["Authorization"]))
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        if api.limits:
            return self.answer(403, {}, api.limits.pop())
        if parts.path == "/user":
            return self.answer(403, {})
        if parts.path == "/graphql":
            return self.answer(200, {"data": {"viewer": api.user if api.tells_name else None}})
        if parts.path.startswith("/repos/former/"):
            return self.answer(301, {}, {"Location": self.path.replace("/former/", "/acme/")})
        if parts.path.endswith("/permission"):
            role = parts.path.split("/")[-2]  # each user is named after their role
            base = {"maintain": "write", "triage": "read"}.get(role, role)
            return self.answer(200, {"permission": base, "role_name": role})
        if self.command == "POST":
            api.comments.append({"id": len(api.comments), "user": api.user, **body})
        elif self.command == "PATCH":
            api.comments[int(parts.path.rpartition("/")[2])].update(body)
        elif parts.path.endswith("/comments"):
            page = int(parse_qs(parts.query).get("page", [0])[0])
            more = {"Link": f'<{api.url}{parts.path}?page={page + 1}>; rel="next"'}
            has_more = len(api.comments) > 2 * page + 2
            return self.answer(200, api.comments[2 * page :][:2], more if has_more else {})
        issue = {"title": "It fails", "body": "toy 1.0", "user": {"login": "reporter"}}
        return self.answer(200, {**issue, "html_url": ADDRESS, "comments": len(api.comments)})

    do_POST = do_PATCH = do_GET

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for pair in (headers or {}).items():
            self.send_header(*pair)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def api(cache, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.calls, server.limits = f"http://127.0.0.1:{server.server_port}", [], []
        server.user, server.tells_name = BOT, True
        said = {"a": "```\nimport other\n```", "b": "<!-- bugrepro triage -->"}
        said["reporter"] = "```python\nimport toy\ntoy.double(size)\n```"
        server.comments = [
            {"id": at, "user": {"login": name}, "body": said[name]} for at, name in enumerate(said)
        ]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("GITHUB_API_URL", server.url)
        monkeypatch.setenv("GITHUB_SERVER_URL", "https://tracker.test")
        monkeypatch.delenv("GITHUB_GRAPHQL_URL", raising=False)
        monkeypatch.setenv("GH_TOKEN", "secret")
        yield server
        server.shutdown()


def test_an_issue_is_read_with_its_reporters_comments(repro, api):
    api.limits.append({"Retry-After": "1"})
    found = repro("triage", ADDRESS, "--dry-run").results["triage"]
    assert (found["package"], found["bad"]) == ("toy", "1.0") and "other" not in found["script"]


def test_one_comment_is_made_and_then_updated(repro, api):
    assert repro("triage", ADDRESS, "--backend=local", "--json=found.json").code == 125
    for _ in range(2):
        assert main(["comment", "found.json", ADDRESS]) == 0
    writes = [method for method, path, _ in api.calls if method != "GET" and path != "/graphql"]
    assert writes == ["POST", "PATCH"]
    assert len(api.comments) == 4 and api.comments[1]["body"] == "<!-- bugrepro triage -->"
    assert api.comments[3]["body"].startswith("The code in this report cannot run as given.")
    assert {call[2] for call in api.calls} == {"Bearer secret"}


def post(status, *, complete=True, verdict="", **more):
    triage = status and TriageInfo(Status(status), verdict=verdict)
    results = Results(command="triage", complete=complete, triage=triage, **more)
    Path("found.json").write_bytes(to_json(results))
    assert main(["comment", "found.json", ADDRESS]) == 0


LOST_RUN = [Cell("report", "bug.py", Verdict.UNTESTABLE, transient=True)]


@pytest.mark.parametrize(
    ("earlier", "status", "more", "replaces"),
    [
        ("fixed", None, {"complete": False}, False),
        ("fixed", None, {"error": "no index"}, False),
        ("fixed", None, {}, False),
        ("fixed", "untestable", {}, False),
        ("fixed", "observed", {"complete": False}, False),
        ("fixed", "observed", {"cells": LOST_RUN}, False),
        ("fixed", "not-reproduced", {"complete": False}, False),
        ("fixed", "fixed", {"complete": False}, False),
        ("incomplete", "untestable", {"complete": False}, False),
        ("untestable", "untestable", {"cells": LOST_RUN}, False),
        ("fixed", "fixed", {}, True),
        ("fixed", "not-reproduced", {}, True),
        ("incomplete", "confirmed", {"complete": False}, True),
        ("untestable", "observed", {}, True),
        (None, "untestable", {"complete": False}, True),
    ],
)
def test_a_run_that_got_less_far_replaces_nothing(api, earlier, status, more, replaces):
    post(earlier, verdict="Earlier.")
    before = api.comments[-1]["body"]
    post(status, verdict="Later.", **more)
    assert len(api.comments) == 4 and (api.comments[-1]["body"] != before) is replaces


def test_a_comment_that_does_not_tell_its_status_counts_as_an_answer(api):
    api.comments.append({"id": 3, "user": BOT, "body": (text := "Yes.\n<!-- bugrepro triage -->")})
    post("untestable", complete=False)
    assert [each["body"] for each in api.comments[3:]] == [text]


@pytest.mark.slow
def test_an_outage_leaves_the_answer(repro, api, index):
    index.publish("toy", "1.0", toy.BROKEN)
    api.comments[2]["body"] = "```python\nimport toy\ntoy.double(3)\n```"
    bodies = []
    for fault in (None, lambda request: request.answer(503) or True):
        index.fault = fault
        repro("triage", ADDRESS, "--backend=local", "--fresh", "--json=found.json")
        assert main(["comment", "found.json", ADDRESS]) == 0
        bodies.append([each["body"] for each in api.comments[3:]])
    assert bodies[0] == bodies[1] and "cannot double 3" in bodies[0][0]


@pytest.mark.parametrize("tells_name", [True, False])
def test_an_app_finds_its_own_comment(api, tells_name):
    api.user, api.tells_name = {"login": "helper[bot]"}, tells_name
    if tells_name:
        api.comments[1]["user"] = {"login": "translator[bot]"}
    post("confirmed", verdict="Earlier.")
    post("fixed", verdict="Later.")
    assert len(api.comments) == 4 and api.comments[3]["body"].startswith("Later.")


def test_its_own_comment_is_no_part_of_the_report(repro, api):
    text = "```python\nimport toy\ntoy.halve(1)\n```\n<!-- bugrepro triage -->\n"
    api.comments.append({"id": 3, "user": {"login": "reporter"}, "body": text})
    assert "halve" not in repro("triage", ADDRESS, "--dry-run").results["triage"]["script"]


@pytest.mark.parametrize("owner", ["acme", "former"])
def test_netrc_does_not_replace_the_token(repro, api, tmp_path, monkeypatch, owner):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password other\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert repro("triage", ADDRESS.replace("acme", owner), "--dry-run").code == 0
    assert {call[2] for call in api.calls} == {"Bearer secret"}


@pytest.mark.parametrize(
    ("sender", "trigger", "allowed"),
    [
        ({"login": "maintain"}, "comment", True),
        ({"login": "triage"}, "label", True),
        ({"login": "read"}, "comment", False),
        ({"login": "read"}, "label", False),  # as an issue form adds it
        ({"login": "sorter[bot]", "type": "Bot"}, "label", True),
        ({"login": "echo[bot]", "type": "Bot"}, "comment", False),
    ],
)
def test_the_action_reads_later_comments_if_a_maintainer_asks(
    repro, api, tmp_path, sender, trigger, allowed
):
    step = re.search(r"(?s)id: read\n.*?run: \|\n(.*?)\n    - ", (ROOT / "action.yml").read_text())
    (tmp_path / "bugrepro").symlink_to(sys.prefix)
    event = {"issue": {"html_url": ADDRESS}, "sender": sender, trigger: {}}
    (tmp_path / "event.json").write_text(json.dumps(event))
    runner = {"RUNNER_TEMP": tmp_path, "GITHUB_EVENT_PATH": "event.json", "GITHUB_OUTPUT": "said"}
    subprocess.run(["bash", "-ec", textwrap.dedent(step[1])], env=os.environ | runner, check=True)
    assert (tmp_path / "said").read_text() == f"allowed={json.dumps(allowed)}\n"
    assert (tmp_path / "issue.json").exists() is allowed
    if allowed:
        script = repro("triage", "issue.json", "--dry-run").results["triage"]["script"]
        assert "toy.double(size)" in script and "other" not in script


def test_a_long_rate_limit_is_said(repro, api):
    api.limits.append({"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "9999999999"})
    ran = repro("triage", ADDRESS, "--dry-run")
    assert ran.code == 125 and "rate limit" in ran.err


@pytest.mark.parametrize(
    "path", ["/acme/toy/pull/7", "/acme/../issues/7", ".other.test/a/b/issues/7"]
)
def test_another_address_is_not_asked(repro, api, path):
    assert repro("triage", f"https://tracker.test{path}", "--dry-run").code == 2
    assert not api.calls


@pytest.mark.slow
def test_the_workflows_pass_actionlint(tmp_path):
    """In a repository that has the action, so that its inputs are checked too."""
    folder = platformdirs.user_cache_path("bugrepro-tests", ensure_exists=True)
    actionlint = Interpreters(folder, "conda-forge", unreported).program("actionlint", "actionlint")
    for name in (".git", ".github/workflows"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "action.yml").write_text((ROOT / "action.yml").read_text())
    for name in ("triage.yml", "latest.yml"):
        workflow = (ROOT / "docs" / name).read_text().replace("OWNER/bugrepro@main", "./")
        (tmp_path / ".github/workflows" / name).write_text(workflow)
    done = subprocess.run([actionlint], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
