"""What a failed run proposes: an import for a name, or a package for a module."""

import re
from collections.abc import Iterator
from dataclasses import replace

from bugrepro.execution.trial import TrialResult
from bugrepro.issues.behaviour import Behaviour
from bugrepro.issues.quoted import Quoted
from bugrepro.symptoms.mistakes import missing_modules
from bugrepro.symptoms.outcome import Outcome
from bugrepro.workflows.triage.attempts import Attempt, Attempts

MAX_ADDED = 3
_NAME = r"['\"`]?([A-Za-z][\w-]{1,40})['\"`]?"
_ASKS_FOR = re.compile(
    rf"pip install {_NAME}|(?:optional dependency|[Pp]lease install|[Ii]nstall the) {_NAME}"
    rf"|^{_NAME}(?:[<>=]{{1,2}}[\d.]{{1,20}})? (?:is required|must be installed|is not installed)"
)
_NO_ATTRIBUTE = re.compile(r"^AttributeError: module '([\w.]+)' has no attribute '(\w+)'", re.ASCII)
# It runs in the report's environment, on any Python. Deep in a package there is a `data` or a
# `model` too, so only what is called is looked for there.
_LOOKUP = """
import importlib, pkgutil, sys
package = importlib.import_module(MODULE)
for statement in STARS:
    try:
        exec(statement)
    except Exception:
        pass

def homes(name):
    yield MODULE
    if name in CALLED:
        for found in pkgutil.iter_modules(getattr(package, "__path__", [])):
            if not found[1].startswith(("_", "test", "conftest", "setup")):
                try:
                    importlib.import_module(MODULE + "." + found[1])
                except BaseException:
                    pass
        for home in sorted(sys.modules, key=lambda each: (each.count("."), each)):
            if home.startswith(MODULE + ".") and "._" not in home:
                yield home

for name in [each for each in NAMES if each not in globals()]:
    for home in homes(name):
        if hasattr(sys.modules[home], name):
            print("from %s import %s" % (home, name))
            break
    else:
        if name in SHORT and all(hasattr(package, each) for each in SHORT[name]):
            print("import %s as %s" % (MODULE, name))
"""


def with_exports(attempts: Attempts, attempt: Attempt, seen: Behaviour) -> Attempt:
    """Asks the package itself where it keeps the names that the script lacks."""
    script = attempt.script
    if not (script.undefined and any(each.outcome.kind == "NameError" for each in seen.failures)):
        return attempt
    names = [name for name in script.undefined if name.isascii()][:50]
    module = attempts.reading.vocabulary.module(attempts.package)
    given = {
        "MODULE": module,
        # What is asked of each name that may be short for the module, as `smp` is for sympy.
        "SHORT": {
            name: asked
            for name in names
            if len(name) > 1 and re.match(".*".join(name), module)
            if (asked := re.findall(rf"(?<![\w.]){name}\.(\w+)", script.text))
        },
        "STARS": [
            each.text for each in script.statements if re.match(r"from \S+ import \*", each.text)
        ],
        "NAMES": names,
        "CALLED": [name for name in names if f"{name}(" in script.text],
    }
    source = "".join(f"{name} = {value!r}\n" for name, value in given.items()) + _LOOKUP
    trial = replace(attempts.axis(attempt).trial(attempt.release), source=source.encode())
    trial = replace(trial, case=replace(trial.case, tests=None))
    [result] = attempts.session.run_trials([trial], record=False)
    found = re.findall(
        r"(?m)^((?:from [\w.]+ import|import [\w.]+ as) (\w+))$",
        result.outcome.output if result.outcome else "",
    )
    return replace(attempt, script=script.with_definitions({name: line for line, name in found}))


def with_submodules(attempt: Attempt, seen: Quoted) -> Attempt:
    """In the reporter's session, something else had imported `a.b` already."""
    script = attempt.script
    for failure in seen.behaviour.failures:
        found = _NO_ATTRIBUTE.search(failure.outcome.describe())
        if found and not seen.label_of(failure) and re.search(rf"\.{found[2]}\.\w", script.text):
            text = f"try: import {found[1]}.{found[2]}\nexcept ImportError: pass"
            if text not in script.text:
                return replace(attempt, script=script.with_first([text]))
    return attempt


def missing_package(
    attempts: Attempts, attempt: Attempt, result: TrialResult, seen: Behaviour
) -> str | None:
    """One that is needed along the way, and that the script does not import itself."""
    vocabulary, failures = attempts.reading.vocabulary, seen.failures
    modules = (name for each in failures if not each.is_caught for name in _asked_for(each.outcome))
    for module in modules if len(attempt.added) < MAX_ADDED and not attempt.is_alone else ():
        name = vocabulary.package(module)
        is_new = name not in (*attempt.added, *result.cell.packages, attempts.package)
        is_a_name = module.isascii() and module[0].isalpha() and module[-1].isalnum()
        if is_new and is_a_name and module not in vocabulary.own_modules:
            return name if attempts.may_exist(name) else None
    return None


def _asked_for(outcome: Outcome) -> Iterator[str]:
    """A package that checks for an optional dependency raises an error of its own."""
    yield from missing_modules(outcome)
    for error in outcome.errors:
        if error.is_a("ImportError") and (found := _ASKS_FOR.search(error.message[:1000])):
            yield next(filter(None, found.groups()))
