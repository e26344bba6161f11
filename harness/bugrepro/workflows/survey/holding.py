"""Runs the releases of a pure-Python package beside the dependencies of one of them, the *base*.

Such a release is *held*, and costs only a layer. Its result speaks of the base's dependencies, so
the releases that decide an answer are checked in their *own* environments, those of their day.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from itertools import groupby, pairwise

from bugrepro.environments.planning.locks import Lock
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.support.scheduling import run_grouped
from bugrepro.support.steps import unreported
from bugrepro.symptoms.fingerprint import Level, alike
from bugrepro.symptoms.verdict import JUDGED, Verdict
from bugrepro.workflows.axes.releases import ReleaseAxis

# A further base takes an install and two checks, which fewer releases than this do not repay.
LEAST_SERVED = 3
_LOOKUPS_AT_ONCE = 8
Results = Mapping[int, TrialResult]
Agree = Callable[[TrialResult, TrialResult], bool]


class Holding:
    def __init__(self, axis: ReleaseAxis) -> None:
        self._axis, self._session = axis, axis.session
        self._bases: dict[int, TrialResult] = {}  # in the order in which they were found
        self._locks: dict[int, dict[int, Lock]] = {}  # for each base, of the releases that fit it
        self._base_of: dict[int, int] = {}  # where each release was held
        self._checked: set[int] = set()
        self._never_held: set[int] = set()

    def offer_base(self, at: int, own: TrialResult) -> None:
        """A release that works in its own environment may serve others."""
        if own.lock and own.cell.verdict is not Verdict.UNTESTABLE and at not in self._never_held:
            self._bases.setdefault(at, own)

    def exclude(self, at: int) -> None:
        self._checked.add(at)
        for fitting in self._locks.values():
            fitting.pop(at, None)

    def serves(self, untried: Collection[int]) -> list[int]:
        """Those of the positions that can be held. It looks into each new base."""
        wanted = {*untried} - self._never_held - self._checked
        for base in [each for each in self._bases if each not in self._locks]:
            unserved = wanted - self._served()
            fitting = self._fitting(base, sorted(p for p in unserved if self._may_reach(base, p)))
            is_worth_it = not self._locks or len(fitting) >= LEAST_SERVED
            self._locks[base] = fitting if is_worth_it else {}
        return self.waiting(wanted)

    def waiting(self, untried: Collection[int]) -> list[int]:
        """Those of the positions that a known base serves."""
        return sorted(({*untried} - self._never_held - self._checked) & self._served())

    def next_base(self, tried: Collection[int]) -> list[int]:
        """The middle of a gap that no base serves, as long as bases have been of use."""
        if not self._locks or len(list(self._locks.values())[-1]) < LEAST_SERVED:
            return []
        gaps = (range(low + 1, high) for low, high in pairwise(sorted(tried)))
        middles = (gap[len(gap) // 2] for gap in gaps if len(gap) > LEAST_SERVED)
        usable = (at for at in middles if at not in self._never_held)
        return [at for at in usable if self._axis.points[at].is_pure][:1]

    def held(self, at: int, trial: Trial) -> tuple[Trial, tuple[str, ...]] | None:
        """The trial on the base that serves it, and the packages of its layer."""
        base = next((each for each, fitting in self._locks.items() if at in fitting), None)
        if base is None or at in self._never_held:
            return None
        self._base_of[at], lock, own = base, self._locks[base][at], self._bases[base]
        assert own.lock
        replay = f"{trial.location.replay} --python {lock.python} --date {lock.date or 'today'}"
        location = replace(trial.location, held_from=own.cell.point, replay=replay)
        added = sorted(lock.versions.keys() - own.lock.versions.keys())
        layer = tuple(dict.fromkeys([self._axis.points[at].distribution, *added]))
        return replace(trial, lock=lock, location=location), layer

    def sides_to_check(self, results: Results, flips: Collection[tuple[int, int]]) -> list[int]:
        """Of the held releases, those on which the flips rest, and the first that widens each."""
        sides = {at for low, high in flips for at in self._doubtful_sides(results, low, high)}
        sides |= {low + 1 for low, _ in flips} & results.keys() - {high for _, high in flips}
        sides |= {len(self._axis.points) - 1} & results.keys()  # a fix rests on the newest too
        return sorted(at for at in sides - self._checked if results[at].cell.held_from)

    def others_to_check(
        self, results: Results, said: Mapping[int, Verdict], agree: Agree
    ) -> list[int]:
        """The ends of what was held, and of what is not as the user or the case has `said`."""
        held = [at for at in sorted(results) if results[at].cell.held_from]
        found: set[int] = set()
        for base in self._locks:
            served = [at for at in sorted(results) if self._base_of.get(at) == base]
            judged = [at for at in (*served, base) if _is_judged(results.get(at))]
            for end, outward in ((min(judged), -1), (max(judged), 1)) if judged else ():
                # A neighbour that did the same in its own environment is such a check.
                beyond = results.get(end + outward)
                is_own = _is_judged(beyond) and end + outward not in held
                if not (beyond and is_own and agree(results[end], beyond)):
                    found.add(end)

        def is_in_doubt(at: int) -> bool:
            verdict = results[at].cell.verdict
            return verdict not in JUDGED or said.get(at, verdict) is not verdict

        for stretch in self._stretches(results, filter(is_in_doubt, held)):
            found |= {stretch[0], stretch[-1]}
        return [at for at in held if at in found and at not in self._checked]

    def take_check(
        self,
        at: int,
        own: TrialResult,
        results: Results,
        flips: Collection[tuple[int, int]],
        agree: Agree,
    ) -> tuple[bool, list[int]]:
        """Whether `own` replaces the held result, and which other held results it outdates."""
        self._checked.add(at)
        held, base = results[at], self._base_of[at]
        partners = [other for pair in flips if at in pair for other in pair if other != at]
        if not _is_judged(held):
            if _behave_alike(held, own):
                return False, []
            failed = (p for p in sorted(results) if results[p].cell.held_from)
            stretches = self._stretches(results, (p for p in failed if not _is_judged(results[p])))
            others = [p for each in stretches if at in each for p in each if p not in self._checked]
            # The base does not reach this far. The release itself will serve those that are nearer.
            nearer = [p for p in self._locks[base] if abs(p - at) < abs(p - base) and p != at]
            failing = [
                p
                for p in nearer
                if p in results and results[p].cell.held_from and not _is_judged(results[p])
            ]
            others = sorted({*others, *failing} - self._checked)
            for other in {*others, *(p for p in nearer if p not in results)}:
                self._locks[self._base_of.get(other, base)].pop(other, None)
            return True, others
        if not _is_judged(own):
            # Then the next one inwards is checked, before the bug is said to reach that far.
            if held.cell.verdict is Verdict.REPRODUCED and not partners:
                return True, []
            self._session.remark(
                f"With its own dependencies, {own.cell.place} could not be judged: "
                f"{own.cell.detail}"
            )
            return False, []
        if agree(held, own):
            # The two sides of a flip should differ in as little as can be.
            return not any(self._home(other, results) == base for other in partners), []
        self._session.reporter.note(
            f"{own.cell.place} does otherwise with its own dependencies, so none are held"
        )
        side = range(base) if at < base else range(base + 1, len(self._axis.points))
        self._never_held.update(side)
        return True, [p for p in side if p != at and p in results and results[p].cell.held_from]

    def _doubtful_sides(self, results: Results, low: int, high: int) -> set[int]:
        base = self._home(low, results)
        if base != self._home(high, results):
            return {low, high}
        earlier, later = (results[at].cell for at in (low, high))
        # A fix with all else held needs no check: it cures the base's environment. But a package
        # that the base lacks is taken from the base's day, perhaps long before it was needed.
        adds_packages = earlier.packages.keys() - self._bases[base].cell.packages.keys()
        if earlier.verdict is not Verdict.PASSED and adds_packages:
            return {low}
        return {high} if later.verdict is not Verdict.PASSED else set()

    def _home(self, at: int, results: Results) -> int:
        """The position whose dependencies it ran with."""
        return self._base_of[at] if results[at].cell.held_from else at

    def _stretches(self, results: Results, positions: Iterable[int]) -> list[list[int]]:
        """Split wherever another result lies between two, or they behave unlike."""
        wanted, found = set(positions), list[list[int]]()
        for is_wanted, group in groupby(sorted(results), key=wanted.__contains__):
            for number, at in enumerate(group if is_wanted else ()):
                if not (number and _behave_alike(results[found[-1][-1]], results[at])):
                    found.append([])
                found[-1].append(at)
        return found

    def _may_reach(self, base: int, at: int) -> bool:
        """Where a base was too far off for a release, one beyond that base is no better."""
        tried = self._base_of.get(at, base)
        return not min(at, base) < tried < max(at, base)

    def _served(self) -> set[int]:
        return {at for fitting in list(self._locks.values()) for at in list(fitting)}

    def _fitting(self, base: int, positions: list[int]) -> dict[int, Lock]:
        axis, lock = self._axis, self._bases[base].lock
        assert lock
        locks = self._session.engine_for(axis.case).locks

        def beside(at: int) -> Lock | None:
            return locks.beside(lock, axis.history.spec, axis.points[at], unreported)

        pure = [at for at in positions if axis.points[at].is_pure and axis.points[base].is_pure]
        with self._session.reporter.task(f"finding the releases that fit {axis.case.name}'s base"):
            found = run_grouped(beside, pure, str, _LOOKUPS_AT_ONCE)
        return {at: lock for at, lock in zip(pure, found, strict=True) if lock}


def _is_judged(result: TrialResult | None) -> bool:
    return bool(result and result.cell.verdict in JUDGED)


def _behave_alike(one: TrialResult, other: TrialResult) -> bool:
    if (one.cell.verdict, one.reason) != (other.cell.verdict, other.reason):
        return False
    if one.cell.verdict in JUDGED or not (one.fingerprint and other.fingerprint):
        return True
    return alike(one.fingerprint, other.fingerprint, Level.SAME_BEHAVIOUR)
