"""Prints the failures of futures that nobody read. A pool keeps them to itself."""

import atexit
import os
import sys
import traceback

import _repro_values

MYPY = False
if MYPY:
    from typing import Any, Dict

MAX_FAILURES = 10


class Futures(object):
    def __init__(self):
        # type: () -> None
        self.unread = {}  # type: Dict[Any, Any]
        self.watching = False

    def watch(self):
        # type: () -> None
        """Does nothing until something has imported concurrent.futures."""
        future = getattr(sys.modules.get("concurrent.futures._base"), "Future", None)
        if not hasattr(future, "set_exception") or self.watching:
            return
        self.watching = True
        atexit.register(self.tell)
        for name in ("set_exception", "result", "exception"):
            self.record(future, name)

    def record(self, kind, name):
        # type: (Any, str) -> None
        real = getattr(kind, name)

        def method(future, *arguments, **keywords):
            # type: (Any, Any, Any) -> Any
            if name == "set_exception" and arguments and len(self.unread) < MAX_FAILURES:
                self.unread[future] = arguments[0]
            try:
                return real(future, *arguments, **keywords)
            finally:
                if name != "set_exception":
                    self.unread.pop(future, None)

        setattr(kind, name, method)

    def tell(self):
        # type: () -> None
        while self.unread:
            error = self.unread.popitem()[1]
            trace = getattr(error, "__traceback__", None)
            lines = traceback.format_exception(type(error), error, trace)
            text = "Exception in thread pool:\n" + "".join(map(_repro_values.text, lines))
            os.write(2, text.encode("utf-8"))
