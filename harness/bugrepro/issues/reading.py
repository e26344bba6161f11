"""What a saved issue says: its code, its failure and its versions."""

import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from packaging.utils import canonicalize_name

from bugrepro.issues.claims import find_claims
from bugrepro.issues.code import find_code
from bugrepro.issues.exceptions import last_exception, last_signal
from bugrepro.issues.heading import find_title, find_url
from bugrepro.issues.lines import split_lines
from bugrepro.issues.names import PYTHON, Names
from bugrepro.issues.syntax import imports_of
from bugrepro.issues.tracebacks import modules_passed, traceback_lines
from bugrepro.issues.versions import Found, settle

__all__ = ["Found", "Reading", "read_report"]

# Reports are often about a Python whose standard library had more.
_STANDARD = sys.stdlib_module_names | {
    *("ConfigParser", "Queue", "StringIO", "__builtin__", "cPickle", "cStringIO", "commands"),
    *("cgi", "distutils", "httplib", "imghdr", "imp", "thread", "urllib2", "urlparse"),
}


@dataclass(frozen=True)
class Reading:
    title: str | None
    url: str | None
    code: str
    exception: tuple[str, str] | None  # the bare class, and text that its message contains
    signal: str | None
    python: Found | None
    packages: dict[str, Found]
    imports: tuple[str, ...]  # modules, not distributions; some may be the reporter's own
    doubts: tuple[str, ...]


def read_report(
    text: str, known_packages: Collection[str] = (), synonyms: Mapping[str, str] | None = None
) -> Reading:
    """`known_packages` are the distributions that a looser name, such as a prefix, may mean."""
    lines = split_lines(text)
    frames = traceback_lines(lines)
    code = find_code(lines, frames)
    exception, exception_doubts = last_exception(lines, frames)
    signal, signal_doubts = last_signal(lines)
    if exception and signal:
        signal_doubts.append(f"Both {exception[0]} and {signal} are shown. Keep the bug's own.")

    used = imports_of(code.text) | {name: name for name in modules_passed(lines)}
    used = {alias: module for alias, module in used.items() if module not in _STANDARD}
    names = Names(
        frozenset(map(canonicalize_name, known_packages)),
        {canonicalize_name(alias): canonicalize_name(module) for alias, module in used.items()},
        synonyms or {},
    )
    packages, version_doubts = settle(find_claims(lines, frames, code.numbers, names), names.known)
    return Reading(
        title=find_title(lines, code.numbers | {lines[at].number for at in frames}),
        url=find_url(lines),
        code=code.text,
        exception=exception,
        signal=signal,
        python=packages.pop(PYTHON, None),
        packages=packages,
        imports=tuple(dict.fromkeys(used.values())),
        doubts=(*exception_doubts, *signal_doubts, *version_doubts, *code.doubts),
    )
