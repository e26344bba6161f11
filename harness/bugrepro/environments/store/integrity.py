"""Notices a script that wrote into its environment.

Files are hard links, so one such write also reaches the download cache and other environments.
"""

import os
from collections.abc import Iterator

Fingerprint = dict[str, tuple[int, int, int]]  # path -> size, time of change, inode


def _walk(folder: str) -> Iterator[os.DirEntry[str]]:
    """Every file but bytecode. Links are not followed, and what vanishes is passed over."""
    try:
        with os.scandir(folder) as listing:
            entries = list(listing)
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in entries:
        # The ".pyc.<number>" of a file that Python is still writing is bytecode too.
        if ".pyc" in entry.name or entry.name.endswith(".pyo"):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path)
        else:
            yield entry


def fingerprint(folder: str) -> Fingerprint:
    found = {}
    for entry in _walk(folder):
        try:
            status = entry.stat(follow_symlinks=False)
        except FileNotFoundError:
            continue
        found[entry.path[len(folder) + 1 :]] = (status.st_size, status.st_mtime_ns, status.st_ino)
    return found


def changes(before: Fingerprint, after: Fingerprint) -> list[str]:
    # Inodes are left out: they change when a cache is restored from an archive.
    return sorted(
        path
        for path in (before.keys() | after.keys() if before != after else ())
        if before.get(path, ())[:2] != after.get(path, ())[:2]
    )


def differ_in_shared_files(one: Fingerprint, other: Fingerprint) -> bool:
    """Whether a file that both link to has changed between the times when they were taken."""
    by_inode = {facts[2]: facts for facts in one.values()}
    return any(by_inode.get(facts[2], facts) != facts for facts in other.values())
