"""Exceptions and stacks, as plain data."""

import linecache
import os
import re
import traceback

import _repro_values

MYPY = False
if MYPY:
    from typing import Any, Dict, List, Optional, Sequence

MESSAGE_LIMIT = 200 * 1000
MAX_CAUSES = 10
WORKER_FOLDER = os.path.dirname(os.path.abspath(__file__))
# Python's own, and that of click and typer. They tell nothing of what went wrong.
MERE_EXITS = ("SystemExit", "Exit")


def describe(caught, folder):
    # type: (Any, str) -> Dict[str, Any]
    """`caught` is what sys.exc_info() returns, and `folder` is the case's."""
    kind, error, trace = caught
    entries = traceback.extract_tb(trace)  # type: Any
    text = "".join(_repro_values.text(part) for part in traceback.format_exception(*caught))
    through_import = any(is_worker(entry[0]) and entry[2] == "importing" for entry in entries)
    return {
        "ending": "raised",
        "exception": raised(error),
        "chain": [raised(cause) for cause in causes(error)],
        "root_cause": root_cause(error),
        "missing_module": module_left_none(error, trace),
        "traceback": without_worker_frames(text).replace(folder + os.sep, "")[-MESSAGE_LIMIT:],
        "stacks": [frames(entries, folder)],
        "importing": through_import or issubclass(kind, ImportError),
    }


def describe_caught(error, trace, folder):
    # type: (BaseException, Any, str) -> Dict[str, Any]
    """While the script goes on, so it reads no file. The stack begins at the script's top."""
    places = []  # type: List[Any]
    frame = trace.tb_frame.f_back
    while frame:
        places.insert(0, (frame.f_code, frame.f_lineno))
        frame = frame.f_back
    while trace:
        places.append((trace.tb_frame.f_code, trace.tb_lineno))
        trace = trace.tb_next
    entries = [(code.co_filename, line, code.co_name, "") for code, line in places]
    return {"ending": "raised", "exception": raised(error), "stacks": [frames(entries, folder)]}


def being_handled(error):
    # type: (BaseException) -> List[Any]
    """The exceptions that had been caught when this one was raised, the latest first."""
    found = [(type(cause), cause, getattr(cause, "__traceback__", None)) for cause in causes(error)]
    return [each for each in found if each[2] and each[0].__name__ not in MERE_EXITS]


def members(error):
    # type: (Any) -> List[Any]
    """The exceptions in an exception group, however deep, each as sys.exc_info() gives it."""
    found = []  # type: List[Any]
    for each in error.exceptions if "BaseExceptionGroup" in raised(error)["bases"] else ():
        found += members(each) or [(type(each), each, each.__traceback__)]
    return found[:MAX_CAUSES]


def root_cause(error):
    # type: (Any) -> Optional[Dict[str, Any]]
    """The exception with which its traceback begins, if that is another one."""
    root = None
    for cause in causes(error):
        if error.__cause__ is None and error.__suppress_context__:
            break
        root = error = cause
    return None if root is None else raised(root)


def module_left_none(error, trace):
    # type: (Any, Any) -> str
    """The module whose failed import left None under a name that the failing line uses."""
    while trace and trace.tb_next:
        trace = trace.tb_next
    if not trace or "'NoneType' object" not in _repro_values.text(error):
        return ""
    path, names = trace.tb_frame.f_code.co_filename, trace.tb_frame.f_globals
    source = "".join(linecache.getlines(path))
    for name in re.findall(r"(?<![.\w])(\w+)[.(]", linecache.getline(path, trace.tb_lineno)):
        forms = r"(?m)^\s+(?:from (\w\S*) import .*\b%s\b|import (\S+) as %s\b|import (%s)\b)"
        found = re.search(forms % (name, name, name), source)
        if found and names.get(name, "") is None:
            return found.group(found.lastindex or 0)
    return ""


def captured_output(error):
    # type: (Any) -> bytes
    """What a failed child printed, where the script had kept it from the log."""
    if type(error).__name__ != "CalledProcessError":
        return b""
    output = getattr(error, "stderr", None) or error.output or b""
    return (output if isinstance(output, bytes) else output.encode("utf-8", "replace"))[
        -MESSAGE_LIMIT:
    ]


def stack_of(trace, folder):
    # type: (Any, str) -> List[Dict[str, Any]]
    return frames(traceback.extract_tb(trace), folder)


def frames(entries, folder):
    # type: (Sequence[Any], str) -> List[Dict[str, Any]]
    """Outermost first. A file of the case is named as within it."""
    return [
        {
            "file": _repro_values.text(path).replace(folder + os.sep, ""),
            "line": line or 0,
            "function": _repro_values.text(function),
            "code": _repro_values.text(code or "")[:200],
        }
        for path, line, function, code in entries
        if not is_worker(path)
    ]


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
    module = _repro_values.text(type(error).__module__)
    return {"name": classes[0], "bases": classes[1:], "message": message, "module": module}


def causes(error):
    # type: (Optional[BaseException]) -> List[BaseException]
    found = []  # type: List[BaseException]
    while len(found) < MAX_CAUSES:
        error = getattr(error, "__cause__", None) or getattr(error, "__context__", None)
        if error is None:
            break
        found.append(error)
    return found
