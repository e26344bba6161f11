"""What the page says to somebody who has never used bugrepro. No I/O and no markup."""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import PurePath

from bugrepro.results.html.layout import Row
from bugrepro.results.model import Cell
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
_MOST_NAMED = 3
_SIGNAL = re.compile(r"^SIG[A-Z]+\b")


@dataclass(frozen=True)
class Command:
    line: str
    needs: tuple[str, ...] = ()  # files that must be in the folder where it is run


def meaning_of(cell: Cell) -> str:
    sentence = f"{MEANINGS[cell.verdict].capitalize()}."
    if why := _WHY_IT_DOES_NOT_COUNT.get(cell.verdict):
        return f"{sentence} {why}, so this counts as neither good nor bad."
    return sentence


def what_happened(cell: Cell) -> str:
    detail = _SIGNAL.sub(r"the process was killed by \g<0>", cell.detail)
    return detail.replace(" in <module>", ", outside any function")


def findings_of(row: Row) -> list[str]:
    """Sentences that name a row's notable releases, whose squares a narrow screen may hide."""
    wanted = {
        "Reproduced": [s.release for s in row.squares if s.shows(Verdict.REPRODUCED)],
        "Flaky": [s.release for s in row.squares if s.shows(Verdict.FLAKY)],
        "A surprise": [s.release for s in row.squares if any(m.surprise for m in s.marks)],
    }
    return [f"{what} on {_few_named(releases)}." for what, releases in wanted.items() if releases]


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


# The class of a square in a trigger's map, by its colour in a terminal.
ON_A_MAP = {"red": "reproduced", "blue": "passed", "magenta": "flaky"}
