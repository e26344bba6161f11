"""Gives a new environment the bytecode that others have compiled for the same source.

Compiling is most of a framework's first import, and neighbouring releases share most files.
"""

import contextlib
import os
import struct
from collections.abc import Mapping, Sequence

from bugrepro.environments.store.model import Environment


def inherit(
    new: Environment, files: Mapping[str, Sequence[str]], others: Sequence[Environment]
) -> None:
    """`others` are in order of use, the most recent last."""
    major, minor = map(int, new.python_version.split(".")[:2])
    peers = [other for other in reversed(others) if other.python_version == new.python_version]
    for package, version in new.packages.items() if major > 2 else ():
        having = [peer for peer in peers if package in peer.packages]
        having.sort(key=lambda peer: -len(os.path.commonprefix([peer.packages[package], version])))
        for name in files.get(package, ()) if having else ():
            if name.endswith(".py"):
                # Bytecode is only ever an aid, and its donor may be evicted meanwhile.
                with contextlib.suppress(OSError):
                    _take(name, having[0].site_packages, new.site_packages, minor)


def _take(name: str, donor: str, heir: str, minor: int) -> None:
    folder, file = os.path.split(name)
    compiled = os.path.join(folder, "__pycache__", f"{file[:-3]}.cpython-3{minor}.pyc")
    code = _read(f"{donor}/{compiled}")
    theirs, ours = os.stat(f"{donor}/{name}"), os.stat(f"{heir}/{name}")
    # A magic number, flags from 3.7 on, then the source's time and size (PEP 552).
    start = 8 if minor >= 7 else 4
    if code[start : start + 8] != _stamp(theirs) or theirs.st_size != ours.st_size:
        return
    shared = os.path.samestat(theirs, ours)
    if not shared and _read(f"{donor}/{name}") != _read(f"{heir}/{name}"):
        return
    os.makedirs(os.path.dirname(f"{heir}/{compiled}"), exist_ok=True)
    if shared:
        os.link(f"{donor}/{compiled}", f"{heir}/{compiled}")
        return
    with open(f"{heir}/{compiled}.part", "wb") as out:
        out.write(code[:start] + _stamp(ours) + code[start + 8 :])
    os.rename(out.name, f"{heir}/{compiled}")


def _stamp(source: os.stat_result) -> bytes:
    return struct.pack("<II", int(source.st_mtime) % 2**32, source.st_size % 2**32)


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()
