"""Finds the failures of threads and child processes in what a script printed. No I/O.

Nothing else tells of them on every Python, and for every way of starting a process.
"""

import builtins
import re
from collections.abc import Iterator
from itertools import islice

from bugrepro.running.outcome import Ending, Frame, Outcome, Raised, uncoloured

MAX_FAILURES = 10
_THREAD = re.compile(
    r"(Exception in thread .*|(Exception ignored|Unhandled exception) in thread.*"
    r"|exception was never retrieved\nfuture: .*)\n$"
)
_PROCESS = re.compile(r"Process [^\n]+:\n$")
_CHAINED = re.compile(r"(another exception occurred|cause of the following exception):\n\n$")
_TRACEBACK = re.compile(
    r"Traceback \(most recent call last\):\n((?:[ ].*\n)+)(?:[\w.<>]*\.)?(\w+)(?::[ \n]*(.*))?"
)
_FRAME = re.compile(r'File "(.*)", line (\d+),? in (.*)')
_CRASH = re.compile(r"Fatal Python error: (Segm|Abor|Floa|Bus |Ille)")
_SIGNALS = {
    "Segm": "SIGSEGV",
    "Abor": "SIGABRT",
    "Floa": "SIGFPE",
    "Bus ": "SIGBUS",
    "Ille": "SIGILL",
}


def background_failures(output: bytes, script: str) -> tuple[Outcome, ...]:
    if b"Traceback (most" not in output and b"Fatal Python error" not in output:
        return ()
    text = uncoloured(output.decode("utf-8", "replace"))
    crashes = [
        Outcome(Ending.SIGNAL, signal=_SIGNALS[words], where="a child process")
        for words in dict.fromkeys(_CRASH.findall(text))
    ]
    return (*crashes, *islice(_uncaught(text, script), MAX_FAILURES))


def _uncaught(text: str, script: str) -> Iterator[Outcome]:
    """A traceback that was only logged begins where it was caught, and has no such heading."""
    where, seen = "", set()
    for found in _TRACEBACK.finditer(text):
        before = text[max(found.start() - 1000, 0) : found.start()]
        stack = tuple(Frame(f, int(n), name) for f, n, name in _FRAME.findall(found[1]))
        if _THREAD.search(before):
            where = "a thread"
        elif _PROCESS.search(before) or _is_another_program(stack, script):
            where = "a child process"
        elif not _CHAINED.search(before):
            where = ""
        name, message = found[2], found[3] or ""
        if where and name not in ("KeyboardInterrupt", "SystemExit") and found[0] not in seen:
            seen.add(found[0])
            bases = getattr(getattr(builtins, name, None), "__mro__", ())[1:-1]
            error = Raised(name, tuple(base.__name__ for base in bases), message)
            yield Outcome(
                Ending.RAISED, exception=error, stacks=(stack,), traceback=found[0], where=where
            )


def _is_another_program(stack: tuple[Frame, ...], script: str) -> bool:
    if not stack or stack[0].function not in ("<module>", "_run_module_as_main"):
        return False
    # A package that logs a failed import of its own also begins at <module>.
    return not f"/{stack[0].file}".endswith(f"/{script}") and not stack[0].installed_as
