"""What scripts printed, kept in the cache for a while."""

import contextlib
import threading
import uuid
from pathlib import Path

from bugrepro.support.files import write_atomically


class Logs:
    """The oldest are removed to keep within `limit`, or floods would crowd out environments."""

    def __init__(self, folder: Path, limit: int) -> None:
        self._folder, self._limit = folder, limit
        self._room = 0  # measured at the first write, and again whenever it is used up
        self._writing = threading.Lock()

    def write(self, output: bytes) -> str | None:
        """Returns the file's path. A full disk costs only the log."""
        path = self._folder / f"{uuid.uuid4().hex[:12]}.log"
        with self._writing, contextlib.suppress(OSError):
            if len(output) > self._room:
                self._room = self._limit - self._trim(self._limit * 9 // 10 - len(output))
            write_atomically(path, output)
            self._room -= len(output)
            return str(path)
        return None

    def _trim(self, limit: int) -> int:
        """Returns the size of what is left."""
        logs, kept = [], 0
        for path in self._folder.glob("*.log"):
            with contextlib.suppress(FileNotFoundError):
                logs.append(((status := path.stat()).st_mtime, status.st_size, path))
        for _, size, path in sorted(logs, reverse=True):
            if (limit := limit - size) < 0:
                path.unlink(missing_ok=True)
            else:
                kept += size
        return kept
