"""What can go wrong, and the exit code that each kind leads to."""

import difflib
import re
import traceback
from collections.abc import Iterable
from enum import IntEnum
from pathlib import Path


class Exit(IntEnum):
    OK = 0
    SURPRISE = 1
    USAGE = 2
    NO_ANSWER = 125
    INTERRUPTED = 130


class ReproError(Exception):
    exit_code = Exit.NO_ANSWER

    def __str__(self) -> str:
        return redact(super().__str__())


class UsageError(ReproError):
    """A wrong call or a bad file. The message names the file, the key and the remedy."""

    exit_code = Exit.USAGE


class NoAnswer(ReproError):
    """The question cannot be answered: the known-bad run did not reproduce, say."""


class OutOfTime(NoAnswer):
    """--budget is used up, so the results are partial."""


class Untestable(ReproError):
    """No working environment can be had."""


class Unresolvable(Untestable):
    """The requirements have no solution. This is cached, since another try would find none."""

    # How many files the index listed of each package, if the resolver got that far.
    file_counts: dict[str, int] | None = None


class TransientError(Untestable):
    """The network, the disk or Docker failed. This is not cached: the next run tries again."""


class OutOfMemory(TransientError):
    """A sandbox was ended, since its processes and its temporary files took too much memory."""

    def __init__(self, text: str = "it ran out of memory; REPRO_MEMORY sets the limit") -> None:
        super().__init__(text)


def most_urgent(codes: Iterable[Exit]) -> Exit:
    seen = set(codes)
    return next((c for c in (Exit.USAGE, Exit.SURPRISE, Exit.NO_ANSWER) if c in seen), Exit.OK)


def suggest(word: str, choices: Iterable[str]) -> str:
    """The remedy for a word that is not among the choices."""
    known = sorted(choices)
    if close := difflib.get_close_matches(word.lower(), known, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(known)}." if known else "There are none."


def redact(text: str) -> str:
    """The text without the user and password of any address in it."""
    return re.sub(r"(?<=://)[^/\s]+@", "", text)


def describe_error(error: Exception) -> str:
    """The message for any error.

    An unexpected one is never raised: Python's exit code 1 would tell `git bisect run` "bad".
    """
    if isinstance(error, ReproError):
        return str(error)
    if isinstance(error, OSError):
        return redact(f"could not go on: {error}")
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = ", ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return redact(f"internal error, which is a bug in bugrepro: {error!r} at {places}")
