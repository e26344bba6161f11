"""The script's side of one run: executes it as `python repro.py` would, and records the end."""

import ast
import importlib
import json
import mmap
import os
import re
import signal
import struct
import sys
import time
import traceback
import types

import _repro_calls
import _repro_checks
import _repro_errors
import _repro_exits
import _repro_fork
import _repro_futures
import _repro_importlib_bootstrap
import _repro_lines
import _repro_lookups
import _repro_meter
import _repro_modules
import _repro_observer
import _repro_prompt
import _repro_pytest
import _repro_random
import _repro_seen
import _repro_tests
import _repro_threads
import _repro_values

MYPY = False
if MYPY:
    from typing import IO, Any, Dict, List, Optional, Set

faulthandler = importlib.import_module("faulthandler") if sys.version_info[0] > 2 else None

DUMP_SIGNAL = signal.SIGRTMIN + 3
REPORT_BYTES = 64 * 1000 * 1000  # only the pages that are written take memory
LOOKING_SECONDS = 10
LENGTH = struct.Struct("<Q")


class Script(object):
    def __init__(self, folder, name, private, site_packages, worker_modules):
        # type: (str, str, str, str, Dict[str, Any]) -> None
        self.site_packages, self.started = _repro_values.native(site_packages), time.time()
        self.folder, self.name = folder, name
        self.path = _repro_values.native(os.path.join(folder, name))
        self.dump = os.path.join(private, "stacks")
        self.dump_file = None  # type: Optional[IO[str]]
        # Shared memory can be read during a hang and after a crash. It can be written with a full
        # disk, and by a script that has used up its file descriptors.
        self.flag = mmap.mmap(-1, 1)
        self.report = mmap.mmap(-1, REPORT_BYTES)
        self.has_ended = False
        self.fork = None  # type: Optional[_repro_fork.Fork]
        self.modules = []  # type: List[str]
        self.tests = _repro_tests.Tests()
        self.pytest = None  # type: Optional[_repro_pytest.Pytest]
        self.futures = _repro_futures.Futures()
        self.observer = _repro_observer.Observer(folder, self.path, self.importing)
        self.draws = _repro_random.OwnDraws(self.path, [])
        self.calls = _repro_calls.Calls(os.path.join(private, "calls"), self.importing)
        self.lines = _repro_lines.Lines(folder, self.importing)
        self.prompt = _repro_prompt.Prompt(self.describe)
        self.source = b""
        self.worker_main = sys.modules["__main__"]  # Python 2 empties a module that nobody holds
        self.worker_modules = worker_modules

    def importing(self):
        # type: () -> bool
        return self.flag[:1] == b"1"

    def reset(self):
        # type: () -> None
        self.flag[:1] = b"0"
        self.report[: LENGTH.size] = LENGTH.pack(0)
        open(self.dump, "w").close()

    def told(self):
        # type: () -> Dict[str, Any]
        """What the script's process reported. Empty if it did not get so far."""
        size = LENGTH.unpack(self.report[: LENGTH.size])[0]
        text = self.report[LENGTH.size : LENGTH.size + size].decode("ascii")
        return dict(json.loads(text or "{}"))

    def tell(self, facts):
        # type: (Dict[str, Any]) -> None
        data = json.dumps(facts).encode("ascii")
        self.report[: LENGTH.size] = LENGTH.pack(0)  # it may be killed half-way
        self.report[LENGTH.size : LENGTH.size + len(data)] = data
        self.report[: LENGTH.size] = LENGTH.pack(len(data))

    def execute(self, as_main, at_prompt=False):
        # type: (bool, bool) -> types.ModuleType
        with open(self.path, "rb") as file:
            self.source = file.read()
        tree = compile(self.source, self.path, "exec", ast.PyCF_ONLY_AST, True)  # type: Any
        self.lines.watch(tree, self.path, self.source, as_main)
        code = compile(tree, self.path, "exec", dont_inherit=True)
        name = "__main__" if as_main else os.path.splitext(os.path.basename(self.path))[0]
        if not as_main and name in sys.modules:
            name = "_repro_case"
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = self.path
        if as_main:
            own = vars(self.worker_main)
            usual = ("__builtins__", "__cached__", "__annotations__")
            vars(module).update((key, own[key]) for key in usual if key in own)
            if "__loader__" in own:
                module.__loader__ = type(own["__loader__"])(name, self.path)
        if at_prompt:
            self.prompt.execute(tree, self.path, module.__dict__)
        else:
            exec(code, module.__dict__)
        return module

    def run(self, request):
        # type: (Dict[str, Any]) -> None
        own_id, forked, before = os.getpid(), request["forked"], set(sys.modules)
        self.modules = [_repro_values.native(name) for name in request["modules"]]
        self.dump_file = open(self.dump, "a")  # noqa: SIM115
        sys.path[0] = self.folder
        if forked:
            self.fork = _repro_fork.Fork()
        if request["observes"]:
            self.observer.start(under_pytest=request["tests"] is not None)
        self.lines.start(self.modules, request["measures"], request["traces_all"])
        seen = _repro_seen.Seen()
        if request["tells_values"]:
            sys.modules[len.__module__]._repro_seen = seen  # type: ignore[attr-defined]
            seed(request["seed"])
        if request["seed"] is None or request["tells_values"]:
            self.draws = _repro_random.OwnDraws(self.path, request["own_draws"])
        if request["calls_in"]:
            self.calls.start(request["calls_in"])
        misses = _repro_lookups.Misses()  # type: Any
        if request["tells_misses"]:
            sys.meta_path.append(misses)
        self.after_import()
        meter = _repro_meter.Meter() if request["measures"] else None
        _repro_importlib_bootstrap.watch_imports(self.flag, self.after_import, meter)
        caught = None  # type: Any
        try:
            if request["tests"] is not None:
                self.pytest = _repro_pytest.Pytest(self.folder, request["test_seconds"])
                tests = [_repro_values.native(name) for name in request["tests"]]
                self.lines.watch_under_pytest(self.path)
                self.pytest.run(_repro_values.native(self.name), tests)
            elif request["keywords"] is None:
                self.execute(as_main=True, at_prompt=request["at_prompt"])
            else:
                module = self.execute(as_main=False)
                seed(request["seed"])
                code = module.main(**_repro_values.rebuild(request["keywords"]))
                if code and re.search(b"[eE]xit[(] *main[(]", self.source):
                    sys.exit(code)
        except BaseException:
            if os.getpid() != own_id:
                raise
            caught = sys.exc_info()
        if os.getpid() != own_id:
            return  # a process that the script forked does not speak for it
        facts = {"usage": meter and meter.usage()}  # type: Dict[str, Any]
        facts.update(seen_values=seen.values, failed_checks=seen.failed, not_found=misses.names())
        self.lines.finish(had_children())
        facts["variables_set"] = self.fork.variables_set if self.fork else {}
        if request["lists_imports"]:
            own = [self.folder, _repro_errors.WORKER_FOLDER]
            facts["all_imports"] = _repro_modules.from_outside(own)
        facts["loaded"] = _repro_modules.loaded(request["traced"])
        facts["uncompiled"] = _repro_modules.compiled_since(
            self.started, self.site_packages, before
        )
        facts.update(
            (self.pytest or self.tests).counts(), imported=_repro_modules.imported(self.modules)
        )
        facts.update(self.ending(caught), had_children=had_children())
        self.has_ended = True
        self.tell(facts)
        if self.fork and facts["ending"] == "finished":
            self.fork.shut_down()
        if forked or facts["ending"] != "finished":
            for stream in (sys.stdout, sys.stderr):
                try:
                    stream.flush()
                except Exception:
                    pass
            if facts["ending"] == "raised" and not facts["importing"]:
                self.look_around(
                    request, facts, (self.pytest or self.tests).failures[:1] or [caught]
                )
            os._exit(0)
        # A finished script goes through the real shutdown, where it can still crash or hang.

    def look_around(self, request, facts, failures):
        # type: (Dict[str, Any], Dict[str, Any], List[Any]) -> None
        """After a failure has been told. Whatever goes wrong here, that failure stands."""
        self.observer.stop()
        self.flag[:1] = b"1"  # this time is not the script's
        try:
            for descriptor in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(LOOKING_SECONDS)
            facts["values"] = _repro_checks.checked_values(failures[0][2], self.path)
            self.tell(facts)
            # This spares importing the framework again. If it fails, a fresh process decides.
            if request["probe"]:
                exec(compile(request["probe"], "<probe>", "exec"), {"__name__": "_repro_probe"})
                self.tell(dict(facts, healthy=True))
        except BaseException:
            pass

    def after_import(self):
        # type: () -> None
        self.tests.watch()
        self.futures.watch()
        _repro_threads.watch()
        self.observer.watch_logging()
        self.draws.watch()
        self.calls.watch_threads()
        self.lines.wake()
        if self.fork:
            self.fork.note_variables()
        if not self.has_ended:  # a handler at exit may import too
            self.tell(
                {"imported": _repro_modules.imported(self.modules)}
            )  # in case it crashes or hangs
        # A framework's own signal handlers would silence the dump.
        if faulthandler is None:
            signal.signal(DUMP_SIGNAL, self.dump_by_hand)
            return
        try:
            faulthandler.disable()
            faulthandler.enable(self.dump_file)
            faulthandler.register(DUMP_SIGNAL, self.dump_file)
        except (EnvironmentError, ValueError):
            pass  # the script has closed the file

    def dump_by_hand(self, _number, frame):
        # type: (int, Any) -> None
        with open(self.dump, "a") as file:
            file.write("Current thread (most recent call first):\n")
            for entry in reversed(traceback.extract_stack(frame)):
                file.write('  File "%s", line %d in %s\n' % tuple(entry)[:3])

    def ending(self, caught):
        # type: (Any) -> Dict[str, Any]
        folder = self.folder
        handled = _repro_errors.being_handled(caught[1]) if caught else []
        quits = caught and isinstance(caught[1], SystemExit)
        failed_tests = [
            failure
            for failure in (self.tests.failures if quits or not caught else [])
            if any(f["file"][:1] not in "/<" for f in _repro_errors.stack_of(failure[2], folder))
        ]
        if self.pytest:
            failed_tests = [] if caught else self.pytest.failures
        if not failed_tests and not caught:
            return {"ending": "finished"}
        if not failed_tests and quits and caught[1].code in (0, None):
            stack = _repro_errors.stack_of(caught[2], folder)
            traces = [getattr(e, "__traceback__", None) for e in _repro_errors.causes(caught[1])]
            others = [f for each in traces if each for f in _repro_errors.stack_of(each, folder)]
            tree, ran_tests = ast.parse(self.source), bool(self.tests.counts())
            has_run = self.lines.may_have_run
            if _repro_exits.is_the_end(tree, self.name, stack, others, ran_tests, has_run):
                return {"ending": "finished"}
            return {"ending": "exited", "code": 0, "stacks": [stack]}
        self.prepare_to_describe()
        facts = self.describe(caught or failed_tests[0])
        behind = failed_tests or _repro_errors.members(caught[1]) or handled[:1]
        facts["behind"] = [self.describe(each) for each in behind]
        facts["in_tests"] = bool(failed_tests)
        for described, failure in zip(facts["behind"], failed_tests):
            described["test"] = self.pytest.names[id(failure[1])] if self.pytest else ""
        try:
            os.write(2, _repro_errors.captured_output(caught and caught[1]))
            os.write(2, facts["traceback"].encode("utf-8"))
        except OSError:
            pass  # the script closed it
        return facts

    def describe(self, failure):
        # type: (Any) -> Dict[str, Any]
        facts = _repro_errors.describe(failure, self.folder)
        try:
            facts["modules_in_use"] = _repro_checks.modules_in_use(failure[2], self.path)
        except Exception:
            pass  # the script has removed its own file, say
        return facts

    def prepare_to_describe(self):
        # type: () -> None
        """Formatting a traceback takes a file descriptor, and modules of the standard library."""
        sys.setprofile(None)
        sys.settrace(None)
        sys.path[:] = [folder for folder in sys.path if folder != self.folder]
        sys.modules.update(self.worker_modules)
        try:
            if self.dump_file:
                self.dump_file.close()
        except EnvironmentError:
            pass


def had_children():
    # type: () -> bool
    """Whether it has waited for a process. The field counts the page faults of those."""
    try:
        with open("/proc/self/stat", "rb") as file:
            return int(file.read().rpartition(b")")[2].split()[8]) > 0
    except EnvironmentError:
        return True


def seed(number):
    # type: (Optional[int]) -> None
    """Forked children would otherwise all draw the same numbers."""
    if number is not None:
        importlib.import_module("random").seed(number)
        if "numpy" in sys.modules:
            sys.modules["numpy"].random.seed(number)
