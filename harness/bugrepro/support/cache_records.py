"""Limits the small files in the cache, each of which can be deleted at any time."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

LOGS_SHARE, _RECORDS_SHARE = 0.05, 0.1  # of the budget
_RECORDS = ("results", "resolutions", "index", "probes", "inputs", "hypothesis", "placed")
_BLOCK = 4096


def trim_records(root: Path, budget: int) -> None:
    keep_newest([root / "logs"], int(LOGS_SHARE * budget))
    keep_newest([root / name for name in _RECORDS], int(_RECORDS_SHARE * budget))


def keep_newest(folders: Iterable[Path], limit: int) -> int:
    """Deletes the oldest files until the rest fit the limit, and returns the size of the rest.

    Hard-linked files stay, since deleting them frees nothing.
    """
    files, kept = [], 0
    for parent, _, names in (each for folder in folders for each in os.walk(folder)):
        for path in (os.path.join(parent, name) for name in names):
            with contextlib.suppress(FileNotFoundError):
                if (status := os.lstat(path)).st_nlink == 1:
                    files.append((status.st_mtime, max(status.st_size, _BLOCK), path))
    for _, size, path in sorted(files, reverse=True):
        if (limit := limit - size) < 0:
            Path(path).unlink(missing_ok=True)
        else:
            kept += size
    return kept
