"""From two environments to the packages that matter, their releases, and the remedy."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from packaging.version import Version

from bugrepro.environments.planning.locks import Lock
from bugrepro.execution.trial import TrialResult
from bugrepro.results.model import Boundary, Change, Remedy, Upgrade
from bugrepro.search.blame import PYTHON, Blame, Units
from bugrepro.support.errors import (
    NoAnswer,
    TransientError,
    Untestable,
)
from bugrepro.support.scheduling import together
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.bisect.bisection import Bisection
from bugrepro.workflows.bisect.boundaries import Boundaries
from bugrepro.workflows.bisect.swaps import changes_between, find_culprits, mixture
from bugrepro.workflows.upgrade.ends import EndFinder
from bugrepro.workflows.upgrade.moving import MovingAxis, unmet, version_in, versions_between
from bugrepro.workflows.upgrade.remedies import later_fix, remedy

_MOST_CAUSES = 4  # each of which breaks it by itself
_MOST_BROKEN = 2  # packages, whose later releases are tried


class UpgradeSearch:
    """The session's results have all that it has found, so that it may be stopped at any time."""

    def __init__(self, finder: EndFinder, replay: str = "") -> None:
        self.finder, self.listed, self.session = finder, finder.listed, finder.session
        self.ends = ends = finder.find()
        assert ends.good.lock and ends.bad.lock
        self.good, self.bad = ends.good.lock, ends.bad.lock
        searched = tuple(changes_between(self.session, self.good, self.bad).values())
        good, bad = map(str, self.listed.lists)
        name, symptom = ends.trial.case.name, ends.bad.cell.detail
        self.found = Upgrade(name, good, bad, ends.differences, searched, symptom)
        self._tell(notes=ends.notes, replay=replay)
        self._nearest_good: dict[str, Lock] = {}  # by the unit in which it differs
        if not searched:
            raise NoAnswer(
                "the same packages passed and failed, so the bug does not show every time."
            )

    def find_causes(self, *, explain: bool) -> None:
        """Raises NoAnswer unless each culprit is confirmed."""
        failing: TrialResult | None = self.ends.bad
        while failing and len(self.found.culprits) < _MOST_CAUSES:
            blame = self._culprits(failing)
            for unit in self._leading(blame):
                self._find_release(unit, blame, failing, explain=explain)
            undone = self._undone(blame, failing)
            failing = undone if undone.cell.verdict is Verdict.REPRODUCED else None
        if undone.cell.verdict is Verdict.PASSED and undone.lock:
            first = self.found.culprits[0][0].package
            self._add(remedy(self.listed, "undo", first, self.bad, undone.lock))
        else:
            self._add(
                f"Taking that back does not mend {self.found.bad}, which is then "
                f"{undone.cell.verdict}: {undone.cell.detail}"
            )

    def find_later_fixes(self) -> None:
        """Of the culprits, and of the packages that they break."""
        culprits = [each.package for some in self.found.culprits for each in some]
        users = (each for each in self.bad.packages if each.name in self.finder.imported)
        needs = ((each.name, self.listed.needs(each, self.bad.python)) for each in users)
        declaring = [name for name, own in needs if any(r.name in culprits for r in own)]
        broken = [name for name in self._in_the_traceback if name not in culprits] or declaring
        broken = [name for name in broken if name not in culprits][:_MOST_BROKEN]
        leading = {each.package for each in self.session.results.boundaries or ()}
        names = [name for name in (*culprits, *broken) if name in leading or name in broken]
        search = functools.partial(later_fix, self.listed, self.ends, held=culprits)
        calls = [functools.partial(search, name) for name in names if name in self.bad.versions]
        for each in together(calls):
            self._add(each)

    def _tell(self, **facts: Any) -> None:
        self.session.results.upgrade = self.found = replace(self.found, **facts)

    def _add(self, found: Remedy | str) -> None:
        if isinstance(found, str):
            self._tell(dead_ends=(*self.found.dead_ends, found))
        else:
            self._tell(remedies=(*self.found.remedies, found))

    def _unit(self, package: str) -> str:
        return self.session.engine.profiles.of(package).name

    @functools.cached_property
    def _in_the_traceback(self) -> list[str]:
        """Its packages, from the innermost."""
        outcome = self.ends.bad.outcome
        failures = [outcome, *outcome.behind] if outcome else []
        files = (frame.installed_as or "" for each in failures for frame in reversed(each.frames))
        found = self.finder.packages_behind(re.split(r"[/.]", each)[0] for each in files)
        return [name for name in found if name in self.bad.versions.keys() - {"pytest", "pluggy"}]

    @functools.cached_property
    def _needs(self) -> list[tuple[str, str]]:
        """Pairs of units, of which the first, as one side has it, needs that side's second."""
        pairs: list[tuple[str, str]] = []
        for own, other in ((self.good, self.bad), (self.bad, self.good)):
            disregarded = {(name, each.name) for name, each in unmet(self.listed, own, own)}
            pairs += {(n, each.name) for n, each in unmet(self.listed, own, other)} - disregarded
            for name, version in own.versions.items() if own.python != other.python else ():
                if not self.listed.release(name, Version(version), other.python):
                    pairs.append((name, PYTHON))
        return sorted((self._unit(a), self._unit(b)) for a, b in pairs)

    def _with_ties(self, units: Units) -> Units:
        tied = units.union(*(pair for pair in self._needs if units & {*pair}))
        return units if tied == units else self._with_ties(tied)

    def _culprits(self, failing: TrialResult) -> Blame:
        seen = [*self._in_the_traceback, *self.finder.imported]
        near = [each for each in self.bad.packages if each.name in seen[:1]]
        used = (need.name for each in near for need in self.listed.needs(each, self.bad.python))
        likeliest = list(map(self._unit, (*seen, *used)))
        culprits, blame = find_culprits(
            self.session, self.ends.trial, self.ends.good, failing, None, likeliest, self._needs
        )
        self._tell(probes=self.found.probes + blame.swaps)
        if not blame.confirmed:
            self._tell(suspects=culprits)
            raise NoAnswer("too few mixtures of the two environments could be judged.")
        self.session.reporter.note(f"found the cause: {' and '.join(map(str, culprits))}")
        self._tell(culprits=(*self.found.culprits, culprits))
        return blame

    def _leading(self, blame: Blame) -> list[str]:
        """Of culprits that cannot run apart, those that bring the others with them."""
        needed = {second for first, second in self._needs if first in blame.culprits}
        return sorted(blame.proven or blame.culprits - needed or blame.culprits)

    def _run(self, base: Lock, other: Lock, units: Units) -> TrialResult | None:
        """The base with these units from the other. None if that cannot be installed."""
        try:
            return self._claim(mixture(self.session, base, other, units), ", ".join(sorted(units)))
        except TransientError:
            raise
        except Untestable:
            return None

    def _claim(self, lock: Lock, swapped: str) -> TrialResult:
        location = self.ends.trial.location.at(swap=f"swap of {swapped}")
        trial = replace(self.ends.trial, lock=lock, location=location, risk=Risk.CLAIM)
        return self.session.run_swaps([trial])[0]

    def _pairs(
        self, unit: str, blame: Blame, bad: TrialResult
    ) -> Iterator[Sequence[TrialResult | None]]:
        """A passing and a failing environment that differ in this unit, and in little else."""
        assert bad.lock
        alone, whole = frozenset([unit]), self._with_ties(blame.culprits)
        yield self._run(bad.lock, self.good, alone), bad
        for units in (blame.culprits, whole):
            yield [self._run(self.good, bad.lock, each) for each in (units - alone, units)]
        yield self._run(bad.lock, self.good, self._with_ties(alone)), bad
        yield self.ends.good, self._run(self.good, bad.lock, whole)

    def _find_release(
        self, unit: str, blame: Blame, failing: TrialResult, *, explain: bool
    ) -> None:
        wanted, results = [Verdict.PASSED, Verdict.REPRODUCED], self.session.results
        pairs = (
            p
            for p in self._pairs(unit, blame, failing)
            if [r and r.cell.verdict for r in p] == wanted
        )
        good, bad = (each and each.lock for each in next(pairs, (None, None)))
        if not (good and bad):
            *confirmed, last = self.found.culprits
            self._tell(culprits=tuple(confirmed), suspects=last)
            raise NoAnswer(f"run again, {unit} did not decide the verdict. Raise --repeat.")
        change, earlier = changes_between(self.session, good, bad)[unit], results.boundaries or []
        ends = [version_in(each, change.package) for each in (good, bad)]
        if not (ends[0] and ends[1] and ends[0] != ends[1]):
            results.boundaries = [*earlier, self._whole_package(change)]
            return
        versions = versions_between(self.listed, change.package, [ends[0], ends[1]])
        held = [
            each.package
            for each in self.found.culprits[-1]
            if self._unit(each.package) in blame.proven
        ]
        case, trial = self.ends.trial.case, self.ends.trial
        axis = MovingAxis(
            self.session, case, self.listed, trial, change.package, versions, bad, good, held
        )
        [first] = self.session.run_tasks([axis.task(axis.trial(ends[1]))])
        results.axes = [*(results.axes or ()), axis.info()]
        try:
            search = Boundaries(bisection := Bisection(axis, versions.index(ends[1]), first))
            bisection.visit_good(versions.index(ends[0]))
            search.search()
            search.exit_code()
            if explain:
                search.explain()
        finally:
            own = [each for each in results.boundaries or () if each not in earlier]
            results.boundaries = [*earlier, *own] or None
        edges = [edge.good for edge in search.edges if edge.good is not None]
        nearest = min(edges, key=lambda at: abs(at - bisection.start))
        if bad == failing.lock and (lock := bisection.results[nearest].lock):
            self._nearest_good[unit] = lock

    def _whole_package(self, change: Change) -> Boundary:
        names = (self.found.case, "package", change.package, "introduced")
        found = Boundary(*names, change.before, change.after, culprits=(change,))
        return replace(found, blame="confirmed", history=change.package, package_to_blame=True)

    def _undone(self, blame: Blame, failing: TrialResult) -> TrialResult:
        """The bad environment with as little as possible taken back."""
        assert failing.lock

        def tries() -> Iterator[TrialResult | None]:
            assert failing.lock
            units = sorted(blame.culprits, key=lambda unit: (unit == PYTHON, unit))
            for unit in units:
                nearest = self._nearest_good.pop(unit, None)
                if nearest and len(changes_between(self.session, failing.lock, nearest)) == 1:
                    yield self._claim(nearest, unit)
                yield self._run(failing.lock, self.good, frozenset([unit]))
            yield self._run(failing.lock, self.good, blame.culprits)
            yield self._run(failing.lock, self.good, self._with_ties(blame.culprits))

        seen = []
        for each in filter(None, tries()):
            if each.cell.verdict is Verdict.PASSED:
                return each
            seen.append(each)
        # With the same symptom there is another cause, which is then searched for.
        again = [each for each in seen if each.cell.verdict is Verdict.REPRODUCED]
        if not seen:
            raise NoAnswer(f"{self.found.bad} cannot be installed with the culprits taken back.")
        return (again or seen)[-1]
