"""The environments on disk: which are whole, which are in use, and which were changed.

envs/<key>/<random>/     the environment; a build that was killed never shares its folder
envs/<key>/files.json    its files as they were built
envs/<key>/ready.json    written last; an environment without it does not exist
envs/<key>/unchecked-*   a script has run here, and the files were not compared since
leases/<key>             held shared while in use, and exclusively to remove it
leases/withdrawn         touched whenever an environment is found changed

The key of a layer has two parts, layers-<shelf>/<name>.
"""

import contextlib
import glob
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from bugrepro.environments.store.disk import Trash
from bugrepro.environments.store.integrity import Fingerprint, changes, fingerprint
from bugrepro.environments.store.locking import locked
from bugrepro.environments.store.model import SHELF, Environment
from bugrepro.support.cache_usage import CachedEnvironment
from bugrepro.support.files import write_atomically
from bugrepro.support.records import RecordCache
from bugrepro.support.steps import ReportStep

_KEYS = ("*", f"{SHELF}*/*")


class EnvironmentDirectory:
    def __init__(self, root: Path) -> None:
        self._folder = root / "envs"
        self._leases, self._trash = root / "leases", Trash(root)
        self._ready = RecordCache(self._folder, Environment)
        self._files: RecordCache[Fingerprint] = RecordCache(self._folder, Fingerprint)

    def get(self, key: str) -> Environment | None:
        found = self._ready.get(f"{key}/ready")
        here = found and Path(found.path).parent == self._folder / key
        return found if found and here and os.path.exists(found.python) else None

    def keys(self) -> list[str]:
        found = glob.glob("*", root_dir=self._folder)
        layers = glob.glob(f"{SHELF}*/*", root_dir=self._folder)
        return sorted([*(name for name in found if not name.startswith(SHELF)), *layers])

    def key_of(self, mark: Path) -> str:
        return str(mark.parent.relative_to(self._folder))

    def files_as_built(self, environment: Environment) -> Fingerprint:
        return self._files.get(f"{environment.key}/files") or {}

    def stored(self) -> list[CachedEnvironment]:
        """The least recently used first."""
        found = []
        for each in filter(None, map(self.get, self.keys())):
            with contextlib.suppress(FileNotFoundError):
                used = (self._folder / each.key / "ready.json").stat().st_mtime
                found.append(
                    CachedEnvironment(each.key, each.python_version, each.packages, each.size, used)
                )
        return sorted(found, key=lambda stored: stored.last_used)

    def lease(self, key: str) -> contextlib.AbstractContextManager[bool]:
        return locked(self._leases / key, shared=True)

    def building(self, key: str, say: ReportStep) -> contextlib.AbstractContextManager[bool]:
        return locked(self._leases / f"{key}.build", say=say, holder="another build of the same")

    @contextlib.contextmanager
    def draft(self, key: str) -> Iterator[Path]:
        """A folder to build in, which is removed if the build fails."""
        # Whatever is here was abandoned or modified. A modified one (".spoilt") may be in use.
        for old in (self._folder / key).glob("*/"):
            if old.is_dir() and not (old.parent / f"{old.name}.spoilt").exists():
                shutil.rmtree(old, ignore_errors=True)
        path = self._folder / key / uuid.uuid4().hex[:8]
        path.parent.mkdir(parents=True, exist_ok=True)
        if key.startswith(SHELF):
            path.parents[1].chmod(0o711)  # a container may enter it, but not list its keys
        try:
            yield path
        except BaseException:
            shutil.rmtree(path, ignore_errors=True)
            raise

    def publish(self, environment: Environment, files: Fingerprint) -> None:
        folder = self._folder / environment.key
        write_atomically(folder / "files.json", msgspec.json.encode(files))
        write_atomically(folder / "ready.json", msgspec.json.encode(environment))

    def begin_use(self, environment: Environment) -> Path:
        """Returns the mark to remove once the files were compared."""
        os.utime(self._folder / environment.key / "ready.json")
        mark = self._folder / environment.key / f"unchecked-{uuid.uuid4().hex[:8]}"
        mark.touch()
        return mark

    def abandoned_marks(self) -> list[Path]:
        """Left by a harness that was killed while a script ran."""
        found = []
        for mark in self._marks("unchecked-*"):
            with locked(mark, wait=False) as free:
                found += [mark] if free else []
        return found

    def unchecked(self) -> list[Environment]:
        keys = {self.key_of(mark) for mark in self._marks("unchecked-*")}
        return list(filter(None, map(self.get, keys)))

    def last_withdrawal(self) -> int:
        mark = self._leases / "withdrawn"
        return mark.stat().st_mtime_ns if mark.exists() else 0

    def changed_files(self, environment: Environment) -> list[str]:
        if self.get(environment.key) != environment:
            return ["a file that it shares with another environment"]
        return changes(self.files_as_built(environment), fingerprint(environment.path))

    def withdraw(self, environment: Environment, changed: list[str]) -> None:
        """Takes an environment out of use, and every other that links to its changed files."""
        built = self.files_as_built(environment)
        inodes = {built[path][2] for path in changed if path in built}

        def is_affected(other: Environment) -> bool:
            files = self.files_as_built(other) if inodes else {}
            return other == environment or any(file[2] in inodes for file in files.values())

        self.withdraw_all(is_affected)

    def withdraw_all(self, is_affected: Callable[[Environment], bool]) -> None:
        (self._leases / "withdrawn").touch()
        for each in filter(is_affected, filter(None, map(self.get, self.keys()))):
            (self._folder / each.key / "ready.json").unlink(missing_ok=True)
            Path(f"{each.path}.spoilt").touch()

    def remove(self, key: str) -> bool:
        """False if it is in use."""
        with locked(self._leases / key, wait=False) as free:
            if free:
                (self._folder / key / "ready.json").unlink(missing_ok=True)
                self._trash.put(self._folder / key)
            return free

    def remove_modified(self) -> None:
        for mark in self._marks("*.spoilt"):
            with locked(self._leases / self.key_of(mark), wait=False) as free:
                if free:
                    shutil.rmtree(mark.with_suffix(""), ignore_errors=True)
                    mark.unlink(missing_ok=True)

    def _marks(self, pattern: str) -> list[Path]:
        """Of all environments. Path.glob would raise if one of them were evicted meanwhile."""
        found = (glob.glob(f"{key}/{pattern}", root_dir=self._folder) for key in _KEYS)
        return [self._folder / each for some in found for each in some]
