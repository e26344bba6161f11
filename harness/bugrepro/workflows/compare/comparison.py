"""Runs a script along an axis until each change in what it does lies between two neighbours."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from bugrepro.execution.engine import TrialResult
from bugrepro.results.model import Boundary
from bugrepro.search.changes import first_positions, next_positions, unlike_neighbours
from bugrepro.symptoms.fingerprint import Fingerprint, Level, alike, end_alike
from bugrepro.symptoms.observed import PRINTS_TOO_MUCH
from bugrepro.symptoms.outcome import Ending, Outcome
from bugrepro.symptoms.output.lines import unlike_lines
from bugrepro.symptoms.prints import RUNS_TO_SHOW_STEADY
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.axes.releases import ReleaseAxis

FIRST_RUNS = 2
# For a line that is seen to vary somewhere. A coin falls alike so often once in 2,048 times.
RUNS_FOR_A_NOISY_LINE = 12


class Comparison:
    """Positions count the points of the axis."""

    def __init__(self, axis: ReleaseAxis) -> None:
        self.axis, self.session = axis, axis.session
        self.results: dict[int, TrialResult] = {}
        self.behaviours: dict[int, Fingerprint] = {}
        self._runs: dict[int, int] = {}
        self._finished = False

    def search(self, named: Collection[int], *, sample: bool = True) -> None:
        """It begins with `named` and a sample, or with `named` and the newest."""
        runs = max(FIRST_RUNS, self.session.engine.runs(self.axis.case))
        branches = [self.axis.branch(point).branch for point in self.axis.points]
        first = first_positions(branches) if sample else [len(branches) - 1]
        wanted = dict.fromkeys(sorted({*first, *named}), runs)
        while wanted:
            self._visit(wanted)
            wanted = dict.fromkeys(next_positions(self.behaviours, self.results, self.alike), runs)
            wanted = wanted or dict.fromkeys(self._past_the_ends(), runs) or self._to_repeat()
        self._finished = True

    def alike(self, one: int, other: int) -> bool:
        return alike(self.behaviours[one], self.behaviours[other], Level.SAME_BEHAVIOUR)

    def groups(self) -> list[list[int]]:
        """The positions that were run, split at each change."""
        found: list[list[int]] = []
        for at in sorted(self.behaviours):
            if not found or not self.alike(found[-1][-1], at):
                found.append([])
            found[-1].append(at)
        return found

    def boundaries(self) -> Iterator[Boundary]:
        info, names = self.axis.info(), list(map(self.axis.name, self.axis.points))
        for low, high in unlike_neighbours(self.behaviours, self.alike):
            skipped = {
                at: self.results[at].cell for at in range(low + 1, high) if at in self.results
            }
            yield Boundary(
                *(info.case, info.kind, info.package, "changed", names[low], names[high]),
                skipped=tuple(names[at] for at in skipped),
                reasons={names[at]: f"{c.verdict}: {c.detail}" for at, c in skipped.items()},
                untried=high - low - 1 - len(skipped),
                history=info.history,
                partial=not self._finished,
            )

    def _visit(self, runs: dict[int, int]) -> None:
        trials = {
            at: replace(self.axis.trial(self.axis.points[at]), observes=True, runs=count)
            for at, count in runs.items()
        }
        by_name = {trial.blank.point: at for at, trial in trials.items()}

        def keep(result: TrialResult) -> None:
            at = by_name[result.cell.point]
            if earlier := self.results.get(at):
                self.session.results.cells.remove(earlier.cell)
            self.results[at], self._runs[at] = (result := _comparable(result)), runs[at]
            self.behaviours.pop(at, None)
            if result.observed and result.cell.verdict is not Verdict.UNTESTABLE:
                self.behaviours[at] = Fingerprint.of(*result.observed)
            self.session.record(result)

        tasks = [self.session.cell_task(trial.expecting(None)) for trial in trials.values()]
        self.session.run_tasks(tasks, keep)

    def _past_the_ends(self) -> list[int]:
        """Where an end could not be run, the range that is known reaches as near it as it can."""
        judged, tried, found = sorted(self.behaviours), sorted(self.results), []
        for low, high in itertools.pairwise(tried) if judged else ():
            if high - low > 1 and (high == judged[0] or low == judged[-1]):
                found.append((low + high) // 2)
        return found

    def _to_repeat(self) -> dict[int, int]:
        """A random value may be the same in a few runs, and then looks like a change."""
        noisy = {
            line.line
            for behaviour in self.behaviours.values()
            for line in behaviour.lines
            if line.varies or not line.always
        }
        ends_vary = any(len(each.endings) > 1 for each in self.behaviours.values())
        wanted: dict[int, int] = {}
        for pair in unlike_neighbours(self.behaviours, self.alike):
            one, other = (self.behaviours[at] for at in pair)
            lines = {x.line for lines in unlike_lines(one.lines, other.lines) for x in lines if x}
            is_sure = not (lines <= noisy if end_alike(one, other) else ends_vary)
            runs = RUNS_TO_SHOW_STEADY if is_sure else RUNS_FOR_A_NOISY_LINE
            for at in pair:
                if self._runs[at] < runs and not _hangs(self.behaviours[at].endings):
                    wanted[at] = max(runs, wanted.get(at, 0))
        return wanted


def _hangs(endings: Sequence[Outcome]) -> bool:
    return any(each.ending is Ending.TIMEOUT for each in endings)


def _comparable(result: TrialResult) -> TrialResult:
    outcomes = result.observed[0] if result.observed else ()
    if not any(each.observed and each.observed.too_long for each in outcomes):
        return result
    cell = replace(result.cell, verdict=Verdict.UNTESTABLE, detail=PRINTS_TOO_MUCH)
    return replace(result, cell=cell)
