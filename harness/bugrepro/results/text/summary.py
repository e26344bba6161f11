"""The summary of any command, from its results alone."""

from collections.abc import Callable
from dataclasses import replace

from bugrepro.results.merging import Merged
from bugrepro.results.model import Results
from bugrepro.results.text import behaviours, cells, checks, files, histories, reduction, triage
from bugrepro.results.text.document import Document
from bugrepro.results.text.gate import describe_gate
from bugrepro.results.text.upgrades import describe_upgrade

_DESCRIPTIONS: dict[str | None, Callable[[Document, Results], None]] = {
    "run": cells.describe_run,
    "shapes": cells.describe_batches,
    "matrix": histories.describe_matrix,
    "bisect": histories.describe_searches,
    "compare": behaviours.describe_behaviours,
    "triage": triage.describe_triage,
    "reduce": reduction.describe_reduction,
    "verify": checks.describe_verification,
    "lock": files.describe_locks,
    "new": files.describe_new_case,
    "cache": files.describe_cache,
}


def summary(results: Results) -> Document:
    document = Document()
    if isinstance(results, Merged):
        for part in results.parts:
            document.blocks += summary(part).blocks
        files.describe_merge(document, results)
        return document
    found = cells.in_order(results)
    if results.gate and results.command == "run":
        describe_gate(document, results)
    elif results.upgrade and not results.triage:
        describe_upgrade(document, results)
    elif not (
        results.complete
        or results.triage
        or results.triages
        or results.boundaries
        or results.behaviours
        or results.checks
        or results.reduction
    ):
        cells.table_of(document, found)
    elif describe := _DESCRIPTIONS.get(results.command):
        describe(document, results)
    for remark in results.remarks or ():
        document.say(remark)
    if results.checks:
        document.say(checks.conclusion(results))
    if found and not (results.complete or results.reduction):
        document.say("This is partial: it holds what was settled before the command ended.")
    return document


def to_markdown(results: Results) -> str:
    """With the reason for there being no answer, which a terminal gets on standard error."""
    if results.command == "triage":
        # A comment is for others: it names no folder, and no run that was saved on the way.
        results = replace(results, new_case=None, cells=results.cells if results.triage else [])
    document = summary(results)
    if results.command == "triage" and not (results.triage or results.triages or results.error):
        document.say("The triage did not finish.")
    if results.error:
        document.say(f"{'No answer' if results.complete else 'Not finished'}: {results.error}")
    return document.comment() if results.command == "triage" else document.markdown()
