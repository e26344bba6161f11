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
        try:
            self.statistics = os.open("/proc/self/schedstat", os.O_RDONLY)
        except OSError:
            self.statistics = -1
        self.seconds, self.bytes = self.read()

    def read(self):
        # type: () -> Tuple[float, int]
        """A clock that stands still while the script queues for a core, and its peak memory."""
        try:
            os.lseek(self.statistics, 0, os.SEEK_SET)
            queued = int(os.read(self.statistics, 100).split()[1]) / 1e9
        except (OSError, ValueError, IndexError):
            queued = 0.0
        return now() - queued, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    def leave_out(self, before):
        # type: (Tuple[float, int]) -> None
        seconds, size = self.read()
        self.seconds += seconds - before[0]
        self.bytes += size - before[1]

    def usage(self):
        # type: () -> Dict[str, Any]
        seconds, size = self.read()
        return {"seconds": seconds - self.seconds, "bytes": size - self.bytes}
