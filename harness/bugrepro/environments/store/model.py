"""What a store is asked for, and what it gives."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

from bugrepro.environments.planning.locks import Lock
from bugrepro.support.files import digest
from bugrepro.support.settings import Settings

SHELF = "layers-"


@dataclass(frozen=True)
class Recipe:
    lock: Lock
    libraries: dict[str, str] = field(default_factory=dict)
    loader: str | None = None  # a conda-forge sysroot, whose C library replaces the system's
    left_out: dict[str, tuple[str, ...]] = field(default_factory=dict)  # folders, by package
    isolated: bool = False  # such an environment is never used outside the sandbox or Docker
    # Of a layer: a folder that it shares with other releases of its packages, for a parent to see.
    shelf: str = ""
    patched: dict[str, bytes | None] = field(default_factory=dict)  # None deletes the file

    @property
    def key(self) -> str:
        packages = sorted((p.name, p.version, p.hashes) for p in self.lock.packages)
        others = filter(None, [self.loader, self.left_out, self.isolated, self.patched])
        own = digest(self.lock.python, packages, self.libraries, *others)
        return f"{SHELF}{self.shelf}/{own}" if self.shelf else own

    def without(self, names: Collection[str]) -> "Recipe":
        kept = tuple(each for each in self.lock.packages if each.name not in names)
        left_out = {name: folders for name, folders in self.left_out.items() if name not in names}
        return replace(self, lock=replace(self.lock, packages=kept), left_out=left_out)

    def split(self, names: Collection[str], settings: Settings) -> "tuple[Recipe, Recipe | None]":
        """A base, and a layer of the packages with these names. The first name is the shelf's."""
        if not names:
            return self, None
        rest = self.without(self.lock.versions.keys() - set(names))
        sources = settings.index_addresses, settings.find_links
        shelf = digest(next(iter(names)), self.isolated, sources)
        return self.without(names), replace(rest, libraries={}, loader=None, shelf=shelf)


@dataclass(frozen=True)
class Environment:
    key: str
    path: str
    site_packages: str
    python_version: str
    asked_python: str  # as its lock gives it, such as "3.11"
    packages: dict[str, str]
    modules: dict[str, list[str]]  # what each package is imported as, the main name first
    size: int

    @property
    def python(self) -> str:
        return f"{self.path}/bin/python"

    @property
    def libraries(self) -> str:
        return f"{self.path}/libraries"


@dataclass(frozen=True)
class Command:
    """A program for a backend to start, and what it gets if that backend isolates it."""

    words: tuple[str, ...]
    variables: dict[str, str]
    readable: tuple[str, ...] = ()  # besides the system's programs and the interpreters
    image: str | None = None
    network: bool = False


# Runs a command within so many bytes and seconds, and returns the one line that it prints.
RunIsolated = Callable[[Command, int, float], bytes]


@dataclass(frozen=True)
class Wheel:
    path: str  # where the store keeps it
    name: str
    version: str
    sha256: str
    requires: tuple[str, ...]
    requires_python: str | None

    @property
    def is_pure(self) -> bool:
        return self.path.endswith("-any.whl")


@dataclass(frozen=True)
class Host:
    cores: int
    cpu: str
    cpu_flags: tuple[str, ...]
    gpu: bool
    glibc: str
    memory: int
