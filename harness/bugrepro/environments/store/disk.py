"""Deletes folders of many files. Another program does it, so that no thread is held up."""

import contextlib
import functools
import os
import uuid
from dataclasses import dataclass
from pathlib import Path

from bugrepro.support.processes import run_tool


@dataclass(frozen=True)
class Trash:
    """Moving a folder here is instant, so nobody waits while it is deleted."""

    root: Path

    def put(self, path: Path) -> None:
        (self.root / "trash").mkdir(exist_ok=True)
        with contextlib.suppress(FileNotFoundError):
            path.rename(self.root / "trash" / uuid.uuid4().hex)

    def empty(self) -> None:
        found = list(self.root.glob("trash/*"))
        # On a full disk, no empty folder could be made to start in.
        run = functools.partial(run_tool, variables={"PATH": os.defpath}, folder=self.root)
        if found and run(["rm", "-rf", "--", *found]).code:
            # A source build may leave folders that cannot be written to.
            run(["find", *found, "-type", "d", "-exec", "chmod", "u+rwx", "{}", ";"])
            run(["rm", "-rf", "--", *found])
