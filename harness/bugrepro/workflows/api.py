"""The Python API. Each keyword is the command's flag of the same name."""

import datetime
import json
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any, Literal, TypedDict, Unpack

from bugrepro.execution.reporter import SilentReporter
from bugrepro.results import model
from bugrepro.results.formats import to_json
from bugrepro.results.text.summary import to_markdown
from bugrepro.support.errors import Exit, UsageError, suggest
from bugrepro.workflows.dispatch import run_workflow
from bugrepro.workflows.options import Options
from bugrepro.workflows.outputs import STANDARD_OUTPUT, save_outputs

File = str | PurePath
Texts = str | Sequence[str]  # for a flag that may be repeated
Choices = Mapping[str, Sequence[str]] | Texts
Watched = Literal["output", "warning", "time", "memory"]


class Flags(TypedDict, total=False):
    requires: Texts
    python: str | None
    date: str | datetime.date | None
    env: Mapping[str, str] | Texts
    override: Texts
    without_repair: Texts
    timeout: float | None
    repeat: int | None
    no_probe: bool
    scheduler: str | None
    json: File | None
    junit: File | None
    markdown: File | None
    jobs: int | None
    fresh: bool
    backend: str | None
    allow_network: bool
    base_image: Texts
    index_url: str | None
    extra_index_url: Texts
    find_links: File | Sequence[File]


class InputFlags(Flags, total=False):
    pin: Texts
    examples: int | None
    seed: int | None


class HistoryFlags(Flags, total=False):
    package: str | None
    history: str | None
    bad: str | datetime.date | None
    releases: str | None
    pre: bool
    nightly: bool


class RunFlags(InputFlags, total=False):
    vary: Choices
    tag: Texts
    shard: str | None


class MatrixFlags(HistoryFlags, total=False):
    tag: Texts
    shard: str | None
    latest: bool
    minors: bool
    good: str | None
    watch: Watched | None
    vary: Choices


class CompareFlags(HistoryFlags, total=False):
    good: str | None
    budget: float | None
    vary: Choices


class BisectFlags(HistoryFlags, total=False):
    good: str | datetime.date | None
    by: Literal["release", "date", "python"]
    only: Literal["introduced", "fixed"] | None
    budget: float | None
    explain: bool
    repo: File | None
    save: bool
    watch: Watched | None


class ReduceFlags(Flags, total=False):
    package: str | None
    history: str | None
    bad: str | None
    good: str | None
    watch: Watched | None
    budget: float | None
    output: File


class TriageFlags(Flags, total=False):
    package: str | None
    bad: str | None
    good: str | None
    case: File | None
    budget: float | None
    dry_run: bool
    any_package: bool


class ShapesFlags(InputFlags, total=False):
    tag: Texts
    package: str | None
    release: str | None


class VerifyFlags(InputFlags, total=False):
    wheel: File | None
    source: File | None
    patch: File | None
    repo: File | None
    commit: str | None
    package: str | None
    bisect: bool


class Results(model.Results):
    """What a command found. Each attribute is a key of its JSON."""

    # Empty where the JSON lacks the key, so that a loop over one needs no check.
    boundaries: list[model.Boundary]
    ranges: list[model.Span]
    behaviours: list[model.BehaviourInfo]
    inputs: list[model.Input]
    batches: list[model.Batch]
    checks: list[model.Check]
    moved: list[model.Change]
    notes: list[str]

    def __init__(self, found: model.Results) -> None:
        lists = {name: getattr(found, name) or [] for name in Results.__annotations__}
        vars(self).update(vars(found), **lists)
        self._found = found

    def to_dict(self) -> dict[str, Any]:
        """What --json writes."""
        return dict(json.loads(to_json(self._found)))

    def markdown(self) -> str:
        """What --markdown writes."""
        return to_markdown(self._found)


def triage(report: File, **flags: Unpack[TriageFlags]) -> Results:
    """Runs a report as its author wrote it, and answers it."""
    return _call("triage", TriageFlags, flags, targets=[report])


def run(*targets: File, **flags: Unpack[RunFlags]) -> Results:
    """Runs cases in their pinned environments."""
    return _call("run", RunFlags, flags, targets=targets)


def matrix(*targets: File, **flags: Unpack[MatrixFlags]) -> Results:
    """Runs cases on many releases."""
    return _call("matrix", MatrixFlags, flags, targets=targets)


def bisect(target: File, **flags: Unpack[BisectFlags]) -> Results:
    """Finds where a bug began and was fixed, and what is to blame."""
    return _call("bisect", BisectFlags, flags, targets=[target])


def compare(target: File, **flags: Unpack[CompareFlags]) -> Results:
    """Shows what a script prints or raises on each range of releases."""
    return _call("compare", CompareFlags, flags, targets=[target])


def reduce(target: File, **flags: Unpack[ReduceFlags]) -> Results:
    """Shrinks a script to the lines that its bug needs, and writes that to `output`."""
    return _call("reduce", ReduceFlags, flags, targets=[target])


def shapes(*targets: File, **flags: Unpack[ShapesFlags]) -> Results:
    """Finds which inputs trigger a bug."""
    return _call("shapes", ShapesFlags, flags, targets=targets)


def verify(target: File, *others: File, **flags: Unpack[VerifyFlags]) -> Results:
    """Checks a candidate fix. The cases in `others` must not break."""
    return _call("verify", VerifyFlags, flags, targets=[target], suite=others)


def _call(command: str, known: type, flags: Mapping[str, object], **targets: object) -> Results:
    for name in sorted(flags.keys() - known.__annotations__.keys()):
        raise UsageError(f"{command}() takes no '{name}'. {suggest(name, known.__annotations__)}")
    options = Options.checked({**flags, **targets})
    if STANDARD_OUTPUT in options.outputs.values():
        raise UsageError(f"{command}() prints nothing, so '-' is no file. Use what it returns.")
    found = run_workflow(command, options, SilentReporter())
    save_outputs(found, options.outputs)
    if found.exit_code == Exit.INTERRUPTED:
        raise KeyboardInterrupt
    return Results(found)
