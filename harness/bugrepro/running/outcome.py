"""What happened in one run of a script: facts only."""

import re
from dataclasses import dataclass
from enum import StrEnum


class Ending(StrEnum):
    FINISHED = "finished"
    RAISED = "raised"
    SIGNAL = "signal"
    TIMEOUT = "timeout"
    EXITED = "exited"
    MEMORY = "memory"


@dataclass(frozen=True)
class Frame:
    file: str
    line: int
    function: str


@dataclass(frozen=True)
class Raised:
    name: str
    bases: tuple[str, ...]
    message: str


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    seconds: float = 0
    importing: bool = False
    exception: Raised | None = None
    chain: tuple[Raised, ...] = ()
    traceback: str = ""
    signal: str | None = None
    code: int | None = None
    waited: float = 0
    stacks: tuple[tuple[Frame, ...], ...] = ()  # one for each thread, outermost frame first
    loaded: tuple[str, ...] = ()
    output: str = ""  # only its end
    log: str | None = None
    disk_full: bool = False  # the scratch folder's, when the run ended

    @property
    def finished(self) -> bool:
        return self.ending is Ending.FINISHED

    @property
    def lacked_space(self) -> bool:
        errors = filter(None, (self.exception, *self.chain))
        return self.disk_full or any(_NO_SPACE.search(error.message) for error in errors)

    @property
    def frames(self) -> list[Frame]:
        return [frame for stack in self.stacks for frame in stack]

    @property
    def kind(self) -> str:
        """Equal for two runs that ended in the same way."""
        return self.exception.name if self.exception else self.signal or self.ending

    def describe(self, highlight: str | None = None) -> str:
        """One line. Of a long message, the line that the regex `highlight` finds."""
        place = f" in {self.stacks[-1][-1].function}" if self.stacks and self.stacks[-1] else ""
        phase = ", during an import" if self.importing else ""
        if self.exception:
            line = _telling_line(self.exception.message, highlight)
            line = line.removeprefix(f"{self.exception.name}: ")  # a wrapped error repeats it
            return f"{self.exception.name}: {line}" if line else f"{self.exception.name}{place}"
        return {
            Ending.FINISHED: "ran to its end",
            Ending.SIGNAL: f"{self.signal}{phase or place}",
            Ending.TIMEOUT: f"timeout: still running after {self.waited:g} s{phase or place}",
            Ending.EXITED: f"exited early with code {self.code}{phase}",
            Ending.MEMORY: "ran out of memory; REPRO_MEMORY sets the limit",
        }[self.ending]

    def stack_text(self) -> str:
        return self.traceback or "\n".join(
            "Stack (most recent call last):\n"
            + "".join(f'  File "{f.file}", line {f.line}, in {f.function}\n' for f in stack)
            for stack in self.stacks
        )


_NO_SPACE = re.compile("No space left on device|Disk quota exceeded")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_NOISE = re.compile(r'File "|\d+\s{2,}\S|[^A-Za-z]*$|.*(Stacks?|Summary|Traceback|Hint)\b.*:\s*$')


def uncoloured(message: str) -> str:
    return _COLOUR.sub("", message)


def telling_lines(message: str) -> list[str]:
    """The lines of a message that say what went wrong, without banners and stack traces."""
    lines = [line.strip() for line in uncoloured(message).splitlines()]
    wrapped = [line for line in lines[1:] if re.match(r"\w*Error: \S", line)]
    return wrapped[-1:] or [line for line in lines if not _NOISE.match(line)] or lines[:1]


def _telling_line(message: str, highlight: str | None) -> str:
    plain = uncoloured(message)
    if highlight and (found := re.search(highlight, plain)):
        start = plain.rfind("\n", 0, found.start()) + 1
        line = plain[start:] if found.start() - start < 45 else "... " + plain[found.start() :]
        line = line.strip().partition("\n")[0]
    else:
        line = " ".join(telling_lines(message)[:2])
    return line if len(line) <= 300 else line[:297] + "..."
