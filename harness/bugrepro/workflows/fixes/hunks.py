"""Applies hunks to a file's content, each only where there is no doubt of its place.

`git apply` takes the nearest lines that match, even if they are a twin in another function.
"""

import hashlib
import io
import re
from collections.abc import Callable, Iterable, Sequence

from unidiff.patch import Hunk, Line

_DEFINITION = re.compile(rb"\s*(?:class|def|async def)\s+(\w+)")


class DoesNotApply(Exception):
    """Its message says why."""


def apply_hunks(content: bytes, hunks: Sequence[Hunk], old_hash: str = "") -> bytes:
    lines = io.BytesIO(content).readlines()
    texts = [line.rstrip(b"\r\n") for line in lines]
    line_end = b"\r\n" if lines and lines[0].endswith(b"\r\n") else b"\n"
    same_file = bool(old_hash) and _git_hash(content).startswith(old_hash)
    result: list[bytes] = []
    done = shift = 0
    for hunk in hunks:
        # A hunk with no old lines names the line that it follows.
        stated = hunk.source_start - 1 if hunk.source_length else hunk.source_start
        start = _locate(texts, hunk, stated + shift, same_file)
        if start < done:
            raise DoesNotApply(f"{_label(hunk)} overlaps the one before it, or is out of order")
        old = lines[start : start + hunk.source_length]
        new = _new_lines(hunk, old, line_end)
        if new == old:
            raise DoesNotApply(f"{_label(hunk)} changes only line ends, which a patch cannot do")
        result += lines[done:start] + new
        done, shift = start + len(old), start - stated
    result += lines[done:]
    ended = [line if line.endswith(b"\n") else line + line_end for line in result[:-1]]
    return b"".join(ended + result[-1:])


def _locate(texts: list[bytes], hunk: Hunk, stated: int, same_file: bool) -> int:
    """The index of the line where the hunk starts in the file. Raises if that is in doubt."""
    old, new = _texts(hunk.source_lines()), _texts(hunk.target_lines())
    found = _matches(texts, old, hunk)
    if stated in found and (same_file or len(found) == 1):
        return stated
    has_context = any(line.is_context for line in hunk)
    likely = [start for start in found if _is_under_heading(texts, start, hunk)]
    if has_context and stated in likely:
        return stated
    applied = [at for at in _matches(texts, new, hunk) if _is_under_heading(texts, at, hunk)]
    if old and new and applied and _distance(applied, stated) < _distance(likely, stated):
        raise DoesNotApply(f"{_label(hunk)} is applied already, or the patch is reversed")
    if old and len(likely) == 1:
        return likely[0]
    if found and not has_context:
        raise DoesNotApply(f"{_label(hunk)} has no context lines to place it by, as with -U0")
    if likely:
        places = " and ".join(str(start + 1) for start in likely[:2])
        raise DoesNotApply(f"{_label(hunk)} fits more than one place, such as lines {places}")
    if found:
        raise DoesNotApply(f"{_label(hunk)} fits only outside `{hunk.section_header}`")
    if _matches(texts, old, hunk, lambda text: b" ".join(text.replace(b"\xc2\xa0", b" ").split())):
        raise DoesNotApply(f"{_label(hunk)} differs from the file in indentation, spaces or tabs")
    raise DoesNotApply(f"{_label(hunk)} matches no lines of the file")


def _matches(
    texts: list[bytes], wanted: list[bytes], hunk: Hunk, key: Callable[[bytes], bytes] = bytes
) -> list[int]:
    texts, wanted = list(map(key, texts)), list(map(key, wanted))
    last = len(texts) - len(wanted)
    starts = [at for at in range(last + 1) if texts[at : at + len(wanted)] == wanted]
    body = [line for line in hunk if line.is_context or line.is_added or line.is_removed]
    # Context on one side only means that the file starts or ends on the other.
    if any(line.is_context for line in body):
        if not body[-1].is_context:
            starts = [at for at in starts if at == last]
        if not body[0].is_context and hunk.source_start <= 1:
            starts = [at for at in starts if at == 0]
    return starts


def _is_under_heading(texts: list[bytes], start: int, hunk: Hunk) -> bool:
    """Whether the place is in the function that the hunk's @@ line names.

    Git names the last definition above the hunk: of any depth, or the outermost.
    """
    if not (heading := _DEFINITION.match(hunk.section_header.encode())):
        return True
    above = [found for text in texts[:start] if (found := _DEFINITION.match(text))]
    outermost = [found for found in above if not found[0][:1].isspace()]
    return heading[1] in [found[1] for found in (*above[-1:], *outermost[-1:])]


def _new_lines(hunk: Hunk, old: list[bytes], line_end: bytes) -> list[bytes]:
    new, installed = [], iter(old)
    for previous, line in zip([None, *hunk], hunk, strict=False):
        if line.is_added:
            new.append(line.value.removesuffix("\n").encode() + line_end)
        elif line.is_context:
            new.append(next(installed))
        elif line.is_removed:
            next(installed)
        elif line.line_type == "\\" and previous and previous.is_added:  # "No newline at end"
            new[-1] = new[-1].removesuffix(line_end)
    return new


def _texts(lines: Iterable[Line]) -> list[bytes]:
    return [line.value.removesuffix("\n").encode() for line in lines]


def _distance(starts: list[int], stated: int) -> float:
    return min((abs(start - stated) for start in starts), default=float("inf"))


def _git_hash(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def _label(hunk: Hunk) -> str:
    return f"the hunk for line {hunk.source_start}"
