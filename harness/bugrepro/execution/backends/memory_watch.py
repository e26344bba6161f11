"""Ends a sandbox that takes too much memory. It works from outside, so no script can stop it."""

import contextlib
import json
import os
import signal
import threading

from bugrepro.execution.backends.bubblewrap import MARK
from bugrepro.execution.backends.memory_use import MemoryUse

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
        if b"}" not in told:
            return
        first = json.loads(told)["child-pid"]
        use = MemoryUse(first)
        while not self._over.wait(_SECONDS):
            with contextlib.suppress(OSError):
                # Twice, since pages can count double while a process forks or ends.
                is_ready = os.path.isdir(f"/proc/{first}/root{MARK}")
                if is_ready and use.is_over(self._limit) and use.is_over(self._limit):
                    self.exceeded = True
                    os.kill(first, signal.SIGKILL)  # the kernel then ends all the others
