"""Gives files their bytecode: from the shared folder, or by compiling them into it.

It runs on a bare interpreter, 2.7 and up, which imports nothing from any environment.
Arguments: the shared folder, and a file that lists the sources.
"""

import hashlib
import importlib
import marshal
import os
import struct
import sys
import warnings

if sys.version_info[0] > 2:
    util = importlib.import_module("importlib.util")
    MAGIC, place_of = util.MAGIC_NUMBER, util.cache_from_source
else:
    MAGIC, place_of = importlib.import_module("imp").get_magic(), "{}c".format


def header(status):
    # type: (os.stat_result) -> bytes
    """Flags from 3.7 on, the source's time, and its size from 3.3 on (PEP 552)."""
    flags = b"\0" * 4 if sys.version_info >= (3, 7) else b""
    stamp = struct.pack("<II", int(status.st_mtime) % 2**32, status.st_size % 2**32)
    return bytes(MAGIC + flags + stamp[: 8 if sys.version_info[0] > 2 else 4])


def read(path):
    # type: (str) -> bytes
    with open(path, "rb") as file:
        return file.read()


def write(path, data):
    # type: (str, bytes) -> None
    """Through a new file, since a wheel may have put a link to a shared file under any name."""
    draft = "%s.%d" % (path, os.getpid())
    if os.path.lexists(draft):
        os.unlink(draft)
    try:
        with open(draft, "wb") as file:
            file.write(data)
        os.rename(draft, path)
    except EnvironmentError:
        os.unlink(draft)
        raise


def provide(path, shared_folder):
    # type: (str, str) -> None
    start, source, place = header(os.stat(path)), read(path), place_of(path)
    shared = os.path.join(shared_folder, hashlib.sha256(source).hexdigest() + ".pyc")
    if not os.path.exists(shared):
        # An import puts the file's real name into the code.
        code = compile(source, os.path.basename(path), "exec", dont_inherit=True)
        write(shared, start + marshal.dumps(code))
    compiled = read(shared)
    if not os.path.isdir(os.path.dirname(place)):
        os.mkdir(os.path.dirname(place))
    if compiled.startswith(start) and not os.path.lexists(place):
        os.link(shared, place)
    else:
        write(place, start + compiled[len(start) :])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for line in read(sys.argv[2]).splitlines():
        try:
            provide(getattr(os, "fsdecode", str)(line), sys.argv[1])
        except Exception:
            pass  # bytecode is only an aid, and the import will say what is wrong with the file
