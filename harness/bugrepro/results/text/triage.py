"""The answer to a report, as a comment for its issue."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from textwrap import shorten

from bugrepro.results.model import Cell, CodeStatus, Explanation, Results, Status, Stop, TriageInfo
from bugrepro.results.ranges import version_order
from bugrepro.results.text.behaviours import describe_each, title_of
from bugrepro.results.text.boundaries import details, from_to, headline, what_was_held
from bugrepro.results.text.code import code_headline, show_diffs
from bugrepro.results.text.document import Document
from bugrepro.results.text.reduction import reduction_headline
from bugrepro.results.text.rows import in_short, stretches
from bugrepro.results.text.triggers import describe_trigger, trigger_headline
from bugrepro.results.text.upgrades import upgrade_headline, what_to_do
from bugrepro.symptoms.verdict import Verdict

_LONGEST_SCRIPT = 30_000
_MOST_ROWS = 8
_LINES_ON_A_SCREEN = 30
_WORDS = {
    Verdict.REPRODUCED: "shows it",
    Verdict.PASSED: "does not show it",
    Verdict.DIFFERENT: "does something else",
    Verdict.FLAKY: "fails now and then in another way",
    Verdict.UNTESTABLE: "could not be judged",
}
_WHY_UNDONE = {
    None: "",
    Stop.BUDGET: ", for lack of time",
    Stop.INTERRUPTION: ", as the triage was interrupted",
    Stop.FAULT: ", after a fault",
    Stop.LIMIT: ", after a script ran out of time or memory",
    Stop.ERROR: ", after an error",
}


def describe_triage(document: Document, results: Results) -> None:
    if not (info := results.triage):
        _describe_backlog(document, results.triages or ())
        return
    if not info.status:
        _describe_reading(document, info)
        return
    document.say(shorten(info.verdict, 600))
    _table(document, results, info)
    boundaries = [
        *(results.boundaries or ()),
        *(b for a in results.axes or () for b in a.open_ends),
    ]
    listed = [b for b in boundaries if (b.after or b.axis == "package") and not results.behaviours]
    findings = [f"{headline(b)} {_code_in_short(b.code)}".strip() for b in listed]
    rule = [trigger_headline(each) for each in [results.trigger] if each and each.rule]
    lists = [upgrade_headline(up), *what_to_do(up)] if (up := results.upgrade) else []
    document.items([*findings, *lists, *rule, *_further(results.cells), *info.remarks])
    for boundary in listed:
        if (code := boundary.code) and code.status is CodeStatus.CONFIRMED:
            with document.folded(f"The change in {_plain(boundary.after)}") as inner:
                show_diffs(inner, code)
    behaviours = results.behaviours or []
    lengths = accumulate(each.output.count("\n") + 5 for each in behaviours)
    fitting = sum(length <= _LINES_ON_A_SCREEN for length in lengths)
    describe_each(document, behaviours[:fitting])
    if behaviours[fitting:]:
        spans = "; ".join(map(title_of, behaviours[fitting:][:_MOST_ROWS]))
        document.say(f"The details have what it does on {spans}.")
    if info.questions:
        document.say("To go on, we need to know:" if not info.newest else "It would help to know:")
        document.items(info.questions)
    if info.undone:
        document.say(f"Left undone{_WHY_UNDONE[info.stopped]}: {'; '.join(info.undone)}.")
    if results.new_case:
        document.say(f"Wrote the case {results.new_case.folder}.")
    if results.trigger and rule:
        with document.folded("Which inputs show it") as inner:
            describe_trigger(inner, results.trigger)
    with document.folded("Details") as inner:
        describe_each(inner, behaviours[fitting:])
        for boundary in listed:
            unconfirmed = [c for c in [boundary.code] if c and c.status is CodeStatus.SUSPECTED]
            if lines := [*details(boundary), *map(code_headline, unconfirmed)]:
                inner.say(headline(boundary))
                inner.items(lines)
        inner.items(up.notes[:30] if up else ())
        if held := what_was_held(results.cells):
            inner.say(held)
        for lead, said in (("Tried:", info.tried), ("Edits to the report's code:", info.edits)):
            if said:
                inner.say(lead)
                inner.items([shorten(line, 300) for line in said[:30]])
    if info.header and len(info.script) <= _LONGEST_SCRIPT:
        script = info.script
        if (reduced := results.reduction) and reduced.good:
            with document.folded("The report's script") as inner:
                inner.code(script, "python")
            document.say(reduction_headline(reduced))
            script = reduced.script
        elif reduced:
            with document.folded("A smaller script") as inner:
                inner.say(reduction_headline(reduced))
                inner.code(reduced.script, "python")
        with document.folded("The script", when=script.count("\n") > 20) as inner:
            inner.code(f"{info.header}{script}", "python")
        document.say("Save it as bug.py, and run:")
        document.code(info.replay, "sh")
    elif info.header:
        document.say("The script is too long to show. `--json` and `--case` keep it.")


def _describe_backlog(document: Document, infos: Sequence[TriageInfo]) -> None:
    rows = [
        (str(info.report), info.title or "", _action(info), _in_one_cell(info)) for info in infos
    ]
    document.table([("report", "title", "action", "answer"), *rows], wrap=True)


def _action(info: TriageInfo) -> str:
    if info.status is Status.FIXED:
        return "close"
    if not (info.status or info.reading):
        return "run again"
    return "ask" if info.questions else "keep"


def _in_one_cell(info: TriageInfo) -> str:
    return shorten(" ".join([info.verdict or "; ".join(info.reading), *info.questions[:1]]), 400)


def _code_in_short(code: Explanation | None) -> str:
    return code_headline(code) if code and code.status is not CodeStatus.SUSPECTED else ""


def _plain(version: str | None) -> str:
    """A fold's label is not escaped."""
    return re.sub(r"[^\w.+!-]", "", version or "")


def _describe_reading(document: Document, info: TriageInfo) -> None:
    document.say(f"Nothing was run. Read from {f'“{info.title}”' if info.title else 'the report'}:")
    document.items([*info.reading, *(f"edit: {edit}" for edit in info.edits)])
    document.items([f"to ask: {question}" for question in info.questions])
    document.code(info.script, "python")


def _table(document: Document, results: Results, info: TriageInfo) -> None:
    cells = {cell.point: cell for cell in results.cells if not cell.variant}
    rows: list[tuple[str, str]] = []
    reported = None
    for span in results.ranges or ():
        for stretch in stretches([cells[name] for name in span.run if name in cells], info.bad):
            run = [cell.point for cell in stretch.cells]
            if stretch.verdict is Verdict.UNTESTABLE and info.newest not in run:
                continue
            what = _lead(stretch.cells[0], info) + in_short(stretch.seen)
            rows.append((_releases(run, span.inferred), what))
            if info.bad in run:
                reported = rows[-1]
    kept = [row for row in rows if row == reported or row in rows[-_MOST_ROWS:]]
    document.table([(str(info.package), "what happens"), *kept], wrap=True)


def _lead(cell: Cell, info: TriageInfo) -> str:
    if cell.verdict is Verdict.UNTESTABLE:
        return "could not be judged: "
    is_quoted = all(each.quoted and cell.point in each.releases for each in info.evidence[:1])
    return "as reported: " if cell.verdict is Verdict.REPRODUCED and is_quoted else ""


def _releases(run: Sequence[str], inferred: Sequence[str]) -> str:
    low, high = version_order(run[0]), version_order(run[-1])
    between = sum(low < version_order(name) < high for name in inferred)
    counts = f" ({len(run)} of {len(run) + between} run)" if between else ""
    return from_to(run[0], run[-1]) + counts


def _further(cells: Sequence[Cell]) -> Iterator[str]:
    nightlies = [cell for cell in cells if cell.axis == "nightly"]
    for cell in nightlies[-1:] if len(nightlies) < len(cells) else ():
        yield f"The newest nightly, {cell.point}, {_WORDS[cell.verdict]}."
    if varied := [cell for cell in cells if cell.variant]:
        said = (f"{', '.join(cell.variant.values())} {_WORDS[cell.verdict]}" for cell in varied)
        yield f"Other backends, on {varied[0].point}: {'; '.join(sorted(said))}."
