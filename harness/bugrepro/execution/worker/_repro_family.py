"""The processes below this one, found through /proc."""

import ctypes
import glob
import os
import re
import signal
import time

MYPY = False
if MYPY:
    from typing import Dict, List, Optional, Tuple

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


def use_more_than(limit):
    # type: (int) -> bool
    """Forks share pages. Counting those once is slow, so it waits until the plain sum is over."""
    family = descendants()
    if sum(size for _, size in family) <= limit:
        return False
    total = 0
    for pid, _ in family:
        shares = re.findall(b"\nPss: +([0-9]+) kB", read("/proc/%d/smaps_rollup" % pid))
        total += 1024 * sum(map(int, shares))
    return max([total] + [size for _, size in family]) > limit


def die_first():
    # type: () -> None
    """When the machine runs out of memory, the kernel is to pick this process, not the harness."""
    try:
        with open("/proc/self/oom_score_adj", "w") as file:
            file.write("1000")
    except EnvironmentError:
        pass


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


def status_of(child):
    # type: (int) -> Optional[int]
    """None while it lives. Adopted orphans are collected too, since a script may wait for that."""
    while True:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid in (0, child):
            return status if pid else None


def thread_times():
    # type: () -> Dict[str, Tuple[float, float]]
    """For every thread below this process: its seconds on a core, and in the queue for one."""
    found = {}
    for pid, _ in descendants():
        for path in glob.glob("/proc/%d/task/*/schedstat" % pid):
            fields = read(path).split()
            if fields:
                found[path] = (int(fields[0]) / 1e9, int(fields[1]) / 1e9)
    return found


def usable_cores():
    # type: () -> int
    mask = re.findall(b"Cpus_allowed:\\s*([0-9a-f,]+)", read("/proc/self/status"))
    return bin(int(mask[0].replace(b",", b""), 16)).count("1") if mask else 1


def out_of_memory_kills():
    # type: () -> int
    """Counted by the kernel for this control group, in either of its two layouts."""
    for path in ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"):
        for line in read(path).splitlines():
            if line.startswith(b"oom_kill "):
                return int(line.split()[1])
    return 0
