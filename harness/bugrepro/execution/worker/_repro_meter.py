"""Measures the time and the memory that a script uses, without its imports."""

import os
import resource
import time

MYPY = False
if MYPY:
    from typing import Any, Dict, Tuple

now = getattr(time, "perf_counter", time.time)


class Meter(object):
    def __init__(self):
        # type: () -> None
        names = {"schedstat": os.O_RDONLY, "statm": os.O_RDONLY, "clear_refs": os.O_WRONLY}
        paths = {name: "/proc/self/" + name for name in names}
        self.files = {n: os.open(paths[n], names[n]) for n in names if os.path.exists(paths[n])}
        self.forget_peak()
        self.seconds, self.base, _ = self.read()
        self.growth = 0

    def read(self):
        # type: () -> Tuple[float, int, int]
        """A clock that stands still in the queue for a core, the memory, and its peak."""
        peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        size = self.second_field("statm") * resource.getpagesize()
        return now() - self.second_field("schedstat") / 1e9, size, peak

    def second_field(self, name):
        # type: (str) -> int
        try:
            os.lseek(self.files[name], 0, os.SEEK_SET)
            return int(os.read(self.files[name], 200).split()[1])
        except (KeyError, OSError, ValueError, IndexError):
            return 0

    def forget_peak(self):
        # type: () -> None
        try:
            os.write(self.files["clear_refs"], b"5")
        except (KeyError, OSError):
            pass

    def leave_out(self, before):
        # type: (Tuple[float, int, int]) -> None
        self.growth = max(self.growth, before[2] - self.base)
        self.forget_peak()  # or an import's passing peak would hide what comes after it
        seconds, size, _ = self.read()
        self.seconds += seconds - before[0]
        self.base += size - before[1]

    def usage(self):
        # type: () -> Dict[str, Any]
        seconds, _, peak = self.read()
        return {"seconds": seconds - self.seconds, "bytes": max(self.growth, peak - self.base)}
