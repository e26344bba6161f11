"""The conclusions with which the page begins. No I/O and no markup."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bugrepro.results.html.words import without_paths
from bugrepro.results.model import Batch, GateState, Results, TriageInfo
from bugrepro.results.text.document import Document
from bugrepro.results.text.gate import explain_row
from bugrepro.results.text.summary import summary


@dataclass(frozen=True)
class Answer:
    heading: str
    document: Document
    cases: Sequence[str] = ()  # a filter that shows one of these shows the answer
    # For each row of a table of cases: its case, and what goes below it.
    rows: Sequence[tuple[str, Document]] = ()


def of(heading: str, part: Results) -> Answer:
    """A command's summary, without the folders that it wrote to."""
    if part.reduction and part.reduction.output:
        output = without_paths(part.reduction.output)
        part = replace(part, reduction=replace(part.reduction, output=output))
    cases = sorted({cell.case for cell in part.cells} | {about.case for about in part.cases})
    return Answer(heading, summary(replace(part, new_case=None)), cases)


def of_triage(part: Results) -> Answer:
    assert part.triage
    # Behaviours have a section of their own.
    answer = of(f"Triage: {part.triage.title or 'a report'}", replace(part, behaviours=None))
    return replace(answer, cases=[part.triage.case])


def of_backlog(triages: Sequence[TriageInfo], parts: Sequence[Results]) -> Answer:
    """One table, with each report's whole answer folded below its row."""
    own_parts = {id(part.triage): part for part in parts}
    rows = []
    for triage in triages:
        with (more := Document()).folded("The whole answer") as inner:
            if triage.status or triage.reading:
                inner.blocks += of_triage(own_parts[id(triage)]).document.blocks
        rows.append((triage.case, more))
    public = [replace(each, report=without_paths(each.report or each.case)) for each in triages]
    table = summary(Results(command="triage", complete=True, triages=public))
    return Answer("Triage of a backlog", table, rows=rows)


def of_gate(part: Results) -> Answer:
    """The counts come first. What a terminal prints above the table goes into its rows."""
    rows = []
    for row in sorted(part.gate or (), key=lambda row: list(GateState).index(row.state)):
        more = Document()
        if row.blame:
            more.say(row.blame)
        with more.folded("What happened") as inner:
            if row.exit_code:
                explain_row(whole := Document(), row, part.cells)
                inner.blocks += [block for block in whole.blocks if block.kind == "code"]
        rows.append((row.case, more))
    blocks = summary(replace(part, command="run")).blocks
    table = next(at for at, block in enumerate(blocks) if block.kind == "table")
    on = " and ".join(without_paths(each.description) for each in part.candidates or ())
    rest = sorted(blocks[table:], key=lambda block: block.kind != "paragraph")
    return Answer(f"The cases on {on or 'your own code'}", Document(rest), rows=rows)


def of_batch(batch: Batch) -> Answer:
    document = summary(Results(command="shapes", complete=True, batches=[batch]))
    return Answer("Which inputs show it", document, [batch.case])
