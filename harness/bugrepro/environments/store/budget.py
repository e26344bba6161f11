"""Keeps the cache within its budget, and leaves room on its disk.

Work reserves room before it adds to the cache. Whoever finds too little room evicts, and goes on
only when that is done. Each command checks once more as it ends.
"""

import contextlib
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from bugrepro.environments.store.eviction import Eviction, wait_while_choosing, wheel_lease
from bugrepro.environments.store.locking import locked
from bugrepro.environments.store.reservations import Reservation, reservations, reserve
from bugrepro.environments.store.sizes import DOWNLOADS, Parts, Sizes, release, total
from bugrepro.support.cancellation import cancellable
from bugrepro.support.errors import ReproError, TransientError
from bugrepro.support.settings import Settings
from bugrepro.support.steps import ReportStep, unreported

# An eviction begins early, since small files are counted late, and makes room for several builds.
_FULL, _AFTER_EVICTION = 0.95, 0.85
# Work stops with less than this free. Evictions aim at twice as much.
_FLOOR, _FLOOR_OF_SMALL_DISK = 10**9, 0.05
_WATCH_SECONDS = 0.1

# The commands that have used the cache from this process, each with its leases on wheels.
_commands: dict[str, contextlib.ExitStack] = {}


class Budget:
    def __init__(self, settings: Settings, say: ReportStep) -> None:
        self._settings, self._say = settings, say
        self._root, self._sizes = settings.root, Sizes(settings.root)

    @contextlib.contextmanager
    def room_for(self, packages: Mapping[str, str] | None = None) -> Iterator[None]:
        """Surrounds all work that downloads, builds or writes to scratch/.

        `packages` has the versions that it installs. Raises TransientError if the disk is full.
        """
        self.note_use()
        releases = [release(*each) for each in (packages or {}).items()]
        with reserve(self._root, releases) as own:
            self._make_room(own)
            wait_while_choosing(self._root)
            try:
                with self._stopping_if_disk_fills():
                    yield
            finally:
                self._sizes.update()
        self._make_room()

    def note_use(self) -> None:
        """A command that only looks at the cache evicts nothing."""
        _commands.setdefault(self._settings.command_id, contextlib.ExitStack())

    def keep_for_command(self, folder: Path) -> None:
        """Keeps a folder of wheels/ from being evicted until the command ends."""
        self.note_use()
        lease = locked(wheel_lease(self._root, folder), shared=True)
        _commands[self._settings.command_id].enter_context(lease)

    def end_command(self) -> None:
        if leases := _commands.pop(self._settings.command_id, None):
            leases.close()
            # A disk that fails now must not cost the command's results.
            with contextlib.suppress(OSError, ReproError):
                self._sizes.update()
                self._make_room()

    def size(self) -> int:
        return total(self._sizes.update(exact=True))

    def shrink(self, limit: int) -> None:
        with self._turn_to_evict(wait=True):
            Eviction(self._root, self._settings.budget).shrink(limit)

    def _make_room(self, own: Reservation | None = None) -> None:
        # In this order, work that ends meanwhile is counted in one or the other.
        running, killed = reservations(self._root)
        parts = self._sizes.recorded()
        size, limit = total(parts or {}), self._limit(parts or {})
        size += _still_to_come(running, parts or {})
        if parts is not None and size <= _FULL * limit and not killed:
            return
        # While another evicts, work that still fits goes on.
        with self._turn_to_evict(wait=size > limit) as is_ours:
            if is_ours:
                running, killed = reservations(self._root)
                parts = self._sizes.update()
                reserved, limit = _still_to_come(running, parts), self._limit(parts)
                if killed or total(parts) + reserved > _FULL * limit:
                    self._say("making room in the cache")
                    target = max(int(_AFTER_EVICTION * limit) - reserved, 0)
                    Eviction(self._root, self._settings.budget, own).shrink(target)

    def _turn_to_evict(self, *, wait: bool) -> contextlib.AbstractContextManager[bool]:
        path = self._root / "leases" / "budget"
        return locked(path, wait=wait, say=self._say, holder="room to be made in the cache")

    def _limit(self, parts: Parts) -> int:
        free, floor = self._free_and_floor()
        return min(self._settings.budget, total(parts) + free - 2 * floor)

    def _free_and_floor(self) -> tuple[int, int]:
        disk = shutil.disk_usage(self._root)
        # Some network file systems report a size of 0, and nothing free.
        free = disk.free if disk.total else self._settings.budget
        return free, min(_FLOOR, int(_FLOOR_OF_SMALL_DISK * disk.total))

    def _has_less_free(self, floors: int) -> bool:
        free, floor = self._free_and_floor()
        return free < floors * floor

    @contextlib.contextmanager
    def _stopping_if_disk_fills(self) -> Iterator[None]:
        """A build can be far larger than any before it, and other programs use the disk too."""
        done, full = threading.Event(), threading.Event()
        no_room = TransientError(
            f"the disk of the cache {self._root} is nearly full. "
            "Free some space, or set REPRO_CACHE_DIR to a folder on a larger disk"
        )

        def stop() -> None:
            full.set()
            work.cancel()

        def evict() -> None:
            self._sizes.update()
            Budget(self._settings, unreported)._make_room()

        def watch(floors: int, act: Callable[[], None]) -> None:
            with contextlib.suppress(OSError, ReproError):
                while not done.wait(_WATCH_SECONDS):
                    if self._has_less_free(floors):
                        act()

        if self._has_less_free(1):
            raise no_room
        try:
            with cancellable() as work:
                for each in ((2, evict), (1, stop)):
                    threading.Thread(target=watch, args=each, daemon=True).start()
                yield
        except KeyboardInterrupt:
            if full.is_set():
                raise no_room from None
            raise
        finally:
            done.set()


def _still_to_come(running: list[Reservation], parts: Parts) -> int:
    """What is not downloaded yet is taken to be as large as its package's largest download."""
    present, largest = set[str](), dict[str, int]()
    for name, part in parts.items():
        for each in part.wheels.values() if name.startswith(DOWNLOADS) else ():
            present.add(each)
            package = each.split()[0]
            largest[package] = max(largest.get(package, 0), part.size)
    size = 0
    for work in running:
        missing = {each.split()[0] for each in work.releases if each not in present}
        present.update(work.releases)
        size += sum(largest.get(package, 0) for package in missing)
        if missing - largest.keys():
            # The packages that were never seen count, together, as the largest of all.
            size += max(largest.values(), default=0)
    return size
