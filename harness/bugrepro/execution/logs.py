"""What scripts printed, kept in the cache for a while."""

import contextlib
import threading
import uuid
from pathlib import Path

from bugrepro.support.cache_records import LOGS_SHARE, keep_newest
from bugrepro.support.files import write_atomically


class Logs:
    """The oldest are removed to keep to a share of the budget, whatever floods there are."""

    def __init__(self, folder: Path, budget: int) -> None:
        self._folder, self._limit = folder, int(LOGS_SHARE * budget)
        self._room = 0  # measured at the first write, and again whenever it is used up
        self._writing = threading.Lock()

    def write(self, output: bytes) -> str | None:
        """Returns the file's path. A full disk costs only the log."""
        path = self._folder / f"{uuid.uuid4().hex[:12]}.log"
        with self._writing, contextlib.suppress(OSError):
            if len(output) > self._room:
                kept = keep_newest([self._folder], self._limit * 9 // 10 - len(output))
                self._room = self._limit - kept
            write_atomically(path, output)
            self._room -= len(output)
            return str(path)
        return None
