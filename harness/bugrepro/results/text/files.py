"""The summaries of the commands that deal with files: lock, new, cache and report."""

import datetime

from bugrepro.results.merging import Merged
from bugrepro.results.model import Results
from bugrepro.results.text.cells import in_order, table_of, tally
from bugrepro.results.text.document import Document
from bugrepro.support.python_versions import minor_of


def describe_locks(document: Document, results: Results) -> None:
    rows = [(each.case, each.pin, each.detail) for each in results.locks or ()]
    document.table([("case", "pin", "lock"), *rows])


def describe_new_case(document: Document, results: Results) -> None:
    if not (case := results.new_case):
        return
    if results.cells:
        python = minor_of(str(results.cells[-1].python))
        locked = _count(len(results.cells[-1].packages), "package")
        document.say(f"Wrote {case.folder}, on Python {python} with {locked} locked.")
    else:
        ending = ". Nothing was run. Found:" if case.found else ", but found nothing."
        document.say(f"Drafted {case.folder}{ending}")
    document.items(case.found)
    document.say("Left to fill in:")
    document.items(case.left)
    document.say("Then:")
    document.code("\n".join(case.next_commands))


def describe_cache(document: Document, results: Results) -> None:
    if not (usage := results.cache):
        return
    rows = [("last used", "size", "python", "packages")]
    for each in reversed(usage.environments):
        names = [f"{name} {version}" for name, version in each.packages.items()]
        more = f" and {len(names) - 2} more" if len(names) > 2 else ""
        used = datetime.datetime.fromtimestamp(each.last_used).strftime("%Y-%m-%d %H:%M")
        rows.append((used, size_text(each.size), each.python, ", ".join(names[:2]) + more))
    document.table(rows)
    size, budget = size_text(usage.size), size_text(usage.budget)
    document.say(
        f"{usage.place}: {len(usage.environments)} environments; {size} of a budget of {budget}, "
        "with downloads and interpreters, and shared files counted once."
    )


def describe_merge(document: Document, merged: Merged) -> None:
    found = in_order(merged)
    if any(each.exit_code for each in found):
        document.say("Not as expected:")
        table_of(document, [each for each in found if each.exit_code])
    failed = [f"{c.case}, {c.name}: {c.detail}" for c in merged.checks or () if c.exit_code]
    for lead, lines in (
        ("Checks of a fix that did not hold, or could not be told:", failed),
        ("The files conflict:", merged.conflicts),
        ("These results are incomplete:", merged.gaps),
    ):
        if lines:
            document.say(lead)
            document.items(lines)
    counted = _count(len(merged.cells), "cell")
    if merged.batches:
        counted += f" and {_count(len(merged.batches), 'run')} with inputs"
    total = tally(found, merged.behaviours or ())
    is_said = any(block.text == total for block in document.blocks)
    document.say(f"{counted} from {_count(merged.files, 'file')}{'.' if is_said else f': {total}'}")
    if merged.page:
        document.say(f"Wrote {merged.page}.")


def size_text(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size, 0) / 1e6:.0f} MB"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun if number == 1 else f'{noun}s'}"
