"""Notices a script that wrote into its environment.

Files are hard links, so one such write also reaches the download cache and other environments.
"""

import os
from collections.abc import Iterator

from bugrepro.support.cancellation import check_cancelled

Fingerprint = dict[str, tuple[int, int, int]]  # path -> size, time of change, inode


def walk(folder: str, *, bytecode: bool) -> Iterator[os.DirEntry[str]]:
    """Every file below a folder. Links are not followed, and what vanishes is passed over."""
    try:
        with os.scandir(folder) as listing:
            entries = list(listing)
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in entries:
        # The ".pyc.<number>" of a file that Python is still writing is bytecode too.
        if not bytecode and (entry.name == "__pycache__" or ".pyc" in entry.name):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from walk(entry.path, bytecode=bytecode)
        else:
            yield entry


def fingerprint(folder: str) -> Fingerprint:
    found = {}
    for entry in walk(folder, bytecode=False):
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
        for path in before.keys() | after.keys()
        if before.get(path, ())[:2] != after.get(path, ())[:2]
    )


def disk_use(folder: str) -> int:
    """Bytes on disk, with each hard-linked file counted once."""
    sizes = {}
    for count, entry in enumerate(walk(folder, bytecode=True)):
        if count % 10_000 == 0:
            check_cancelled()  # a full cache has millions of files
        try:
            if entry.inode() not in sizes:
                sizes[entry.inode()] = entry.stat(follow_symlinks=False).st_blocks * 512
        except FileNotFoundError:
            continue
    return sum(sizes.values())
