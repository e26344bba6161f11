"""Ends a sandbox that takes too much memory. It works from outside, so no script can stop it."""

import contextlib
import json
import os
import re
import signal
import threading
from pathlib import Path

from bugrepro.execution.backends.bubblewrap import MARK, TEMPORARY_FOLDERS

_SECONDS = 0.2


class MemoryWatch:
    """bubblewrap is to get `descriptor` for its --info-fd."""

    def __init__(self, limit: int) -> None:
        self.exceeded = False
        self._limit, self._over = limit, threading.Event()
        self._info, self.descriptor = os.pipe()
        threading.Thread(target=self._watch, daemon=True).start()

    def close(self) -> None:
        if not self._over.is_set():
            self._over.set()
            os.close(self.descriptor)

    def _watch(self) -> None:
        with open(self._info, "rb") as info:
            told = b""
            while b"}" not in told and (line := info.readline()):
                told += line
        first = json.loads(told)["child-pid"] if b"}" in told else None
        root = Path(f"/proc/{first}/root")
        while first and not self._over.wait(_SECONDS):
            with contextlib.suppress(OSError):
                if os.path.isdir(f"{root}{MARK}") and _uses_more(root, self._limit):
                    self.exceeded = True
                    os.kill(first, signal.SIGKILL)  # the kernel then ends all the others


def _uses_more(root: Path, limit: int) -> bool:
    """Forks share pages. Counting those once is slow, so it waits until the plain sum is over."""
    processes = [path for path in (root / "proc").iterdir() if path.name.isdigit()]
    folders = (os.statvfs(f"{root}{folder}") for folder in TEMPORARY_FOLDERS)
    files = sum((each.f_blocks - each.f_bfree) * each.f_frsize for each in folders)
    files += sum({k: v for each in processes for k, v in _memory_files(each).items()}.values())
    resident = {each: _size(each / "status", b"VmRSS") for each in processes}
    if files + sum(resident.values()) <= limit:
        return False
    shares = (_size(each / "smaps_rollup", b"Pss") or size for each, size in resident.items())
    return files + sum(shares) > limit


def _memory_files(process: Path) -> dict[int, int]:
    """The bytes of each file that it holds open and that is in no folder, by inode."""
    found = {}
    with contextlib.suppress(OSError):
        for link in (process / "fd").iterdir():
            with contextlib.suppress(OSError):
                if os.readlink(link).startswith("/memfd:"):
                    status = link.stat()
                    found[status.st_ino] = 512 * status.st_blocks
    return found


def _size(path: Path, key: bytes) -> int:
    """0 for a process that has ended."""
    try:
        return 1024 * sum(map(int, re.findall(rb"\n%s:\s+(\d+) kB" % key, path.read_bytes())))
    except OSError:
        return 0
