"""Takes the noise out of one run's output: what can be told from the text and the script alone."""

import datetime
import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, zip_longest

from bugrepro.support.tracebacks import frames_in
from bugrepro.symptoms.observed import Observed, PrintedLine, Writer
from bugrepro.symptoms.output.lines import SeenLine
from bugrepro.symptoms.output.tokens import (
    ANYTHING_MARK,
    VERSION_MARK,
    TokenKind,
    tokens_of,
)
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.source import lines_that_use

_CLOCK = r"(^|time\.)(time|clock|now)(_ns)?\(|\b(perf_counter|monotonic|process_time|timeit)"
LOG_LINE = re.compile(
    r"[IWEF]\d{4} \d\d:\d\d|\[?\d{4}-\d\d-\d\d[ T]\d\d:\d\d|\[\d\d:\d\d:\d\d\]"
    r"|\W{0,3}(\w+\W{1,3})?(DEBUG|INFO|WARN|WARNING|ERROR|CRITICAL)\b|\[\w+\] \[(Info|Warning)\]"
)
_PROGRESS_BAR = re.compile(
    r"\d%\|.*\||\d/(\d+|Unknown) +(\[[=>.]+\]|[\u2500-\u259f]{5})|\[[=#>. -]{10,}\] +\d+ ?%"
)
_RULE = re.compile(r"([_=-])\1{29}|[\u2500-\u257f]{30}")
_TIME_UNIT = r"(?: ?(?:[mµμun]s|s|secs?|seconds?|min|minutes?|it/s|s/it)\b)"
_LONGEST_ARRAY = 2000  # lines
# Each of these changes how a value is written, or stands for something that is never the same.
_SUBSTITUTIONS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        r"\b(?:np|numpy)\.(True|False)_\b": r"\1",
        r"\b(?:np|numpy)\.(?:str|bytes)_\((b?'[^']*')\)": r"\1",
        r"\b(?:Device|Sharded|ShardedDevice)?Array\(": "array(",
        r"(?<=[^\[]\]),\s+shape=\([\d, ]*\)(?=[,)])": "",
        r"<(?:\w+\.)*(\w+) object at 0x[0-9a-fA-F]+>": rf"<\1 {ANYTHING_MARK}>",
        r"<class '(\w+\.)(?:\w+\.)*(\w+)'>": r"<class '\1\2'>",
        r"(?<=\bat )0x[0-9a-fA-F]+\b|\b0x(?:7f|5[56])[0-9a-f]{10}\b": ANYTHING_MARK,
        r"(?<![\w/])/[^\s'\"]*/(?:site-packages|lib/python[\d.]+)(?=/)": ANYTHING_MARK,
        r"(?<![\w/])/[^\s'\"]*/repro-\w+/scratch\b": "/scratch",
        # Letters alone may be a word, except in the folder for temporary files.
        r"\btmp[a-z0-9_]{8}\b(?<![a-z]{11})|(?<=/tmp/)tmp[a-z]{8}\b": ANYTHING_MARK,
        r"\b\d\.\d+\.\d+ (?:\|[^|]*\| )?\([^()]*\) *(?:\[[^\]]*\])?|^\[GCC .*\]$": ANYTHING_MARK,
        r"(?<=sys\.version_info\()[^()]*": ANYTHING_MARK,
        r"\bv?\d+\.\d+\.\d+[\w.-]*-g[0-9a-f]{7,}\b": VERSION_MARK,
        rf"(?<![\w.])\d+\.\d+(?:e-\d+)?{_TIME_UNIT}|(?<![\w.])\d+ ?[mµμun]s(?:/\w+)": ANYTHING_MARK,
    }.items()
]


@functools.lru_cache(maxsize=64)
def lines_that_count(observed: Observed, script: Script) -> tuple[SeenLine, ...]:
    found: list[SeenLine] = []
    kept = (line for line in observed.lines if not _is_noise(line, script))
    for _, group in groupby(kept, key=lambda line: (line.writer, line.line)):
        block = list(group)
        if block[0].writer is not Writer.SCRIPT and any(_RULE.search(x.text) for x in block):
            found.append(_table(block))
        else:
            found += (_masked(line, observed, script) for line in _whole(_without_frames(block)))
    return tuple(
        line for line in found if any(t.kind is not TokenKind.ANYTHING for t in line.versions[0])
    )


def all_lines(observed: Observed, script: Script) -> list[SeenLine]:
    """With tables, progress bars and logs as they are, since a case may quote from those."""
    return [
        SeenLine(line.text, line.line, (tokens_of(respelt(line.text, script)),))
        for line in _whole(observed.lines)
    ]


def respelt(text: str, script: Script) -> str:
    """In one spelling for all releases. This is also done to what a case declares."""
    for regex, replacement in script.same_output:
        text = re.sub(regex, replacement, text)
    for pattern, replacement in _SUBSTITUTIONS:
        text = pattern.sub(replacement, text)
    text = re.sub(r"\{([^{}:\[\]()]+)\}", _sorted_set, text)
    return re.sub(r"""(?<!\w)(['"])[^'"\n]{0,200}\1(?!\w)""", _with_visible_spaces, text)


def unwrapped(lines: Sequence[str]) -> list[str]:
    return [line.text for line in _whole([PrintedLine(text) for text in lines if text.strip()])]


def _is_noise(line: PrintedLine, script: Script) -> bool:
    if line.aside or _PROGRESS_BAR.search(line.text):
        return True
    if line.writer is Writer.SCRIPT:
        return False
    known = any(re.match(pattern, line.text.strip()) for pattern in script.log_lines)
    return line.redrawn or known or bool(LOG_LINE.match(line.text))


def _without_frames(lines: Sequence[PrintedLine]) -> list[PrintedLine]:
    """Of a printed traceback, only the exceptions count. The code above them moves."""
    frames = frames_in([line.text for line in lines])
    rows = {row for frame in frames for row in frame.rows}
    return [line for row, line in enumerate(lines) if row not in rows]


def _whole(lines: Sequence[PrintedLine]) -> Iterator[PrintedLine]:
    """Joins an array's lines, which are wrapped by the width of its numbers and of its name."""
    at = 0
    while at < len(lines):
        end, depth = at + 1, _depth(lines[at].text)
        while depth > 0 and end < min(len(lines), at + _LONGEST_ARRAY):
            if not lines[end].text.startswith((" ", "[")):
                break
            depth += _depth(lines[end].text)
            end += 1
        yield replace(lines[at], text="\n".join(line.text for line in lines[at:end]))
        at = end


def _depth(text: str) -> int:
    return text.count("[") + text.count("(") - text.count("]") - text.count(")")


def _table(block: Sequence[PrintedLine]) -> SeenLine:
    """A package draws its tables anew from release to release, so only their numbers count."""
    text = "\n".join(line.text for line in block)
    values = re.sub(r'\([\d.]+ \w?B(yte)?\)|\[\d*\]|\[\d*…|"[^"\n]*"', " ", _cell_by_cell(block))
    numbers = re.findall(r"(?<![\w.])(?:None|-?\d+(?:,\d{3})*(?:\.\d+)?)(?![\w…])", values)
    listed = " ".join(number.replace(",", "") for number in numbers)
    return SeenLine(text, block[0].line, (tokens_of(f"a table of {listed}"),))


def _cell_by_cell(block: Sequence[PrintedLine]) -> str:
    """A cell that is too long for its column goes on in the next line."""
    found = []
    for is_row, group in groupby((line.text for line in block), key=lambda text: text[0] == "│"):
        rows = [text.split("│") if is_row else [text] for text in group]
        columns = zip_longest(*rows, fillvalue="")
        found += [" ".join(column) for column in columns]
    return "\n".join(found)


def _masked(line: PrintedLine, observed: Observed, script: Script) -> SeenLine:
    text = _without_today(respelt(line.text, script), observed.started)
    tells_version = line.line in lines_that_use(script.source, "(?i)version")
    tells_version = tells_version or "version" in text.lower()
    text = re.sub(
        r"(?<![\w.])v?\d+\.\d+(?:\.\d+)*(?:[.+-]?(?:[a-z]+\d*)(?:\.?\d+)?)*",
        lambda found: VERSION_MARK if _is_version(found[0], script, tells_version) else found[0],
        text,
    )
    if line.line in lines_that_use(script.source, _CLOCK):
        alone = line.line in lines_that_use(script.source, _CLOCK, alone=True)
        text = _without_timings(text, alone=alone)
    return SeenLine(line.text, line.line, (tokens_of(text),))


def _is_version(word: str, script: Script, tells_version: bool) -> bool:
    """ "1.5" may be a result, even on release 1.5, unless the script asked for a version."""
    word = word.removeprefix("v")
    if word.count(".") < 2:
        return tells_version and word in script.versions
    return tells_version or word.partition("+")[0] in script.versions


def _without_today(text: str, started: float) -> str:
    """Other dates may be results."""
    now = datetime.datetime.fromtimestamp(started, datetime.UTC)
    days = (now + datetime.timedelta(days=step) for step in (-1, 0, 1))
    today = "|".join(f"{day:%Y[-/]?%m[-/]?%d}" for day in days)
    return re.sub(rf"\b(?:{today})(?:[ T_-][\d:.,+-]*\d)?\b", ANYTHING_MARK, text)


def _without_timings(text: str, *, alone: bool) -> str:
    """For a statement that prints a time. Beside a result, only a unit or a label tells which."""
    number = r"(?<![\w.])\d+(?:[:.]\d+)*(?:e-\d+)?"
    label = r"(?i:(?:time|took|elapsed|duration|cost|seconds|ms|耗时)[\w ()]{0,20}?[\s:=：]+)"
    beside = (rf"(){number}{_TIME_UNIT}", rf"({label}){number}")
    for pattern in (rf"(){number}",) if alone else beside:
        masked = re.sub(pattern, rf"\1{ANYTHING_MARK}", text)
        if masked != text or ANYTHING_MARK in text:
            return masked
    return text


def _sorted_set(found: re.Match[str]) -> str:
    return "{" + ", ".join(sorted(found[1].split(", "))) + "}"


def _with_visible_spaces(found: re.Match[str]) -> str:
    """Spaces are layout, except within quotes."""
    return re.sub(r"(?<=^.) +| +(?=.$)| {2,}", lambda spaces: "␣" * len(spaces[0]), found[0])
