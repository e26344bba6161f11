"""All requests to the index. A reply is checked, and asked for again if it is bad."""

import contextlib
import functools
import hashlib
import io
import re
import tarfile
import tempfile
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import IO, Any, TypeVar
from urllib.parse import SplitResult, unquote, urlsplit

import requests
import urllib3

from bugrepro.environments.planning.pages import HTML_TYPE, JSON_TYPE, File, Page, parse_page
from bugrepro.support import network
from bugrepro.support.cancellation import abandonable, check_cancelled, pause
from bugrepro.support.errors import TransientError, redact
from bugrepro.support.https import trusting_session
from bugrepro.support.settings import Settings

T = TypeVar("T")
_LONGEST_WAIT_SECONDS = 60
_BLOCK_BYTES = 256 * 1024
_ACCEPT = f"{JSON_TYPE}, {HTML_TYPE};q=0.2, text/html;q=0.01"
_BAD_REPLY = (requests.RequestException, urllib3.exceptions.HTTPError, ValueError)
_BAD_ARCHIVE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, NotImplementedError)
_making_session = threading.Lock()


@dataclass(frozen=True)
class Client:
    """Raises TransientError when no try gives a good reply."""

    settings: Settings

    def page(self, package: str, known: Page | None = None) -> Page:
        """It has no files if the index lacks the package."""
        address = f"{self._index_address().rstrip('/')}/{package}/"

        def ask() -> Page:
            response = self._request("GET", address, {"Accept": _ACCEPT})
            if response.status_code in (403, 404):
                return Page([], forbidden=response.status_code == 403)
            response.raise_for_status()
            checksum = hashlib.sha256(response.content).hexdigest()
            if known and known.checksum == checksum:
                return known
            kind = response.headers.get("Content-Type", "text/html")
            page = parse_page(package, response.content, kind, response.url)
            return replace(page, checksum=checksum)

        return _retried(ask, f"{self.settings.index_name} did not answer for {package}")

    def download(self, file: File, out: IO[bytes]) -> None:
        def ask() -> None:
            out.seek(0)
            out.truncate()
            sha256 = hashlib.sha256()
            with self._stream(file.url) as response:
                for block in response.raw.stream(_BLOCK_BYTES, decode_content=False):
                    check_cancelled()
                    sha256.update(block)
                    out.write(block)
            out.flush()
            if file.sha256 not in (None, sha256.hexdigest()):
                raise ValueError("it does not have the hash that the index gives for it")
            if not file.sha256 and not _is_whole_archive(file.name, out):
                raise ValueError("the reply is not a whole archive")

        _retried(ask, f"{file.name} could not be downloaded")

    def metadata(self, wheel: File) -> bytes:
        """Its METADATA, by the cheapest way that can be checked. Empty if it truly has none."""
        return abandonable(functools.partial(self._metadata, wheel))

    def _metadata(self, wheel: File) -> bytes:
        if wheel.metadata_sha256:
            with contextlib.suppress(*_BAD_REPLY):
                parts = urlsplit(wheel.url)
                address = parts._replace(path=f"{parts.path}.metadata").geturl()
                content = self._request("GET", address, {}).content
                if hashlib.sha256(content).hexdigest() == wheel.metadata_sha256:
                    return content
        return self._read(wheel, metadata_in)

    def read(self, wheel: File, take: Callable[[IO[bytes]], bytes]) -> bytes:
        """What `take` finds in the wheel, of which as little as possible is downloaded."""
        return abandonable(functools.partial(self._read, wheel, take))

    def _read(self, wheel: File, take: Callable[[IO[bytes]], bytes]) -> bytes:
        # A zip file has a checksum for each member, so a part of it can be trusted too.
        with contextlib.suppress(*_BAD_REPLY, *_BAD_ARCHIVE):
            size = wheel.size or self._size(wheel)
            if size > _BLOCK_BYTES:
                parts_of = _RemoteFile(size, functools.partial(self._range, wheel, size))
                if content := take(io.BufferedReader(parts_of, _BLOCK_BYTES)):
                    return content
        with self.scratch_file() as whole:
            self.download(wheel, whole)
            try:
                return take(whole)
            except _BAD_ARCHIVE:
                return b""

    def scratch_file(self) -> IO[bytes]:
        """In the cache, because the usual folder for temporary files may be held in memory."""
        self.settings.root.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryFile(dir=self.settings.root)

    def _size(self, file: File) -> int:
        return int(self._request("HEAD", file.url, {}).headers.get("Content-Length", 0))

    def _range(self, file: File, size: int, start: int, end: int) -> bytes:
        with self._stream(file.url, Range=f"bytes={start}-{end - 1}") as response:
            if response.headers.get("Content-Range") != f"bytes {start}-{end - 1}/{size}":
                raise ValueError("the server does not send parts of a file")
            if len(response.content) != end - start:
                raise ValueError("the reply is cut short")
            return response.content

    @contextlib.contextmanager
    def _stream(self, address: str, **headers: str) -> Iterator[requests.Response]:
        headers["Accept-Encoding"] = "identity"
        with self._request("GET", address, headers, stream=True) as response:
            response.raise_for_status()
            yield response

    def _request(
        self, method: str, address: str, headers: dict[str, str], *, stream: bool = False
    ) -> requests.Response:
        check_cancelled()
        login = self._login(urlsplit(address))
        with _making_session:
            session = trusting_session(network.certificates())
        return session.request(
            method,
            address,
            headers=headers,
            auth=requests.auth.HTTPBasicAuth(*login) if login else None,
            stream=stream,
            timeout=network.timeout_seconds(),
        )

    def _login(self, target: SplitResult) -> tuple[bytes, bytes] | None:
        """That of the index which serves the address: on its port, or else only on its host."""
        settings = self.settings
        known = (settings.index_url or "", *settings.extra_indexes, *settings.cpu_indexes.values())
        on_host = (each for each in map(urlsplit, known) if each.hostname == target.hostname)
        index = max(
            on_host,
            key=lambda each: (each.port == target.port, target.path.startswith(each.path)),
            default=None,
        )
        if not index or not (index.username or index.password):
            return None
        return unquote(index.username or "").encode(), unquote(index.password or "").encode()

    def _index_address(self) -> str:
        if self.settings.index_url:
            return redact(self.settings.index_url)
        from pypi_simple import PYPI_SIMPLE_ENDPOINT  # slow to load

        return PYPI_SIMPLE_ENDPOINT


class _RemoteFile(io.RawIOBase):
    """A file of which only the parts that are read get downloaded."""

    def __init__(self, size: int, fetch: Callable[[int, int], bytes]) -> None:
        self._size, self._fetch, self._position = size, fetch, 0
        # A wheel's list of members is at its end, and its METADATA usually just before that.
        self._tail_start = size - _BLOCK_BYTES
        self._tail = fetch(self._tail_start, size)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._position = (0, self._position, self._size)[whence] + offset
        return self._position

    def readinto(self, buffer: Any, /) -> int:
        start = self._position
        if start >= self._tail_start:
            data = self._tail[start - self._tail_start :][: len(buffer)]
        else:
            data = self._fetch(start, min(start + len(buffer), self._tail_start))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def _retried(ask: Callable[[], T], failure: str) -> T:
    tries = 0
    while True:
        try:
            # The time limit of a request is for a silence, so a slow reply could last for ever.
            return abandonable(ask)
        except _BAD_REPLY as error:
            reason = f"{failure}: {_cause_of(error)}"
            if "CERTIFICATE_VERIFY_FAILED" in reason:
                raise TransientError(f"{reason}. {network.CERTIFICATE_ADVICE}") from None
            wait = _wait_asked_for(error)
            if wait > _LONGEST_WAIT_SECONDS:
                raise TransientError(f"{reason}. It asks for a pause of {wait:.0f} s") from None
            if (tries := tries + 1) > network.retries():
                raise TransientError(reason) from None
        except OSError as error:
            raise TransientError(f"{failure}: the cache cannot be used: {error}") from None
        pause(max(wait, 0.2 * tries))


def _cause_of(error: BaseException) -> str:
    """Without the address. An index may send us on to a private one, with a signature in it."""
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"HTTP {error.response.status_code} {error.response.reason}"
    lead = "through the proxy, " if isinstance(error, requests.exceptions.ProxyError) else ""
    while isinstance(error, requests.RequestException | urllib3.exceptions.HTTPError):
        if not (cause := error.__cause__ or error.__context__):
            break
        error = cause
    return lead + redact(str(error))


def _wait_asked_for(error: Exception) -> float:
    response = error.response if isinstance(error, requests.HTTPError) else None
    if response is None or "Retry-After" not in response.headers:
        return 0
    try:
        return urllib3.Retry().parse_retry_after(response.headers["Retry-After"])
    except urllib3.exceptions.InvalidHeader:
        return 0


def metadata_in(wheel: IO[bytes]) -> bytes:
    with zipfile.ZipFile(wheel) as archive:
        names = [n for n in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", n)]
        return archive.read(names[0]) if len(names) == 1 else b""


def _is_whole_archive(name: str, content: IO[bytes]) -> bool:
    """For a file that the index gives no SHA-256 for."""
    content.seek(0)
    try:
        if name.endswith((".whl", ".zip")):
            with zipfile.ZipFile(content) as archive:
                return archive.testzip() is None
        with tarfile.open(fileobj=content) as source:
            return bool(source.getmembers())
    except _BAD_ARCHIVE:
        return False
