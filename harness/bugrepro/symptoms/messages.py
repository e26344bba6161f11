"""Picks the lines of an error message that say what went wrong. No I/O."""

import re

from bugrepro.support.colours import uncoloured
from bugrepro.support.tracebacks import frames_in

_NOISE = re.compile(r'File "|\d+\s{2,}\S|[^A-Za-z]*$|.*(Stacks?|Summary|Traceback|Hint)\b.*:\s*$')
CPP_SIGNATURE = re.compile(
    r"(?:(?<![\w:])(?:virtual|static|const|void|bool|int|[\w:<>]+[*&]|\w+(?:::[\w<>]+)+) ){0,3}"
    r"(?<![\w:])\w+(?:::[~\w]+(?:<[^()\n]{0,200}?>)?)+\((?:[^()\n]|\([^()\n]*\))*\)"
    r"(?: const)?(?: \[with [^\]\n]*\])?"
)


def telling_lines(message: str) -> list[str]:
    """The lines of a message that say what went wrong, without banners and stack traces."""
    rows = uncoloured(message).splitlines()
    lines = [row.strip() for row in rows]
    # A message with a traceback in it has its heading before that, and its cause after.
    frames = list(frames_in(rows))
    cause = lines[frames[-1].rows.stop :] if frames else []
    wrapped = [line for line in lines[1:] if re.match(r"\w*Error: \S", line)]
    telling = ([line for line in some if not _NOISE.match(line)] for some in (cause, lines))
    return wrapped[-1:] or next(filter(None, telling), lines[:1])


def in_one_line(message: str, highlight: str | None) -> str:
    """At most 300 characters: the line that the regex `highlight` finds, or the telling ones."""
    plain = uncoloured(message)
    if highlight and (found := re.search(highlight, plain)):
        start = plain.rfind("\n", 0, found.start()) + 1
        line = plain[start:] if found.start() - start < 45 else "... " + plain[found.start() :]
        line = line.strip().partition("\n")[0]
    else:
        line = " ".join(telling_lines(message)[:2])
    if len(line) > 200:
        line = CPP_SIGNATURE.sub("...", line)
    return line if len(line) <= 300 else line[:297] + "..."
