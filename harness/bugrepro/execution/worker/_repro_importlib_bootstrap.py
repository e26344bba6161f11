"""Tells when the script is importing, because that time does not count towards a hang.

The `warnings` module passes over frames of a file with this name, as it does over importlib's own.
So a warning that a module aims at its importer still reaches the script.
"""

import importlib
import os
import sys

MYPY = False
if MYPY:
    from typing import Any, Callable

builtins = sys.modules.get("builtins") or sys.modules["__builtin__"]  # type: Any
thread = importlib.import_module("_thread" if sys.version_info[0] > 2 else "thread")


def watch_imports(flag, after_import, meter):
    # type: (Any, Callable[[], None], Any) -> None
    """The first byte of `flag` is 1 during an import. `after_import` follows any that loads."""
    main = (os.getpid(), thread.get_ident())
    real_import = builtins.__import__

    def watched(real):
        # type: (Callable[..., Any]) -> Callable[..., Any]
        def importing(*arguments, **keywords):
            # type: (Any, Any) -> Any
            # The flag is shared with whatever the script forks, whose imports are not its own.
            if flag[:1] == b"1" or (os.getpid(), thread.get_ident()) != main:
                return real(*arguments, **keywords)
            known, before = len(sys.modules), meter and meter.read()
            flag[:1] = b"1"
            # Nested imports run unwatched: at full speed, and with no extra frames.
            if builtins.__import__ is watched_import:
                builtins.__import__ = real_import
            try:
                return real(*arguments, **keywords)
            finally:
                if builtins.__import__ is real_import:
                    builtins.__import__ = watched_import
                if len(sys.modules) != known:
                    after_import()
                    if meter:
                        meter.leave_out(before)
                flag[:1] = b"0"

        return importing

    watched_import = builtins.__import__ = watched(real_import)
    importlib.import_module = watched(importlib.import_module)
