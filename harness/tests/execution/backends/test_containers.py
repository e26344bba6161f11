"""Containers on a real engine: over TLS, and of another platform."""

import contextlib
import hashlib
import io
import json
import os
import select
import socket
import socketserver
import ssl
import subprocess
import tarfile
import threading

import certifi
import pytest

from bugrepro.execution.backends.containers import Container, DockerEngine
from bugrepro.support.cancellation import stoppable
from bugrepro.support.errors import NoAnswer, TransientError

IMAGE = os.environ.get("REPRO_TEST_IMAGE", "debian:bookworm-slim")
pytestmark = [pytest.mark.slow, pytest.mark.docker, pytest.mark.xdist_group("docker")]


@pytest.fixture
def engine():
    try:
        return DockerEngine(print)
    except NoAnswer as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


class TlsProxy(socketserver.BaseRequestHandler):
    """Like an engine, it goes on answering once the client has stopped writing."""

    def handle(self):
        incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        tls = self.server.context.wrap_bio(incoming, outgoing, server_side=True)
        with socket.socket(socket.AF_UNIX) as engine, contextlib.suppress(OSError):
            engine.connect(self.server.engine_path)
            ends = [self.request, engine]
            while True:
                if select.select(ends, [], [])[0][-1] is engine:
                    if not (data := engine.recv(65536)):
                        return
                    tls.write(data)
                elif data := self.request.recv(65536):
                    incoming.write(data)
                    with contextlib.suppress(ssl.SSLWantReadError):
                        while plain := tls.read(65536):
                            engine.sendall(plain)
                else:
                    ends.remove(self.request)
                    engine.shutdown(socket.SHUT_WR)
                self.request.sendall(outgoing.read())


@pytest.fixture
def over_tls(engine, tmp_path, monkeypatch):
    """One new certificate serves as the authority's, the proxy's and the client's."""
    if "unix://" not in engine.address:
        pytest.skip("the engine is not on a Unix socket")
    command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=toy "
        "-addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "ca.pem").write_bytes((tmp_path / "cert.pem").read_bytes())
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), TlsProxy) as server:
        server.daemon_threads, server.engine_path = True, engine.address.partition("://")[2]
        server.context = ssl.create_default_context(
            ssl.Purpose.CLIENT_AUTH, cafile=tmp_path / "ca.pem"
        )
        server.context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
        server.context.verify_mode = ssl.CERT_REQUIRED
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{server.server_address[1]}")
        monkeypatch.setenv("DOCKER_TLS_VERIFY", "1")
        monkeypatch.setenv("DOCKER_CERT_PATH", str(tmp_path))
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", certifi.where())
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path
        server.shutdown()


def test_a_container_answers_over_tls(over_tls):
    command = ["sh", "-c", 'read line; echo "$line"; echo oops >&2; wc -c']
    container = Container(DockerEngine(print), IMAGE, {"network_mode": "none"}, entrypoint=command)
    with contextlib.closing(container), stoppable(container.hang_up, after=300) as hung:
        container.start()
        container.send(b"hello\n")
        assert container.receive() == b"hello\n" and not hung.is_set()
        container.send(b"x" * 3_000_000)
        container.end_input()
        assert container.receive() == b"3000000\n"
        assert (container.receive(), container.close()) == (b"", "oops\n")


def test_a_certificate_that_is_not_trusted_is_named(over_tls):
    (over_tls / "ca.pem").unlink()
    (over_tls / "ca.pem").symlink_to(certifi.where())
    with pytest.raises(NoAnswer, match="certificate verify failed.* ca.pem"):
        DockerEngine(print)


def archive_of(files):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def test_an_arm64_image_is_not_used(engine, index):
    name = f"{index.url.split('/')[2]}/toy:1"  # the toy index is a registry with no images
    layer = archive_of({"file": b""})
    layers = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}
    config = {"os": "linux", "architecture": "arm64", "rootfs": layers, "config": {}}
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
    texts = {"config.json": config, "manifest.json": manifest}
    files = {"layer.tar": layer, **{k: json.dumps(v).encode() for k, v in texts.items()}}
    list(engine.api.load_image(archive_of(files)))
    try:
        with pytest.raises(TransientError, match="only for linux/arm64.* could not be pulled"):
            engine.image_id(name)
    finally:
        engine.api.remove_image(name)
