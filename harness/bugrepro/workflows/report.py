"""repro report: merges results files, and draws them as a page."""

from collections.abc import Sequence
from pathlib import Path

from bugrepro.results.formats import read_results
from bugrepro.results.html.page import render_page
from bugrepro.results.merging import Merged, Source, merge, place_of
from bugrepro.results.model import Results
from bugrepro.results.text.cells import STATUS, tally
from bugrepro.results.text.document import Document
from bugrepro.support.errors import Exit, UsageError
from bugrepro.support.files import save


def report(files: Sequence[Path], html: Path | None) -> tuple[int, Results, Document]:
    """Surprises do not set the exit code: the commands that found them already did."""
    sources = [
        Source(name, read_results(path)) for name, path in zip(_names(files), files, strict=True)
    ]
    if html == Path("-"):
        raise UsageError("--html: standard output is for the summary. Name a file.")
    if html and any(html.resolve() == path.resolve() for path in files):
        raise UsageError(f"--html: {html} is one of the results files. Name another.")
    merged = merge(sources)
    document = _summary(merged, len(files))
    if html:
        save(html, render_page(merged).encode())
        document.say(f"Wrote {html}.")
    return Exit.OK, merged.results, document


def _names(files: Sequence[Path]) -> list[str]:
    """Just enough of each path to tell them apart, because the page is passed around."""
    for depth in range(1, max(len(path.parts) for path in files) + 1):
        names = ["/".join(path.parts[-depth:]) for path in files]
        if len(set(names)) == len(set(files)):
            return names
    return list(map(str, files))


def _summary(merged: Merged, files: int) -> Document:
    document, results = Document(), merged.results
    batches = results.batches or []
    rows = [
        (STATUS[cell.exit_code], cell.case, place_of(cell), cell.script, cell.verdict, cell.detail)
        for cell in results.cells
        if cell.exit_code
    ]
    rows_of_batches = [
        (
            STATUS[batch.exit_code],
            batch.case,
            batch.pin or batch.release or "",
            batch.script,
            "inputs",
            batch.no_answer or "; ".join(f"{each.role} {each.call}" for each in batch.inputs),
        )
        for batch in batches
        if batch.exit_code
    ]
    if rows or rows_of_batches:
        header = ("", "case", "where", "script", "verdict", "detail")
        document.table([header, *rows, *rows_of_batches])
    if failed := [check for check in results.checks or () if check.exit_code]:
        document.say("Checks of a fix that did not hold, or could not be told:")
        document.items([f"{check.case}, {check.name}: {check.detail}" for check in failed])
    if merged.conflicts:
        document.say("The files conflict:")
        document.items(merged.conflicts)
    if merged.gaps:
        document.say("These results are incomplete:")
        document.items(merged.gaps)
    counted = _count(len(results.cells), "cell")
    if batches:
        counted += f" and {_count(len(batches), 'run')} with inputs"
    document.say(f"{counted} from {_count(files, 'file')}: {tally([*results.cells, *batches])}")
    return document


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
