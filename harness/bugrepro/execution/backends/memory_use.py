"""How much memory a sandbox holds, as seen from outside and without privileges.

Private pages are counted by process. Shared memory is counted by object, since its pages stay
allocated when no process has them mapped, and must count once when several have.

Only a cgroup could count all of it, and making one takes privileges. This misses the kernel's own
buffers, and pages that no process names any more, such as the unmapped rest of a shared mapping.
"""

import contextlib
import fcntl
import os
import re
import subprocess
from pathlib import Path

from bugrepro.execution.backends.bubblewrap import TEMPORARY_FOLDERS

_NS_GET_USERNS = 0xB701  # ioctl_ns(2)
# For its reports. It fills next to none of that, and other programs' memory must not count as it.
_MAPPED_BY_THE_WORKER = 130_000_000
# A line of /proc/PID/maps for memory that is in no folder: its addresses, offset and inode.
_UNNAMED_MAPPING = re.compile(
    rb"(?m)^(\w+)-(\w+) \S+ (\w+) \S+ (\d+) +(?:/dev/zero \(deleted\)|/memfd:|\[anon_shmem:)"
)


class MemoryUse:
    def __init__(self, first_process: int) -> None:
        self._first = Path(f"/proc/{first_process}")
        self._least_shared_on_machine = _shared_on_machine()

    def is_over(self, limit: int) -> bool:
        """Raises OSError if the sandbox has ended."""
        threads = _one_thread_of_each_process(self._first / "root" / "proc")
        folders = (os.statvfs(f"{self._first}/root{folder}") for folder in TEMPORARY_FOLDERS)
        files = sum((each.f_blocks - each.f_bfree) * each.f_frsize for each in folders)
        on_machine = _shared_on_machine()
        self._least_shared_on_machine = min(self._least_shared_on_machine, on_machine)
        # The exact count is slow, so it waits until this one, which is never lower, is over.
        resident = sum(_size(each / "status", b"RssAnon") for each in threads)
        if resident + max(files, on_machine) <= limit:
            return False
        gained = on_machine - self._least_shared_on_machine
        return sum(map(_private, threads)) + self._shared(threads, files, gained) > limit

    def _shared(self, threads: list[Path], files: int, gained: int) -> int:
        """`gained` is how much the whole machine's shared memory has grown meanwhile."""
        opened = {inode: size for each in threads for inode, size in _open_memory_files(each)}
        segments = _system_v_segments(self._first)
        known = files + sum(opened.values()) + (segments or 0)
        # The kernel tells the length of these, but not how much of that was ever filled.
        lengths = sum(size for inode, size in _mapped(threads).items() if inode not in opened)
        lengths = max(0, lengths - _MAPPED_BY_THE_WORKER)
        unknown = max(0, gained - known)
        in_use = sum(_size(each / "smaps_rollup", b"Pss_Shmem") for each in threads)
        return max(in_use, known + (unknown if segments is None else min(lengths, unknown)))


def _one_thread_of_each_process(proc: Path) -> list[Path]:
    """One that lives. Once its main thread has ended, a process's own folder shows no memory."""
    found = []
    for process in (path for path in proc.iterdir() if path.name.isdigit()):
        with contextlib.suppress(OSError, StopIteration):
            threads = (process / "task").iterdir()
            found.append(next(each for each in threads if b"\nRssAnon:" in _read(each / "status")))
    return found


def _private(thread: Path) -> int:
    """Pages that forks have in common are divided among them, where the kernel can tell."""
    return _size(thread / "smaps_rollup", b"Pss_Anon") or _size(thread / "status", b"RssAnon")


def _open_memory_files(thread: Path) -> list[tuple[int, int]]:
    """The inode and the bytes of each file that it holds open and that is in no folder."""
    found = []
    with contextlib.suppress(OSError):
        for link in (thread / "fd").iterdir():
            with contextlib.suppress(OSError):
                if os.readlink(link).startswith("/memfd:"):
                    status = link.stat()
                    found.append((status.st_ino, 512 * status.st_blocks))
    return found


def _mapped(threads: list[Path]) -> dict[int, int]:
    """The length of each mapped object that is in no folder, by inode."""
    found: dict[int, int] = {}
    for thread in threads:
        for start, end, offset, inode in _UNNAMED_MAPPING.findall(_read(thread / "maps")):
            length = int(offset, 16) + int(end, 16) - int(start, 16)
            found[int(inode)] = max(length, found.get(int(inode), 0))
    return found


def _system_v_segments(process: Path) -> int | None:
    """Their bytes, or None if this system does not let us ask. They are listed only from inside."""
    with (
        open(process / "ns" / "ipc", "rb") as ipc,
        open(fcntl.ioctl(ipc, _NS_GET_USERNS), "rb") as owner,
    ):
        kept = owner.fileno(), ipc.fileno()
        enter = [f"--user=/proc/self/fd/{kept[0]}", f"--ipc=/proc/self/fd/{kept[1]}"]
        words = ["/usr/bin/nsenter", *enter, "--preserve-credentials"]
        words += ["/bin/cat", "/proc/sysvipc/shm"]
        try:
            table = subprocess.check_output(
                words, env={}, cwd="/", pass_fds=kept, stderr=subprocess.DEVNULL
            )
        except (OSError, subprocess.CalledProcessError):
            return None
    heading, *rows = map(bytes.split, table.splitlines())
    return sum(int(row[heading.index(b"rss")]) for row in rows)


def _shared_on_machine() -> int:
    return _size(Path("/proc/meminfo"), b"Shmem")


def _size(path: Path, key: bytes) -> int:
    return 1024 * sum(map(int, re.findall(rb"\n%s:\s+(\d+) kB" % key, _read(path))))


def _read(path: Path) -> bytes:
    """Empty for a process that has ended."""
    try:
        return path.read_bytes()
    except OSError:
        return b""
