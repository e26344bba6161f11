"""A passing and a failing environment, and the ways to bring the two closer together."""

import datetime
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from bugrepro.environments.planning.locks import Lock
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import Change
from bugrepro.search.blame import PYTHON, Blame, Units
from bugrepro.search.flips import next_between
from bugrepro.support.errors import TransientError, Untestable
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.bisect.swaps import changes_between, find_culprits, mixture
from bugrepro.workflows.upgrade.listed import Listed
from bugrepro.workflows.upgrade.moving import on_python, unmet, version_in, versions_between

_MOST_STEPS_TRIED = 20


@dataclass(frozen=True)
class Pair:
    listed: Listed
    trial: Trial
    passing: TrialResult
    failing: TrialResult

    @property
    def good(self) -> Lock:
        assert self.passing.lock
        return self.passing.lock

    @property
    def bad(self) -> Lock:
        assert self.failing.lock
        return self.failing.lock

    @functools.cached_property
    def changes(self) -> dict[str, Change]:
        return changes_between(self.listed.session, self.good, self.bad)

    @functools.cached_property
    def needs(self) -> list[tuple[str, str]]:
        """Pairs of units, of which the first, as one side has it, needs that side's second."""
        pairs: list[tuple[str, str]] = []
        for own, other in ((self.good, self.bad), (self.bad, self.good)):
            disregarded = {(name, each.name) for name, each in unmet(self.listed, own, own)}
            pairs += {(n, each.name) for n, each in unmet(self.listed, own, other)} - disregarded
            for name, version in own.versions.items() if own.python != other.python else ():
                if not self.listed.release(name, Version(version), other.python):
                    pairs.append((name, PYTHON))
        return sorted((self.unit(a), self.unit(b)) for a, b in pairs)

    def unit(self, package: str) -> str:
        return self.listed.session.engine.profiles.of(package).name

    def with_ties(self, units: Units) -> Units:
        tied = units.union(*(pair for pair in self.needs if units & {*pair}))
        return units if tied == units else self.with_ties(tied)

    def blame(self, likeliest: Sequence[str] = ()) -> Blame:
        sides, units = (self.passing, self.failing), list(map(self.unit, likeliest))
        return find_culprits(self.listed.session, self.trial, *sides, None, units, self.needs)[1]

    def leading(self, blame: Blame) -> list[str]:
        """Of culprits that cannot run apart, those that bring the others with them."""
        needed = {second for first, second in self.needs if first in blame.culprits}
        return sorted(blame.proven or blame.culprits - needed or blame.culprits)

    def mixed(
        self, base: Lock, other: Lock, units: Units, risk: Risk = Risk.CLAIM
    ) -> TrialResult | None:
        """The base with these units from the other. None if that cannot be installed."""
        lock = functools.partial(mixture, self.listed.session, base, other, units)
        return self._run(lock, f"swap of {', '.join(sorted(units))}", risk)

    def around(self, unit: str, blame: Blame) -> "Pair | None":
        """A pair that differs in this culprit, and in little else."""
        good, bad = self.good, self.bad
        alone, whole = frozenset([unit]), self.with_ties(blame.culprits)

        def tries() -> Iterator[Sequence[TrialResult | None]]:
            yield self.mixed(bad, good, alone), self.failing
            for units in (blame.culprits, whole):
                yield [self.mixed(good, bad, each) for each in (units - alone, units)]
            yield self.mixed(bad, good, self.with_ties(alone)), self.failing
            yield self.passing, self.mixed(good, bad, whole)

        return next(filter(None, (self._of(*each) for each in tries())), None)

    def in_between(self, units: Units) -> "Pair | None":
        """For units that cannot run apart: bisects the order in which their releases came out."""
        steps = list(self._history(units))
        ends = self.passing, self.mixed(self.good, self.bad, units)
        known = dict(zip((-1, len(steps)), ends, strict=True))
        low, high = known

        def run(at: int, risk: Risk) -> TrialResult | None:
            if at in (-1, len(steps)):
                return known[at]
            lock = functools.partial(on_python, self.listed, *steps[at], self.bad)
            return self._run(lock, f"step {at + 1} of {len(steps)} in between", risk)

        while len(known) < _MOST_STEPS_TRIED and (wanted := next_between(low, high, known)):
            known[wanted[0]] = found = run(at := wanted[0], Risk.PROBE)
            verdict = found and found.cell.verdict
            low = at if verdict is Verdict.PASSED else low
            high = at if verdict is Verdict.REPRODUCED else high
        return self._of(run(low, Risk.CLAIM), run(high, Risk.CLAIM))

    def _history(self, units: Units) -> Iterator[tuple[dict[str, str], str]]:
        """The versions and the Python after each step. Python moves only when it must."""
        listed, versions = self.listed, self.good.versions
        ends = [str(version_in(each, PYTHON)) for each in (self.good, self.bad)]
        moves = PYTHON in units and Version(ends[0]) < Version(ends[1])
        pythons = versions_between(listed, PYTHON, ends) if moves else [self.good.python]
        releases: list[tuple[datetime.datetime, str, Version]] = []
        for change in (self.changes[unit] for unit in (units & self.changes.keys()) - {PYTHON}):
            if change.before and change.after and change.package in versions:
                low, high = Version(change.before), Version(change.after)
                own = (r for r in listed.releases_of(change.package) if low < r.exact <= high)
                finals = (r for r in own if not r.exact.is_prerelease)
                releases += [
                    (when, change.package, r.exact) for r in finals if (when := r.uploaded())
                ]
        for _, name, version in sorted(releases):
            fitting = [each for each in pythons if listed.release(name, version, each)]
            if fitting and version > Version(versions[name]):
                while pythons[0] != fitting[0]:
                    yield versions, (pythons := pythons[1:])[0]
                yield (versions := versions | {name: str(version)}), pythons[0]
        yield from ((versions, each) for each in pythons[1:])

    def _of(self, passing: TrialResult | None, failing: TrialResult | None) -> "Pair | None":
        if not (passing and passing.cell.verdict is Verdict.PASSED):
            return None
        is_failing = failing and failing.cell.verdict is Verdict.REPRODUCED
        return replace(self, passing=passing, failing=failing) if failing and is_failing else None

    def _run(self, lock: Callable[[], Lock], name: str, risk: Risk) -> TrialResult | None:
        try:
            trial = replace(self.trial, lock=lock(), location=self.trial.location.at(swap=name))
        except TransientError:
            raise
        except Untestable:
            return None
        return self.listed.session.run_swaps([trial.at_risk(risk)])[0]
