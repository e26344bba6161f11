"""A list of entries in shared memory, which can be read after a crash or a hang."""

import json
import mmap

MYPY = False
if MYPY:
    from typing import Any, List

JOURNAL_BYTES = 32 * 1000 * 1000  # only the pages that are written take memory


class Journal(object):
    def __init__(self):
        # type: () -> None
        self.memory = mmap.mmap(-1, JOURNAL_BYTES)

    def add(self, entry):
        # type: (Any) -> None
        """For the script's process alone: each of its forks would write over the others."""
        data = json.dumps(entry).encode("ascii") + b"\n"
        if self.memory.tell() + len(data) < JOURNAL_BYTES - 1:
            self.memory.write(data)

    def take(self):
        # type: () -> List[Any]
        """For the supervisor: the entries of the last run."""
        end = self.memory.find(b"\0")
        lines = self.memory[:end].decode("ascii").split("\n")[:-1]
        self.memory[:end] = b"\0" * end
        return [json.loads(line) for line in lines]
