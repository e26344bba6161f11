"""How every bisect begins and ends: the known-bad run, and the boundaries with their blame."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from bugrepro.cases.model import Case
from bugrepro.execution.engine import TrialResult
from bugrepro.execution.session import Session
from bugrepro.results.model import AxisInfo, Boundary, Results
from bugrepro.results.text.boundaries import TRUSTED_MISS_CHANCE, headline
from bugrepro.search.bisection import Edge, edges
from bugrepro.support.cancellation import cancellable, stoppable
from bugrepro.support.errors import Exit, NoAnswer, OutOfTime, TransientError
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.bisect.bisection import Bisection
from bugrepro.workflows.bisect.swaps import find_culprits
from bugrepro.workflows.known_bad import not_reproduced, unproven


@contextlib.contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Stops whatever is running when time is up, and raises OutOfTime."""
    if seconds is None:
        yield
        return
    try:
        with cancellable() as block, stoppable(block.cancel, after=seconds) as expired:
            yield
    except KeyboardInterrupt:
        if not expired.is_set():
            raise
        raise OutOfTime(f"the budget of {seconds:g} s ran out") from None


def confirm_known_bad(bisection: Bisection, case: Case) -> Case:
    [result] = bisection.visit([bisection.start])
    if result.cell.verdict is not Verdict.REPRODUCED:
        raise not_reproduced(result, case)
    return bisection.session.learnt(case, result)


@dataclass
class Boundaries:
    """Keeps the session's boundaries up to date while a bisection goes on."""

    bisection: Bisection
    case: Case
    names: Sequence[str]
    blank: Boundary
    # Adds what only the axis knows. None drops a boundary that was not asked for.
    amend: Callable[[Edge, Boundary], Boundary | None]
    edges: list[Edge] = field(default_factory=list)  # one for each of the boundaries
    _blamed: dict[Edge, Boundary] = field(default_factory=dict)
    _faults: list[str] = field(default_factory=list)
    _updating: threading.Lock = field(default_factory=threading.Lock)

    def search(self) -> None:
        try:
            self.bisection.finish(self._blame, self._update)
        finally:
            self._update()

    def record(self, axis: AxisInfo) -> None:
        results, found = self.bisection.session.results, self.bisection.results
        cells = [found[at].cell for at in sorted(found)]
        results.cells = [*cells, *(cell for cell in results.cells if cell.commit)]
        results.axes = [axis]

    def exit_code(self) -> Exit:
        """Raises NoAnswer where what was found cannot be relied on."""
        boundaries = self.bisection.session.results.boundaries or []
        cells = [result.cell for result in self.bisection.results.values()]
        faults = [f"{cell.place} from being tested" for cell in cells if cell.transient]
        if faults := faults + self._faults:
            raise NoAnswer(
                f"the search is unfinished: a fault kept {faults[0]}. Run it again, and it resumes."
            )
        if refusal := unproven(self.case, cells):
            raise refusal
        if any((boundary.miss_chance or 0) > TRUSTED_MISS_CHANCE for boundary in boundaries):
            raise NoAnswer("the bug is too rare for these runs to place it. Raise --repeat.")
        unplaced = any(b.axis == "commit" and not b.after for b in boundaries)
        return Exit.NO_ANSWER if unplaced else Exit.OK

    def _update(self) -> None:
        with self._updating:
            found = {edge: self._boundary(edge) for edge in edges(self.bisection.known)}
            cells = [result.cell for result in list(self.bisection.results.values())]
            kept = {} if unproven(self.case, cells) else {e: b for e, b in found.items() if b}
            self.edges = list(kept)
            self.bisection.session.results.boundaries = list(kept.values()) or None

    def _boundary(self, edge: Edge) -> Boundary | None:
        bisection, names = self.bisection, self.names
        between = edge.between(bisection.size)
        reasons = {
            names[at]: _reason(bisection.results[at]) for at in between if at in bisection.results
        }
        settled, chance = bisection.is_settled(edge), bisection.miss_chance(edge)
        found = replace(
            self._blamed.get(edge, self.blank),
            kind="introduced" if edge.introduced else "fixed",
            before=None if edge.before is None else names[edge.before],
            after=None if edge.after is None else names[edge.after],
            skipped=tuple(reasons),
            reasons=reasons,
            untried=len(between) - len(reasons),
            partial=not settled or (edge.closed and edge not in self._blamed),
            miss_chance=chance and round(chance, 4),
        )
        if (chance or 0) > TRUSTED_MISS_CHANCE:
            found = replace(found, blame="unconfirmed")
        return self.amend(edge, found)

    def _blame(self, edge: Edge) -> None:
        bisection, session = self.bisection, self.bisection.session
        assert edge.before is not None and edge.after is not None
        sides = bisection.results[edge.before], bisection.results[edge.after]
        seen = " and ".join(f"{side.cell.place} is {side.cell.verdict}" for side in sides)
        session.reporter.note(f"found a boundary: {seen}")
        package, family = self.blank.package, session.engine.profiles.of
        try:
            culprits, confirmed = find_culprits(
                session, bisection.beyond(edge.after), *sides, package
            )
        except TransientError as fault:
            self._faults.append(f"blame from being tested ({fault})")
            self._blamed[edge] = replace(self.blank, note=f"A swap failed: {fault}")
            return
        own = any(family(each.package) == family(package or "") for each in culprits)
        self._blamed[edge] = replace(
            self.blank,
            culprits=culprits,
            blame="confirmed" if confirmed else "unconfirmed",
            package_to_blame=own if confirmed and package else None,
        )
        self._update()
        if boundary := self._boundary(edge):
            session.reporter.note(headline(boundary))


def _reason(result: TrialResult) -> str:
    return f"{result.cell.verdict}: {result.cell.detail}"


def within_budget(session: Session, stop: OutOfTime) -> Results:
    """An interval with a known release on each side is an answer. Anything less is none."""
    if not any(b.before and b.after for b in session.results.boundaries or ()):
        raise OutOfTime(f"{stop} before any boundary was found. Run it again, and it resumes.")
    session.remark(f"The search stopped because {stop}. Run it again, and it resumes.")
    return session.finish(Exit.OK, complete=False)
