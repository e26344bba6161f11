"""Gives uv large wheels without their C++ headers, from the disk.

Headers are most of such a wheel's files. uv also unpacks a wheel twice as fast if it need not
hash it on the way, so the hash is checked here. Afterwards an empty file takes the wheel's place:
uv finds the unpacked files by its path, which is made from that hash.
"""

import contextlib
import csv
import io
import os
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bugrepro.environments.planning.index import File, Index
from bugrepro.environments.planning.locks import Lock, Locked
from bugrepro.environments.planning.releases import Listing
from bugrepro.environments.store.locking import locked
from bugrepro.support.errors import Untestable
from bugrepro.support.files import digest
from bugrepro.support.steps import ReportStep


@dataclass(frozen=True)
class TrimmedWheel:
    package: Locked
    source: File
    left_out: tuple[str, ...]  # folders, each ending in "/"
    root: Path

    @property
    def path(self) -> Path:
        return self.root / "trimmed" / digest(self.source.sha256, self.left_out) / self.source.name

    @property
    def is_unpacked(self) -> bool:
        return self.path.exists() and not self.path.stat().st_size

    @contextlib.contextmanager
    def claim(self, say: ReportStep, *, anew: bool = False) -> Iterator[bool]:
        """Yields True if the caller is to fetch and install it. Other builds wait meanwhile."""
        holder = f"another download of {self.package.name}"
        with locked(_lease(self.path.parent), say=say, holder=holder):
            if anew or not self.is_unpacked:
                try:
                    yield True
                finally:
                    _leave_empty(self.path.parent)
                return
        yield False

    def fetch(self, index: Index, say: ReportStep) -> None:
        size = self.source.size
        say(f"downloading {self.package.name}" + (f" ({size / 10**6:.0f} MB)" if size else ""))
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with (draft := self.path.with_name("draft")).open("w+b") as out:
            index.client.download(self.source, out)
        try:
            leave_out(draft, self.left_out)
        except zipfile.BadZipFile as error:
            raise Untestable(f"{self.source.name} is not a whole wheel: {error}") from None
        os.replace(draft, self.path)


def empty_abandoned_wheels(root: Path) -> None:
    """Those of builds that were killed."""
    for folder in root.glob("trimmed/*"):
        with locked(_lease(folder), wait=False) as is_free:
            if is_free:
                _leave_empty(folder)


def wheels_to_trim(
    lock: Lock, left_out: Mapping[str, Sequence[str]], listing: Listing, root: Path
) -> list[TrimmedWheel]:
    """Only where the lock and the index agree on one wheel. Any other is installed whole."""
    found = []
    for package in lock.packages:
        if package.name in left_out and not package.wheel:
            files = [each for each in listing(package.name) if each.sha256 in package.hashes]
            if len(files) == 1 and files[0].name.endswith(".whl") and "/" not in files[0].name:
                found.append(TrimmedWheel(package, files[0], tuple(left_out[package.name]), root))
    return found


def leave_out(wheel: Path, folders: tuple[str, ...]) -> None:
    """Takes their files off the wheel's two lists. The bytes stay, so this takes no time."""
    with zipfile.ZipFile(wheel, "a") as archive:
        names = archive.namelist()
        records = [n for n in names if n.count("/") == 1 and n.endswith(".dist-info/RECORD")]
        dropped = {name for name in names if name.startswith(folders) and not name.endswith(".py")}
        if not dropped or len(records) != 1:
            return
        rows = csv.reader(archive.read(records[0]).decode().splitlines())
        csv.writer(record := io.StringIO()).writerows(r for r in rows if r and r[0] not in dropped)
        for name in (*dropped, *records):
            del archive.NameToInfo[name]
        archive.filelist = list(archive.NameToInfo.values())
        archive.writestr(records[0], record.getvalue())


def _leave_empty(folder: Path) -> None:
    for file in folder.glob("*"):
        os.truncate(file, 0)


def _lease(folder: Path) -> Path:
    return folder.parent.with_name("leases") / f"trimmed-{folder.name}"
