"""Tells which lines are tracebacks, and which modules they pass through."""

import re
from collections.abc import Sequence

from bugrepro.issues.lines import Line
from bugrepro.support.tracebacks import FRAME, HEADER

# Python's own form, and those of IPython and of TensorFlow's graphs.
_FRAME = re.compile(
    rf"\s{{0,40}}(?:{FRAME.pattern}"
    r"|File \S.{0,400}?:\d+(?:, in |$)"  # IPython 8
    r"|(?:Cell|Input) In ?\[\d*\],"
    r"|(?:<ipython-input-[\w-]{1,60}>|(?:[/~.]|[A-Za-z]:\\).{0,400}?\.(?:py[cx]?|ipynb)) in \S"
    r"|[/~]\S{1,400}\.py:\d+ \S)"
)
_SOURCE = re.compile(r"\s{0,40}(?:-{1,6}> ?\d+(?: |$)|\d+(?: |$)|\(\.\.\.\)|[~^]+$)")
_INSTALLED = re.compile(
    r"(?:site|dist)-packages[/\\]{1,2}(?:[^/\\]{1,100}\.egg[/\\]{1,2})?([A-Za-z]\w{0,60})(?=[/\\.])"
)
# A notebook's own frames sit above the user's in every stack that it records.
_NOTEBOOK = {"IPython", "ipykernel", "ipykernel_launcher", "tornado", "traitlets", "zmq"}


def is_frame(text: str) -> bool:
    return bool(_FRAME.match(text))


def traceback_lines(lines: Sequence[Line]) -> set[int]:
    """The positions of headers, frames and the source that frames quote."""
    found: set[int] = set()
    inside, quotes, fence = False, False, 0
    for at, line in enumerate(lines):
        text = line.text
        if line.fence != fence:
            inside, quotes, fence = False, False, line.fence
        if HEADER.search(text) or is_frame(text):
            # Rendered Markdown loses the indent, so a frame's next line is taken on trust.
            inside, quotes = True, text.lstrip().startswith('File "') and not line.folded
        elif not text:
            quotes = False
            continue
        elif inside and (quotes or _SOURCE.match(text) or text[0] in " \t" and at - 1 in found):
            quotes = False
        else:
            inside = False
            continue
        found.add(at)
    return found


def modules_passed(lines: Sequence[Line]) -> list[str]:
    frames = (line.text for line in lines if is_frame(line.text))
    names = (found[1] for text in frames if (found := _INSTALLED.search(text)))
    return [name for name in dict.fromkeys(names) if name not in _NOTEBOOK]
