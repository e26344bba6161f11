"""The processes below this one, found through /proc."""

import ctypes
import os
import signal
import time

MYPY = False
if MYPY:
    from typing import Dict, List, Tuple

PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans():
    # type: () -> None
    """Keeps even a daemonised grandchild in the family, where it can be found."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def read(path):
    # type: (str) -> bytes
    try:
        with open(path, "rb") as file:
            return file.read()
    except EnvironmentError:
        return b""


def descendants():
    # type: () -> List[Tuple[int, int]]
    """Each one's id and resident bytes."""
    children = {}  # type: Dict[int, List[Tuple[int, int]]]
    page = os.sysconf("SC_PAGE_SIZE")
    for name in os.listdir("/proc"):
        fields = read("/proc/%s/stat" % name).rpartition(b")")[2].split() if name.isdigit() else []
        if fields:
            children.setdefault(int(fields[1]), []).append((int(name), int(fields[21]) * page))
    found = children.pop(os.getpid(), [])
    for pid, _ in found:
        found.extend(children.pop(pid, []))
    return found


def kill_descendants():
    # type: () -> None
    while reap():
        for pid, _ in descendants():
            try:
                os.kill(pid, signal.SIGKILL)
            except OSError:
                pass
        time.sleep(0.001)


def reap():
    # type: () -> bool
    """Collects the dead, and says whether any child still lives."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except OSError:
        return False
    return True


def seconds_waiting_for_cpu(pid):
    # type: (int) -> float
    fields = read("/proc/%d/schedstat" % pid).split()
    return int(fields[1]) / 1e9 if fields else 0.0


def out_of_memory_kills():
    # type: () -> int
    """Counted by the kernel for this control group, in either of its two layouts."""
    for path in ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"):
        for line in read(path).splitlines():
            if line.startswith(b"oom_kill "):
                return int(line.split()[1])
    return 0
