"""The index as uv and pip see it: served on loopback, from replies that were checked.

Both take a missing page or unreadable metadata for a fact about a package, and move on to an
older release. uv also caches whatever it is sent. So neither talks to the index itself.
"""

import base64
import contextlib
import html
import io
import re
import secrets
import threading
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote, unquote, urlsplit

import msgspec
from packaging.utils import canonicalize_name

from bugrepro.environments.planning.index import Index
from bugrepro.environments.planning.pages import JSON_TYPE, File
from bugrepro.environments.planning.releases import Listing, no_upload_times
from bugrepro.environments.store.wheels import metadata_of
from bugrepro.support.cancellation import for_another_thread
from bugrepro.support.steps import ReportStep, unreported

# The relay tries again and keeps the clock, so its clients must outwait it.
CLIENT_TIMEOUT_SECONDS = 1800
_OTHER_SYSTEM = re.compile(r"-(win|macosx)[^-]*\.whl$|-musllinux_[^-.]*\.whl$|(aarch64|i686)\.whl$")
_PLAIN_NAME = re.compile(r"[A-Za-z0-9._-]+")
Substitute = Callable[[File], Path | None]  # the wheel on this disk to serve for a listed file
# By package. Each resolution and each build asks for the same long pages.
_last_pages: dict[str, tuple[list[File], bytes]] = {}


class Relay(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(
        self, index: Index, listing: Listing, say: ReportStep, substitute: Substitute
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.index, self.listing, self.say, self.substitute = index, listing, say, substitute
        self.errors: list[Exception] = []
        self._finish = for_another_thread(super().finish_request)
        # Other users of the machine must not reach a private index through it.
        password = secrets.token_hex(16)
        self.address = f"http://repro:{password}@127.0.0.1:{self.server_port}"
        self.authorization = "Basic " + base64.b64encode(f"repro:{password}".encode()).decode()

    def finish_request(self, request: Any, client_address: Any) -> None:
        self._finish(request, client_address)


@contextlib.contextmanager
def relay(
    index: Index,
    listing: Listing,
    say: ReportStep = unreported,
    substitute: Substitute = lambda _: None,
) -> Iterator[str]:
    """Yields its address. On leaving, raises the first fault, whatever the client made of it."""
    with Relay(index, listing, say, substitute) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.address
        finally:
            server.shutdown()
    if server.errors:
        raise server.errors[0]


def check_upload_times(index: Index, package: str, files: list[File]) -> None:
    if files and not any(file.uploaded or file.timeless for file in files):
        raise no_upload_times(index.name, package)


class _Handler(BaseHTTPRequestHandler):
    """Serves .../<package>/, .../<package>/<file> and .../<package>/<wheel>.metadata."""

    server: Relay

    def handle(self) -> None:
        # The client has what it needs and hangs up, or the command was interrupted.
        with contextlib.suppress(ConnectionError, KeyboardInterrupt):
            super().handle()

    def do_GET(self) -> None:
        given = (self.headers["Authorization"], self.headers["Proxy-Authorization"])
        if self.server.authorization not in given:
            self.send_error(HTTPStatus.UNAUTHORIZED)
            return
        folder, _, name = urlsplit(self.path).path.rpartition("/")
        package = canonicalize_name(unquote(folder.rpartition("/")[2]))
        with contextlib.ExitStack() as stack:
            try:
                found = self._find(package, unquote(name), stack)
            except Exception as error:
                self.server.errors.append(error)
                # No client tries again after this status, or takes it for an absent package.
                self.send_error(HTTPStatus.FAILED_DEPENDENCY)
                return
            if found:
                self._send(*found, "max-age=31536000, immutable" if name else "no-store")
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

    def _find(
        self, package: str, name: str, stack: contextlib.ExitStack
    ) -> tuple[IO[bytes], str] | None:
        files = self.server.listing(package)
        if not files:
            return None
        if not name and JSON_TYPE in self.headers.get("Accept", ""):
            return io.BytesIO(_json_page(package, files)), JSON_TYPE
        if not name:
            return io.BytesIO("".join(map(_link, files)).encode()), "text/html"
        wanted = name.removesuffix(".metadata")
        file = next((file for file in reversed(files) if file.name == wanted), None)
        if not file:
            return None
        client, kind = self.server.index.client, "application/octet-stream"
        here = self.server.substitute(file) or (Path(file.url) if file.local else None)
        if name != wanted:
            return io.BytesIO(metadata_of(here) if here else client.metadata(file)), kind
        if here:
            return stack.enter_context(here.open("rb")), kind
        if (file.size or 0) > 10**6:
            self.server.say(f"downloading {package} ({(file.size or 0) / 10**6:.0f} MB)")
        client.download(file, content := stack.enter_context(client.scratch_file()))
        return content, kind

    def _send(self, content: IO[bytes], kind: str, caching: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(content.seek(0, io.SEEK_END)))
        self.send_header("Cache-Control", caching)
        self.end_headers()
        content.seek(0)
        self.connection.sendfile(content)

    def log_message(self, format: str, *args: object) -> None:
        pass


def _without_other_systems(files: list[File]) -> list[File]:
    """They are most of a page. One of each release stays, so that uv can say what it lacks."""
    releases: set[str] = set()
    kept = []
    for file in files:
        release = file.name.split("-", 2)[1:2] if _OTHER_SYSTEM.search(file.name) else None
        if not (release and release[0] in releases):
            kept.append(file)
            releases.update(release or ())
    return kept


def _json_page(package: str, files: list[File]) -> bytes:
    listed, page = _last_pages.get(package, (None, b""))
    if listed != files:
        _last_pages[package] = files, (page := _encoded(package, files))
    return page


def _encoded(package: str, files: list[File]) -> bytes:
    entries = [
        {
            "filename": file.name,
            "url": _quoted(file.name),
            "hashes": {"sha256": file.sha256} if file.sha256 else {},
            "requires-python": file.requires_python,
            # uv takes a missing time, but not a null.
            **({"upload-time": file.uploaded} if file.uploaded else {}),
            **({"upload-time": "2000-01-01T00:00:00Z"} if file.timeless else {}),
            "yanked": file.yanked,
            "core-metadata": file.name.endswith(".whl"),
        }
        for file in _without_other_systems(files)
    ]
    return msgspec.json.encode({"meta": {"api-version": "1.0"}, "name": package, "files": entries})


def _quoted(name: str) -> str:
    """A page may list ten thousand files, and few of their names need it."""
    return name if _PLAIN_NAME.fullmatch(name) else quote(name)


def _link(file: File) -> str:
    python = f' data-requires-python="{html.escape(file.requires_python or "")}"'
    yanked = " data-yanked" if file.yanked else ""
    return f'<a href="{quote(file.name)}"{python}{yanked}>{html.escape(file.name)}</a>\n'
