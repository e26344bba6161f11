"""Finds the failures of threads, children and finalizers in what a script printed. No I/O.

Nothing else tells of them on every Python, and for every way of starting a process.
"""

import builtins
import re
from collections.abc import Iterator
from itertools import islice

from bugrepro.support.colours import uncoloured
from bugrepro.support.tracebacks import FRAME, HEADER, frames_in
from bugrepro.symptoms.outcome import CHILD, FINALIZER, Ending, Frame, Outcome, Raised

MAX_FAILURES = 10
_THREAD = re.compile(
    r"(Exception in thread .*|(Exception ignored|Unhandled exception) in thread.*"
    r"|exception was never retrieved\nfuture: .*)\n$"
)
_PROCESS = re.compile(r"Process [^\n]+:\n$")
_AT_EXIT = re.compile(r"(ignored in atexit callback.*|Error in (atexit\.\w+|sys\.exitfunc):)\n$")
_IN_FINALIZER = re.compile(r"Exception ignored .*\n$")
_IN_FINALIZER_OF_PYTHON_2 = re.compile(r"(?m)^Exception (?:\w+\.)*(\w+): (.*) in <.*> ignored$")
_FAILED_TESTS = {
    "doctest": re.compile(rb"(?m)^\*\*\*Test Failed\*\*\* \d"),
    "pytest": re.compile(rb"(?m)^=* ?\d+ (failed|errors?)\b.* in [\d.]+ ?s"),
}
_CHAINED = re.compile(r"(another exception occurred|cause of the following exception):\n\n$")
_TRACEBACK = re.compile(rf"{HEADER.pattern}:\n((?:[ ].*\n)+)(?:[\w.<>]*\.)?(\w+)(?::[ \n]*(.*))?")
_CASE_FOLDER = re.compile(r'File "[^"\n]*/scratch/case/')  # the worker's; its own frames omit that
_CRASH = re.compile(r"Fatal Python error: (Segm|Abor|Floa|Bus |Ille)")
_SIGNALS = {
    "Segm": "SIGSEGV",
    "Abor": "SIGABRT",
    "Floa": "SIGFPE",
    "Bus ": "SIGBUS",
    "Ille": "SIGILL",
}


def background_failures(output: bytes, script: str) -> tuple[Outcome, ...]:
    runners = [name for name, summary in _FAILED_TESTS.items() if summary.search(output[-65_536:])]
    tests = tuple(Outcome(Ending.EXITED, where=name) for name in runners)
    if b"Traceback (most" not in output and b"Fatal Python error" not in output:
        return tests
    text = uncoloured(output.decode("utf-8", "replace"))
    crashes = [
        Outcome(Ending.SIGNAL, signal=_SIGNALS[words], where=CHILD)
        for words in dict.fromkeys(_CRASH.findall(text))
    ]
    torn = [Outcome(Ending.EXITED, where=CHILD)] if _is_torn_apart(text) else []
    uncaught = (each for each in _uncaught(text, script) if each.where != FINALIZER)
    return (*tests, *crashes, *islice(uncaught, MAX_FAILURES), *torn)


def finalizer_failures(output: bytes, script: str) -> tuple[Outcome, ...]:
    """Of `__del__`, of a generator's cleanup and of the callbacks of weak references."""
    if b" ignored" not in output:
        return ()
    text = uncoloured(output.decode("utf-8", "replace"))
    found = [each for each in _uncaught(text, script) if each.where == FINALIZER]
    for name, message in dict.fromkeys(_IN_FINALIZER_OF_PYTHON_2.findall(text)):
        found.append(Outcome(Ending.RAISED, exception=_raised(name, message), where=FINALIZER))
    return tuple(found[:MAX_FAILURES])


def _raised(name: str, message: str) -> Raised:
    bases = getattr(getattr(builtins, name, None), "__mro__", ())[1:-1]
    return Raised(name, tuple(base.__name__ for base in bases), message)


def _is_torn_apart(text: str) -> bool:
    """A child writes its traceback line by line, so other output can land in the middle of it."""
    starts = (
        each for each in FRAME.finditer(text) if _starts_a_child(*each.group("file", "function"))
    )
    if not (start := next(starts, None)):
        return False
    begins = max((each.start() for each in HEADER.finditer(text, 0, start.start())), default=0)
    rest = _TRACEBACK.sub("", text[begins:])
    return bool(HEADER.search(rest) or FRAME.search(rest))


def _starts_a_child(file: str, function: str) -> bool:
    return file.endswith("/process.py") and function == "_bootstrap"


def _stack(text: str) -> tuple[Frame, ...]:
    frames = frames_in(_CASE_FOLDER.sub('File "', text).split("\n"))
    return tuple(Frame(each.file, each.line, each.function, each.code) for each in frames)


def _uncaught(text: str, script: str) -> Iterator[Outcome]:
    """A traceback that was only logged begins where it was caught, and has no such heading."""
    where, seen = "", set()
    for found in _TRACEBACK.finditer(text):
        before = text[max(found.start() - 1000, 0) : found.start()]
        stack = _stack(found[1])
        if _THREAD.search(before):
            where = "a thread"
        elif _AT_EXIT.search(before):
            where = "a handler at exit"
        elif _IN_FINALIZER.search(before):
            where = FINALIZER
        elif (
            _PROCESS.search(before)
            or any(_starts_a_child(first.file, first.function) for first in stack[:1])
            or _is_another_program(stack, script)
        ):
            where = CHILD
        elif not _CHAINED.search(before):
            where = ""
        name, message = found[2], found[3] or ""
        if where and name not in ("KeyboardInterrupt", "SystemExit") and found[0] not in seen:
            seen.add(found[0])
            error = _raised(name, message)
            yield Outcome(
                Ending.RAISED, exception=error, stacks=(stack,), traceback=found[0], where=where
            )


def _is_another_program(stack: tuple[Frame, ...], script: str) -> bool:
    if not stack or stack[0].function not in ("<module>", "_run_module_as_main"):
        return False
    # A package that logs a failed import of its own also begins at <module>.
    logged = stack[0].installed_as and re.match(r"(import|from) |$", stack[0].code)
    return not f"/{stack[0].file}".endswith(f"/{script}") and not logged
