"""Cuts a report into the passages that a script may have printed, each with what it is called."""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise, takewhile

from bugrepro.issues.cues import Cues, Label
from bugrepro.issues.errors import NamedError, errors_in
from bugrepro.issues.lines import Line
from bugrepro.issues.statements import Code, comment_of

MAX_QUOTES = 3000
_LONGEST_VALUE = 200  # lines
_WORDS_TO_A_VALUE = 3
_BRACKETS = r"[(\[{](?:[^()\[\]{}]|[(\[{](?:[^()\[\]{}]|[(\[{][^()\[\]{}]*+[)\]}])*+[)\]}])*+[)\]}]"
_VALUE = re.compile(
    rf"`+(?P<span>[^`]+)`+|(?<!\w)(?:[\w.]{{0,40}}{_BRACKETS}|'[^']{{1,80}}'|\"[^\"]{{1,80}}\""
    r"|-?\d+(?:[./]\d+)?(?:e-?\d+)?(?!\w|\.\d)|(?:True|False|None|(?i:nan|-?inf)|u?int\d+|b?float\d+)\b)",
    re.ASCII,
)
_PROSE = re.compile(r"[A-Z][a-z]*,? (?:\S+ ){6,}\S+[.!?]")
_OUT = re.compile(r"^\s*(?:Out ?\[\d*\]:|>(?= ))")


class Place(Enum):
    BLOCK = auto()  # a line of pasted output
    SPAN = auto()  # between backticks, or a whole comment
    SENTENCE = auto()


@dataclass(frozen=True)
class Quote:
    text: str
    number: int  # of the report's line
    place: Place
    label: Label | None = None
    block: int = 0  # the same for the lines of one piece of output
    about: int | None = None  # the first line of the statement that it answers or comments on
    is_announced: bool = False  # as output, by the words before it


class Passages:
    """Reads the lines in order, since a label holds for what follows it."""

    def __init__(self, cues: Cues, others: Set[str]) -> None:
        """What one of the `others`, which are packages, gives is what the report expects."""
        self.quotes: list[Quote] = []
        self.errors: list[NamedError] = []
        self._cues, self._others = cues, others
        self._heading: Label | None = None
        self._lead: Label | None = None
        self._outlasts_code = False  # whether the lead also holds for the output of what follows

    def read(self, lines: Sequence[Line], code: Code, tracebacks: Set[int]) -> None:
        # An expression by itself may be output that happens to parse.
        sure = [s for s in code.statements if s.is_declared or not s.is_expression]
        starts = {number: each.numbers[0] for each in sure for number in each.numbers}
        about, fence, at = None, 0, 0
        while at < len(lines) and len(self.quotes) < MAX_QUOTES:
            line, length = lines[at], 1
            text = _OUT.sub("", line.text).strip()
            about = starts.get(line.number, about if line.fence == fence else None)
            is_answer, fence = line.number in code.answers, line.fence
            after_traceback = not tracebacks.isdisjoint((line.number - 1, line.number - 2))
            is_in_code = about and (fence or lines[at - 1].text) and not is_answer
            if line.number in starts:
                if self._lead is Label.EXPECTED and not self._outlasts_code:
                    self._lead = self._heading
                self._comment(comment_of(text), line.number, about)
            elif is_in_code and text.startswith("#"):
                length = _length_of_comment(lines, at)
                own = (comment_of(each.text) for each in lines[at : at + length])
                self._comment(" ".join(own), line.number, about)
            elif line.number in tracebacks:
                is_whole = 'File "' in text or "Warning: " in text  # it may be on one line
                self._errors(text if is_whole else "", line.number, self._lead)
            elif text and (fence or is_answer or line.text.startswith("    ")):
                length = _length_of_value(lines, at, starts.keys())
                whole = "\n".join([text, *(each.text for each in lines[at + 1 : at + length])])
                self._output(whole, line, about if is_answer else None, after_traceback)
            elif text:
                about = None
                self._sentence(text, line.number, after_traceback)
            at += length

    def add_sentence(
        self, text: str, number: int, default: Label | None, about: int | None = None
    ) -> None:
        for found in _VALUE.finditer(text[:2000]):
            before, after = text[: found.start()], text[found.end() :]
            place = Place.SPAN if found["span"] else Place.SENTENCE
            label = self._label(before, after) or default
            # A sentence has many numbers. Only one that a cue points at is a value.
            near = " ".join(before[-60:].split()[-_WORDS_TO_A_VALUE:])
            if (
                place is Place.SENTENCE
                and found[0][-1] not in ")]}"
                and not self._label(near, after)
            ):
                label = None
            self.quotes.append(Quote(found["span"] or found[0], number, place, label, about=about))

    def _comment(self, text: str, number: int, about: int | None) -> None:
        if text:
            self._errors(text, number, None)
            self.add_sentence(text, number, None, about)
            lead, _, rest = text.partition(": ")
            label = self._label(lead, "") if rest else None
            whole = rest if label else text.lstrip("-=> ")
            self.quotes.append(Quote(whole, number, Place.SPAN, label, about=about))

    def _output(self, text: str, line: Line, about: int | None, after_traceback: bool) -> None:
        if text.startswith("#") or (text.endswith(":") and len(text) < 40):
            self._lead = self._label(text, "") or self._lead  # a heading within the block
        self._errors(text, line.number, self._lead, after_traceback, in_output=True)
        value, _, remark = text.partition(" # ")
        label = (
            self._label(remark.partition(",")[0], "")
            if remark and not re.search(r"\d", remark)
            else None
        )
        label = label or self._lead or Label.ACTUAL
        self.quotes.append(
            Quote(value, line.number, Place.BLOCK, label, line.fence, about, bool(self._lead))
        )
        # Issue forms put the reporter's own sentences in a block too. An error's message is none.
        follows_error = self.errors and self.errors[-1].number >= line.fence
        is_prose = line.fence and not follows_error and _PROSE.fullmatch(text[:2000])
        self.add_sentence(text if is_prose else remark, line.number, None, about)

    def _sentence(self, text: str, number: int, after_traceback: bool) -> None:
        own = self._label(text, "")
        if re.match(r"#+ |\*\*[^*]+\*\*:?$", text):
            # "Current and expected behaviour" tells nothing.
            is_both = (
                self._cues.has(Label.ACTUAL, text.partition("xpected")[0]) and "xpected" in text
            )
            self._heading = self._lead = None if is_both or number == 1 else own
        else:
            lead, _, rest = text.partition(": ")
            label = self._label(lead, "") if rest and len(lead) < 40 else None
            whole = (rest if label else text).strip("`*-. ")
            self.quotes.append(Quote(whole, number, Place.BLOCK, label or own or self._lead))
        self._errors(text, number, self._lead, after_traceback)
        self.add_sentence(text, number, self._heading)
        if not text.startswith("#"):
            self._outlasts_code = text.rstrip("*").endswith((":", "：")) or len(text) < 25
            # Only a line that leads on to something gives that its label.
            self._lead = (
                own if text.endswith((":", "：")) or text[-1].isalpha() else None
            ) or self._heading

    def _errors(
        self,
        text: str,
        number: int,
        default: Label | None,
        after_traceback: bool = False,
        *,
        in_output: bool = False,
    ) -> None:
        for start, name, message in errors_in(text, after_traceback=after_traceback):
            if message is not None or not in_output:
                label = self._label(text[:start], "" if message else text[start + len(name) :])
                self.errors.append(
                    NamedError(name, message, label or default, number, after_traceback)
                )

    def _label(self, before: str, after: str) -> Label | None:
        label = self._cues.label(before, after)
        subject = re.findall(r"(\w+)`? \w+s:?\W*$", before[-60:].lower())
        return Label.EXPECTED if label is Label.ACTUAL and self._others & {*subject} else label


def expected_by_script(lines: Sequence[str], cues: Cues) -> Iterator[Quote]:
    """A script may print the right value beside the one that it gets."""
    for text in lines:
        lead, _, value = text.partition(":")
        if value.strip() and len(lead) < 40 and cues.label(lead) is Label.EXPECTED:
            yield Quote(value, 0, Place.SPAN, Label.EXPECTED)


def _length_of_value(lines: Sequence[Line], at: int, code: Set[int]) -> int:
    """An array goes on until its brackets close."""
    depth = 0
    for length, line in enumerate(lines[at : at + _LONGEST_VALUE], 1):
        is_part = line.text.startswith((" ", "[")) or not line.text
        if length > 1 and (not is_part or line.number in code or line.fence != lines[at].fence):
            return length - 1
        depth += sum(map(line.text.count, "([")) - sum(map(line.text.count, ")]"))
        if depth <= 0:
            return length
    return 1


def _length_of_comment(lines: Sequence[Line], at: int) -> int:
    """A long value is wrapped after an operator or a comma."""
    pairs = pairwise(each.text.strip() for each in lines[at : at + _LONGEST_VALUE])
    wrapped = takewhile(
        lambda two: re.search(r"\w\W*[-+*/,]$", two[0][-40:]) and two[1][:1] == "#", pairs
    )
    return 1 + len(list(wrapped))
