"""The Python API. Each keyword is the command's flag of the same name."""

import json
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, Protocol, cast, overload

from bugrepro.execution.reporter import WarningReporter
from bugrepro.results import model
from bugrepro.results.formats import to_json
from bugrepro.support.errors import Exit, UsageError, suggest
from bugrepro.workflows import options
from bugrepro.workflows.dispatch import run_workflow
from bugrepro.workflows.flags import File
from bugrepro.workflows.outputs import STANDARD_OUTPUT, save_outputs, written_as

Keywords = ParamSpec("Keywords")


class Results(model.Results):
    """What a command found. Each attribute is a key of its JSON."""

    # Empty where the JSON lacks the key, so that a loop over one needs no check.
    boundaries: list[model.Boundary]
    ranges: list[model.Span]
    behaviours: list[model.BehaviourInfo]
    inputs: list[model.Input]
    batches: list[model.Batch]
    checks: list[model.Check]
    gate: list[model.GateRow]
    moved: list[model.Change]
    notes: list[str]

    def __init__(self, found: model.Results, given: options.Command) -> None:
        lists = {name: getattr(found, name) or [] for name in Results.__annotations__}
        vars(self).update(vars(found), **lists)
        self._found, self._given = found, given

    def to_dict(self) -> dict[str, Any]:
        """What --json writes."""
        return dict(json.loads(to_json(self._found)))

    def markdown(self) -> str:
        """What --markdown writes."""
        return written_as("markdown", self._found, self._given).decode()


class Function(Protocol[Keywords]):
    """A command, as type checkers see it. They cannot check keywords after `*targets`."""

    @overload
    def __call__(self, *none: Keywords.args, **flags: Keywords.kwargs) -> Results: ...
    @overload
    def __call__(self, target: File, *none: Keywords.args, **flags: Keywords.kwargs) -> Results: ...
    @overload
    def __call__(self, first: File, second: File, /, *more: File, **flags: object) -> Results: ...


def _keywords_of(_: Callable[Keywords, object]) -> Callable[[object], Function[Keywords]]:
    """Gives a function's keywords the types of the command's flags."""
    return lambda function: cast(Function[Keywords], function)


@_keywords_of(options.TriageOptions)
def triage(*reports: File, **flags: object) -> Results:
    """Runs each report as its author wrote it, and answers it."""
    return _call(options.TriageOptions, flags, targets=reports)


@_keywords_of(options.RunOptions)
def run(*targets: File, **flags: object) -> Results:
    """Runs cases in their pinned environments, or with `source` or `wheel` on your own code."""
    return _call(options.RunOptions, flags, targets=targets)


@_keywords_of(options.MatrixOptions)
def matrix(*targets: File, **flags: object) -> Results:
    """Runs cases on many releases."""
    return _call(options.MatrixOptions, flags, targets=targets)


@_keywords_of(options.BisectOptions)
def bisect(target: File, **flags: object) -> Results:
    """Finds where a bug began and was fixed, and what is to blame."""
    return _call(options.BisectOptions, flags, targets=[target])


@_keywords_of(options.CompareOptions)
def compare(target: File, **flags: object) -> Results:
    """Shows what a script prints or raises on each range of releases."""
    return _call(options.CompareOptions, flags, targets=[target])


@_keywords_of(options.ReduceOptions)
def reduce(target: File, **flags: object) -> Results:
    """Shrinks a script to the lines that its bug needs, and writes that to `output`."""
    return _call(options.ReduceOptions, flags, targets=[target])


@_keywords_of(options.ShapesOptions)
def shapes(*targets: File, **flags: object) -> Results:
    """Finds which inputs trigger a bug."""
    return _call(options.ShapesOptions, flags, targets=targets)


@_keywords_of(options.VerifyOptions)
def verify(target: File, *others: File, **flags: object) -> Results:
    """Checks a candidate fix. The cases in `others` must not break."""
    return _call(options.VerifyOptions, flags, targets=[target], suite=others)


def _call(
    command: type[options.Command], flags: Mapping[str, object], **targets: object
) -> Results:
    name, known = command.command(), command.flags.keys() - targets.keys()
    for unknown in sorted(flags.keys() - known):
        raise UsageError(f"{name}() takes no '{unknown}'. {suggest(unknown, known)}")
    given = command(**flags, **targets)
    outputs = given.to(options.Outputs).outputs
    if STANDARD_OUTPUT in outputs.values():
        raise UsageError(f"{name}() prints nothing, so '-' is no file. Use what it returns.")
    found = run_workflow(given, WarningReporter())
    save_outputs(found, given)
    if found.exit_code == Exit.INTERRUPTED:
        raise KeyboardInterrupt
    return Results(found, given)
