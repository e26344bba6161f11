"""Keeps a record of the size of each part of the cache, and measures only what has changed.

Environments hard-link the files of downloads and of shared bytecode. Those count once, there.
"""

import contextlib
import os
import re
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from packaging.utils import canonicalize_name, canonicalize_version

from bugrepro.support.cancellation import check_cancelled
from bugrepro.support.records import RecordCache

ENVIRONMENTS, DOWNLOADS, WHEELS = "envs/", "downloads/archive-v", "wheels/"
# uv keeps one more link here to each file of a download, by its hash.
FILES_BY_HASH = "downloads/files-v"
# Each entry of these folders is a part, which is measured again only if the entry itself changes.
_STEADY = re.compile(r"envs|envs/layers-\w+|downloads/archive-v\d+|wheels|pythons")
# Any other part may grow unseen. It is measured again after this many times as long as that took.
_PAUSE = 100


@dataclass
class Part:
    stamp: tuple[int, int]  # its own inode and time of change
    size: int = 0
    last_used: float = 0
    # The unpacked wheels that it holds or links to: each one's release, by an inode of its own.
    wheels: dict[int, str] = field(default_factory=dict)
    trusted_until: float = 0


Parts = dict[str, Part]  # by path in the cache


class Sizes:
    def __init__(self, root: Path) -> None:
        self._root, self._record = root, RecordCache(root / "leases", Parts)

    def recorded(self) -> Parts | None:
        return self._record.get("sizes")

    def update(self, *, exact: bool = False) -> Parts:
        """Needs no lock: what one writer misses, the next one finds."""
        old, parts = self.recorded() or {}, {}
        for name, status, is_steady in self._list(""):
            known, stamp = old.get(name), (status.st_ino, status.st_mtime_ns)
            if known and is_steady:
                is_current = known.stamp == stamp
            else:
                is_current = bool(known and not exact and time.time() < known.trusted_until)
            parts[name] = old[name] if is_current else self._measure(name, Part(stamp))
        # A download that was deleted still takes room while an environment links to its files.
        linked = {i for name in parts if name.startswith(ENVIRONMENTS) for i in parts[name].wheels}
        linked -= {i for name in parts if name.startswith(DOWNLOADS) for i in parts[name].wheels}
        for name, part in old.items():
            if name.startswith(DOWNLOADS) and not linked.isdisjoint(part.wheels):
                parts[name] = part
        # Another build may have ended during the walk, and recorded what it added.
        for name, part in (self.recorded() or {}).items():
            if name not in parts and os.path.lexists(self._root / name):
                parts[name] = part
        self._record.put("sizes", parts)
        return parts

    def _list(self, folder: str) -> Iterator[tuple[str, os.stat_result, bool]]:
        for path, status in _entries(f"{self._root}/{folder}"):
            name = os.path.join(folder, os.path.basename(path))
            if stat.S_ISDIR(status.st_mode) and (name == "downloads" or _STEADY.fullmatch(name)):
                yield from self._list(name)
            else:
                yield name, status, bool(_STEADY.fullmatch(folder))

    def _measure(self, name: str, part: Part) -> Part:
        started, top, waiting = time.thread_time(), f"{self._root}/{name}", []
        with contextlib.suppress(FileNotFoundError):
            waiting.append((top, os.lstat(top)))
        while waiting:
            path, status = waiting.pop()
            is_folder = stat.S_ISDIR(status.st_mode)
            may_borrow = name.startswith((ENVIRONMENTS, FILES_BY_HASH))
            is_borrowed = may_borrow and not is_folder and status.st_nlink > 1
            if is_folder:
                check_cancelled()
                waiting += _entries(path)
            if not is_borrowed:
                part.size += 512 * status.st_blocks
            part.last_used = max(part.last_used, status.st_mtime)
            if path.endswith(".dist-info/METADATA") and (is_borrowed or name.startswith(DOWNLOADS)):
                folder = path.split("/")[-2].removesuffix(".dist-info")
                package, _, version = folder.partition("-")
                part.wheels[status.st_ino] = release(package, version)
        part.trusted_until = time.time() + _PAUSE * (time.thread_time() - started)
        return part


def total(parts: Parts) -> int:
    return sum(part.size for part in parts.values())


def release(package: str, version: str) -> str:
    """Spelt the same for a lock as for a wheel. A mirror may drop the "+cpu" from either."""
    return f"{canonicalize_name(package)} {canonicalize_version(version.partition('+')[0])}"


def _entries(folder: str) -> list[tuple[str, os.stat_result]]:
    """Whatever vanishes meanwhile is passed over. Links are not followed."""
    found = []
    with contextlib.suppress(FileNotFoundError, PermissionError), os.scandir(folder) as listing:
        for entry in listing:
            with contextlib.suppress(FileNotFoundError):
                found.append((entry.path, entry.stat(follow_symlinks=False)))
    return found
