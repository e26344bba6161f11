"""Records who writes each piece of output, and every warning, for symptoms that need those."""

import importlib
import os
import sys

import _repro_errors
import _repro_journal
import _repro_values

MYPY = False
if MYPY:
    from typing import Any, Callable, List, Tuple

MAX_WARNINGS = 200
NEVER_OUTPUT = ("/warnings.py", "/_py_warnings.py", "/_pytest/terminal.py", "/unittest/runner.py")
QUIET_WARNINGS = ("DeprecationWarning", "PendingDeprecationWarning", "ResourceWarning")


class Observer(object):
    def __init__(self, folder, path, importing):
        # type: (str, str, Callable[[], bool]) -> None
        self.folder, self.path, self.importing = folder + os.sep, path, importing
        self.journal = _repro_journal.Journal()
        self.process = 0
        self.warned = set()  # type: set[Tuple[str, str]]
        self.watches_logging = False

    def start(self, under_pytest):
        # type: (bool) -> None
        self.process = os.getpid()
        if sys.version_info[0] > 2:  # a file of Python 2 takes no attributes
            self.watch_stream(sys.stdout, 1)
            self.watch_stream(sys.stderr, 2)
        self.watch_warnings(importlib.import_module("warnings"), under_pytest)
        self.watch_logging()

    def stop(self):
        # type: () -> None
        self.process = 0

    def add(self, *entry):
        # type: (Any) -> None
        if os.getpid() == self.process:
            self.journal.add(entry)

    def watch_stream(self, stream, number):
        # type: (Any, int) -> None
        real = stream.write

        def write(text):
            # type: (str) -> Any
            written = real(text)
            writer, line, aside = self.origin(sys._getframe().f_back)
            self.add("write", number, writer, line, aside, _repro_values.text(text))
            return written

        stream.write = write

    def origin(self, frame):
        # type: (Any) -> Tuple[str, int, bool]
        """Whether the script or a package writes, the script's line, and whether it is a log."""
        writer, aside, logged = "", self.importing(), False
        while frame and frame.f_code.co_filename != self.path:
            path = frame.f_code.co_filename
            aside = aside or path.endswith(NEVER_OUTPUT)
            logged = logged or path.endswith("/logging/__init__.py")
            if not writer and not _repro_errors.is_worker(path):
                own = path.startswith(self.folder)
                writer = "script" if own else "package" if "/site-packages/" in path else ""
            frame = frame.f_back
        writer = writer or ("script" if frame else "package")
        return writer, frame.f_lineno if frame else 0, aside or (logged and writer != "script")

    def warn(self, categories, message, hidden):
        # type: (List[str], Any, bool) -> None
        text = _repro_values.text(message)[:5000]
        if (categories[0], text) not in self.warned and len(self.warned) < MAX_WARNINGS:
            self.warned.add((categories[0], text))
            self.add("warning", categories, text, self.importing(), hidden, self.lines_under_way())

    def lines_under_way(self):
        # type: () -> List[int]
        """Those of the script, outermost first."""
        frame, lines = sys._getframe(), []  # type: Any, List[int]
        while frame:
            if frame.f_code.co_filename == self.path:
                lines.insert(0, frame.f_lineno or 0)
            frame = frame.f_back
        return lines

    def watch_warnings(self, warnings, under_pytest):
        # type: (Any, bool) -> None
        """Also those that Python hides by default. They are recorded, and stay hidden."""
        usual = warnings.filters
        usual[:] = [
            ("default",) + each[1:] if each[2].__name__ in QUIET_WARNINGS else each
            for each in usual
        ]
        getattr(warnings, "_filters_mutated", list)()
        own = [id(each) for each in usual]

        def seen(message, category, filename):
            # type: (Any, Any, str) -> bool
            """Returns whether to pass it on."""
            names = [kind.__name__ for kind in category.__mro__ if issubclass(kind, Warning)]
            asked_for = any(
                id(each) not in own and each[0] != "ignore" and issubclass(category, each[2])
                for each in warnings.filters
            )
            quiet = bool(set(names) & set(QUIET_WARNINGS))
            hidden = quiet and not asked_for and filename != self.path
            # Code that collects warnings in a list deals with them itself.
            collector = getattr(getattr(warnings, "_showwarnmsg_impl", None), "__self__", None)
            if under_pytest or not isinstance(collector, list):
                self.warn(names, message, hidden)
            return not hidden

        if hasattr(warnings, "_showwarnmsg"):
            show = warnings._showwarnmsg
            warnings._showwarnmsg = lambda w: seen(w.message, w.category, w.filename) and show(w)
        else:
            show = warnings.showwarning
            warnings.showwarning = lambda *given: seen(*given[:3]) and show(*given)

    def watch_logging(self):
        # type: () -> None
        """Does nothing until something has imported logging."""
        logger = getattr(sys.modules.get("logging"), "Logger", None)
        if logger is None or self.watches_logging or not self.process:
            return
        self.watches_logging, real = True, logger.callHandlers

        def call_handlers(own, record):
            # type: (Any, Any) -> Any
            if record.levelno >= 30 and record.name != "py.warnings":
                try:
                    self.warn(["logged"], record.getMessage(), False)
                except Exception:
                    pass  # logging itself tells of a message that it cannot format
            return real(own, record)

        logger.callHandlers = call_handlers
