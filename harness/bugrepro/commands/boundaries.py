"""How every bisect begins and ends: the known-bad run, and the boundaries with their blame."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from bugrepro.cases.model import Case, Verdict
from bugrepro.commands.hunt import Hunt
from bugrepro.commands.pins import not_reproduced
from bugrepro.commands.swaps import find_culprits
from bugrepro.errors import Exit, NoAnswer
from bugrepro.history.search import Edge
from bugrepro.lab import Finding
from bugrepro.output.histories import describe_search
from bugrepro.results import Boundary
from bugrepro.scheduling import together

_ADVICE = (
    " If the bug depends on other packages' versions, pass --date or --requires;"
    " if it does not show every time, pass --repeat."
)


def confirm_known_bad(hunt: Hunt, case: Case) -> Case:
    [finding] = hunt.visit([hunt.start])
    if finding.cell.verdict is not Verdict.REPRODUCED:
        raise not_reproduced(finding, _ADVICE if finding.cell.verdict is Verdict.PASSED else "")
    return hunt.session.learnt(case, finding)


def place_boundaries(
    hunt: Hunt, found: Sequence[Edge], names: Sequence[str], blank: Boundary
) -> list[Boundary]:
    def boundary(edge: Edge) -> Boundary:
        between = edge.between(hunt.size)
        reasons = {names[at]: _reason(hunt.findings[at]) for at in between if at in hunt.findings}
        placed = replace(
            blank,
            kind="introduced" if edge.introduced else "fixed",
            before=None if edge.before is None else names[edge.before],
            after=None if edge.after is None else names[edge.after],
            skipped=tuple(reasons),
            reasons=reasons,
            untried=len(between) - len(reasons),
        )
        if edge.before is None or edge.after is None:
            return placed
        trial = hunt.beyond(edge.after)
        sides = hunt.findings[edge.before], hunt.findings[edge.after]
        culprits, confirmed = find_culprits(hunt.session, trial, *sides, blank.package)
        return replace(placed, culprits=culprits, blame="confirmed" if confirmed else "unconfirmed")

    hunt.session.results.boundaries = together(functools.partial(boundary, edge) for edge in found)
    return hunt.session.results.boundaries


def conclude(
    hunt: Hunt, case: Case, again: str, bounds: str = "", held: Sequence[str] = ()
) -> Exit:
    session = hunt.session
    cells = [hunt.findings[at].cell for at in sorted(hunt.findings)]
    session.results.cells = [*cells, *(cell for cell in session.results.cells if cell.commit)]
    boundaries = session.results.boundaries or []
    describe_search(session.document, case, boundaries, cells, hunt.size, bounds, held, again)
    skipped = {name for boundary in boundaries for name in boundary.skipped}
    if faults := [
        cell for cell in cells if cell.transient and (cell.release or cell.date) in skipped
    ]:
        raise NoAnswer(
            f"the search is unfinished: a fault kept {faults[0].place} from being tested. "
            "Run it again, and it resumes."
        )
    unplaced = any(b.axis == "commit" and not b.after for b in boundaries)
    return Exit.NO_ANSWER if unplaced else Exit.OK


def _reason(finding: Finding) -> str:
    return f"{finding.cell.verdict}: {finding.cell.detail}"
