"""Applies a repository's patch to copies of an installed release's files."""

import re
import tempfile
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from bugrepro.errors import UsageError
from bugrepro.files import read_text, write_tree
from bugrepro.fixes.git import git

_TESTS_AND_DOCS = re.compile(
    r"(^|/)(tests?|unittests|\w+_tests|testdata|docs?|examples|benchmarks|news|changelog\.d|\.github)/"
    r"|(^|/)(test_[^/]*|[^/]*_test\.\w+|conftest\.py|(README|CHANGE|NEWS|AUTHORS|LICENSE)[^/]*)$"
    r"|\.(md|rst|ipynb)$"
)
_COMPILED = re.compile(
    r"\.(c|cc|cpp|cxx|h|hh|hpp|inc|cu|cuh|kps|pyx|pxd|pxi|f|f90|rs|go|proto|td|i|so|bzl|cmake)$"
    r"|(^|/)(BUILD|CMakeLists\.txt|meson\.build)$"
)


@dataclass(frozen=True)
class Edit:
    before: str | None  # paths in the repository; None where the file does not exist
    after: str | None
    hunks: str
    copy: bool = False  # the file `before` stays


@dataclass(frozen=True)
class Patch:
    path: Path
    edits: list[Edit]
    skipped: list[str]

    def owner(
        self, files: Mapping[str, Collection[str]], moved: Callable[[str], Mapping[str, str]]
    ) -> str:
        """The installed distribution that the patch is for."""
        # A later patch of a series may change a file that an earlier one made.
        made = {edit.after for edit in self.edits if edit.after != edit.before}
        old = [edit.before for edit in self.edits if edit.before and edit.before not in made]
        first = next(iter(old), self.edits[0].before or self.edits[0].after or "")
        found = {name: _installed(first, set(files[name]), moved(name), not old) for name in files}
        if not any(found.values()):
            raise self._not_installed(first)
        return max(found, key=lambda name: len(found[name] or ""))

    def apply(
        self,
        installed: Collection[str],
        moved: Mapping[str, str],
        read: Callable[[list[str]], dict[str, bytes]],
    ) -> dict[str, bytes | None]:
        """The new content of each file that changes, or None for one that is deleted."""
        known, places = set(installed), dict[str, str]()
        for edit in self.edits:
            for name, is_new in ((edit.before, False), (edit.after, True)):
                if name and name not in places:
                    if not (place := _installed(name, known, moved, is_new)):
                        raise self._not_installed(name)
                    places[name] = place
        as_installed = read([place for place in places.values() if place in known])
        # Line ends may differ from the repository's. Other white space is meaning, in Python.
        original = {place: text.replace(b"\r\n", b"\n") for place, text in as_installed.items()}
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            git(folder, "init", "--quiet")
            write_tree(folder, original)
            for edit in self.edits:
                self._apply(
                    folder, edit, *(name and places[name] for name in (edit.before, edit.after))
                )
            now = {
                p: (folder / p).read_bytes() if (folder / p).exists() else None
                for p in places.values()
            }
        return {place: content for place, content in now.items() if content != original.get(place)}

    def _apply(self, folder: Path, edit: Edit, before: str | None, after: str | None) -> None:
        if before and not (folder / before).exists():
            raise self._not_installed(before)
        if after and after != before and (folder / after).exists():
            raise self._misfit(f"{after} exists already")
        if after and (not edit.hunks or before not in (None, after)):
            write_tree(folder, {after: (folder / before).read_bytes() if before else b""})
        if before and before != after and (after or not edit.hunks) and not edit.copy:
            (folder / before).unlink(missing_ok=True)
        if not edit.hunks:
            return
        header = [
            f"a/{after or before}" if before else "/dev/null",
            f"b/{after}" if after else "/dev/null",
        ]
        step = folder / ".git" / "step.patch"
        step.write_text(
            "--- {}\n+++ {}\n".format(*header) + edit.hunks, encoding="utf-8", newline="\n"
        )
        done = git(folder, "apply", "--no-ignore-whitespace", "--whitespace=nowarn", step)
        if done.code:
            raise self._misfit(done.summary())

    def _misfit(self, reason: str) -> UsageError:
        return UsageError(
            f"{self.path}: does not apply to the installed release ({reason}). "
            "Make it against that release, or pass the checkout with --source."
        )

    def _not_installed(self, name: str) -> UsageError:
        return UsageError(
            f"{self.path}: does not apply: {name} is not a file of the installed release. "
            "Pass the checkout with --source, or a build of it with --wheel."
        )


def read_patch(path: Path) -> Patch:
    remedy = "Write it with git diff or git format-patch."
    text = read_text(path)
    try:
        files = PatchSet(text if text.endswith("\n") else text + "\n")
    except UnidiffParseError as error:
        raise UsageError(f"{path}: not a whole patch ({str(error).strip()}). {remedy}") from None
    edits, skipped = [], []
    for file in files:
        before, after = (
            _in_repository(path, name) for name in (file.source_file, file.target_file)
        )
        name = after or before or ""
        copy = "\ncopy from " in str(file.patch_info)
        # A file that moves out of the package, into its tests, is more than a change to tests.
        if _TESTS_AND_DOCS.search(name) and (copy or _TESTS_AND_DOCS.search(before or name)):
            skipped.append(name)
        elif _COMPILED.search(name) or file.is_binary_file:
            raise UsageError(
                f"{path}: touches compiled code ({name}), which a patch to an installed release "
                "cannot change. Build it, and pass the result with --wheel."
            )
        else:
            edits.append(Edit(before, after, "".join(map(str, file)), copy))
    if not edits:
        problem = "changes only tests and docs" if skipped else "holds no changes"
        raise UsageError(f"{path}: {problem}. {remedy}")
    return Patch(path, edits, list(dict.fromkeys(skipped)))


def _in_repository(patch: Path, name: str) -> str | None:
    parts = PurePosixPath(name.strip('"')).parts
    if ".." in parts or ".git" in parts:
        raise UsageError(f"{patch}: the path {name} leaves the package. Write it with git diff.")
    if name == "/dev/null":
        return None
    return "/".join(parts[1:] if parts[0] in ("a", "b", "/") and len(parts) > 1 else parts)


def _installed(name: str, files: set[str], moved: Mapping[str, str], is_new: bool) -> str | None:
    """Drops leading folders, such as python/ or src/, until a path in the package is left."""
    parts = name.split("/")
    tails = ["/".join(parts[start:]) for start in range(len(parts))]
    options = [
        option
        for tail in tails
        for option in (
            *(new + tail[len(old) :] for old, new in moved.items() if tail.startswith(old)),
            tail,
        )
    ]
    if not is_new:
        return next((option for option in options if option in files), None)
    folders = {str(parent) for file in files for parent in PurePosixPath(file).parents} - {"."}
    beside = (option for option in options if str(PurePosixPath(option).parent) in folders)
    below = (tail for tail in reversed(tails) if "/" in tail and tail.split("/")[0] in folders)
    return next(beside, None) or next(below, None)
