"""Commands for a user to paste into a shell."""

import shlex
from collections.abc import Iterable


def command_line(words: Iterable[str]) -> str:
    """The words as one command, quoted so that sh, bash and zsh all read it alike."""
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    quoted = shlex.quote(word)
    # zsh reads "=name" as the path of the program "name".
    return f"'{quoted}'" if quoted.startswith("=") else quoted
