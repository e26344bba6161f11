"""What a run printed, warned and used. It is recorded only for symptoms that need it."""

from dataclasses import dataclass
from enum import StrEnum

MAX_PRINTED_BYTES = 2_000_000
PRINTS_TOO_MUCH = f"it prints more than {MAX_PRINTED_BYTES // 10**6} MB, too much to compare"
LOGGED = "logged"  # the category of a warning that went through the logging module


class Writer(StrEnum):
    SCRIPT = "script"
    PACKAGE = "package"
    UNKNOWN = "unknown"  # compiled code, or another program


@dataclass(frozen=True)
class PrintedLine:
    text: str  # as a terminal would show it
    writer: Writer = Writer.SCRIPT
    line: int = 0  # of the script, where that is known
    redrawn: bool = False  # it was written over, as a progress bar is
    aside: bool = False  # a log line, or what a package prints while it is imported


@dataclass(frozen=True)
class Warned:
    categories: tuple[str, ...]  # its class, and then the classes above that
    message: str
    importing: bool = False
    hidden: bool = False  # plain `python` would not show it
    lines: tuple[int, ...] = ()  # of the script, that were under way, outermost first

    def __str__(self) -> str:
        kind = "a logged warning" if self.categories == (LOGGED,) else self.categories[0]
        return f"{kind}: {self.message.strip().partition(chr(10))[0][:300]}"


@dataclass(frozen=True)
class Observed:
    lines: tuple[PrintedLine, ...] = ()
    too_long: bool = False  # it printed more than MAX_PRINTED_BYTES, and `lines` is empty
    warnings: tuple[Warned, ...] = ()
    started: float = 0  # seconds since 1970


@dataclass(frozen=True)
class Usage:
    """Both without imports."""

    seconds: float
    bytes: int  # by how much its resident memory grew, at the peak
