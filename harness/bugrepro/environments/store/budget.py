"""Keeps the cache within its size, by evicting what was used least recently."""

import contextlib
import time
from dataclasses import dataclass
from pathlib import Path

from bugrepro.environments.store.directory import EnvironmentDirectory
from bugrepro.environments.store.integrity import disk_use
from bugrepro.environments.store.locking import locked
from bugrepro.environments.store.uv import Uv
from bugrepro.support.cache_usage import CachedEnvironment
from bugrepro.support.records import RecordCache

_LOG_SECONDS = 7 * 86_400
# Bytecode comes after an environment is measured.
_GROWTH = 1.15
_MANY = 15
_REFILL = 0.9


@dataclass(frozen=True)
class _Measured:
    size: int
    keys: list[str]


@dataclass(frozen=True)
class Budget:
    root: Path
    directory: EnvironmentDirectory
    uv: Uv

    def make_room(self, limit: int, builds: int) -> None:
        """Leaves room for that many more environments as large as the largest so far."""
        # The estimate is made under the lock, so that one measurement serves all who waited.
        with locked(self.root / "leases" / "budget"):
            stored = self.directory.stored()
            reserve = int(_GROWTH * builds * max((each.size for each in stored), default=0))
            if not self._surely_within(limit - reserve, stored):
                self._shrink(limit - reserve)

    def shrink(self, limit: int) -> None:
        with locked(self.root / "leases" / "budget"):
            self._shrink(limit)

    def _surely_within(self, limit: int, stored: list[CachedEnvironment]) -> bool:
        """Measuring takes seconds, so it waits until upper estimates no longer fit."""
        last = RecordCache(self.root, _Measured).get("measured")
        if not last or not last.keys:
            return False
        room = (limit - last.size) / _GROWTH
        new = {each.key: each.size for each in stored if each.key not in last.keys}
        # Environments that differ in one package, as a search's do, share nearly all their files.
        return sum(new.values()) <= room or self.directory.size_beside(new, last.keys) <= room

    def _shrink(self, limit: int) -> None:
        self._remove_leftovers()
        size = disk_use(str(self.root))
        waiting = self.directory.stored()
        # A large cache takes long to measure, so once it is full it gets room for several builds.
        if size > limit and len(waiting) >= _MANY:
            limit = int(limit * _REFILL)
        # What an eviction frees is hoped for, not known, since environments share files.
        batch = 1
        while size > limit and waiting:
            evicted: set[tuple[str, str]] = set()
            hoped = count = 0
            while waiting and (size - hoped > limit or count < batch):
                if self.directory.remove((oldest := waiting.pop(0)).key):
                    evicted |= oldest.packages.items()
                    hoped, count = hoped + oldest.size, count + 1
            batch *= 2 if len(waiting) >= _MANY else 1
            kept = {item for each in self.directory.stored() for item in each.packages.items()}
            if unused := sorted({name for name, _ in evicted - kept}):
                self.uv.forget(unused)
            size = disk_use(str(self.root))
        if size > limit:
            self.uv.forget()
            size = disk_use(str(self.root))
        keys = [each.key for each in self.directory.stored()]
        RecordCache(self.root, _Measured).put("measured", _Measured(size, keys))

    def _remove_leftovers(self) -> None:
        self.directory.remove_modified()
        for key in self.directory.keys():  # noqa: SIM118
            if not self.directory.get(key):
                self.directory.remove(key)
        for path in (*self.root.glob("logs/*"), *self.root.glob("wheels/*/*")):
            # The draft of a log that is being written may be gone by now.
            with contextlib.suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > _LOG_SECONDS:
                    path.unlink()
