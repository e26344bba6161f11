"""Prints a thread's uncaught exception to the real standard error, in one piece.

From 3.8 on Python writes it word by word, so that what other threads print lands in the middle.
A hook, such as pytest's, or a redirected sys.stderr would hide it.
"""

import sys
import traceback

MYPY = False
if MYPY:
    from typing import Any


def watch():
    # type: () -> None
    """Does nothing until something has imported threading."""
    threading = sys.modules.get("threading")  # type: Any
    # Each new thread asks this for what calls the hook. Replacing the hook cannot get round it.
    usual = getattr(threading, "_make_invoke_excepthook", None)  # type: Any
    if getattr(usual, "__module__", None) != "threading":
        return

    def make():
        # type: () -> Any
        call_the_hook = usual()

        def tell(thread):
            # type: (Any) -> None
            has_a_hook = getattr(threading.excepthook, "__module__", None) != "_thread"
            if sys.exc_info()[0] is not SystemExit:
                text = "Exception in thread %s:\n%s" % (thread.name, traceback.format_exc())
                for stream in filter(None, {sys.__stderr__, None if has_a_hook else sys.stderr}):
                    stream.write(text)
                    stream.flush()
            if has_a_hook:
                call_the_hook(thread)

        return tell

    threading._make_invoke_excepthook = make
