"""What to ask a reporter: only what no run can settle, and never what the report gives."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bugrepro.issues.behaviour import Failure
from bugrepro.issues.reading import Reading
from bugrepro.issues.script import Script
from bugrepro.results.model import Ask
from bugrepro.symptoms.source import parse, times_used

_READS = re.compile(
    r"(?i)(?:^|\.)(?:open|load\w*|\w*read\w*|from_?file|genfromtxt|File|\w*Dataset)$"
)
_FILE = re.compile(r"(?!https?:)[^\n*{}]{1,200}\.[A-Za-z]\w{0,11}")


class Question(NamedTuple):
    ask: Ask
    text: str


CODE = Question(
    Ask.CODE, "Can you add a short script that shows the problem, with its imports and its data?"
)
PACKAGE = Question(Ask.PACKAGE, "Which package is this about? The code imports none.")
CALL = Question(Ask.WHOLE_SCRIPT, "How is this code called? It only defines things.")
ON_CPU = Question(
    Ask.ON_CPU, "Does it also happen on a CPU, on Linux? If so, can you post a script for that?"
)
SETUP = Question(
    Ask.SETUP, "Can you post the exact script that you ran, all that it printed, and `pip freeze`?"
)
EXPECTED = Question(
    Ask.EXPECTED, "What exactly does it print for you, and what should it print instead?"
)


def about_version(reading: Reading, given: str | None) -> list[Question]:
    """`given` is the release that the maintainer named, if any."""
    if reading.releases.bad or given:
        return []
    return [
        Question(Ask.VERSION, f"Which version of {reading.package or 'the package'} are you using?")
    ]


def about_newest(package: str | None) -> Question:
    return Question(Ask.ON_NEWEST, f"Does it also happen with the newest release of {package}?")


def about_gaps(
    reading: Reading, script: Script, own_modules: Sequence[str], failures: Sequence[Failure] = ()
) -> Iterator[Question]:
    """What the script lacks. `failures` are those of a run, if there was one."""
    for name in _files_read(script.text)[:5]:
        text = f"Can you make the script create its own data? The report does not have `{name}`."
        yield Question(Ask.DATA, text)
    if names := _undefined(script, failures):
        listed = ", ".join(f"`{name}`" for name in names[:12]) + " and more" * (len(names) > 12)
        verb, word = ("is", "it") if len(names) == 1 else ("are", "them")
        yield Question(
            Ask.NAMES, f"How {verb} {listed} made? The code uses {word} without defining {word}."
        )
    for name in own_modules:
        yield Question(Ask.MODULE, f"Can you include the code of `{name}`?")
    if reading.left_out:
        line = reading.left_out[0]
        text = f"Can you post the script again, in one block? Line {line} is not Python."
        yield Question(Ask.WHOLE_SCRIPT, text)


def _undefined(script: Script, failures: Sequence[Failure]) -> list[str]:
    """Not those of a stray line. Beside an `import *`, only a run tells which are undefined."""
    declared = [each for each in script.statements if each.is_declared and each.numbers]
    names = [
        n for n in script.undefined if not declared or any(n in each.text for each in declared)
    ]
    said = " ".join(each.outcome.describe() for each in failures)
    return [name for name in names if "import *" not in script.text or f"'{name}'" in said]


def _files_read(code: str) -> list[str]:
    found = []
    for node in ast.walk(tree) if (tree := parse(code)) else ():
        if isinstance(node, ast.Call) and _READS.search(ast.unparse(node.func)):
            texts = [str(each.value) for each in node.args if isinstance(each, ast.Constant)]
            writes = any(re.fullmatch(r"[wax][bt+]*", text) for text in texts)
            found += [text for text in texts[:1] if _FILE.fullmatch(text) and not writes]
    return [
        name for name in list(dict.fromkeys(found))[:20] if times_used(code.encode(), name) == 1
    ]
