import datetime
import random
import ssl
import subprocess

import pytest

import toy
from bugrepro.environments.planning.index import Index
from bugrepro.support.errors import TransientError
from bugrepro.support.settings import load_settings


@pytest.fixture
def command(cache, index, monkeypatch):
    """Makes the Index of a new command."""
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    index.publish("toy", "1.0")
    return lambda **flags: Index(load_settings(**flags), lambda _: None)


def answering(*arguments, **options):
    return lambda handler: handler.answer(*arguments, **options) or True


def test_an_older_list_is_marked_as_outdated(command, index):
    files = (first := command()).files("toy")
    index.fault = answering(500)
    assert (second := command()).files("toy") == files
    assert (first.outdated, second.outdated) == (set(), {"toy"})
    with pytest.raises(TransientError, match="500"):
        command(fresh=True).files("toy")


def test_a_list_that_only_shrinks_is_not_believed_at_once(command, index):
    index.publish("toy", "2.0")
    command().files("toy")
    index.projects["toy"].pop()
    with pytest.raises(TransientError, match="no longer lists toy-2.0.*--fresh"):
        command().current_files("toy")
    assert len(command(fresh=True).current_files("toy")) == 1
    index.projects["toy"].pop()
    index.publish("toy", "3.0")
    assert len(command().current_files("toy")) == 1


def test_retry_after_is_heeded(command, index, monkeypatch):
    monkeypatch.setenv("UV_HTTP_RETRIES", "1")
    index.fault = answering(429, headers=[("Retry-After", "3600")])
    with pytest.raises(TransientError, match="a pause of 3600 s"):
        command().files("toy")
    assert len(index.requests) == 1
    busy = answering(429, headers=[("Retry-After", "1")])
    index.fault = lambda handler: len(index.requests) == 2 and busy(handler)
    assert command().files("toy")


def test_a_token_needs_no_user(command, index):
    index.password = ":token"
    assert command(index_url=index.url.replace("//", "//:token@")).files("toy")


def test_an_empty_or_forbidden_project_has_no_files(command, index):
    index.projects["empty"] = []
    assert command().files("empty") == []
    index.fault = answering(200, b"<h1>Links for bare</h1>", "text/html")
    assert command().files("bare") == []
    index.fault = answering(403)
    assert command().files("absent") == []
    with pytest.raises(TransientError, match="403 Forbidden for absent.*login"):
        command().current_files("absent")


def test_html_gives_upload_times_unless_it_is_cut_short(command, index):
    link = b'<a href="/x" data-upload-time="2023-08-01T12:00:00Z">toy-1.0.tar.gz</a>'
    index.fault = answering(200, link + link[:30], "text/html")
    with pytest.raises(TransientError, match="cut short"):
        command().files("toy")
    index.fault = answering(200, link, "text/html")
    [file] = command().files("toy")
    assert file.uploaded == datetime.datetime(2023, 8, 1, 12, tzinfo=datetime.UTC)


def test_the_metadata_of_a_large_wheel_is_read_from_its_end(command, index):
    index.publish("large", "1.0", files={"large/weights": random.Random(0).randbytes(10**6)})
    [wheel], data = command().files("large"), index.files["large-1.0-py3-none-any.whl"]

    def only_parts(handler):
        start, end = map(int, handler.headers["Range"].removeprefix("bytes=").split("-"))
        part = ("Content-Range", f"bytes {start}-{end}/{len(data)}")
        return answering(206, data[start : end + 1], headers=[part])(handler)

    for index.fault in (None, only_parts):
        assert b"Name: large" in command().client.metadata(wheel)


@pytest.mark.parametrize("name", ["SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"])
def test_a_certificate_counts_from_any_variable(command, tmp_path, monkeypatch, request, name):
    (folder := tmp_path / "trusted").mkdir()
    key, certificate = tmp_path / "key.pem", folder / "own.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=toy -addext"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), "subjectAltName=IP:127.0.0.1", *files], check=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    request.addfinalizer((secure := toy.ToyIndex(context)).close)
    secure.publish("toy", "1.0")
    with pytest.raises(TransientError, match="SSL_CERT_FILE"):
        command(index_url=secure.url).files("toy")
    monkeypatch.setenv(name, str(folder if name == "SSL_CERT_DIR" else certificate))
    assert command(index_url=secure.url).files("toy")
    with pytest.raises(TransientError, match="(?i)hostname"):
        command(index_url=secure.url.replace("127.0.0.1", "localhost")).files("toy")
