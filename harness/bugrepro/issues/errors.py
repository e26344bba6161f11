"""The tracebacks and the errors that a report pastes, and whether a run's error is among them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bugrepro.issues.cues import Label
from bugrepro.issues.lines import Line
from bugrepro.support.tracebacks import FRAME, HEADER
from bugrepro.symptoms.outcome import Raised
from bugrepro.symptoms.wording import gist, is_quote_of

# Python's own form, and those of IPython, of a graph's runtime and of a warning.
_FRAME = re.compile(
    rf"\s{{0,40}}(?:{FRAME.pattern}"
    r"|File \S.{0,400}?:\d+(?:, in |$)"
    r"|(?:Cell|Input) In ?\[\d*\],"
    r"|(?:<ipython-input-[\w-]{1,60}>|(?:[/~.]|[A-Za-z]:\\).{0,400}?\.(?:py[cx]?|ipynb)) in \S"
    r"|\S{1,400}\.py:\d+:? \S)"
)
_SOURCE = re.compile(r"\s{0,40}(?:-{1,6}> ?\d+(?: |$)|\d+(?: |$)|\(\.\.\.\)|[~^]+$)")
_INSTALLED = re.compile(r"(?:site|dist)-packages[/\\]{1,2}([A-Za-z]\w{0,60})(?=[/\\.])")
# A notebook's own frames sit above the user's in every stack that it records.
_NOTEBOOK = {"IPython", "ipykernel", "ipykernel_launcher", "tornado", "traitlets", "zmq"}
_ERROR = re.compile(
    r"(?<!\w)(?<!except )(?<!raise )"
    r"((?:[A-Z]\w{0,60})?(?:Error|Exception|Warning)|StopIteration)(?!\w)"
    r"(?:\W{0,3}:[ *]*(.{0,1000}))?",
    re.ASCII,
)
_AFTER_TRACEBACK = re.compile(r"(?:\w{1,60}\.){0,10}([A-Z][a-z]+[A-Z]\w{0,60})(?:: ?(.{0,1000})|$)")
_WORD = re.compile(r"[^\W\d_]+")
_PATH = re.compile(r"(?<![\w/])(?:[A-Za-z]:\\|[.~]{0,2}/(?=\w))[^\s'\",)\]]+|\b0x[0-9a-fA-F]+")
_FEWEST_WORDS, _MOST_WORDS = 4, 16  # of a message that is looked for


@dataclass(frozen=True)
class NamedError:
    name: str
    message: str | None  # None if a sentence only names the class
    label: Label | None
    number: int  # of the report's line
    ends_traceback: bool = False


def traceback_lines(lines: Sequence[Line]) -> set[int]:
    """The numbers of headers, of frames, and of the source that frames quote."""
    found: set[int] = set()
    inside, quotes, fence = False, False, 0
    for line in lines:
        text = line.text
        if line.fence != fence:
            inside, quotes, fence = False, False, line.fence
        is_indented = text[:1] in (" ", "\t") and line.number - 1 in found
        if HEADER.search(text) or _FRAME.match(text):
            # Rendered Markdown loses the indent, so a frame's next line is taken on trust.
            inside, quotes = True, text.lstrip().startswith('File "')
        elif not text:
            quotes = False
            continue
        elif (
            inside
            and not _is_error_or_prompt(text)
            and (quotes or is_indented or _SOURCE.match(text))
        ):
            quotes = False
        else:
            inside = False
            continue
        found.add(line.number)
    return found


def modules_passed(text: str) -> list[str]:
    """The installed modules that its tracebacks go through."""
    return [name for name in dict.fromkeys(_INSTALLED.findall(text)) if name not in _NOTEBOOK]


def functions_passed(text: str) -> set[str]:
    """The functions of packages that its tracebacks go through."""
    return set(re.findall(r"\.py\w?(?:\", line \d+,|:\d+,)? in (?:\w+\.)?(\w+)", text))


def errors_in(text: str, *, after_traceback: bool) -> list[tuple[int, str, str | None]]:
    """Where each begins in a line, its class and its message."""
    if after_traceback and (own := _AFTER_TRACEBACK.match(text.strip())):
        return [(0, own[1], own[2] or "")]
    found = []
    for each in _ERROR.finditer(text):
        message = each[2]
        if message and text[: each.start()].count("`") % 2:
            message = message.rpartition("`")[0].rstrip("`") or message
        if message is not None or each[1] not in ("Error", "Exception", "Warning"):
            found.append((each.start(), each[1], message))
    return found


def words_of(text: str) -> str:
    """Without numbers, paths and punctuation, so that a message can be looked for in a text."""
    return f" {' '.join(_WORD.findall(_PATH.sub(' ', text).lower()))} "


def has_message(words: str, message: str) -> bool:
    """Whether a text, as from words_of, has the line of this message that says the most."""
    own = words_of(main_line(message)).split()
    return len(own) >= _FEWEST_WORDS and f" {' '.join(own[:_MOST_WORDS])} " in words


def is_pasted(error: Raised, pasted: NamedError) -> bool:
    """A heading such as "in user code:" is pasted for any error, so the main line must fit."""
    if pasted.message is None or not error.is_a(pasted.name):
        return False
    if not pasted.message.strip():
        return not error.message.strip() or error.is_a("AssertionError")
    if _has_each_piece(error.message, pasted.message):
        return True
    is_one_line = "\n" not in error.message.strip()
    return is_quote_of(pasted.message, error.message if is_one_line else main_line(error.message))


def _has_each_piece(message: str, shortened: str) -> bool:
    """People put "..." for the dull parts of a long message."""
    pieces = [words_of(each) for each in re.split(r"\.\.\.|…", shortened[:2000])]
    pieces, rest = [each for each in pieces if each.strip()], words_of(message)
    for piece in pieces:
        if piece not in rest:
            return False
        rest = f" {rest.partition(piece)[2]}"
    return len(pieces) > 1 and len("".join(pieces).split()) >= _FEWEST_WORDS


def main_line(message: str) -> str:
    return max(gist(message).split("\n"), key=lambda line: len(_WORD.findall(line)))


def steady_part(message: str) -> str:
    """The longest part that another machine would print too."""
    parts = re.split(rf"{_PATH.pattern}|\{{\{{.*?\}}\}}|\[\[|\[Op:|[^\x00-\x7f]", message[:200])
    return max(parts, key=len).strip()


def _is_error_or_prompt(text: str) -> bool:
    return bool(re.match(r"\s*(?:[\w.]*Error: |>>>|In \[)", text))
