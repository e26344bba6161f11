"""What a report gets from an index that may be private."""

import json
import tomllib

import pytest

import bugrepro
from toy import BROKEN, WORKING

pytestmark = pytest.mark.slow

ERROR = "```\nValueError: cannot double 3\n```"
ISSUE = "https://github.com/toys/{}/issues/1"


def report(code="", before=""):
    return f"toy 1.0\n\n{before}\n\n```python\n{code}\nimport toy\ntoy.double(3)\n```\n\n{ERROR}"


def was_asked_for(index, name):
    return any(name in path for path in index.requests)


@pytest.fixture
def private(index, cache, monkeypatch):
    index.password = "user:word"
    monkeypatch.setenv("REPRO_INDEX_URL", index.url.replace("//", "//user:word@"))
    index.publish("secret", "1.0")
    index.publish("leaf", "1.0")
    for version in ("1.0", "2.0"):
        index.publish("dep", version, requires=["leaf", "secret; extra == 'more'"])
    return index


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (report("import secret"), WORKING),
        (report(before="pip install secret"), WORKING),
        (report(before="pip install dep[more]"), WORKING),
        (report('# /// script\n# dependencies = ["secret"]\n# ///'), WORKING),
        (report("__import__('sec' + 'ret')"), WORKING),
        (report(), "def double(n):\n    raise ImportError('run pip install secret')"),
        (report(before="pip install secret").replace(ERROR, "It fails."), BROKEN),
    ],
    ids=["import", "pip", "extra", "block", "missing", "asked for", "vague"],
)
def test_another_package_is_withheld_and_nobody_is_blamed(triage, private, text, code):
    private.publish("toy", "1.0", code, requires=["dep"])
    ran = triage(text, {}, "--package=toy")
    assert (ran.status, ran.triage["questions"]) == ("untestable", [])
    assert "--any-package" in ran.out
    assert not was_asked_for(private, "secret")


def test_a_list_of_versions_holds_only_dependencies(triage, private):
    private.publish("toy", "1.0", WORKING, requires=["dep"])
    ran = triage(report(before="```\ndep==1.0\nsecret==1.0\ntoy==1.0\n```"), {}, "--package=toy")
    assert {cell["packages"]["dep"] for cell in ran.cells} == {"1.0", "2.0"}
    assert not was_asked_for(private, "secret")


def test_dependencies_companions_and_the_users_packages_are_given(
    triage, private, profiles, wheel, tmp_path
):
    profiles(toy='[[companions]]\nrequires = "motor"')
    for name in ("motor", "passed"):
        private.publish(name, "1.0")
    private.publish("toy", "1.0", BROKEN, requires=["dep"])
    wheel("", name="linked")
    text = report("import leaf, motor, passed, linked", "pip install dep==1.0")
    ran = triage(text, {}, "--package=toy", "--requires=passed", f"--find-links={tmp_path}")
    assert (ran.status, ran.cells[0]["packages"]["dep"]) == ("confirmed", "1.0")
    assert "--any-package" not in ran.out + ran.err


def test_a_bug_that_shows_anyway_is_confirmed_until_any_package_gives_the_rest(
    triage, private, tmp_path
):
    ran = triage(report(before="pip install secret"), {"1.0": BROKEN}, "--package=toy")
    assert ran.status == "confirmed" and "--any-package" in ran.out
    assert "secret" not in ran.triage["header"]
    found = bugrepro.triage(tmp_path / "report.md", any_package=True)
    assert "secret" in found.cells[0].packages


@pytest.mark.parametrize(
    "way", ["address", "path", "query", "netrc", "extra", "netrc of another host"]
)
def test_what_makes_an_index_private(repro, index, other_index, monkeypatch, tmp_path, way):
    host = "127.0.0.1" if way == "netrc" else "elsewhere.invalid"
    (tmp_path / "netrc").write_text(f"machine {host} login user password word")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    flags = {
        "address": [f"--index-url={index.url.replace('//', '//token@')}"],
        "path": [f"--index-url={index.url.replace('/simple', '/0123456789abcdef/simple')}"],
        "query": [f"--index-url={index.url}?key=word"],
        "extra": [f"--extra-index-url={other_index.url}"],
    }
    (tmp_path / "report.md").write_text(report())
    ran = repro("triage", "report.md", "--dry-run", *flags.get(way, []))
    is_private = way != "netrc of another host"
    assert (ran.code, "--package" in ran.err) == (2 if is_private else 0, is_private)


def test_only_the_real_address_names_the_package(repro, private, tmp_path):
    body = f"{ISSUE.format('secret')}\n```python\nimport secret\nsecret.f()\n```"
    issue = json.dumps({"body": body, "url": ISSUE.format("toy")})
    for name, text in {"issue.json": issue, "forged.md": issue, "plain.md": body}.items():
        (tmp_path / name).write_text(text)
    assert repro("triage", "issue.json", "--dry-run").results["triage"]["package"] == "toy"
    for name in ("forged.md", "plain.md"):
        assert repro("triage", name).code == repro("new", "case", "--report", name).code == 2
    assert not private.requests


def test_a_draft_has_the_same_limits(repro, private, tmp_path):
    private.publish("toy", "1.0.0", BROKEN, requires=["dep"])
    (tmp_path / "report.md").write_text(
        report("import secret", "pip install dep[more]==1.0 leaf==1.0")
    )

    def requires(folder):
        case = tomllib.loads((tmp_path / folder / "case.toml").read_text())
        return case["pins"]["reported"]["requires"][1:]

    ran = repro("new", "limited", "--report=report.md", "--package=toy")
    assert requires("limited") == ["dep==1.0", "leaf==1.0"] and "--any-package" in ran.out
    assert not was_asked_for(private, "secret")
    repro("new", "whole", "--report=report.md", "--any-package")
    assert requires("whole") == ["secret", "dep[more]==1.0", "leaf==1.0"]
