"""Reads a package's page of the index, in JSON or HTML. No I/O."""

import datetime
from dataclasses import dataclass
from urllib.parse import urljoin

import msgspec
from packaging.utils import canonicalize_name

from bugrepro.support.errors import redact

JSON_TYPE = "application/vnd.pypi.simple.v1+json"
HTML_TYPE = "application/vnd.pypi.simple.v1+html"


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
    metadata_sha256: str | None = None  # of the METADATA that the index serves beside a wheel
    extra: bool = False  # from --extra-index-url

    @property
    def timeless(self) -> bool:
        """Whether it counts on any date, as the user's own files do if they have no upload time."""
        return not self.uploaded and (self.local or self.extra)


@dataclass(frozen=True)
class Page:
    files: list[File]
    checksum: str = ""  # of the reply, so that the same one is not parsed twice
    serial: int | None = None  # rises with every change to the package
    forbidden: bool = False  # HTTP 403, which is how some indexes say that they lack a package


class _JsonFile(msgspec.Struct, rename="kebab"):
    filename: str
    url: str
    hashes: dict[str, str] = {}
    upload_time: str | None = None
    requires_python: str | None = None
    yanked: bool | str | None = False
    size: int | None = None
    core_metadata: bool | dict[str, str] | None = None


class _JsonMeta(msgspec.Struct, rename={"version": "api-version", "serial": "_last-serial"}):
    version: str
    serial: int | str | None = None


# Not pypi_simple's own model, which takes seconds for a framework's dependencies.
class _JsonPage(msgspec.Struct):
    meta: _JsonMeta
    name: str
    files: list[_JsonFile]


def parse_page(package: str, body: bytes, content_type: str, url: str) -> Page:
    """Raises ValueError unless it is that package's page."""
    kind = content_type.partition(";")[0].strip().lower()
    if kind == JSON_TYPE:
        return _from_json(package, body, url)
    if kind in (HTML_TYPE, "text/html"):
        return _from_html(package, body, url, declared=kind == HTML_TYPE)
    raise ValueError(f"the reply is {kind}, not a list of files")


def _from_json(package: str, body: bytes, url: str) -> Page:
    try:
        page = msgspec.json.decode(body, type=_JsonPage, strict=False)
    except msgspec.DecodeError as error:
        raise ValueError(f"the reply is not a list of files ({error})") from None
    if page.meta.version.partition(".")[0] != "1":
        raise ValueError(f"version {page.meta.version} of the index API needs a newer bugrepro")
    if canonicalize_name(page.name) != package:
        raise ValueError(f"the reply is the page of {page.name}")
    files = [
        File(
            file.filename,
            _address(url, file.url),
            _sha256(file.hashes),
            _time(file.upload_time),
            file.requires_python,
            bool(file.yanked),
            size=file.size,
            metadata_sha256=_sha256(file.core_metadata),
        )
        for file in page.files
    ]
    serial = str(page.meta.serial)
    return Page(files, serial=int(serial) if serial.isdecimal() else None)


def _from_html(package: str, body: bytes, url: str, *, declared: bool) -> Page:
    import pypi_simple  # slow to load

    # An HTML parser accepts any part of a page.
    tags = body.lower()
    if tags.rfind(b"<") > tags.rfind(b">") or tags.rfind(b"<a ") > tags.rfind(b"</a"):
        raise ValueError("the page is cut short")
    try:
        page = pypi_simple.RepositoryPage.from_html(body, url)
    except pypi_simple.UnsupportedRepoVersionError as error:
        raise ValueError(str(error)) from None
    files = []
    for link in page.links:
        file = pypi_simple.DistributionPackage.from_link(link, package)
        if file.package_type:
            files.append(
                File(
                    file.filename,
                    redact(file.url),
                    _sha256(file.digests),
                    _time(link.get_str_attrib("data-upload-time")),
                    file.requires_python,
                    file.is_yanked,
                    metadata_sha256=_sha256(file.metadata_digests),
                )
            )
    if not (files or declared or page.repository_version or b"links for" in tags):
        raise ValueError("the page lists no files: is it a login page?")
    return Page(files)


def _address(page: str, link: str) -> str:
    whole = link if link.startswith(("https://", "http://")) else urljoin(page, link)
    return redact(whole.partition("#")[0])


def _sha256(hashes: object) -> str | None:
    value = hashes.get("sha256") if isinstance(hashes, dict) else None
    return value.lower() if value else None


def _time(text: str | None) -> datetime.datetime | None:
    try:
        found = datetime.datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return found if found.tzinfo else found.replace(tzinfo=datetime.UTC)
