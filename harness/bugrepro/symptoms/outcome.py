"""What happened in one run of a script: facts only."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from bugrepro.symptoms.messages import in_one_line
from bugrepro.symptoms.observed import Observed, Usage

CHILD = "a child process"
FINALIZER = "a finalizer"
RAN_TO_ITS_END = "ran to its end"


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
    code: str = ""  # the text of that line, where it is known

    @property
    def installed_as(self) -> str | None:
        """The file's path within site-packages, if it is a package's."""
        _, found, inside = self.file.rpartition("/site-packages/")
        # Compiled code names the source that it was built from.
        return inside if found or self.file.endswith((".pyx", ".pxi", ".pxd")) else None


class Call(NamedTuple):
    """Code of a package that ran: a function, or the body of a module or a class."""

    file: str  # within site-packages
    line: int  # its first
    name: str
    importing: bool


@dataclass(frozen=True)
class Raised:
    name: str
    bases: tuple[str, ...]
    message: str
    module: str = "builtins"

    def is_a(self, *names: str) -> bool:
        return not {self.name, *self.bases}.isdisjoint(names)


@dataclass(frozen=True)
class Reach:
    """Which statements of the script ran, by their lines. Of one in no list, nothing is known."""

    ran: tuple[int, ...] = ()
    not_run: tuple[int, ...] = ()
    # In a function that the script hands to other code, which may also have compiled it.
    not_traced: tuple[int, ...] = ()
    # In such a function too, but they may have run in a child, in a copy or after the tracing.
    unseen: tuple[int, ...] = ()
    cut_short: bool = False  # the tracing had become too costly, and ended before the script
    # Lines with a call that can be skipped: in a comprehension or a lambda, or behind a condition.
    ran_within: tuple[int, ...] = ()
    skipped_within: tuple[int, ...] = ()
    entered_package: bool | None = None  # its Python code, apart from imports
    on_reference: "Reach | None" = None  # of a script whose time or memory is measured


@dataclass(frozen=True)
class SeenValue:
    """What a script with generated inputs checked, printed or computed."""

    line: int
    form: str  # its shape and dtype, or its text without the numbers
    numbers: tuple[str, ...] = ()  # as text, since JSON has no NaN


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    seconds: float = 0
    importing: bool = False
    exception: Raised | None = None
    chain: tuple[Raised, ...] = ()
    root_cause: Raised | None = None  # the exception that this one only wraps
    missing_module: str = ""  # its failed import left the None that the exception is about
    traceback: str = ""
    values: dict[str, str] = field(default_factory=dict)  # in the script's statement that failed
    modules_in_use: tuple[str, ...] | None = None  # where those values come from
    signal: str | None = None
    code: int | None = None
    waited: float = 0
    queued: float = 0  # seconds of a time-out that were spent waiting for a busy core
    stacks: tuple[tuple[Frame, ...], ...] = ()  # one for each thread, outermost frame first
    behind: tuple["Outcome", ...] = ()  # what was being handled, failed tests, a group's members
    in_tests: bool = False  # `behind` holds failed tests
    tests_passed: int | None = None  # None if no runner of tests was started
    tests_skipped: tuple[str, ...] = ()  # their names; "" for a whole class or module
    passed_tests: tuple[str, ...] = ()  # their names, under pytest
    failed_tests: tuple[str, ...] = ()
    tests_not_run: int = 0  # since their time was up
    uncollected: str = ""  # why pytest did not get to the tests
    test: str = ""  # of a failure under pytest: its name, with its parameters
    background: tuple["Outcome", ...] = ()  # failures of threads and children
    where: str = ""  # of such a failure: "a thread" or "a child process"
    imported: dict[str, str] = field(default_factory=dict)  # module -> its file, if not installed
    not_found: tuple[str, ...] = ()  # modules and packages that it looked for, if asked to tell
    had_children: bool = False
    variables_set: dict[str, str] = field(default_factory=dict)  # in a fork, while it imported
    healthy: bool = False  # after it had failed, the health probe passed in its process
    loaded: tuple[str, ...] = ()
    calls: tuple[Call, ...] = ()
    all_imports: tuple[str, ...] = ()  # every module from outside the case, if they were asked for
    uncompiled: tuple[str, ...] = ()  # the installed files that it imported and had to compile
    output: str = ""  # only its end
    log: str | None = None
    disk_full: bool = False  # the scratch folder's, when the run ended
    observed: Observed | None = None
    seen_values: tuple[SeenValue, ...] = ()
    failed_checks: tuple[int, ...] = ()  # the lines of those that such a script went on from
    reach: Reach = Reach()
    handled: tuple["Outcome", ...] = ()  # the exceptions that the script caught
    at_prompt: tuple["Outcome", ...] = ()  # those that ended a statement, in a run as at a prompt
    in_finalizers: tuple["Outcome", ...] = ()  # those that Python printed and then ignored
    usage: Usage | None = None
    reference_usage: Usage | None = None  # of the run on the reference that was made beside it
    reference_caught: tuple[str, ...] = ()

    @property
    def finished(self) -> bool:
        return self.ending is Ending.FINISHED

    @property
    def caught(self) -> tuple[str, ...]:
        return tuple(sorted({each.kind for each in self.handled}))

    @property
    def is_group(self) -> bool:
        """Whether it only collects the failures in `behind`."""
        return self.in_tests or bool(self.exception and self.exception.is_a("BaseExceptionGroup"))

    @property
    def errors(self) -> list[Raised]:
        """Every exception that led to this ending, the outermost first."""
        own = [self.exception, *self.chain] if self.exception else []
        return own + [error for each in self.behind if self.is_group for error in each.errors]

    @property
    def frames(self) -> list[Frame]:
        return [frame for stack in self.stacks for frame in stack]

    @property
    def kind(self) -> str:
        """Equal for two runs that ended in the same way."""
        return self.exception.name if self.exception else self.signal or self.ending

    def describe(self, highlight: str | None = None) -> str:
        """One line. Of a long message, the line that the regex `highlight` finds."""
        if self.where and self.ending is Ending.EXITED:
            return f"{self.where} reports a failure, which the script ignores"
        if self.where:
            return f"{replace(self, where='').describe(highlight)}, in {self.where}"
        place = f" in {self.stacks[-1][-1].function}" if self.stacks and self.stacks[-1] else ""
        phase = ", during an import" if self.importing else ""
        if self.exception:
            line = in_one_line(self.exception.message, highlight)
            line = line.removeprefix(f"{self.exception.name}: ")  # a wrapped error repeats it
            return f"{self.exception.name}: {line}" if line else f"{self.exception.name}{place}"
        return {
            Ending.FINISHED: RAN_TO_ITS_END,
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
