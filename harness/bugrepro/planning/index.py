"""The files that the package index and --find-links offer."""

import datetime
import os
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name

from bugrepro.errors import Fault
from bugrepro.files import digest, file_sha256
from bugrepro.records import Records
from bugrepro.settings import Settings, redact

if TYPE_CHECKING:
    import requests

PAGE_SECONDS = 3600


@dataclass(frozen=True)
class File:
    name: str
    url: str  # or a path, from --find-links
    sha256: str | None = None
    uploaded: datetime.datetime | None = None
    requires_python: str | None = None
    yanked: bool = False
    local: bool = False
    size: int | None = None


class Index:
    def __init__(self, settings: Settings, note: Callable[[str], None]) -> None:
        self._settings = settings
        self._note = note
        self._pages = Records(settings.root / "index", list[File])
        self._seen: dict[str, list[File]] = {}
        self._asked: set[str] = set()
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def files(self, package: str) -> list[File]:
        with self._locks[package]:
            if package not in self._seen:
                self._seen[package] = self._page(package) + self._local(package)
            return self._seen[package]

    def refresh(self, package: str) -> None:
        """Asks the index itself, once for each command. Raises Fault if it does not answer."""
        with self._locks[package]:
            if package not in self._asked:
                self._seen[package] = self._ask(package) + self._local(package)

    def identity(self) -> str:
        """Changes whenever what can be resolved may have."""
        local = [(str(p), p.stat().st_size, p.stat().st_mtime_ns) for p in self._local_paths()]
        return digest(redact(self._settings.index_url or ""), local)

    def download(self, file: File, folder: Path) -> Path:
        import requests

        if file.local:
            return Path(file.url)
        path = folder / Path(file.name).name
        try:
            with self._session(file.url) as session, path.open("wb") as out:
                response = session.get(file.url, stream=True, timeout=_patience())
                response.raise_for_status()
                out.writelines(response.iter_content(1 << 20))
        except requests.RequestException as error:
            raise Fault(f"{file.name} could not be downloaded: {redact(str(error))}") from None
        if file.sha256 not in (None, file_sha256(path)):
            raise Fault(f"{file.name} does not have the hash that the index gives for it")
        return path

    def _page(self, package: str) -> list[File]:
        key = self._key(package)
        kept = None if self._settings.fresh else self._pages.get(key, max_age=PAGE_SECONDS)
        try:
            return kept or self._ask(package)
        except Fault as fault:
            if self._settings.fresh or not (stale := self._pages.get(key)):
                raise
            self._note(f"using an older list of releases, which may lack the newest: {fault}")
            return stale

    def _ask(self, package: str) -> list[File]:
        # Imported here because a warm run never needs them, and they are slow to load.
        import pypi_simple
        import requests

        address = redact(self._settings.index_url or pypi_simple.PYPI_SIMPLE_ENDPOINT)
        try:
            with pypi_simple.PyPISimple(address, session=self._session(address)) as client:
                listed = client.get_project_page(package, timeout=_patience()).packages
        except pypi_simple.NoSuchProjectError:
            listed = None
        except (
            requests.RequestException,
            pypi_simple.UnsupportedContentTypeError,
            pypi_simple.UnsupportedRepoVersionError,
            ValueError,
        ) as error:
            raise Fault(f"the index did not answer for {package}: {redact(str(error))}") from None
        files = [
            File(
                p.filename,
                redact(p.url),
                p.digests.get("sha256"),
                p.upload_time,
                p.requires_python,
                p.is_yanked,
                size=p.size,
            )
            for p in listed or []
            if p.package_type
        ]
        if listed is not None and not files:
            raise Fault(f"the index lists no files of {package}: is it a login page?")
        self._asked.add(package)
        self._pages.put(self._key(package), files)
        return files

    def _session(self, address: str) -> "requests.Session":
        import requests
        from urllib3.util import Retry

        session = requests.Session()
        retry = Retry(2, backoff_factor=0.3, status_forcelist=(429, 500, 502, 503, 504))
        adapter = requests.adapters.HTTPAdapter(
            max_retries=retry.new(respect_retry_after_header=False)
        )
        session.mount("http://", adapter)
        session.mount("https://", adapter)
        session.verify = os.environ.get("SSL_CERT_FILE") or True
        index = urlsplit(self._settings.index_url or "")
        if index.username and index.hostname == urlsplit(address).hostname:
            session.auth = (unquote(index.username), unquote(index.password or ""))
        return session

    def _key(self, package: str) -> str:
        return digest(redact(self._settings.index_url or ""), package)

    def _local_paths(self) -> list[Path]:
        return [
            p for folder in self._settings.find_links for p in sorted(Path(folder).glob("*.whl"))
        ]

    def _local(self, package: str) -> list[File]:
        paths = [
            p for p in self._local_paths() if canonicalize_name(p.name.split("-")[0]) == package
        ]
        return [File(path.name, str(path), local=True) for path in paths]


def _patience() -> int:
    """One setting for uv and for the harness."""
    seconds = os.environ.get("UV_HTTP_TIMEOUT", "")
    return int(seconds) if seconds.isdigit() else 30
