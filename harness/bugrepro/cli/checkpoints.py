"""Writes the results so far while a command runs, so that not even kill -9 loses them."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from bugrepro.results.formats import to_json
from bugrepro.results.model import Results
from bugrepro.support.files import write_atomically

_SECONDS = 2


@contextlib.contextmanager
def checkpoints(path: Path | None, results: Callable[[], Results]) -> Iterator[None]:
    # A pipe or a device takes one document only.
    if path is None or (path.exists() and not path.is_file()):
        yield
        return
    target, over = path.resolve(), threading.Event()

    def keep() -> None:
        written: object = (0, None)
        while not over.wait(_SECONDS):
            so_far = results()
            state = (len(so_far.cells) + len(so_far.batches or ()), so_far.boundaries)
            if state != written:
                with contextlib.suppress(OSError):
                    write_atomically(target, to_json(so_far))
                    written = state

    thread = threading.Thread(target=keep, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
