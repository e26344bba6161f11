"""Reads a patch file into edits, and refuses one that holds a change which was not understood."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from unidiff.constants import RE_HUNK_HEADER, RE_PATCH_FILE_PREFIX
from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchedFile, PatchSet

from bugrepro.support.errors import UsageError
from bugrepro.support.files import read_text

REMEDY = "Write it with git diff --no-color --output=FILE, or with git format-patch."
_COMMIT_HEADER = re.compile(r"(From|commit) [0-9a-f]{7,}\b|Subject: ")
# How `diff -N` dates a file that does not exist, in any time zone.
_NO_FILE_DATES = ("1970-01-01 ", "1969-12-31 ")
# The start of a line outside any hunk -> why a patch that has it cannot be trusted.
_UNREADABLE = {
    r".?\0": "is not UTF-8; it may be UTF-16",
    r"[\s>]*\x1b\[": "has a terminal's colours",
    r"[\s>]*@@@|diff --(cc|combined) ": "is from the combined diff of a merge",
    r"[\s>]*(@@|diff --git )": "is a damaged header, or is indented or quoted",
    r"\*{15}( |$)|\d+(,\d+)?[acd]\d+(,\d+)?$": "is not in the unified format of diff -u",
    r"Only in .+: |Files .+ differ$|Submodule \S+ (\w+\.\.|contains)": (
        "names a change without its content"
    ),
}


@dataclass(frozen=True)
class Edit:
    """What a patch does to one file."""

    before: str | None  # paths as the patch has them; None where the file does not exist
    after: str | None
    hunks: tuple[Hunk, ...]
    commit: int  # its place in a series
    # With neither of these, two paths are names for one file, such as x.py.orig and x.py.
    renames: bool
    copies: bool
    binary_or_link: bool
    changes_mode: bool
    old_hash: str  # the start of git's hash of the file before, if the patch gives it

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for name in (self.after, self.before) if name))


def read_edits(path: Path) -> list[Edit]:
    # Not splitlines(), which also splits at a form feed.
    lines = [line + "\n" for line in read_text(path).removesuffix("\n").split("\n")]
    files = _parse(path, lines)
    _check_nothing_is_left(path, lines, files)
    commits = [number for number, line in enumerate(lines, 1) if _COMMIT_HEADER.match(line)]
    return [
        _edit(path, file, sum(start < (file.diff_line_no or 0) for start in commits))
        for file in files
    ]


def _parse(path: Path, lines: list[str]) -> PatchSet:
    reached = 0

    def counted() -> Iterator[str]:
        nonlocal reached
        for line in lines:
            reached += 1
            yield line

    try:
        return PatchSet(counted())
    except UnidiffParseError as error:
        reason = str(error).strip()
        if reason.startswith("Hunk "):
            reason = (
                "a hunk lacks the lines that its @@ line counts; it may have been cut short or "
                "wrapped, or have lost blank lines or leading spaces"
            )
        elif reason.startswith("Unexpected hunk"):
            reason = "a hunk follows neither another hunk nor a file's --- and +++ lines"
        raise UsageError(f"{path}: line {reached}: not a whole patch: {reason}. {REMEDY}") from None


def _check_nothing_is_left(path: Path, lines: list[str], files: PatchSet) -> None:
    """Refuses a change outside the parsed hunks. unidiff, like git, takes that for a comment."""
    in_hunks = {line.diff_line_no for file in files for hunk in file for line in hunk}
    file_starts = {file.diff_line_no for file in files}
    in_prose = True  # where a line that starts with + or - is an item of a list
    for number, line in enumerate(lines, 1):
        problem = None
        if number in in_hunks:
            in_prose = False
            if re.match(r"--- .*\n\+\+\+ .*\n@@ ", "".join(lines[number - 1 : number + 2])):
                problem = "starts another file, but the @@ line above counts it as part of a hunk"
        elif number in file_starts or RE_HUNK_HEADER.match(line):
            continue
        elif _COMMIT_HEADER.match(line) or line.startswith(("```", "~~~")):
            in_prose = not re.match(r"[`~]+ *(diff|patch|suggestion)", line)
        elif not in_prose and re.match(r"(?!-- ?$|---|\+\+\+ )[+-]", line):
            problem = "is a change outside any hunk; the @@ line above may count too few lines"
        else:
            problem = next((why for form, why in _UNREADABLE.items() if re.match(form, line)), None)
        if problem:
            raise UsageError(f"{path}: line {number} ({line.strip()[:60]!r}) {problem}. {REMEDY}")


def _edit(path: Path, file: PatchedFile, commit: int) -> Edit:
    header = str(file.patch_info or "")
    hashes = re.search(r"(?m)^index ([0-9a-f]{7,})\.\.", header)
    edit = Edit(
        before=_name(path, file.source_file, file.source_timestamp, file.is_added_file),
        after=_name(path, file.target_file, file.target_timestamp, file.is_removed_file),
        hunks=tuple(file),
        commit=commit,
        renames="\nrename from " in header,
        copies="\ncopy from " in header,
        binary_or_link=file.is_binary_file or file.is_symlink or file.is_submodule,
        changes_mode=file.target_mode not in (None, file.source_mode or "100644"),
        old_hash=hashes[1] if hashes else "",
    )
    where = f"{path}: line {file.diff_line_no}"
    if not edit.names:
        raise UsageError(f"{where}: the header names no file. {REMEDY}")
    if any(not (hunk.added or hunk.removed) for hunk in file):
        raise UsageError(f"{where}: a hunk has no + or - lines, as with --word-diff. {REMEDY}")
    is_empty_file = not (edit.before and edit.after) and header.startswith("diff --git")
    needs_no_hunk = edit.renames or edit.copies or edit.changes_mode or is_empty_file
    # Git gives hashes only where the content changes. These two are those of an empty file.
    lost_hunks = edit.after and re.search(r"(?m)^index \w+\.\.(?!e69de29|473a0f4)", header)
    if not (edit.hunks or edit.binary_or_link) and (lost_hunks or not needs_no_hunk):
        raise UsageError(f"{where}: not a whole patch: {edit.names[0]} has no hunk. {REMEDY}")
    return edit


def _name(patch: Path, name: str, date: str | None, is_empty: bool) -> str | None:
    """The path in a --- or +++ line, without a/ or b/. None for a file that does not exist."""
    if name.endswith(" "):
        raise UsageError(f"{patch}: a header ends in spaces, as when it is pasted. {REMEDY}")
    if name == "/dev/null" or (is_empty and (date or "").startswith(_NO_FILE_DATES)):
        return None
    if name.startswith('"'):  # git writes unusual bytes as octal escapes
        escaped = name.strip('"').encode().decode("unicode_escape", "replace")
        name = escaped.encode("latin-1", "replace").decode(errors="replace")
    name = RE_PATCH_FILE_PREFIX.sub("", name.replace("\\", "/"))
    parts = PurePosixPath(re.sub(r"^(.*/(site|dist)-packages)?/+", "", name)).parts
    if not parts:
        raise UsageError(f"{patch}: a --- or +++ line names no file. {REMEDY}")
    if ".." in parts or ".git" in parts:
        raise UsageError(f"{patch}: the path {name} leaves the package. {REMEDY}")
    return "/".join(parts)
