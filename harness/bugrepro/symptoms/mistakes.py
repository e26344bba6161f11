"""Tells a script's own mistake, or a gap in its environment, from a bug in a package. No I/O."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from bugrepro.symptoms import checks
from bugrepro.symptoms.outcome import Frame, Outcome, Raised
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.source import (
    imported_names,
    is_never_defined,
    names_in,
    text_literals,
    times_used,
)

_NO_MODULE = re.compile(r"No module named '?([\w.]+)")
_NOT_INSTALLED = re.compile(
    r"(?i)pip install|conda install|(not|n't|be|is|are) installed|please install"
    r"|missing optional dependency|\brequires? (the )?\S+( (package|library|module|to be))?\.?$"
)
_NO_LIBRARY = re.compile(r"cannot open shared object file|\.so[.\d]* (is missing|not found)")
_NO_PROGRAM = re.compile(
    r"(?i:(command|executable.{0,40}) not found)|\b[io]n (your |the )?(system\S* )?\$?PATH\b"
)
_NO_VARIABLE = re.compile(
    r"\$DISPLAY|connect to (the )?(display|X server)|environment variable.{0,40} (not|must be) set"
)
_ASKED_FOR = re.compile(
    r"(?:pip3?|conda) install\W+(?:-\S+\W+)*(\w[\w-]*)|requires (\w[\w-]*) ?[<>]"
)
_UNKNOWN_KEYWORD = re.compile(r"(?i)(unexpected|invalid|unrecogni.ed|unknown).*arg|not understood")
_NO_FILE = re.compile(
    r"(?i)no such file|no file or directory|not found|does ?n[o']t exist"
    r"|is not a (valid )?(file|dir)|(unable to|cannot|can't|could not|failed to) (open|find)"
)
_ARGUMENT_PARSERS = ("/argparse.py", "/optparse.py", "/getopt.py", "/docopt.py", "/fire/core.py")
_ARGUMENT_ERRORS = ("MissingParameter", "NoArgsIsHelpError", "IllegalFlagValueError", "UsageError")
# Python raises these for a slip in any code. Others, at a call, come from the compiled callee.
_SLIPS = ("AttributeError", "TypeError", "LookupError", "ArithmeticError", "NameError", "OSError")


@dataclass(frozen=True)
class Doubt:
    """Why a failure may not be the package's doing. A release that passes removes the doubt."""

    reason: str
    unrelated: bool = False  # the script has not even used the package
    is_apart: bool = False  # the statement that failed has none of the package's values


def own_mistake(
    outcome: Outcome, cause: Outcome, script: Script, installed: Collection[str]
) -> str | None:
    """Why this cannot be the bug, with the remedy. `cause` is what lies behind the outcome."""
    if not (raised := cause.exception):
        return None
    errors = [raised, *cause.chain]
    files = [frame.file for frame in (*outcome.frames, *cause.frames)]
    own = not script.package_frames(cause)
    code = " ".join(text for each in script.statements(cause)[-1:] for text in each[-1:])
    if gap := environment_gap(cause, installed):
        return gap
    if raised.is_a("SyntaxError") and own and not any(map(_is_compiling, cause.frames)):
        return "the script is not valid on this Python. Mend it, or pass --python"
    if "relative import" in raised.message and own:
        return "the script has a relative import, which only a package can have. Import by name"
    if name := _undefined_name(raised, own, script):
        return f"the script uses the name '{name}' without defining it. Add its import or its value"
    if (
        any(file.endswith(_ARGUMENT_PARSERS) for file in files)
        or any(error.is_a(*_ARGUMENT_ERRORS) for error in errors)
        or (own and raised.is_a("IndexError", "ValueError") and re.search(r"\bargv\b", code))
    ):
        return "the script wants command-line arguments, and gets none. Write their values into it"
    if any(map(_is_end_of_input, errors)) or (own and re.search(r"\bstdin\b|\bgetpass\b", code)):
        return "the script reads standard input, which is empty. Write the input into it"
    if own and raised.is_a("KeyError") and re.search(r"\benviron\b", code):
        return f"the script needs the variable {raised.message}. Set it with --env NAME=VALUE"
    if "None" in raised.message and (name := _unset_variable(script)):
        return f"the script reads the variable {name}, which is not set. Pass --env {name}=VALUE"
    if (path := _missing_file(errors, script)) and times_used(script.source, path) == 1:
        return (
            f"the script needs the file {path}, which is not there. Put it beside the script and "
            "name it by a relative path, or make the data in the script"
        )
    if raised.is_a("SystemExit") and (own or not re.search(r"[A-Za-z]{2}", raised.message)):
        return "an exit code says nothing of the cause. Let the script raise or assert"
    if raised.is_a("CalledProcessError") and own and "non-zero exit status" in raised.message:
        return "a child's exit code says nothing of the cause. Let the script call the package"
    if script.is_own_check(cause) and (line := _catch_all_behind(cause, script)):
        return (
            f"the script catches every exception at line {line}, so a release that fails for "
            "another reason would look the same. Let the exception through"
        )
    return None


def environment_gap(failure: Outcome, installed: Collection[str]) -> str | None:
    """A module or a system library that nothing in the environment provides."""
    if not (raised := failure.exception):
        return None
    known = {name.lower().replace("_", "-") for name in installed}
    wanted = [failure.missing_module.split(".")[0]]
    if raised.is_a("ImportError"):
        wanted += map("".join, _ASKED_FOR.findall(raised.message))
    for name in filter(None, wanted):
        if name.lower().replace("_", "-") not in known:
            return f"the module '{name}' is not among its requirements. Add it with --requires"
    started = (f.function for each in (failure, *failure.behind) for f in each.frames[-1:])
    if _NO_PROGRAM.search(raised.message) or "_execute_child" in started:
        return "a program that it starts is missing. Install it"
    if _NO_VARIABLE.search(raised.message):
        return "it needs a display or a variable that scripts do not get. Set it with --env"
    asks_for_it = raised.is_a("ImportError") or bool(_NOT_INSTALLED.search(raised.message))
    for error in failure.errors:
        found = _NO_MODULE.search(error.message)
        if found and (error is raised or asks_for_it or found[1] in raised.message):
            if not any(f"{found[1]}.".startswith(f"{name}.") for name in installed):
                return (
                    f"the module '{found[1]}' is not among its requirements. "
                    "Add its package with --requires"
                )
        elif (error is raised or asks_for_it) and _NO_LIBRARY.search(error.message):
            return "a system library is missing. Install it, or try --backend docker"
    if raised.is_a("ImportError") and _NOT_INSTALLED.search(raised.message):
        about_a_version = re.search(r"(?i)version|[<>]=?\s*\d|\d\.\d", raised.message)
        if not about_a_version:
            return "a package that it needs is not among its requirements. Add it with --requires"
    return None


def missing_modules(failure: Outcome) -> list[str]:
    found = (_NO_MODULE.search(error.message) for error in failure.errors)
    return [each[1].split(".")[0] for each in found if each]


def doubt_about(cause: Outcome, script: Script, modules: Collection[str]) -> Doubt | None:
    """`modules` are the import names of the packages that the bug is supposed to be in."""
    raised, lines = cause.exception, script.lines(cause)
    frames = script.package_frames(cause)
    tops = {module.split(".")[0] for module in modules}
    absent = raised and raised.is_a("FileNotFoundError") and "/site-packages/" not in raised.message
    if absent or _missing_file(cause.errors, script):
        return Doubt("it is about a missing file, which may be one that only the reporter has")
    if raised and _UNKNOWN_KEYWORD.search(raised.message):
        passed = re.findall(r"[(,]\s*(\w+)\s*=", script.source.decode("utf-8", "replace"))
        if named := sorted(set(passed) & set(re.findall(r"['\"`](\w+)", raised.message))):
            return Doubt(f"the script passes '{named[0]}', which the package may never have taken")
    if not modules or any(re.split(r"[/.]", str(f.installed_as))[0] in tops for f in frames):
        return None
    tops |= {name.split("/")[0].removesuffix(".py") for name in script.beside}
    where = f"line {lines[-1]} of the script" if lines else "the script"
    unrelated = f"it comes from {where}, in code that does not use the package"
    if lines and not cause.importing and not _has_used(tops, cause, script):
        return Doubt(unrelated, unrelated=True, is_apart=True)
    if frames:
        return Doubt(f"it is raised in {frames[-1].installed_as}, which another package owns")
    # A value of one of the script's own classes may hold anything.
    own = {"__main__", script.name.removesuffix(".py")}
    in_use = cause.modules_in_use
    is_apart = in_use is not None and (tops | own).isdisjoint(in_use) and not cause.importing
    if is_apart and lines and not (script.is_own_check(cause) or script.place(cause)):
        return Doubt(unrelated, is_apart=True)
    is_slip = raised and raised.is_a(*_SLIPS) and raised.module.split(".")[0] not in tops
    if is_slip and not script.is_own_check(cause):
        return Doubt(f"Python raises it at {where}, as it would for a wrong name or argument")
    return None


def _has_used(modules: Collection[str], failure: Outcome, script: Script) -> bool:
    """Compiled code is entered unseen, so a statement that names the package counts too."""
    names, statements = imported_names(script.source, modules), checks.statements(script.source)
    if failure.reach.entered_package or "*" in names or not statements:
        return True
    may_have_run = [each for each in statements if each.lineno not in failure.reach.not_run]
    return any(names & names_in(*checks.header(each)) for each in may_have_run)


def _catch_all_behind(check: Outcome, script: Script) -> int | None:
    """The line of an `except` that took an error, and kept nothing of it but that it came."""
    for lines in map(script.lines, check.handled):
        handler = checks.catch_all_around(script.source, lines)
        if handler and not handler.name:
            for line in script.lines(check)[-1:]:
                if checks.decides_check(script.source, handler, line):
                    return handler.lineno
    return None


def _is_compiling(frame: Frame) -> bool:
    """A SyntaxError from ast.parse or an XML parser is about data, not about the script."""
    return frame.file.endswith(("/ast.py", "/ElementTree.py"))


def _undefined_name(raised: Raised, own: bool, script: Script) -> str | None:
    found = re.search(
        r"(?:name|variable) '(\w+)' (is not defined|referenced|where)", raised.message
    )
    if not found or not raised.is_a("NameError") or re.search(rb"import\s+\*", script.source):
        return None
    # A package that traces or compiles the script's function raises the error on its behalf.
    return found[1] if own or is_never_defined(script.source, found[1]) else None


def _unset_variable(script: Script) -> str | None:
    source = script.source.decode("utf-8", "replace")
    read = re.findall(r"""[=(,] ?os\.(?:getenv|environ\.get)\(['"](\w+)['"]\)(?! or)""", source)
    # A name that is there twice may be set by the script itself.
    unset = (name for name in read if name not in script.variables and source.count(name) == 1)
    return next(unset, None)


def _is_end_of_input(error: Raised) -> bool:
    return error.is_a("EOFError") and "when reading a line" in error.message


def _missing_file(errors: list[Raised], script: Script) -> str | None:
    """A path that the script names. If it uses it twice, the package may have had to write it."""
    for error in errors:
        if not (error.is_a("FileNotFoundError") or _NO_FILE.search(error.message)):
            continue
        for text in text_literals(script.source):
            looks_like_a_path = error.is_a("OSError") or re.search(r"/\w|\w\.[A-Za-z]\w*$", text)
            named = re.search(rf"(?<![\w.-]){re.escape(text.lstrip('~.'))}(?![\w-])", error.message)
            installed = "/site-packages/" in error.message
            if looks_like_a_path and len(text) > 2 and named and not installed:
                return text
    return None
