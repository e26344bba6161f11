import json

import pytest

from bugrepro.environments.store.conda import install_prefix
from bugrepro.support.errors import TransientError, Unresolvable

PYTHON = {"name": "python", "version": "3.11.0", "build": "0", "build_number": 0, "depends": []}
LISTING = json.dumps({"packages": {"python-3.11.0-0.tar.bz2": PYTHON}}).encode()


@pytest.fixture
def install(index, tmp_path):
    def run(version, status=200, listing=LISTING):
        def answer(handler):
            return handler.path.endswith("/repodata.json") and not handler.answer(status, listing)

        index.fault = index.fault or answer
        channel = index.url.replace("simple/", "mirror")
        install_prefix([f"python {version}.*"], tmp_path / "prefix", "/prefix", channel)

    return run


@pytest.mark.parametrize(
    "reply", [(404, b""), (200, b"{}"), (200, b"<html>Sign in</html>"), (200, LISTING[:30])]
)
def test_a_bad_listing_is_a_fault(install, reply):
    with pytest.raises(TransientError, match="REPRO_CONDA_CHANNEL"):
        install("3.11", *reply)


def test_a_python_that_is_not_out_yet_is_a_conflict(install):
    with pytest.raises(Unresolvable, match="the newest there is 3.11.0"):
        install("3.12")


def test_it_logs_in_from_netrc_and_tries_again(install, index, tmp_path, monkeypatch):
    (netrc := tmp_path / "netrc").write_text("machine 127.0.0.1 login me password hunter2\n")
    monkeypatch.setenv("NETRC", str(netrc))
    monkeypatch.setenv("UV_HTTP_RETRIES", "1")
    logins = []
    index.fault = lambda h: logins.append(h.headers["Authorization"]) or h.answer(503) or True
    with pytest.raises(TransientError):
        install("3.11")
    assert all(logins) and len(index.requests) > len(set(index.requests))
