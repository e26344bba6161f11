"""Turns what a bisection knows into boundaries, and finds what is to blame for each."""

import threading
from dataclasses import replace

from bugrepro.results.model import Boundary
from bugrepro.results.text.boundaries import few, headline
from bugrepro.results.text.code import code_headline
from bugrepro.results.text.rows import what_was_seen
from bugrepro.search.bisection import Edge, edges
from bugrepro.search.blame import PYTHON
from bugrepro.support.errors import Exit, NoAnswer, TransientError
from bugrepro.symptoms.odds import TRUSTED_MISS_CHANCE, Risk
from bugrepro.symptoms.symptom import Observation
from bugrepro.workflows.bisect.bisection import Bisection
from bugrepro.workflows.bisect.swaps import find_culprits, rebuilt_for_python
from bugrepro.workflows.known_bad import unproven

_WITH_PYTHON = "The cause may be in a wheel that is built for each Python, and so changed with it:"


class Boundaries:
    """Keeps the session's boundaries up to date while a bisection goes on."""

    def __init__(self, bisection: Bisection) -> None:
        self.bisection, self.case = bisection, bisection.axis.case
        self.edges: list[Edge] = []  # one for each of the boundaries and the open ends
        self.open_ends: tuple[Boundary, ...] = ()
        info = bisection.axis.info()
        self.blank = Boundary(
            info.case, info.kind, info.package, "", None, None, history=info.history
        )
        self.names = list(map(bisection.axis.name, bisection.axis.points))
        self._blamed: dict[Edge, Boundary] = {}
        self.faults: list[str] = []
        self._mixed_builds = ""
        self._updating = threading.Lock()

    def search(self) -> None:
        try:
            self.bisection.finish(self._blame, self._update)
        finally:
            self._update()

    def explain(self) -> None:
        """Adds the code to each boundary that is settled, and is more than a guess."""
        from bugrepro.workflows.explain import explain  # slow to load

        bisection, session = self.bisection, self.bisection.session
        for edge in filter(self._blamed.__contains__, list(self.edges)):
            boundary = self._boundary(edge)
            if (
                not boundary
                or boundary.partial
                or (boundary.miss_chance or 0) > TRUSTED_MISS_CHANCE
            ):
                continue
            try:
                code = explain(session, boundary, *bisection.sides(edge))
            except TransientError as fault:
                self.faults.append(f"a swap of code from being tested ({fault})")
                continue
            self._blamed[edge] = replace(self._blamed[edge], code=code)
            self._update()
            session.reporter.note(code_headline(code))

    def exit_code(self) -> Exit:
        """Raises NoAnswer where what was found cannot be relied on."""
        boundaries = self.bisection.session.results.boundaries or []
        cells = [result.cell for result in self.bisection.results.values()]
        faults = [f"{cell.place} from being tested" for cell in cells if cell.transient]
        if faults := faults + self.faults:
            raise NoAnswer(
                f"the search is unfinished: a fault kept {faults[0]}. Run it again, and it resumes."
            )
        if refusal := unproven(self.case, cells):
            raise refusal
        if self._mixed_builds:
            raise NoAnswer(self._mixed_builds)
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
            listed = [b for edge, b in kept.items() if edge.closed or self.case.knows_right]
            self.open_ends = tuple(each for each in kept.values() if each not in listed)
            self.bisection.session.results.boundaries = listed or None

    def _boundary(self, edge: Edge) -> Boundary | None:
        bisection, names = self.bisection, self.names
        between = edge.between(bisection.size)
        cells = {names[at]: bisection.results[at].cell for at in between if at in bisection.results}
        reasons = {name: f"{cell.verdict}: {what_was_seen(cell)}" for name, cell in cells.items()}
        settled, chance = bisection.is_settled(edge), bisection.miss_chance(edge)
        backport = bisection.backport_before(edge)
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
            backport=None if backport is None else names[backport],
        )
        if not self.case.knows_right:
            found = replace(
                found, kind="changed", bad_side="after" if edge.introduced else "before"
            )
        if edge.closed and any(isinstance(each, Observation) for each in self.case.symptoms):
            sides = (bisection.results[at].cell for at in edge.sides)
            found = replace(found, seen={cell.point: cell.detail for cell in sides})
        if (chance or 0) > TRUSTED_MISS_CHANCE:
            found = replace(found, blame="unconfirmed")
        return bisection.axis.amend(edge, found, bisection.results)

    def _blame(self, edge: Edge) -> None:
        """Finds the culprits of a settled edge, by swapping packages between its two sides."""
        bisection, session = self.bisection, self.bisection.session
        assert edge.before is not None and edge.after is not None
        sides = bisection.results[edge.before], bisection.results[edge.after]
        seen = " and ".join(f"{side.cell.place} is {side.cell.verdict}" for side in sides)
        session.reporter.note(f"found a boundary: {seen}")
        package, family = self.blank.package, session.engine.profiles.of
        old, new = (side.lock for side in sides)
        assert old and new
        if mixed := (old.cpu_builds ^ new.cpu_builds) & old.versions.keys() & new.versions.keys():
            self._mixed_builds = note = (
                f"{min(mixed)} is a build for CPUs on one side only, and that may be the whole "
                "difference. Run it again with REPRO_CPU_INDEX=none."
            )
            self._blamed[edge] = replace(self.blank, note=note)
            return
        try:
            # One lucky pass must not place the blame.
            trial = bisection.trial(edge.after).at_risk(Risk.CLAIM)
            culprits, found = find_culprits(session, trial, *sides, package)
        except TransientError as fault:
            self.faults.append(f"blame from being tested ({fault})")
            self._blamed[edge] = replace(self.blank, note=f"A swap failed: {fault}")
            return
        own = any(family(each.package) == family(package or "") for each in culprits)
        rebuilt = rebuilt_for_python(old, new) if PYTHON in found.culprits else []
        self._blamed[edge] = replace(
            self.blank,
            note=f"{_WITH_PYTHON} {few(rebuilt)}." if rebuilt else "",
            culprits=culprits,
            blame="confirmed" if found.confirmed else "unconfirmed",
            package_to_blame=own if found.confirmed and package else None,
            inseparable=found.inseparable,
        )
        self._update()
        if boundary := self._boundary(edge):
            session.reporter.note(headline(boundary))
