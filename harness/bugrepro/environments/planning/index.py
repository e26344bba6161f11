"""The files that the package index and --find-links offer.

A page that is well formed may still lack files, and nothing in it shows that. So a page is
compared with the stored copy, or with a second reply, and is reused without asking only after
two commands have got the same files.
"""

import datetime
import functools
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.utils import canonicalize_name

from bugrepro.environments.planning.cpu_index import CpuIndex
from bugrepro.environments.planning.pages import File, Page
from bugrepro.support.cancellation import for_another_thread
from bugrepro.support.errors import TransientError, redact
from bugrepro.support.files import digest, file_sha256
from bugrepro.support.records import RecordCache
from bugrepro.support.settings import Settings, package_of_file

if TYPE_CHECKING:
    from bugrepro.environments.planning.client import Client

__all__ = ["PAGE_SECONDS", "File", "Index"]

PAGE_SECONDS = 3600
_OWN_SOURCES = (None, "--index-url", "REPRO_INDEX_URL")


@dataclass(frozen=True)
class _Copy:
    page: Page
    command_id: str  # of the command that last got it
    confirmed: bool  # an earlier command got the same files
    shorter_since: float | None = None  # when the index began to send fewer


class Index:
    def __init__(
        self, settings: Settings, note: Callable[[str], None], *, may_refuse: bool = False
    ) -> None:
        """With `may_refuse`, HTTP 403 is this index's usual way to say that it lacks a package."""
        self._may_refuse = may_refuse
        self.outdated: set[str] = set()  # packages for which an older list had to do
        self._settings = settings
        self._note = note
        self._stored = RecordCache(settings.root / "index", _Copy)
        self._copies: dict[str, _Copy] = {}
        self._of_this_command = _pages_of(settings.command_id, settings.cache)
        self._locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._hashes: dict[str, str] = {}
        self._noted: set[str] = set()
        self._unreachable = False
        self._extras = [self._other(each, "--extra-index-url") for each in settings.extra_indexes]
        self.cpu = CpuIndex(settings, functools.cache(self._cpu_listing))

    @property
    def name(self) -> str:
        return self._settings.index_name

    @property
    def client(self) -> "Client":
        # Imported here because a warm run never needs it, and it is slow to load.
        from bugrepro.environments.planning.client import Client

        return Client(self._settings)

    def files(self, package: str) -> list[File]:
        """From a recent copy or from the index. If that does not answer, from an older copy."""
        package = canonicalize_name(package)
        if self._settings.index_source not in _OWN_SOURCES and not self._may_refuse:
            self._note_once(f"using {self.name}")
        with self._locks[package]:
            if package not in self._copies:
                try:
                    self._copies[package] = self._recent(package) or self._ask(package)
                except TransientError as fault:
                    self._copies[package] = self._older(package, fault)
        copy = self._copies[package]
        files = self._remote(package)
        if copy.page.forbidden and not self._may_refuse:
            result = "--extra-index-url provides it" if files else "it counts as not having it"
            self._note_once(f"{self._refusal(package)}, so {result}")
        return files + self.local_files(package)

    def refresh(self, package: str) -> None:
        """Asks the index itself, once a command. Raises TransientError if it does not answer."""
        package = canonicalize_name(package)
        with self._locks[package]:
            copy = self._copies.get(package)
            if not copy or copy.command_id != self._settings.command_id:
                self._copies[package] = self._ask(package)
        for extra in self._extras if not self._copies[package].page.files else ():
            extra.refresh(package)

    def current_files(self, package: str) -> list[File]:
        """For a resolver, which would quietly work around whatever is missing."""
        self.refresh(package)
        self.check_absence(package)
        return self.files(package)

    def check_absence(self, package: str) -> None:
        """Raises TransientError if the package has no files, and the index may be at fault."""
        if self.files(package):
            return
        copy = self._copies[canonicalize_name(package)]
        if copy.page.forbidden:
            raise TransientError(
                f"{self._refusal(package)}: it lacks that package, or needs a login"
            )
        if not copy.confirmed:
            raise TransientError(
                f"{self.name} has no {package}. Check the name. "
                "If it is truly absent, run the command again to confirm that"
            )

    def file_counts(self) -> dict[str, int]:
        """How many files the index had of each package that was looked up."""
        return {package: len(self._remote(package)) for package in list(self._copies)}

    def hid_files(self, counts: Mapping[str, int], when: datetime.datetime) -> bool | None:
        """Whether it now lists more files from before `when` than it did then. None if unknown."""

        def hid(package: str) -> bool | None:
            with self._locks[package]:
                try:
                    if package not in self._copies:
                        copy = self._recent(package)
                        if not copy and self._unreachable:
                            return None
                        self._copies[package] = copy or self._ask(package)
                except TransientError:
                    self._unreachable = True  # or an offline run would wait for every page
                    return None
            try:
                files = self._remote(package)
            except TransientError:
                return None
            if len(files) > counts[package]:
                return sum(not f.uploaded or f.uploaded <= when for f in files) > counts[package]
            return None if package in self.outdated else False

        with ThreadPoolExecutor(8) as pool:
            answers = set(pool.map(for_another_thread(hid), counts))
        return True if True in answers else None if None in answers else False

    def identity(self) -> str:
        """Changes whenever what can be resolved may have."""
        local = [(str(p), p.stat().st_size, p.stat().st_mtime_ns) for p in self.local_paths()]
        others = sorted(map(redact, set(self._settings.cpu_indexes.values())))
        return digest(*self._settings.index_addresses, *others, local)

    def download(self, file: File, folder: Path) -> Path:
        if file.local:
            return Path(file.url)
        path = folder / Path(file.name).name
        with path.open("w+b") as out:
            self.client.download(file, out)
        return path

    def sha256_of(self, file: File) -> str:
        """A folder of wheels does not list it, and nor does every mirror."""
        if file.sha256:
            return file.sha256
        if file.url not in self._hashes:
            with tempfile.TemporaryDirectory() as folder:
                self._hashes[file.url] = file_sha256(self.download(file, Path(folder)))
        return self._hashes[file.url]

    def local_paths(self) -> list[Path]:
        """The wheels and source archives of --find-links."""
        paths = (p for folder in self._settings.find_links for p in sorted(Path(folder).glob("*")))
        return [path for path in paths if package_of_file(path.name)]

    def _remote(self, package: str) -> list[File]:
        """Old pages also list other projects' archives, such as toy-docs-1.0.tar.gz on toy's."""
        return [
            file
            for file in self._copies[package].page.files or self._extra(package)
            if file.name.endswith(".whl") or package_of_file(file.name) in (package, None)
        ]

    def _extra(self, package: str) -> list[File]:
        """Asked only for what the main index lacks, so that it can never shadow a package there."""
        for extra in self._extras:
            files = extra.files(package)
            self.outdated |= extra.outdated
            if files:
                return [replace(file, extra=True) for file in files]
        return []

    def _other(self, address: str, source: str) -> "Index":
        alone = replace(self._settings, index_url=address, index_source=source)
        alone = replace(alone, extra_indexes=(), cpu_indexes={}, find_links=())
        return Index(alone, self._note, may_refuse=True)

    def _cpu_listing(self, address: str) -> Callable[[str], list[File]]:
        source = "REPRO_CPU_INDEX" if self._settings.cpu_index else "a profile's cpu_index"
        return self._other(address, source).files

    def _recent(self, package: str) -> _Copy | None:
        copy = self._of_this_command.get(self._key(package))
        copy = copy or self._stored.get(self._key(package), max_age=PAGE_SECONDS)
        if not copy or copy.command_id == self._settings.command_id:
            return copy
        trusted = copy.confirmed and copy.page.files and not copy.shorter_since
        return copy if trusted and not self._settings.fresh else None

    def _older(self, package: str, fault: TransientError) -> _Copy:
        copy = None if self._settings.fresh else self._stored.get(self._key(package))
        if not copy or not copy.page.files:
            raise fault
        self.outdated.add(package)
        self._note(f"using an older list of releases, which may lack the newest: {fault}")
        return copy

    def _ask(self, package: str) -> _Copy:
        if known := self._of_this_command.get(self._key(package)):
            return known
        old = self._stored.get(self._key(package))
        if old and old.command_id == self._settings.command_id:
            return old
        page = self.client.page(package, old.page if old else None)
        if not (old and old.confirmed and page.files) or _lost(old.page, page):
            again = self.client.page(package, page)
            page = page if _lost(page, again) else again
        if old and _lost(old.page, page):
            self._check_removal(package, old, page)
        same = old is not None and not _lost(old.page, page) and not _lost(page, old.page)
        copy = _Copy(page, self._settings.command_id, confirmed=same)
        self._stored.put(self._key(package), copy)
        self._of_this_command[self._key(package)] = copy
        return copy

    def _check_removal(self, package: str, old: _Copy, page: Page) -> None:
        """Files do get deleted, but a shorter page is more often a fault."""
        since = old.shorter_since or time.time()
        later = page.serial and old.page.serial and page.serial > old.page.serial
        # An index of nightly builds drops old files as it adds new ones.
        changed = later or _lost(page, old.page)
        if self._settings.fresh or changed or time.time() - since > PAGE_SECONDS:
            return
        self._stored.put(self._key(package), replace(old, shorter_since=since))
        raise TransientError(
            f"{self.name} no longer lists {min(_lost(old.page, page))} as it did before. "
            "If it was truly removed, use --fresh, or try again in an hour"
        )

    def _refusal(self, package: str) -> str:
        return f"{self.name} answers 403 Forbidden for {package}"

    def _note_once(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            self._note(text)

    def _key(self, package: str) -> str:
        return digest(redact(self._settings.index_url or ""), package)

    def local_files(self, package: str) -> list[File]:
        paths = [path for path in self.local_paths() if package_of_file(path.name) == package]
        return [File(p.name, str(p), local=True, size=p.stat().st_size) for p in paths]


@functools.lru_cache(maxsize=2)
def _pages_of(command_id: str, cache: str) -> dict[str, _Copy]:
    """Each resolution and each build has an Index of its own, and decoding a page is slow."""
    return {}


def _lost(before: Page, after: Page) -> set[str]:
    """The files that are gone, or have lost their upload time."""
    if before is after:
        return set()
    dated = {file.name: bool(file.uploaded) for file in after.files}
    return {f.name for f in before.files if f.name not in dated or bool(f.uploaded) > dated[f.name]}
