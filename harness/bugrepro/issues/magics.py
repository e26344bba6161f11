"""A notebook's and a shell's lines: what they install is kept, and the rest is dropped."""

import contextlib
import re
import tomllib
from collections.abc import Iterable, Iterator

from bugrepro.cases.script_table import SCRIPT_BLOCK
from bugrepro.support import values

_INSTALL = re.compile(
    r"[\s!%$>`]{0,12}(?:\w{1,8}[\d.]{0,5} (?:-m )?)?pip3? (?:-\S{1,20} ){0,3}install +([^`#;&|]*)"
)
_TAKES_A_VALUE = re.compile(
    r"-[rcefit]|--(?:requirement|constraint|editable|find-links|target|[\w-]*url|[\w-]*host)"
)
_SHELL = re.compile(
    r"[ \t]*(?:[!%]{1,2}[a-zA-Z]|(?:\$ )?(?:pip3?|conda|export|python[\d.]*) +[^\s=(.,\[])"
)
_TIMED = re.compile(r"([ \t]*)%(?:timeit|time) +(?:-\w ?\d* +)*(\S.*)")
_VARIABLE = re.compile(r"([ \t]*)%env +(\w+)[= ](\S+)")


def requirements_in(lines: Iterable[str], code: str) -> tuple[list[str], list[str]]:
    """Requirements, and the words that were refused: a report chooses no index and no path."""
    found: list[str] = []
    refused: list[str] = []
    installs = filter(None, map(_INSTALL.match, lines))
    for word in (*(w for each in installs for w in _words(each[1], refused)), *_of_block(code)):
        try:
            if re.search(r"(?i)[/\\@]|\.(whl|zip|gz|txt)$", word):
                raise ValueError("it is a path or an address")
            found.append(values.requirement(word))
        except ValueError:
            refused.append(word)
    return list(dict.fromkeys(found)), list(dict.fromkeys(refused))


def without_magics(text: str) -> tuple[str, list[str]]:
    """The code, and an edit for each line that was changed."""
    rows, edits, quoted = [], [], False
    for row in SCRIPT_BLOCK.sub("", text).split("\n"):
        if quoted or not _SHELL.match(row):
            rows.append(row)
            quoted ^= (row.count('"""') + row.count("'''")) % 2 == 1
        elif timed := _TIMED.match(row):
            rows.append(timed[1] + timed[2])
            edits.append(f"ran `{timed[2][:60]}` once, without its magic")
        elif variable := _VARIABLE.match(row):
            rows.append(f"{variable[1]}os.environ[{variable[2]!r}] = {variable[3]!r}")
            edits.append(f"wrote `{row.strip()[:60]}` as Python")
        else:
            rows += [row[: len(row) - len(row.lstrip())] + "pass"] * row[0].isspace()
            edits.append(f"dropped `{row.strip()[:60]}`")
    return "\n".join(rows).strip("\n"), edits


def _words(arguments: str, refused: list[str]) -> Iterator[str]:
    words = iter(re.sub(r" *([=<>~!]=) *", r"\1", arguments[:1000]).split())
    for word in words:
        if _TAKES_A_VALUE.fullmatch(word):
            refused.append(f"{word} {next(words, '')}")
        elif _TAKES_A_VALUE.match(word.partition("=")[0]) and "=" in word:
            refused.append(word)
        elif not word.startswith("-"):
            yield word.strip("'\"")


def _of_block(code: str) -> list[str]:
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        block = re.sub(r"(?m)^#[ \t]?", "", "".join(SCRIPT_BLOCK.findall(code)[:1]))
        return list(map(str, tomllib.loads(block).get("dependencies", ())))
    return []
