"""The work that is adding to the cache right now, in any process.

Each piece of work keeps a file in leases/reservations/ locked. An unlocked one was killed.
"""

import contextlib
import fcntl
import glob
import os
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec


@dataclass(frozen=True)
class Reservation:
    releases: list[str]  # whose downloads it needs
    path: str = ""
    started: float = 0  # by the disk's clock


@contextlib.contextmanager
def reserve(root: Path, releases: list[str]) -> Iterator[Reservation]:
    path = root / "leases" / "reservations" / uuid.uuid4().hex
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}")
    try:
        with draft.open("wb", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            own = Reservation(releases, str(path), os.fstat(file.fileno()).st_mtime)
            file.write(msgspec.json.encode(own))
            draft.rename(path)
            try:
                yield own
            finally:
                path.unlink(missing_ok=True)
    finally:
        draft.unlink(missing_ok=True)


def reservations(root: Path) -> tuple[list[Reservation], list[Path]]:
    """Those of running work, and the files that killed work has left."""
    running, killed = [], []
    for name in glob.glob("leases/reservations/*", root_dir=root):
        with contextlib.suppress(FileNotFoundError), (root / name).open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                killed.append(root / name)
            except BlockingIOError:
                running.append(msgspec.json.decode(file.read(), type=Reservation))
    return running, killed
