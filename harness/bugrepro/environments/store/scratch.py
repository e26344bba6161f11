"""Temporary folders in the cache, which is all that a container can be shown."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def scratch_folder(root: Path) -> Iterator[Path]:
    (parent := root / "scratch").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as name:
        Path(name).chmod(0o755)  # isolated code may run as another user
        yield Path(name)
