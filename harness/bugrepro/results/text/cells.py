"""Cells and batches, in words."""

from collections import Counter
from collections.abc import Sequence

from bugrepro.results.model import Batch, BehaviourInfo, Cell, Results, place_of
from bugrepro.results.text.behaviours import behaviour_of
from bugrepro.results.text.document import Document, Styled
from bugrepro.results.text.triggers import (
    describe_changed_values,
    describe_trigger,
    trigger_headline,
)
from bugrepro.support.errors import Exit
from bugrepro.symptoms.outcome import RAN_TO_ITS_END
from bugrepro.symptoms.verdict import Verdict

STATUS = {Exit.OK: "ok", Exit.SURPRISE: "SURPRISE", Exit.NO_ANSWER: "NO ANSWER"}
_STYLES = {Exit.OK: "green", Exit.SURPRISE: "bold red", Exit.NO_ANSWER: "bold yellow"}
_SHOWN_LINES = 25


def counts(batch: Batch) -> str:
    parts = [f"{batch.counts[verdict]} {verdict}" for verdict in Verdict if verdict in batch.counts]
    return ", ".join(parts) or "no inputs were run"


def styled(word: str, code: Exit) -> Styled:
    return Styled(word, _STYLES[code])


def in_order(results: Results) -> list[Cell | Batch]:
    """Each batch comes after the cells of its pin."""
    found: list[Cell | Batch] = [*results.cells, *(results.batches or ())]
    places = {key: n for n, key in enumerate(dict.fromkeys((f.case, f.pin) for f in found))}
    return sorted(found, key=lambda each: places[each.case, each.pin])


def describe_run(document: Document, results: Results) -> None:
    found = in_order(results)
    for each in found:
        if each.exit_code:
            explain(document, each)
    for about in results.cases:
        if about.learnt:
            document.say(f"{about.case} declares no symptom. Learnt: {about.learnt}")
    table_of(document, found)
    if found or not results.error:
        document.say(tally(found))


def table_of(document: Document, results: Sequence[Cell | Batch]) -> None:
    rows: list[Sequence[str | Styled]] = [("", "case", "pin", "script", "verdict", "detail")]
    for found in results:
        if isinstance(found, Cell):
            plain = found.verdict is Verdict.PASSED and found.detail == RAN_TO_ITS_END
            detail = "" if plain else found.detail
            rest = (place_of(found), found.script, found.verdict.value, detail)
        else:
            calls = [f"{each.role} {each.call}" for each in found.inputs]
            detail = found.no_answer or "; ".join([counts(found), *calls])
            total = f"{sum(found.counts.values())} inputs"
            rest = (found.place, found.script, total, detail)
        rows.append((styled(STATUS[found.exit_code], found.exit_code), found.case, *rest))
    document.table(rows)


def tally(results: Sequence[Cell | Batch], behaviours: Sequence[BehaviourInfo] = ()) -> str:
    """Counts the results by whether they were as expected."""
    words = {Exit.OK: "as expected", Exit.SURPRISE: "unexpected", Exit.NO_ANSWER: "with no answer"}
    free = [c for c in results if isinstance(c, Cell) and not (c.expected or c.exit_code)]
    seen = Counter(found.exit_code for found in results) - Counter({Exit.OK: len(free)})
    sentences = [", ".join(f"{seen[code]} {words[code]}" for code in words if seen[code])]
    tested = [cell for cell in free if cell.verdict is not Verdict.UNTESTABLE]
    judged = [cell for cell in tested if not behaviour_of(cell, behaviours)]
    if judged:
        bad = sum(cell.verdict is Verdict.REPRODUCED for cell in judged)
        has = f"{bad} {'has' if bad == 1 else 'have'} the bug"
        sentences.append(f"Ran {len(judged)} for which no verdict was declared: {has}")
    if compared := len(tested) - len(judged):
        sentences.append(f"Compared {compared} {'run' if compared == 1 else 'runs'}")
    if untested := len(free) - len(tested):
        sentences.append(f"{untested} could not be tested")
    return (". ".join(filter(None, sentences)) or "Nothing ran") + "."


def explain(document: Document, found: Cell | Batch) -> None:
    """What was expected beside what was seen, and how to see it again."""
    if isinstance(found, Batch):
        document.heading(f"{found.case}: {found.script} on {found.place}, with inputs")
        wrong = [each for each in found.inputs if each.role == "counterexample"]
        lines = [f"counterexample: {each.call}: {each.why}; seen: {each.detail}" for each in wrong]
        document.items(lines or [f"no answer: {found.no_answer}"])
    else:
        document.heading(f"{found.case}: {found.script} on {found.place}")
        symptoms = " or ".join(found.symptoms) if found.expected is Verdict.REPRODUCED else ""
        expected = f"expected: {found.expected or 'any verdict'}{symptoms and f', {symptoms}'}"
        log = [f"full log: {found.log}"] if found.log else []
        document.items([expected, f"seen:     {found.verdict}, {found.detail}", *log])
        show_failure(document, found)
    document.code(found.replay, "sh")


def describe_batches(document: Document, results: Results) -> None:
    for batch in results.batches or ():
        _describe_batch(document, batch)


def _describe_batch(document: Document, batch: Batch) -> None:
    document.heading(f"{batch.case}: {batch.script} on {batch.place}")
    if batch.trigger:
        document.say(trigger_headline(batch.trigger))
        describe_trigger(document, batch.trigger)
        document.say(f"The seed was {batch.seed}.")
        return
    manner = (
        ""
        if batch.forked or not batch.counts
        else " Each ran in a fresh process: forks were unsafe."
    )
    document.say(f"{counts(batch)}; seed {batch.seed}.{manner}")
    titles = {
        "smallest": "The smallest input that shows the symptom",
        "counterexample": "COUNTEREXAMPLE",
        "other": "The smallest input that fails in another way",
    }
    for found in filter(None, (*batch.inputs, batch.smallest_other)):
        document.say(f"{titles.get(found.role, found.role)}{found.why and f', as {found.why}'}:")
        document.code(f"{found.call}  # {found.detail}")
    if batch.map:
        document.table(batch.map)
    describe_changed_values(document, batch)
    if batch.no_answer:
        document.say(f"No answer: {batch.no_answer}")
    if batch.exit_code:
        document.code(batch.replay, "sh")


def show_failure(document: Document, cell: Cell) -> None:
    last = cell.traceback.strip().rpartition("\n")[2]
    repeated = last and last in cell.output
    for text in (cell.traceback,) if repeated else (cell.output, cell.traceback):
        document.code("\n".join(line[:300] for line in text.splitlines()[-_SHOWN_LINES:]))
