"""Where a file of a repository lies in an installed package."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import PurePosixPath

_TEST_OR_DOC_FOLDER = re.compile(
    r"(^|/)(tests?|unittests|\w+_tests|testdata|docs?|examples|benchmarks|news|changelog\.d|\.github)/"
)
_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test\.\w+|conftest\.py)$")
_DOC_FILE = re.compile(r"(^|/)(README|CHANGE|NEWS|AUTHORS|LICENSE)[^/]*$|\.(md|rst|ipynb)$")
_COMPILER_INPUT = re.compile(
    r"\.(c|cc|cpp|cxx|h|hh|hpp|inc|cu|cuh|kps|pyx|pxd|pxi|f|f90|rs|go|proto|td|i|so|bzl|cmake)"
    r"(\.(in|tp|src))?$|(^|/)(BUILD|CMakeLists\.txt|meson\.build)$"
)
_COMPILER_OUTPUT = re.compile(r"\.(so(\.\d+)*|a)$|_pb2\.py$")
_LIBRARY = re.compile(r"\.(so|a|o|dylib|pyd|bc|cubin)(\.[\d.]+)?$|(^|/)bin/[^./]+$")


def is_library(name: str) -> bool:
    """Whether an installed file is machine code."""
    return bool(_LIBRARY.search(name))


def looks_like_test_or_doc(name: str) -> bool:
    return any(form.search(name) for form in (_TEST_OR_DOC_FOLDER, _TEST_FILE, _DOC_FILE))


def looks_compiled(name: str) -> bool:
    return bool(_COMPILER_INPUT.search(name))


class Layout:
    """One installed package's files, and the folders that its profile says were moved."""

    def __init__(self, files: Collection[str], moved: Mapping[str, str]) -> None:
        self.files = set(files)
        self._moved = moved
        self._folders = {str(up) for file in files for up in PurePosixPath(file).parents} - {"."}
        self._built = [file for file in files if _COMPILER_OUTPUT.search(file)]

    def find(self, name: str) -> str | None:
        """The installed file for a path in the repository."""
        return next(
            (place for _, place in self._possible_places(name) if place in self.files), None
        )

    def prefix_of(self, name: str) -> str | None:
        """The leading folders that `find` drops, such as src/."""
        return next(
            (prefix for prefix, place in self._possible_places(name) if place in self.files), None
        )

    def place_new(self, name: str, prefixes: Collection[str | None] = ()) -> str | None:
        """Where a new file would be installed. `prefixes` are those of the patch's other files."""
        options = [
            (prefix not in prefixes, missing, place)
            for prefix, place in self._possible_places(name)
            if place.split("/")[0] in self._folders and "/" in place
            if not (missing := self._missing_folders(place)) or not self._is_left_out(place)
        ]
        return min(options, key=lambda option: option[:2])[2] if options else None

    def needs_building(self, place: str) -> bool:
        """Whether a change to this file takes effect only through a compiler."""
        if place.endswith(".py"):  # Python imports an extension module of the same name instead
            return any(file.startswith(place.removesuffix("py")) for file in self._built)
        # In a package with nothing compiled, an installed file can only be read as data.
        return looks_compiled(place) and (bool(self._built) or place not in self.files)

    def _possible_places(self, name: str) -> Iterator[tuple[str, str]]:
        """Each way to drop leading folders: those folders, and the installed path that results."""
        parts = name.split("/")
        for start in range(len(parts)):
            tail = "/".join(parts[start:])
            prefix = name.removesuffix(tail)
            if _TEST_OR_DOC_FOLDER.search(prefix):  # tests/toy/a.py is not toy/a.py
                return
            for old, new in self._moved.items():
                if tail.startswith(old):
                    yield prefix, new + tail.removeprefix(old)
            yield prefix, tail

    def _missing_folders(self, place: str) -> int:
        return sum(str(up) not in self._folders for up in PurePosixPath(place).parents[:-1])

    def _is_left_out(self, place: str) -> bool:
        """Whether the file is a test in a folder of tests, which releases do not install."""
        return bool(_TEST_OR_DOC_FOLDER.search(place) and _TEST_FILE.search(place))
