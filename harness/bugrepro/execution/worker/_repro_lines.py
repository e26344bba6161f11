"""Watches the script's own frames: which statements run, and which exceptions it catches.

Most statements mark themselves. The functions that cannot are followed by a trace function. That
slows every call, so it sleeps during imports, and ends once it has seen all or has cost too much.
"""

import ast
import importlib
import mmap
import os
import re
import sys

import _repro_errors
import _repro_journal
import _repro_marks
from _repro_marks import MAX_LINES, within
from _repro_syntax import lines, walk

MYPY = False
if MYPY:
    from typing import Any, Callable, Dict, List, Set, Tuple

MAX_EVENTS = 300 * 1000  # about a tenth of a second
MAX_CAUGHT = 20
# Each line has one of these. Line 0 stands for entering the package.
UNKNOWN, NOT_RUN, NOT_TRACED, RAN = b"\0"[0], b"0"[0], b"?"[0], _repro_marks.RAN
UNSEEN = b"~"[0]  # it was awaited, and may have run where the trace function did not look
PACKAGE = 0
CUT_SHORT = within(0)  # has RAN once the events are used up
SOURCE_READERS = ("findsource", "getsourcefile")  # of the inspect module

builtins = sys.modules.get("builtins") or sys.modules["__builtin__"]  # type: Any
thread = importlib.import_module("_thread" if sys.version_info[0] > 2 else "thread")


class Lines(object):
    def __init__(self, folder, importing):
        # type: (str, Callable[[], bool]) -> None
        self.folder, self.importing = folder, importing
        self.marks = mmap.mmap(-1, 2 * MAX_LINES)  # shared with the supervisor, and with forks
        self.caught = _repro_journal.Journal()
        self.noted = set()  # type: Set[Tuple[str, int]]
        self.path, self.process, self.is_timed = "", 0, False
        self.package = ()  # type: Tuple[str, ...]
        self.statement_at = {}  # type: Dict[int, int]
        self.functions = set()  # type: Set[str]
        self.handlers = set()  # type: Set[int]
        self.awaited = set()  # type: Set[int]
        self.events_left, self.main, self.was_inspected = MAX_EVENTS, 0, False
        self.trace, self.is_asleep = self.on_call, False

    def start(self, modules, is_timed, traces_all):
        # type: (List[str], bool, bool) -> None
        """`modules` are the package's. A timed run only tells what the script catches."""
        self.process, self.is_timed = os.getpid(), is_timed
        self.main = thread.get_ident()
        self.events_left = sys.maxsize if traces_all else MAX_EVENTS
        self.package = tuple(name.replace(".", "/") + end for name in modules for end in "/.")

    def watch(self, tree, path, source, as_main):
        # type: (Any, str, bytes, bool) -> None
        """Changes the tree, which is about to be compiled and run."""
        if source.count(b"\n") + 2 > MAX_LINES:
            return
        self.path = path
        setattr(builtins, _repro_marks.HOOK, self)
        spared = _repro_marks.handed_over(tree)
        # There is room for only one trace function, and --explain or the script may want it.
        if self.process and not (self.is_timed or sys.gettrace() or b"settrace" in source):
            self.start_tracing(spared)
        in_functions = set(walk(walk([tree], ast.FunctionDef), ast.stmt))
        for statement in _repro_marks.add_marks(tree, spared, not self.is_timed):
            # An imported script rightly skips what is under `if __name__ == "__main__"`.
            if self.process and (as_main or statement in in_functions):
                self.marks[statement.lineno] = NOT_RUN
        for line in _repro_marks.add_marks_within(tree, spared) if not self.is_timed else ():
            self.marks[within(line)] = NOT_RUN if self.process else UNKNOWN

    def watch_under_pytest(self, path):
        # type: (str) -> None
        """pytest compiles the script itself, once it has rewritten the assertions."""
        rewriter = importlib.import_module("_pytest.assertion.rewrite")  # type: Any
        real = rewriter.rewrite_asserts

        def rewrite_asserts(tree, *others):
            # type: (Any, Any) -> None
            if any(each == path for each in others):
                with open(path, "rb") as file:
                    self.watch(tree, path, file.read(), as_main=False)
            real(tree, *others)

        rewriter.rewrite_asserts = rewrite_asserts

    def note_caught(self):
        # type: () -> None
        """Called at the start of a handler. It keeps no reference, which would delay a cleanup."""
        _, error, trace = sys.exc_info()
        is_routine = isinstance(error, (ImportError, StopIteration))
        if is_routine or not (trace and isinstance(error, Exception)):
            return
        kind = (type(error).__name__, trace.tb_lineno)
        if kind not in self.noted and len(self.noted) < MAX_CAUGHT and os.getpid() == self.process:
            self.noted.add(kind)
            self.caught.add(_repro_errors.describe_caught(error, trace, self.folder))

    def start_tracing(self, spared):
        # type: (List[Any]) -> None
        functions = [each for each in spared if not isinstance(each, ast.Lambda)]
        lambdas = [each for each in spared if each not in functions and walk([each], ast.Call)]
        self.functions = {function.name for function in functions} | {"<lambda>"}
        blocks = [statement for function in functions for statement in function.body]
        for statement in filter(_repro_marks.does_something, walk(blocks, ast.stmt)):
            self.statement_at.update(dict.fromkeys(lines(statement), statement.lineno))
        self.handlers = {each.body[0].lineno for each in walk(blocks, ast.ExceptHandler)}
        self.awaited = set(self.statement_at.values()) | ({PACKAGE} if self.package else set())
        self.awaited.update(within(each.lineno) for each in lambdas)
        for line in self.awaited:
            self.marks[line] = NOT_TRACED
        self.is_asleep = True
        self.wake()

    def wake(self):
        # type: () -> None
        """After an import, which may also have brought threading."""
        if self.awaited and self.is_asleep and not sys.gettrace():
            self.is_asleep = False
            self.switch(self.trace)
            if hasattr(sys.modules.get("threading"), "settrace"):
                sys.modules["threading"].settrace(self.trace)

    def switch(self, trace):
        # type: (Any) -> None
        """Before Python 3.10, a frame that keeps a trace function stays at its last traced line."""
        frame = sys._getframe()  # type: Any
        while frame:
            if trace and self.is_traced(frame.f_code):
                frame.f_trace = self.on_line
            elif frame.f_trace == self.on_line:
                del frame.f_trace
            frame = frame.f_back
        sys.settrace(trace)

    def is_traced(self, code):
        # type: (Any) -> bool
        return code.co_filename == self.path and code.co_name in self.functions

    def on_call(self, frame, _event, _argument):
        # type: (Any, str, Any) -> Any
        code = frame.f_code
        self.events_left -= 1
        if self.events_left < 0 or not self.awaited:
            self.stop_tracing()
        elif code.co_filename == self.path:
            if code.co_name == "<lambda>":
                self.saw(within(code.co_firstlineno))
            return self.on_line if self.is_traced(code) else None
        elif code.co_name in SOURCE_READERS:
            self.was_inspected = True
        elif code.co_name == "<module>" and self.importing() and thread.get_ident() == self.main:
            self.is_asleep = True
            self.switch(None)
        elif PACKAGE in self.awaited and not self.importing():
            installed_as = code.co_filename.rpartition("/site-packages/")[2]
            if installed_as.startswith(self.package):
                self.saw(PACKAGE)
        return None

    def on_line(self, frame, event, _argument):
        # type: (Any, str, Any) -> None
        line = self.statement_at.get(frame.f_lineno)
        self.events_left -= 1
        if event == "line" and line is not None:
            self.saw(line)
            if line in self.handlers:
                self.note_caught()
        if self.events_left < 0 or not self.awaited:
            self.stop_tracing()
        elif event == "return":
            del frame.f_trace  # a generator may be resumed when nothing is traced

    def saw(self, line):
        # type: (int) -> None
        self.marks[line] = RAN
        self.awaited.discard(line)

    def stop_tracing(self):
        # type: () -> None
        """What it has not seen so far may still run."""
        if sys.gettrace() is self.trace:
            self.switch(None)
        if self.events_left < 0:
            self.marks[CUT_SHORT] = RAN
        for line in list(self.awaited):
            if self.marks[line] == NOT_TRACED:
                self.marks[line] = UNSEEN
        self.awaited.clear()

    def finish(self, had_children):
        # type: (bool) -> None
        """Notes what may have run unseen. tf.function and its kind run a copy of the source."""
        was_read = self.path in getattr(sys.modules.get("linecache"), "cache", ())
        if (was_read and self.was_inspected) or had_children or sys.gettrace() is not self.trace:
            self.stop_tracing()

    def may_have_run(self, function):
        # type: (Any) -> bool
        marks = [self.marks[statement.lineno] for statement in function.body]
        return RAN in marks or all(mark in (UNKNOWN, UNSEEN) for mark in marks)

    def take(self):
        # type: () -> Dict[str, Any]
        """For the supervisor: the facts of the last run."""
        marks = self.marks[:]
        self.marks[:] = b"\0" * len(marks)

        def marked(mark, part=marks[:MAX_LINES]):
            # type: (bytes, bytes) -> List[int]
            return [found.start() for found in re.finditer(mark, part) if found.start()]

        entered = {RAN: True, NOT_TRACED: False}.get(marks[PACKAGE])
        reach = {"ran": marked(b"1"), "not_run": marked(b"0"), "not_traced": marked(b"[?]")}
        reach["ran_within"] = marked(b"1", marks[MAX_LINES:])
        reach["skipped_within"] = marked(b"[0?~]", marks[MAX_LINES:])
        reach["unseen"] = marked(b"~")
        facts = dict(reach, entered_package=entered, cut_short=marks[CUT_SHORT] == RAN)
        return {"reach": facts, "handled": self.caught.take()}
