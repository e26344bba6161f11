"""Runs a commit of a pure-Python package with no build, by laying its files over a release."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import Self

from bugrepro.execution.job import Overlay
from bugrepro.support.files import file_sha256
from bugrepro.workflows.fixes.installed_paths import (
    is_library,
    looks_compiled,
    looks_like_test_or_doc,
)
from bugrepro.workflows.fixes.plain_git import git, output_of


@dataclass(frozen=True)
class SourceTree:
    """Where a release's files came from. That is found by their content, so nothing is assumed."""

    tag: str
    installed: dict[str, str]  # each file's digest
    places: dict[str, list[str]]  # a file at the tag -> its installed copies
    folders: dict[str, str]  # a folder at the tag -> where its files are installed
    rewritten: dict[str, bytes]  # the installed modules that are like no file at the tag

    @classmethod
    def of(
        cls,
        clone: Path,
        inside: str,
        tag: str,
        digests: Mapping[str, str],
        read: Callable[[list[str]], dict[str, bytes]],
    ) -> Self | None:
        """`clone` has the tag checked out. None for a package that has to be built."""
        if any(map(is_library, digests)):
            return None
        copies = defaultdict[tuple[str, str], list[str]](list)
        for name, digest in digests.items():
            copies[PurePosixPath(name).name, digest].append(name)
        names = output_of(clone, "ls-files", "-z", "--recurse-submodules", "--", inside or ".")
        wanted = {name for name, _ in copies}
        alike = {
            name: copies[path.name, file_sha256(path)]
            for name in filter(None, names.split("\0"))
            if (path := clone / name).name in wanted and path.is_file()
        }
        # An empty __init__.py is like any other, so each goes where the files around it go.
        moves = Counter(_move(name, copy) for name in alike for copy in alike[name])
        sure = Counter(_move(name, *own) for name, own in alike.items() if len(own) == 1)

        def weight(name: str, copy: str) -> tuple[int, int, int]:
            move = _move(name, copy)
            return len(copy) - len(move[1]), sure[move], moves[move]

        sources = defaultdict[str, list[str]](list)
        for name, own in alike.items():
            for copy in own:
                sources[copy].append(name)
        places = defaultdict[str, list[str]](list)
        for copy, own in sources.items():
            places[max(own, key=lambda name: weight(name, copy))].append(copy)
        code = [name for name in digests if name.endswith(".py")]
        if 2 * sum(name in sources for name in code) <= len(code):
            return None
        pairs = sorted(
            ((name, copy) for name in places for copy in places[name]), key=lambda p: weight(*p)
        )
        folders = {old: new for pair in pairs for old, new in _folders_above(*pair)}
        folders |= {_folder(name): _folder(copy) for name, copy in pairs}
        return cls(
            tag,
            dict(digests),
            dict(places),
            folders,
            read([name for name in code if name not in sources]),
        )

    def overlay(self, clone: Path, commit: str) -> Overlay | None:
        """`clone` has the commit checked out. None if it changes what only a build can make."""
        listed = output_of(clone, "diff", "--name-status", "--no-renames", "-z", self.tag, commit)
        words = listed.split("\0")
        claimed = {copy for copies in self.places.values() for copy in copies}
        found: Overlay = {}
        for status, name in zip(words[::2], words[1::2], strict=False):
            path, place = clone / name, self._place(name)
            if name in self.places:
                content = path.read_bytes() if path.is_file() else None
                found |= dict.fromkeys(self.places[name], content)
            elif path.is_dir() and any(each.startswith(f"{name}/") for each in self.places):
                return None  # a submodule
            elif place is None or place in claimed:
                continue
            elif status == "M" and place in self.rewritten:
                if (merged := self._merged(clone, name, self.rewritten[place])) is None:
                    return None
                found[place] = merged
            elif place in self.installed or (status == "A" and looks_compiled(name)):
                return None  # the build makes it, or compiles it
            elif status == "A" and path.is_file():
                found[place] = path.read_bytes()
        # The package may have moved to a folder of which the release knows nothing.
        gone = sum(content is None for content in found.values())
        return None if 2 * gone > len(claimed) else found

    def gives(self, overlay: Overlay, digests: Mapping[str, str]) -> bool:
        """Whether the release with this overlay has those very files, new tests aside."""
        laid = {
            name: data is not None and sha256(data).hexdigest() for name, data in overlay.items()
        }
        own = {name: value for name, value in (self.installed | laid).items() if value}
        extra = (name for name in own.keys() - digests.keys() if not looks_like_test_or_doc(name))
        return digests.items() <= own.items() and not any(extra)

    def may_build_otherwise(self, clone: Path, commit: str) -> bool:
        """Whether it changes what is not installed, such as the settings of the build."""
        names = output_of(clone, "diff", "--name-only", "--no-renames", "-z", self.tag, commit)
        others = (name for name in names.split("\0") if name and name not in self.places)
        return not all(looks_like_test_or_doc(name) or self._is_new_module(name) for name in others)

    def _merged(self, clone: Path, name: str, installed: bytes) -> bytes | None:
        """A file that the build rewrites, with the commit's changes made to the rewritten one."""
        with tempfile.TemporaryDirectory() as scratch:
            (own := Path(scratch, "installed")).write_bytes(installed)
            Path(scratch, "tag").write_text(
                git(clone, "show", f"{self.tag}:{name}").output, "utf-8"
            )
            conflicts = git(clone, "merge-file", "--quiet", own, Path(scratch, "tag"), name).code
            return None if conflicts else own.read_bytes()

    def _is_new_module(self, name: str) -> bool:
        return name.endswith(".py") and bool(self.folders.get(_folder(name)))

    def _place(self, name: str) -> str | None:
        for folder in map(_prefix, PurePosixPath(name).parents):
            if folder in self.folders:
                return self.folders[folder] + name.removeprefix(folder)
        return None


def _move(source: str, copy: str) -> tuple[str, str]:
    """The two paths, without the end that they share."""
    one, other = source.split("/"), copy.split("/")
    while one and other and one[-1] == other[-1]:
        del one[-1], other[-1]
    return "/".join(one), "/".join(other)


def _folders_above(source: str, copy: str) -> Iterator[tuple[str, str]]:
    """Those that have the same name on both paths, from the file upward."""
    for one, other in zip(PurePosixPath(source).parents, PurePosixPath(copy).parents, strict=False):
        if not one.name or one.name != other.name:
            return
        yield _prefix(one), _prefix(other)


def _folder(name: str) -> str:
    return _prefix(PurePosixPath(name).parent)


def _prefix(folder: PurePosixPath) -> str:
    return f"{folder}/" if folder.parts else ""
