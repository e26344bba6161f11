"""Keeps a full disk from leaving half a .pyc file, which would break every later import.

Before 3.12.8, Python takes a short write for a whole one.
"""

import os
import sys

MYPY = False
if MYPY:
    from typing import Any


def write_whole_or_not_at_all():
    # type: () -> None
    machinery = sys.modules.get("_frozen_importlib_external")  # type: Any
    if machinery:
        machinery._write_atomic = write


def write(path, data, mode=0o666):
    # type: (str, bytes, int) -> None
    draft = "%s.%d.%d" % (path, os.getpid(), id(data))
    try:
        with os.fdopen(os.open(draft, os.O_EXCL | os.O_CREAT | os.O_WRONLY, mode), "wb") as file:
            file.write(data)
        os.rename(draft, path)
    except OSError:
        os.unlink(draft)
        raise
