"""Drives a search over real cells, whether its positions are releases or days."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from bugrepro.cases.model import Verdict
from bugrepro.errors import NoAnswer
from bugrepro.history.search import (
    Answer,
    Edge,
    Point,
    backport_positions,
    edges,
    likely_positions,
    next_positions,
)
from bugrepro.lab import Finding, Trial
from bugrepro.running.odds import runs_to_trust
from bugrepro.session import Session

MAX_FAULTS = 6
MAX_RAISED_RUNS = 60
# How seldom a bad release may pass every run, once a bug is seen to be flaky.
MISS_CHANCE = 0.002
ANSWERS = {Verdict.REPRODUCED: Answer.BAD, Verdict.PASSED: Answer.GOOD}


@dataclass
class Hunt:
    session: Session
    trial: Callable[[int], Trial]
    size: int
    start: int  # the known-bad position
    runs: int
    points: Sequence[Point] = ()  # given where fixes may be backported
    findings: dict[int, Finding] = field(default_factory=dict)

    @property
    def known(self) -> dict[int, Answer]:
        found = self.findings.items()
        return {at: ANSWERS.get(finding.cell.verdict, Answer.UNKNOWN) for at, finding in found}

    def visit(self, positions: Sequence[int], runs: int | None = None) -> list[Finding]:
        """A position that is visited again keeps its earlier runs, and its one cell."""
        trials = [replace(self.trial(at), runs=runs or self.runs) for at in positions]
        running = [at for at in positions if at not in self.findings]
        likely = likely_positions(self.known, running, self.size, self.start, self.points)
        with self.session.lookahead.meanwhile(list(map(self.trial, likely))):
            # A search finds out; it is `matrix` that checks claims.
            found = self.session.examine([trial.expecting(None) for trial in trials])
        for at, finding in zip(positions, found, strict=True):
            if earlier := self.findings.get(at):
                self.session.results.cells.remove(earlier.cell)
            self.findings[at] = finding
        faults = [f.cell for f in self.findings.values() if f.cell.transient]
        if len(faults) >= MAX_FAULTS:
            raise NoAnswer(
                f"{len(faults)} cells failed with faults, the last with: {faults[-1].detail}"
            )
        return found

    def finish(self) -> list[Edge]:
        confirmed: set[tuple[int, int]] = set()
        while True:
            self._allow_for_flakiness()
            known = self.known
            if wanted := next_positions(known, self.size, self.start):
                self.visit(wanted)
                continue
            sides = {
                at for e in edges(known) if e.closed for at in (e.before, e.after) if at is not None
            }
            # Both sides are run again: one lucky pass must not place a boundary.
            if doubted := sorted(at for at in sides if (at, self.runs) not in confirmed):
                confirmed |= {(at, self.runs) for at in doubted}
                self.visit(doubted, max(2 * self.runs, 3))
            elif self.points and (wanted := backport_positions(known, self.points)):
                self.visit(wanted)
            elif found := edges(known):
                return found
            else:
                cell = self.findings[self.start].cell
                raise NoAnswer(f"run again, {cell.place} is {cell.verdict}: {cell.detail}")

    def beyond(self, at: int) -> Trial:
        """For swaps and commits, where a lucky pass misleads as it would at a boundary's side."""
        return replace(self.trial(at), runs=1 if self.runs == 1 else 2 * self.runs)

    @property
    def flaky(self) -> bool:
        return any(0 < f.cell.sightings < f.cell.runs for f in self.findings.values())

    def _allow_for_flakiness(self) -> None:
        bad = [f.cell for f in self.findings.values() if f.cell.sightings]
        seen, runs = sum(cell.sightings for cell in bad), sum(cell.runs for cell in bad)
        if seen == runs:
            return
        needed = runs_to_trust(seen, runs, miss=MISS_CHANCE)
        # A boundary's sides get twice the runs, so half of those needed will do.
        if (half := min(-(-needed // 2), MAX_RAISED_RUNS)) > self.runs:
            self.runs = half
            self.session.progress.note(
                f"the bug showed in only {seen} of {runs} runs, so each cell now gets {half}"
            )
