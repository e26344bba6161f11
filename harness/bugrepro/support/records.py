"""A folder of small JSON records that can always be made again."""

import contextlib
import time
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from bugrepro.support.files import write_atomically

T = TypeVar("T")


class RecordCache(Generic[T]):
    def __init__(self, folder: Path, kind: type[T], *, fresh: bool = False) -> None:
        """With `fresh`, earlier records are ignored: only this object's own are found."""
        self._folder = folder
        self._kind = kind
        self._renewed: set[str] | None = set() if fresh else None

    def get(self, key: str, *, max_age: float = float("inf")) -> T | None:
        if self._renewed is not None and key not in self._renewed:
            return None
        path = self._folder / f"{key}.json"
        try:
            if time.time() - path.stat().st_mtime > max_age:
                return None
            return msgspec.json.decode(path.read_bytes(), type=self._kind)
        except (OSError, msgspec.DecodeError):
            return None

    def has(self, key: str) -> bool:
        return (self._folder / f"{key}.json").exists()

    def put(self, key: str, value: T) -> None:
        # A full disk must not cost the result that is being remembered.
        with contextlib.suppress(OSError):
            write_atomically(self._folder / f"{key}.json", msgspec.json.encode(value))
            if self._renewed is not None:
                self._renewed.add(key)
