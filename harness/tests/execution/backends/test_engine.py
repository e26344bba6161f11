"""Finding an engine, and what is asked of it. The engine here is a mock on loopback."""

import hashlib
import json
import os
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bugrepro.execution.backends.containers import DockerEngine
from bugrepro.execution.backends.docker import DockerBackend
from bugrepro.support.errors import NoAnswer, TransientError, UsageError
from bugrepro.support.settings import Settings


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        mock, path = self.server, self.path.partition("?")[0]
        if "/images/" in path and not mock.architecture:
            self.answer(404, {"message": "No such image"})
        elif "/images/" in path:
            image = {"Id": mock.architecture, "Os": "linux", "Architecture": mock.architecture}
            self.answer(200, image)
        else:
            answers = {
                "version": {"ApiVersion": "1.41"},
                "networks": [{"Name": "bridge"}],
                "info": {"OperatingSystem": mock.system},
            }
            self.answer(200, answers.get(path.split("/")[-1], []))

    def do_POST(self):
        mock = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if "/containers/create" in self.path:
            mock.created = json.loads(body) | {"path": self.path}
            self.answer(500, {"message": "a mock runs nothing"})
        elif mock.pull_error:
            self.answer(200, {"status": "Pulling"}, {"errorDetail": {"message": mock.pull_error}})
        else:
            mock.architecture = "amd64" if "platform=linux%2Famd64" in self.path else "arm64"
            self.answer(200, {"status": "Pulled"})

    def answer(self, status, *parts):
        self.send_response(status)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for data in [*(json.dumps(part).encode() for part in parts), b""]:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass


@pytest.fixture
def mock(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith("DOCKER_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.architecture, server.pull_error, server.system = "amd64", None, "Debian"
    server.address = f"tcp://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("DOCKER_HOST", server.address)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def container_that_installs(mock, **settings):
    backend = DockerBackend(Settings(cache=os.environ["HOME"], **settings), print)
    with pytest.raises(TransientError, match="a mock runs nothing"), backend.store(print):
        pass
    return mock.created


@pytest.mark.parametrize("here", [None, "arm64", "amd64"])
def test_images_and_containers_are_for_amd64(mock, here):
    mock.architecture = here
    created = container_that_installs(mock)
    assert created["Image"] == "amd64" and "platform=linux%2Famd64" in created["path"]


@pytest.mark.parametrize(("here", "said"), [(None, "slim"), ("arm64", "only for linux/arm64.*")])
def test_a_pull_that_fails_midway_says_why(mock, here, said):
    mock.architecture, mock.pull_error = here, "rate limit reached"
    with pytest.raises(TransientError, match=rf"{said} could not be pulled \(rate limit reached\)"):
        DockerEngine(print).image_id("toy:slim")


@pytest.mark.parametrize(
    ("name", "proxy", "network"),
    [
        ("HTTPS_PROXY", "http://me:secret@127.0.0.1:3128", "host"),
        ("http_proxy", "localhost:3128", "host"),
        ("ALL_PROXY", "socks5://[::1]:1080", "host"),
        ("HTTPS_PROXY", "http://proxy.invalid:3128", "bridge"),
    ],
)
def test_a_proxy_on_loopback_needs_the_hosts_network(mock, monkeypatch, name, proxy, network):
    monkeypatch.setenv(name, proxy)
    assert container_that_installs(mock)["HostConfig"]["NetworkMode"] == network


@pytest.mark.parametrize(("system", "network"), [("Debian", "bridge"), ("Docker Desktop", None)])
def test_a_proxy_that_cannot_be_reached_is_refused(mock, monkeypatch, system, network):
    mock.system = system
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:3128")
    with pytest.raises(UsageError, match="HTTPS_PROXY: .* loopback"):
        container_that_installs(mock, network=network)


def test_a_context_is_followed_or_refused(mock, monkeypatch, tmp_path):
    folder = tmp_path / ".docker/contexts/meta" / hashlib.sha256(b"mine").hexdigest()
    folder.mkdir(parents=True)
    endpoints = {"docker": {"Host": mock.address, "SkipTLSVerify": False}}
    context = {"Name": "mine", "Metadata": {}, "Endpoints": endpoints}
    (folder / "meta.json").write_text(json.dumps(context))
    (tmp_path / ".docker/config.json").write_text('{"currentContext": "mine"}')
    monkeypatch.delenv("DOCKER_HOST")
    assert DockerEngine(print).image_id("toy") == "amd64"
    monkeypatch.setenv("DOCKER_CONTEXT", "mien")
    with pytest.raises(NoAnswer, match="no Docker context 'mien'"):
        DockerEngine(print)


@pytest.mark.parametrize(
    ("variables", "reason"),
    [
        ({"DOCKER_HOST": "ssh://me@127.0.0.1:{port}"}, r"docker\[ssh\]|ssh logs in"),
        ({"DOCKER_HOST": "ftp://127.0.0.1:{port}"}, "Invalid bind address protocol"),
        ({"DOCKER_TLS_VERIFY": "1"}, "key.pem in DOCKER_CERT_PATH"),
    ],
)
def test_a_wrong_setting_is_named(mock, monkeypatch, variables, reason):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(port=mock.server_port))
    with pytest.raises(NoAnswer, match=reason):
        DockerEngine(print)


def test_a_forbidden_socket_is_named(mock, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)  # the path of a socket must be short
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("s")
        os.chmod("s", 0)
        monkeypatch.setenv("DOCKER_HOST", "unix:///proc/self/cwd/s")
        user = os.geteuid()
        os.seteuid(user or 65534)  # nothing is forbidden to root
        try:
            with pytest.raises(NoAnswer, match="Permission denied.* group that owns the socket"):
                DockerEngine(print)
        finally:
            os.seteuid(user)


def test_windows_is_sent_to_wsl(mock, monkeypatch):
    with monkeypatch.context() as inside, pytest.raises(NoAnswer, match="WSL"):
        inside.setattr(sys, "platform", "win32")
        DockerEngine(print)
