"""The verification of a fix, in words."""

from bugrepro.results.model import Results
from bugrepro.results.text.cells import show_failure, styled
from bugrepro.results.text.document import Document
from bugrepro.results.text.triggers import describe_changed_values
from bugrepro.support.errors import Exit, most_urgent
from bugrepro.symptoms.verdict import Verdict


def describe_verification(document: Document, results: Results) -> None:
    introductions = {candidate.case: candidate for candidate in results.candidates or ()}
    for cell in (cell for cell in results.cells if cell.candidate):
        # A case's first cell with the candidate is its own script. The rest passed before.
        if candidate := introductions.pop(cell.case, None):
            document.heading(f"{cell.case}: {candidate.description}")
            if candidate.skipped:
                document.say(f"Skipped as tests or docs: {', '.join(candidate.skipped)}.")
        elif results.candidates and cell.verdict not in (Verdict.PASSED, Verdict.UNTESTABLE):
            document.say(f"{cell.title} passed before, and now fails:")
        else:
            continue
        if cell.verdict is not Verdict.PASSED:
            show_failure(document, cell)
    checks, words = results.checks or [], {True: "yes", False: "NO", None: "NO ANSWER"}
    several = len({check.case for check in checks}) > 1
    rows = [
        (
            styled(words[check.holds], check.exit_code) if check.checked else "not checked",
            f"{check.case}: {check.name}" if several else check.name,
            check.detail,
        )
        for check in checks
    ]
    document.table([("holds", "check", "seen"), *rows], wrap=True)
    for batch in results.batches or ():
        describe_changed_values(document, batch)


def conclusion(results: Results) -> str:
    checks = results.checks or []
    code = most_urgent(check.exit_code for check in checks)
    if code is Exit.SURPRISE:
        return "The fix does not hold."
    if code or results.error or not results.complete:
        return "The fix is not verified."
    batches = results.batches or ()
    counts = {
        "values changed for {}": sum(each.count for batch in batches for each in batch.changed),
        "an error remains for {}": sum(len(batch.doubtful) for batch in batches),
    }
    doubts = " and ".join(
        words.format(f"{count} other inputs" if count > 1 else "another input")
        for words, count in counts.items()
        if count
    )
    said = f"The reported input is fixed, but {doubts}: see if that is right."
    said = said if doubts else "The fix holds."
    if left := dict.fromkeys(check.name for check in checks if not check.checked):
        return f"{said} Not checked: that {', and that '.join(left)}."
    return said
