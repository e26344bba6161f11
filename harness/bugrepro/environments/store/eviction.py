"""Chooses what to take out of the cache, and takes it out. What is in use stays.

It never waits for uv's own lock, which is seldom free while several commands run. Reservations
tell what a running uv may need, and uv downloads again whatever else it finds gone.
"""

import contextlib
import glob
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bugrepro.environments.store.directory import EnvironmentDirectory
from bugrepro.environments.store.disk import Trash
from bugrepro.environments.store.locking import locked
from bugrepro.environments.store.reservations import Reservation, reservations
from bugrepro.environments.store.sizes import (
    DOWNLOADS,
    ENVIRONMENTS,
    FILES_BY_HASH,
    WHEELS,
    Parts,
    Sizes,
    total,
)
from bugrepro.environments.store.trimming import empty_abandoned_wheels
from bugrepro.support.cache_records import keep_newest, trim_records

_TEMPORARY = ("scratch/*", "downloads/.tmp*", "downloads/builds-v*/.tmp*")
# Wheels built from source, and uv's lists of its downloads. Any running work may be reading them.
_BUILD_AIDS = re.compile(r"built|trimmed|downloads/[\w-]+-v\d+")
_BUILD_AIDS_SHARE, _BYTECODE_SHARE = 0.1, 0.1


def wait_while_choosing(root: Path) -> None:
    """An eviction that began before a reservation was made does not know of it."""
    with locked(root / "leases" / "choosing", shared=True):
        pass


@dataclass(frozen=True)
class Eviction:
    root: Path
    budget: int
    own: Reservation | None = None  # of the work that waits for this, and has not begun

    def shrink(self, limit: int) -> None:
        """Ends when the cache is within the limit, or holds nothing more that may go."""
        sizes = Sizes(self.root)
        _, killed = reservations(self.root)
        self._remove_leftovers()
        self._empty_trash()
        for path in killed:
            path.unlink(missing_ok=True)
        if total(sizes.update(exact=True)) <= limit:
            return
        trim_records(self.root, self.budget)
        while True:
            keep_newest([self.root / "bytecode"], int(_BYTECODE_SHARE * limit))
            if not self._evict(sizes.update(exact=True), limit):
                return
            self._empty_trash()

    def _empty_trash(self) -> None:
        """A deleted download frees no room until uv's own links to its files are gone too."""
        Trash(self.root).empty()
        for name in glob.iglob(f"{FILES_BY_HASH}*/*/*", root_dir=self.root):
            with contextlib.suppress(FileNotFoundError):
                if (self.root / name).lstat().st_nlink == 1:
                    (self.root / name).unlink()

    @contextlib.contextmanager
    def _choosing(self) -> Iterator[list[Reservation]]:
        """Yields the running work. No more begins meanwhile, so the block must be quick."""
        with locked(self.root / "leases" / "choosing"):
            yield [each for each in reservations(self.root)[0] if each != self.own]
            self._forget_lost_wheels()

    def _forget_lost_wheels(self) -> None:
        """uv trusts its note of where it unpacked a wheel from the disk, even if that is gone."""
        for link in self.root.glob("downloads/wheels-v*/url/*/*/*"):
            if link.is_symlink() and not link.exists():
                link.with_name(f"{link.name}.rev").unlink(missing_ok=True)
                link.unlink(missing_ok=True)

    def _remove_leftovers(self) -> None:
        directory, trash = EnvironmentDirectory(self.root), Trash(self.root)
        directory.remove_modified()
        empty_abandoned_wheels(self.root)
        for key in directory.keys():  # noqa: SIM118
            if not directory.get(key):
                directory.remove(key)
        for draft in self.root.glob("pythons/.*-????????"):
            with locked(draft.with_name(f"{draft.name[:-9]}.lock"), wait=False) as is_free:
                if is_free:
                    trash.put(draft)
        with self._choosing() as running:
            for name in (n for each in _TEMPORARY for n in glob.glob(each, root_dir=self.root)):
                with contextlib.suppress(FileNotFoundError):
                    if (self.root / name).lstat().st_mtime < _first_start(running):
                        trash.put(self.root / name)

    def _evict(self, parts: Parts, limit: int) -> bool:
        """Moves parts to the trash until the rest fit. False if it moved none."""
        size, users, gone = total(parts), _users(parts), set[str]()
        with self._choosing() as running:
            aids = {name: part for name, part in parts.items() if _BUILD_AIDS.fullmatch(name)}
            excess_aids = []
            while not running and total(aids) > _BUILD_AIDS_SHARE * limit:
                del aids[(largest := max(aids, key=lambda name: aids[name].size))]
                excess_aids.append(largest)
            needed = {release for each in running for release in each.releases}
            for name in (*excess_aids, *_least_recently_used(parts, users)):
                if size <= limit and gone.isdisjoint(users.get(name, ())):
                    continue
                if name in users:
                    # One that nothing has linked to yet may be a tool for a running source build.
                    is_new = not users[name] and parts[name].last_used >= _first_start(running)
                    if is_new or users[name] - gone or needed & {*parts[name].wheels.values()}:
                        continue
                if self._remove(name):
                    gone.add(name)
                    size -= parts[name].size
        return bool(gone)

    def _remove(self, name: str) -> bool:
        """False if it is in use, or is an empty top folder."""
        if name.startswith(ENVIRONMENTS):
            return EnvironmentDirectory(self.root).remove(name.removeprefix(ENVIRONMENTS))
        if name.startswith(WHEELS):
            with locked(wheel_lease(self.root, self.root / name), wait=False) as is_free:
                if is_free:
                    Trash(self.root).put(self.root / name)
                return is_free
        # A top folder stays, with the mode that hides it from containers.
        paths = [self.root / name] if "/" in name else list(self.root.glob(f"{name}/*"))
        for path in paths:
            Trash(self.root).put(path)
        return bool(paths)


def wheel_lease(root: Path, folder: Path) -> Path:
    return root / "leases" / f"wheels-{folder.name}"


def _first_start(running: list[Reservation]) -> float:
    return min((each.started for each in running), default=math.inf)


def _users(parts: Parts) -> dict[str, set[str]]:
    """The environments that link to each download."""
    users = {name: set[str]() for name in parts if name.startswith(DOWNLOADS)}
    owners = {inode: name for name in users for inode in parts[name].wheels}
    for name, part in parts.items():
        if name.startswith(ENVIRONMENTS):
            for inode in part.wheels.keys() & owners.keys():
                users[owners[inode]].add(name)
    return users


def _least_recently_used(parts: Parts, users: dict[str, set[str]]) -> list[str]:
    """A download comes straight after the last environment that links to it."""

    def order(name: str) -> tuple[float, bool]:
        return max(parts[each].last_used for each in (name, *users.get(name, ()))), name in users

    return sorted((n for n in parts if n.startswith((ENVIRONMENTS, DOWNLOADS, WHEELS))), key=order)
