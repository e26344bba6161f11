"""What a report's script needs installed, and the variables that its commands set."""

import contextlib
import re
import tomllib
from collections.abc import Iterator, Sequence

from bugrepro.cases.model import name_of
from bugrepro.cases.script_table import SCRIPT_BLOCK
from bugrepro.issues.lines import Line
from bugrepro.issues.statements import Statement
from bugrepro.issues.vocabulary import STANDARD, Vocabulary
from bugrepro.support import values

MAX_REQUIREMENTS = 25
_INSTALL = re.compile(
    r"([\s!%$>`]{0,12})(?:\w{1,8}[\d.]{0,5} (?:-m )?)?pip3? (?:-\S{1,20} ){0,3}install +([^`#;&|]*)"
)
_TAKES_A_VALUE = re.compile(
    r"-[rcefit]|--(?:requirement|constraint|editable|find-links|target|[\w-]*url|[\w-]*host)"
)
_COMMAND = re.compile(r"[\s$!`]{0,12}(?:export |%env |(?=(?:\w{1,60}=\S{1,300} ){1,9}python))")
_VARIABLE = re.compile(r"""\b([A-Z][A-Z\d]*_\w{1,60})=["']?([^\s"'`$]{1,300})""")


def installs_in(lines: Sequence[Line]) -> tuple[list[str], list[str]]:
    """Requirements, and the words that were refused: a report chooses no index and no path."""
    words, refused = _of_script_block(lines), list[str]()
    for line in lines:
        if command := _INSTALL.match(line.text):
            own = list(_words(command[2], refused))
            # A sentence may go on after its command.
            words += own if line.fence or command[1] else own[:1] + [w for w in own if "==" in w]
    found = []
    for word in words:
        try:
            if re.search(r"(?i)[/\\@]|\.(whl|zip|gz|txt)$", word):
                raise ValueError("it is a path or an address")
            found.append(values.requirement(word))
        except ValueError:
            refused.append(word)
    return list(dict.fromkeys(found)), list(dict.fromkeys(refused))


def variables_in(lines: Sequence[Line]) -> list[Statement]:
    """Those of a shell's and a notebook's commands, as Python."""
    pairs = (pair for x in lines if _COMMAND.match(x.text) for pair in _VARIABLE.findall(x.text))
    own = {name: value for name, value in reversed(list(pairs)) if "/" not in value}
    return [
        Statement(f"os.environ[{name!r}] = {value!r}", edit=f"set {name}, as the report does")
        for name, value in list(own.items())[:MAX_REQUIREMENTS]
    ]


def requirements_of(
    modules: Sequence[str], installs: Sequence[str], package: str | None, vocabulary: Vocabulary
) -> tuple[list[str], list[str]]:
    """Those beside the package itself, and the modules that seem to be the reporter's own."""
    modules = [name for name in modules if name not in STANDARD]
    named = {vocabulary.package(name_of(text)): text for text in installs}
    own = [name for name in modules if name in vocabulary.own_modules and name not in named]
    packages = (vocabulary.package(name) for name in modules if name not in own)
    found = {name: name for name in packages if name[:1].isalnum() and name.isascii()} | named
    return [text for name, text in found.items() if name != package][:MAX_REQUIREMENTS], own


def _words(arguments: str, refused: list[str]) -> Iterator[str]:
    words = iter(re.sub(r" *([=<>~!]=) *", r"\1", arguments[:1000]).split())
    for word in words:
        if _TAKES_A_VALUE.fullmatch(word):
            refused.append(f"{word} {next(words, '')}")
        elif _TAKES_A_VALUE.match(word.partition("=")[0]) and "=" in word:
            refused.append(word)
        elif not word.startswith("-"):
            yield word.strip("'\"")


def _of_script_block(lines: Sequence[Line]) -> list[str]:
    comments = "".join(f"{line.text}\n" for line in lines if line.text.startswith("#"))[:20_000]
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        block = re.sub(r"(?m)^#[ \t]?", "", "".join(SCRIPT_BLOCK.findall(comments)[:1]))
        return list(map(str, tomllib.loads(block).get("dependencies", ())))
    return []
