"""A comment tells nothing of the machine, and the JSON that it is made from is enough for that."""

import json
import os
import tempfile
from pathlib import Path

import pytest

from bugrepro.results.formats import read_results
from bugrepro.results.model import Results, TriageInfo
from bugrepro.results.privacy import Private, without_private
from bugrepro.results.text.summary import to_markdown
from toy import BROKEN, WORKING

PRIVATE = Private(
    addresses=["https://me:pa%24sword@pkg.corp:8443/0123456789abcdef/simple/", "gate.corp:3128"],
    paths=["/home/ann lee", "/data/cache", "/"],
    secrets=["ghp_secret", ""],
)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("at https://me:x@PKG.corp:8443/other/a.whl?sig=1.", "at <address>."),
        ("(host='gate.corp') or gate.corp:3128", "(host='<address>') or <address>"),
        ("url: /0123456789abcdef/simple/toy/ (why)", "url: <address> (why)"),
        ("pa$sword ghp_secret bWU6cGEkc3dvcmQ=", "<secret> <secret> <secret>"),
        ('File "/data/cache/e/lib/python3.11/site-packages/toy/a.py"', 'File "toy/a.py"'),
        ("['/data/cache/e/lib/python3.11/site-packages']", "['<path>']"),
        ("-I/home/ann lee/client, 'a\\n/home/an", "-I<path>, 'a\\n<path>"),
        ("file:///data/wheels/toy-1.0.whl: bad", "file://<path>/toy-1.0.whl: bad"),
        ("no '/home/bob/rows.csv'", "no '/home/bob/rows.csv'"),
        (
            "3 / 4, /database, https://a.test/home/x, me",
            "3 / 4, /database, https://a.test/home/x, me",
        ),
    ],
)
def test_what_is_hidden_and_what_stays(text, shown):
    triage = TriageInfo(script="open('/home/bob/rows.csv')", remarks=(text,))
    cleaned = without_private(Results(triage=triage, error=text), PRIVATE)
    assert (cleaned.error, cleaned.triage.remarks) == (shown, (shown,))
    assert cleaned.triage.script == triage.script


def comment_of(triage, text, releases, *flags):
    triage(text, releases, "--json=found.json", "--markdown=comment.md", *flags)
    comment = Path("comment.md").read_text()
    assert comment == to_markdown(read_results(Path("found.json")))
    return comment.replace("&#8203;", "").replace("\\", "")


@pytest.fixture
def triage(repro, index):
    def run(text, releases, *flags):
        for version, code in releases.items():
            index.publish("toy", version, code, python="==3.11.*")
        Path("report.md").write_text(text)
        return repro("triage", "report.md", *flags)

    return run


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["sandbox", "local"])
def test_what_a_script_prints_has_no_path_but_its_own(triage, cache, backend):
    own = f"{Path.home()}/my/lib/python3.9/rows.csv"
    code = f"import os, sys, toy\nprint(toy.__file__, sys.prefix, os.getcwd(), {own!r})"
    comment = comment_of(
        triage,
        f"toy 1.0. Is this right?\n```python\n{code}\n```",
        {"1.0": WORKING},
        "--backend",
        backend,
    )
    assert f"toy/__init__.py <path> <path> {own}" in comment and code in comment
    assert str(cache) not in comment and tempfile.gettempdir() not in comment


@pytest.mark.slow
def test_the_folder_of_a_new_case_is_told_only_to_the_user(triage, tmp_path):
    text = "toy 1.0\n```python\nimport toy\ntoy.double(3)\n```\nIt fails."
    comment = comment_of(triage, text, {"1.0": BROKEN}, "--case", tmp_path / "for-client")
    assert "cannot double" in comment and "for-client" not in comment
    assert read_results(Path("found.json")).new_case.folder == str(tmp_path / "for-client")


@pytest.mark.parametrize("failing", ["page", "redirected file"])
def test_a_fault_tells_no_address(triage, index, other_index, monkeypatch, failing):
    def fault(request):
        if failing == "page":
            request.answer(503)
        elif request.path.startswith("/files/"):
            elsewhere = other_index.url.replace("127.0.0.1", "localhost")
            request.answer(302, headers=[("Location", f"{elsewhere}?signature=private")])
        return failing == "page" or request.path.startswith("/files/")

    index.fault = fault
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    monkeypatch.setenv("REPRO_INDEX_URL", index.url.replace("://", "://me:hunter22@"))
    text = "toy 1.0\n```python\nimport toy\ntoy.double(3)\n```\nIt fails."
    comment = comment_of(triage, text, {"1.0": BROKEN}, "--backend=local", "--package=toy")
    assert ("503" if failing == "page" else "404") in comment
    for word in ("127.0.0.1", "localhost", "hunter22", "signature", os.getcwd()):
        assert word not in comment
    found = json.loads(Path("found.json").read_text())
    assert (found["complete"], found["triage"]["stopped"]) == (False, "fault")
    assert not found["triage"]["questions"]
