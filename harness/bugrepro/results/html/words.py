"""What the page says to somebody who has never used bugrepro. No I/O and no markup."""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import PurePath

from bugrepro.results.html.layout import Entry, Row
from bugrepro.results.model import Cell
from bugrepro.results.text.document import Block
from bugrepro.support.shell_words import command_line
from bugrepro.symptoms.verdict import Verdict

# Each has a shape of its own, so that colour is never the only sign.
GLYPHS = {
    Verdict.REPRODUCED: "\u2715",
    Verdict.PASSED: "\u2713",
    Verdict.DIFFERENT: "\u2260",
    Verdict.UNTESTABLE: "?",
    Verdict.FLAKY: "~",
}
MEANINGS = {
    Verdict.REPRODUCED: "the script shows the bug",
    Verdict.PASSED: "the script runs without the bug",
    Verdict.DIFFERENT: "the script goes wrong in another way",
    Verdict.UNTESTABLE: "the script could not be given a fair run",
    Verdict.FLAKY: "the script fails in some of its runs, in another way",
}
_WHY_IT_DOES_NOT_COUNT = {
    Verdict.DIFFERENT: "That may hide the bug",
    Verdict.UNTESTABLE: "Nothing was learnt about the bug",
    Verdict.FLAKY: "Those failures may hide the bug",
}
# The class of a word in a table, by its style in a terminal.
COLOURS = {
    "red": "reproduced",
    "bold red": "reproduced",
    "blue": "passed",
    "magenta": "flaky",
    "bold yellow": "different",
}
OWN_CODE = "your code"  # the gate's column
_TONES = 4  # page.css has a colour for each
_MOST_NAMED = 3
_FOLDER = re.compile(r"(?<![^\s'\"(=])/(?:[^\s/'\"]+/)+")
_SIGNAL = re.compile(r"^SIG[A-Z]+\b")


@dataclass(frozen=True)
class Command:
    line: str
    needs: tuple[str, ...] = ()  # files that must be in the folder where it is run


def result_of(entry: Entry) -> str:
    return f"behaviour {entry.label}" if entry.label else entry.cell.verdict


def meaning_of(entry: Entry) -> str:
    if entry.behaviour:
        return f"The script does the same on each release that has the letter {entry.label}."
    cell = entry.cell
    if cell.verdict is Verdict.UNTESTABLE and not cell.symptoms:
        return f"{MEANINGS[cell.verdict].capitalize()}."
    sentence = f"{MEANINGS[cell.verdict].capitalize()}."
    if why := _WHY_IT_DOES_NOT_COUNT.get(cell.verdict):
        return f"{sentence} {why}, so this counts as neither good nor bad."
    return sentence


def what_happened(cell: Cell) -> str:
    detail = _SIGNAL.sub(r"the process was killed by \g<0>", cell.detail)
    return detail.replace(" in <module>", ", outside any function")


def tone_of(label: str) -> int:
    return ord(label[-1]) % _TONES


def split_at_code(text: str) -> list[str]:
    """Every second part stood between backticks."""
    return re.split(r"(?<![\w`])`+([^`]+)`+(?!\w)", text)


def without_paths(text: str) -> str:
    """Of each absolute path, only the file's name is left."""
    return _FOLDER.sub("", text)


def is_map(table: Block) -> bool:
    return any(word.style in ("red", "blue", "magenta") for row in table.rows for word in row)


def findings_of(row: Row) -> list[str]:
    """Sentences that name a row's notable releases, whose squares a narrow screen may hide."""
    wanted = {
        "Reproduced": [s.release for s in row.squares if s.shows(Verdict.REPRODUCED)],
        "Flaky": [s.release for s in row.squares if s.shows(Verdict.FLAKY)],
        "A surprise": [s.release for s in row.squares if any(m.surprise for m in s.marks)],
    }
    found = [f"{what} on {_few_named(releases)}." for what, releases in wanted.items() if releases]
    if labels := {mark.label for square in row.squares for mark in square.marks if mark.label}:
        ways = f"in {len(labels)} ways" if len(labels) > 1 else "the same wherever it was run"
        found.append(f"Behaves {ways}.")
    return found


def shareable(replay: str, here: PurePath) -> Command:
    """The command without absolute paths, which would tell readers of the user's folders."""
    try:
        words = shlex.split(replay)
    except ValueError:
        return Command(replay)
    needs = []
    for at, word in enumerate(words):
        if os.path.isabs(word):
            # A relative path that climbs further would still spell out the user's name.
            if len(PurePath(os.path.commonpath([here, word])).parts) > 2:
                words[at] = os.path.relpath(word, here)
            else:
                words[at] = PurePath(word).name
                needs.append(words[at].partition("::")[0])
            words[at] = f"./{words[at]}" if words[at].startswith("-") else words[at]
    return Command(command_line(words), tuple(needs))


def _few_named(releases: list[str]) -> str:
    if len(releases) <= _MOST_NAMED:
        return ", ".join(releases)
    return f"{len(releases)} of those run, from {releases[0]} to {releases[-1]}"
