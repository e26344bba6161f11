"""Prints a thread's uncaught exception in one piece.

From 3.8 on Python writes it word by word, so that what other threads print lands in the middle.
It also goes to the real standard error, or redirecting sys.stderr would hide it.
"""

import sys
import traceback

MYPY = False
if MYPY:
    from typing import Any


def watch():
    # type: () -> None
    """Does nothing until something has imported threading, and leaves a script's own hook alone."""
    threading = sys.modules.get("threading")  # type: Any
    usual = getattr(threading, "excepthook", None)  # type: Any
    if getattr(usual, "__module__", None) != "_thread":
        return

    def in_one_piece(failure):
        # type: (Any) -> None
        if failure.exc_type is SystemExit or failure.thread is None:
            usual(failure)
            return
        lines = traceback.format_exception(*failure[:3])
        for stream in filter(None, {sys.stderr, sys.__stderr__}):
            stream.write("Exception in thread %s:\n%s" % (failure.thread.name, "".join(lines)))
            stream.flush()

    threading.excepthook = in_one_piece
