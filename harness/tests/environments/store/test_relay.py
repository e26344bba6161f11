"""Bad replies that uv and pip would work around, by taking an older release."""

import json

import pytest

import toy

pytestmark = pytest.mark.slow

BOTH = "py2.py3-none-any"
PAGE = "application/vnd.pypi.simple.v1+json"
RIGHT = {"toy": "1.0", "dep": "2.0", "leaf": "2.0"}
EMPTY = json.dumps({"meta": {"api-version": "1.0"}, "name": "leaf", "files": []}).encode()
REPLIES = {
    "no page": ("/simple/leaf", 404),
    "forbidden": ("/simple/leaf", 403),
    "empty page": ("/simple/leaf", 200, EMPTY, PAGE),
    "half a page": ("/simple/leaf", 200, EMPTY[:30], PAGE),
    "login for a page": ("/simple/leaf", 200, b"<a href='/login'>Sign in</a>", "text/html"),
    "login for a wheel": ("/files/dep-2", 200, b"<a href='/login'>Sign in</a>", "text/html"),
    "another wheel": ("/files/dep-2", 200, toy.make_wheel("dep", "2.0", requires=["toy>9"])[1]),
}


@pytest.fixture(autouse=True)
def releases(index, monkeypatch):
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    index.publish("leaf", "1.0", tag=BOTH)
    index.publish("leaf", "2.0", tag=BOTH)
    index.publish("dep", "1.0", tag=BOTH)
    index.publish("dep", "2.0", tag=BOTH, requires=["leaf>=2"])
    index.publish("toy", "1.0", toy.BROKEN, tag=BOTH, requires=["dep"])


@pytest.mark.parametrize(
    ("python", "reply"),
    [*(("3.11", reply) for reply in REPLIES), ("2.7", "no page"), ("2.7", "login for a wheel")],
)
def test_a_bad_reply_gives_no_answer_and_is_not_kept(repro, index, make_case, python, reply):
    prefix, *answer = REPLIES[reply]
    index.fault = lambda h: h.path.startswith(prefix) and (h.answer(*answer) or True)
    ran = repro("run", case := make_case(toy.CASE.replace("3.11", python)))
    assert (ran.code, ran.cells[0]["transient"]) == (125, True)
    index.fault = None
    assert repro("run", case).cells[0]["packages"] == RIGHT


@pytest.mark.parametrize("requires", ['"toy==1.0"', '"toy==1.0", "dep>=2"'])
def test_a_resolution_goes_once_the_index_lists_what_it_hid(repro, index, make_case, requires):
    hidden = index.projects["leaf"].pop()
    case = make_case(toy.CASE.replace('"toy==1.0"', requires))
    assert repro("run", case).cells[0]["packages"] != RIGHT
    index.projects["leaf"].append(hidden)
    assert repro("run", case).cells[0]["packages"] == RIGHT


def test_a_package_that_stays_absent_is_a_lasting_conflict(repro, index, make_case):
    case = make_case(toy.CASE.replace('"toy==1.0"', '"toy==1.0", "absent"'))
    assert [repro("run", case).cells[0]["transient"] for _ in range(2)] == [True, False]


def test_a_stored_resolution_needs_no_index(repro, index, make_case):
    assert repro("run", case := make_case()).code == 0
    index.fault = lambda handler: handler.answer(500) or True
    assert repro("run", case).code == 0
    index.fault = None
    repro("run", case)
    index.requests.clear()
    assert repro("run", case).code == 0 and not index.requests


def test_a_mirror_from_pips_settings_is_named(repro, index, make_case, monkeypatch):
    for name in ("REPRO_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIP_INDEX_URL", index.url)
    index.upload_times = False
    ran = repro("run", make_case())
    name = f"the index {index.url} (from PIP_INDEX_URL)"
    assert f"using {name}" in ran.err and f"{name} gives no upload times" in ran.cells[0]["detail"]
