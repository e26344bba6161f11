"""Works out what a parent process may import for a script, before any fork runs it."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator

from bugrepro.cases.assignments import assignments_in
from bugrepro.environments.planning.locks import Lock
from bugrepro.environments.planning.profiles import Profile
from bugrepro.execution.job import Fork, Job
from bugrepro.execution.trial import Trial
from bugrepro.support.files import digest
from bugrepro.symptoms.source import parse

# A fork that deadlocks must be noticed long before the usual time-out.
_FORK_SECONDS = 10
# What must run before an import to have its effect.
_SETTING = re.compile(r"\b(environ|putenv|sys\.path)\b")


def fork_for(trial: Trial, job: Job, profiles: Iterable[Profile]) -> Fork | None:
    """None if the script prepares its imports in a way that a parent cannot repeat."""
    assert trial.forking
    source = job.files[job.script]
    tree, whole = parse(source), parse(trial.case.files.get(job.script, source))
    if not (tree and whole):
        return None
    last_import = max((line for line, _ in _imports(tree)), default=0)
    early = [each for each in assignments_in(source) if each.line < last_import]
    for node in (each for each in tree.body if each.lineno < last_import):
        lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
        is_known = isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef)
        is_known = is_known or any(each.line in lines for each in early)
        if not is_known and _SETTING.search(ast.unparse(node)):
            return None
    variables = dict(job.setup.variables)
    for each in early:
        is_kept = each.only_if_unset or each.name in job.setup.held_variables
        variables[each.name] = variables.get(each.name, each.value) if is_kept else each.value
    # Those of the whole script, so that one parent serves every smaller version of it.
    own = {name.partition("/")[0].removesuffix(".py") for name in job.files}
    imports = [name for _, name in _imports(whole) if name.partition(".")[0] not in own]
    waits_in_full = any(each.capture().hang_seconds for each in trial.symptoms)
    return Fork(
        layer=trial.forking.layer,
        variables=variables,
        imports=tuple(dict.fromkeys(imports)),
        lazy_imports=trial.forking.lazy_imports,
        seconds=job.limits.seconds if waits_in_full else min(job.limits.seconds, _FORK_SECONDS),
        early_imports=tuple(
            (module, name)
            for each in profiles
            for module in each.imports or [each.name]
            for name in each.early_imports
        ),
    )


def imports_key(trial: Trial, lock: Lock, subject: str | None, isolated: bool) -> str:
    """Under which the modules that its runs import are noted.

    Other versions of the dependencies need other modules, and a stranger's list stays apart.
    """
    source = trial.case.files.get(trial.location.script, b"")
    names = sorted({name for _, name in _imports(tree)}) if (tree := parse(source)) else []
    variables = [trial.spec.variables, [(each.name, each.value) for each in trial.spec.assignments]]
    own = {subject, *(trial.forking.layer if trial.forking else ())}
    others = {name: version for name, version in lock.versions.items() if name not in own}
    return digest(names, variables, trial.location.package, lock.python, others, isolated)


def worth_preloading(names: Iterable[str]) -> tuple[str, ...]:
    """Not the standard library: it loads quickly, and a release may have forgotten to import it."""
    return tuple(name for name in names if name.partition(".")[0] not in sys.stdlib_module_names)


def _imports(tree: ast.Module) -> Iterator[tuple[int, str]]:
    """The line and the module of each top-level import from outside the standard library."""
    for node in tree.body:
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names = [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
        else:
            continue
        yield from ((node.lineno, name) for name in worth_preloading(names))
