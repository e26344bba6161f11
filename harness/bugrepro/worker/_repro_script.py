"""The script's side of one run: executes it as `python repro.py` would, and records the end."""

import gc
import importlib
import json
import mmap
import os
import random
import signal
import sys
import threading
import traceback
import types

import _repro_exits
import _repro_values

MYPY = False
if MYPY:
    from typing import IO, Any, Callable, Dict, List, Optional, Sequence, Tuple

builtins = sys.modules.get("builtins") or sys.modules["__builtin__"]  # type: Any
faulthandler = importlib.import_module("faulthandler") if sys.version_info[0] > 2 else None

DUMP_SIGNAL = signal.SIGRTMIN + 3
MESSAGE_LIMIT = 200 * 1000
WORKER_FOLDER = os.path.dirname(os.path.abspath(__file__))


class Script(object):
    def __init__(self, folder, name, private):
        # type: (str, str, str) -> None
        self.folder = folder
        self.path = _repro_values.native(os.path.join(folder, name))
        self.report = os.path.join(private, "report")
        self.dump = os.path.join(private, "stacks")
        self.dump_file = None  # type: Optional[IO[str]]
        self.flag = mmap.mmap(-1, 1)  # shared, so it can be read during a hang and after a crash
        self.module = None  # type: Optional[types.ModuleType]
        self.worker_main = sys.modules["__main__"]  # Python 2 empties a module that nobody holds
        sys.argv = [self.path]
        sys.path[0] = folder

    def importing(self):
        # type: () -> bool
        return self.flag[:1] == b"1"

    def reset(self):
        # type: () -> None
        self.flag[:1] = b"0"
        for path in (self.report, self.dump):
            open(path, "w").close()

    def preload(self):
        # type: () -> None
        self.module = self.execute(as_main=False)
        # Otherwise a fork's first full collection copies every page of the framework's objects.
        getattr(gc, "freeze", gc.collect)()

    def execute(self, as_main):
        # type: (bool) -> types.ModuleType
        name = "__main__" if as_main else os.path.splitext(os.path.basename(self.path))[0]
        if not as_main and name in sys.modules:
            name = "_repro_case"
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = self.path
        with open(self.path, "rb") as file:
            code = compile(file.read(), self.path, "exec", dont_inherit=True)
        exec(code, module.__dict__)
        return module

    def run(self, request):
        # type: (Dict[str, Any]) -> None
        own_id, forked = os.getpid(), self.module is not None
        self.dump_file = open(self.dump, "a")  # noqa: SIM115
        self.arm()
        self.watch_imports()
        facts = {"ending": "finished"}  # type: Dict[str, Any]
        try:
            if request["keywords"] is None and not forked:
                self.execute(as_main=True)
            else:
                module = self.module or self.execute(as_main=False)
                seed(request["seed"])
                module.main(**_repro_values.rebuild(request["keywords"] or ["dict", []]))
        except BaseException:
            if os.getpid() != own_id:
                raise
            facts = self.describe(sys.exc_info())
        if os.getpid() != own_id:
            return  # a process that the script forked does not speak for it
        facts["loaded"] = self.loaded(request["watch"])
        with open(self.report, "w") as file:
            json.dump(facts, file)
        if forked or facts["ending"] != "finished":
            for stream in (sys.stdout, sys.stderr):
                try:
                    stream.flush()
                except Exception:
                    pass
            os._exit(0)
        # A finished script goes through the real shutdown, where it can still crash or hang.

    def arm(self):
        # type: () -> None
        if faulthandler is None:
            signal.signal(DUMP_SIGNAL, self.dump_by_hand)
            return
        faulthandler.disable()
        faulthandler.enable(self.dump_file)
        faulthandler.register(DUMP_SIGNAL, self.dump_file)

    def dump_by_hand(self, _number, frame):
        # type: (int, Any) -> None
        with open(self.dump, "a") as file:
            file.write("Current thread (most recent call first):\n")
            for entry in reversed(traceback.extract_stack(frame)):
                file.write('  File "%s", line %d in %s\n' % tuple(entry)[:3])

    def watch_imports(self):
        # type: () -> None
        main = (os.getpid(), threading.current_thread())
        real_import = builtins.__import__

        def watched(real):
            # type: (Callable[..., Any]) -> Callable[..., Any]
            def importing(*arguments, **keywords):
                # type: (Any, Any) -> Any
                # The flag is shared with whatever the script forks, whose imports are not its own.
                if self.importing() or (os.getpid(), threading.current_thread()) != main:
                    return real(*arguments, **keywords)
                known = len(sys.modules)
                self.flag[:1] = b"1"
                # Nested imports run unwatched: at full speed, and with no extra frames.
                if builtins.__import__ is watched_import:
                    builtins.__import__ = real_import
                try:
                    return real(*arguments, **keywords)
                finally:
                    if builtins.__import__ is real_import:
                        builtins.__import__ = watched_import
                    if len(sys.modules) != known:
                        self.arm()  # a framework's own signal handlers would silence the dump
                    self.flag[:1] = b"0"

            return importing

        watched_import = builtins.__import__ = watched(real_import)
        importlib.import_module = watched(importlib.import_module)

    def describe(self, caught):
        # type: (Any) -> Dict[str, Any]
        kind, error, trace = caught
        entries = [tuple(entry)[:3] for entry in traceback.extract_tb(trace)]  # type: List[Any]
        stack = self.frames(entries)
        if isinstance(error, SystemExit) and error.code in (0, None):
            if _repro_exits.is_the_end(self.path, stack):
                return {"ending": "finished"}
            return {"ending": "exited", "code": 0, "stacks": [stack]}
        text = "".join(_repro_values.text(part) for part in traceback.format_exception(*caught))
        text = without_worker_frames(text).replace(self.folder + os.sep, "")[-MESSAGE_LIMIT:]
        try:
            os.write(2, text.encode("utf-8"))
        except OSError:
            pass  # the script closed it
        through_import = any(is_worker(e[0]) and e[2] == "importing" for e in entries)
        return {
            "ending": "raised",
            "exception": raised(error),
            "chain": [raised(cause) for cause in causes(error)],
            "traceback": text,
            "stacks": [stack],
            "importing": through_import or issubclass(kind, ImportError),
        }

    def frames(self, entries):
        # type: (Sequence[Tuple[str, int, str]]) -> List[Dict[str, Any]]
        """Outermost first. A file of the case is named as within it."""
        return [
            {
                "file": _repro_values.text(path).replace(self.folder + os.sep, ""),
                "line": line or 0,
                "function": _repro_values.text(function),
            }
            for path, line, function in entries
            if not is_worker(path)
        ]

    def loaded(self, names):
        # type: (List[str]) -> List[str]
        """The files that were really imported for these top-level modules."""
        modules = [m for name, m in list(sys.modules.items()) if name.split(".")[0] in names]
        # vars() does not wake a lazy module, as getattr() would.
        facts = [vars(m) for m in modules if isinstance(m, types.ModuleType)]
        # six.moves and its kind file other packages' modules under names of their own.
        paths = [f.get("__file__") for f in facts if str(f.get("__name__")).split(".")[0] in names]
        return sorted({_repro_values.text(path) for path in paths if path})


def is_worker(path):
    # type: (str) -> bool
    return os.path.dirname(path) == WORKER_FOLDER


def without_worker_frames(text):
    # type: (str) -> str
    kept, skipping = [], False
    for line in text.splitlines(True):
        if not line.startswith("    "):
            skipping = line.startswith('  File "' + WORKER_FOLDER)
        if not skipping:
            kept.append(line)
    return "".join(kept)


def raised(error):
    # type: (BaseException) -> Dict[str, Any]
    classes = [kind.__name__ for kind in getattr(type(error), "__mro__", ()) if kind is not object]
    message = _repro_values.text(error)
    if len(message) > MESSAGE_LIMIT:
        message = message[: MESSAGE_LIMIT // 2] + "\n...\n" + message[-MESSAGE_LIMIT // 2 :]
    return {"name": classes[0], "bases": classes[1:], "message": message}


def causes(error):
    # type: (Optional[BaseException]) -> List[BaseException]
    found = []  # type: List[BaseException]
    while len(found) < 10:
        error = getattr(error, "__cause__", None) or getattr(error, "__context__", None)
        if error is None:
            break
        found.append(error)
    return found


def seed(number):
    # type: (Optional[int]) -> None
    """Forked children would otherwise all draw the same numbers."""
    if number is not None:
        random.seed(number)
        if "numpy" in sys.modules:
            sys.modules["numpy"].random.seed(number)
