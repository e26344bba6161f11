"""What has become of each case's bug in the user's own code, in words."""

from collections import Counter
from collections.abc import Sequence

from bugrepro.results.model import Cell, GateRow, GateState, Results
from bugrepro.results.text.cells import show_failure, styled
from bugrepro.results.text.document import Document


def describe_gate(document: Document, results: Results) -> None:
    rows = sorted(results.gate or (), key=lambda row: list(GateState).index(row.state))
    for candidate in results.candidates or ():
        document.heading(f"The cases on {candidate.description}")
    for row in (row for row in rows if row.exit_code):
        explain_row(document, row, results.cells)
    table = [
        (
            styled(row.state.words, row.exit_code),
            row.title,
            "" if row.state is GateState.STILL_FIXED else row.detail,
        )
        for row in rows
    ]
    document.table([("state", "case", "detail"), *table])
    states = Counter({GateState.CAME_BACK: 0})
    states.update(row.state for row in rows)
    counts = [f"{state.words}: {count}" for state, count in states.items()]
    if left_out := results.left_out:
        counts.append(f"left out: {len(left_out)}")
        why = Counter(left_out.values())
        document.items(
            [
                f"Left out {count if count > 1 else _first(left_out, reason)}: {reason}"
                for reason, count in why.most_common()
            ]
        )
    document.say(", ".join(counts))
    if states[GateState.NOW_FIXED] and not results.remarks:
        document.say("To guard what is now fixed, run this again with --save.")


def explain_row(document: Document, row: GateRow, cells: Sequence[Cell]) -> None:
    document.say(f"{row.state.words.capitalize()}: {row.title}")
    document.items([*filter(None, (row.detail, row.blame))])
    own = (each for each in cells if each.case == row.case and row.history in (None, each.history))
    if cell := next(own, None):
        show_failure(document, cell)


def _first(left_out: dict[str, str], reason: str) -> str:
    return next(case for case in left_out if left_out[case] == reason)
