"""The limits that a container or a batch system puts on this process, through Linux cgroups."""

import math
from pathlib import Path, PurePosixPath


def core_limit(root: Path = Path("/")) -> int | None:
    """The processor quota, rounded up to whole cores."""
    limits = []
    for folder in _folders(root, "cpu"):
        old_style = _numbers(folder / "cpu.cfs_quota_us") + _numbers(folder / "cpu.cfs_period_us")
        match _numbers(folder / "cpu.max") or old_style:
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    return min(limits, default=None)


def memory_limit(root: Path = Path("/")) -> int | None:
    names = ("memory.max", "memory.limit_in_bytes")
    files = [folder / name for folder in _folders(root, "memory") for name in names]
    return min((limit for file in files for limit in _numbers(file)), default=None)


def _folders(root: Path, controller: str) -> list[Path]:
    """The folders of this process's cgroup and of all above it, since each one's limit holds."""
    folders = []
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        # Version 2 has one tree and names no controllers. Version 1 has a tree for each.
        if not controllers or controller in controllers.split(","):
            tree = root / "sys/fs/cgroup" / (controller if controllers else "")
            group = PurePosixPath(path.lstrip("/"))
            folders += [tree / each for each in (group, *group.parents)]
    return folders


def _numbers(path: Path) -> list[int]:
    """The positive numbers in a file. "max" and -1 mean no limit, and are left out."""
    return [int(word) for word in _read(path).split() if word.isdecimal() and int(word)]


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
