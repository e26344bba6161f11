"""From two environments to the packages that matter, their releases, and the remedy."""

import functools
import re
from dataclasses import replace
from typing import Any

from bugrepro.environments.planning.locks import Lock
from bugrepro.results.model import Boundary, Cause, Remedy, Upgrade
from bugrepro.search.blame import Blame
from bugrepro.support.errors import NoAnswer
from bugrepro.support.scheduling import together
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.bisect.bisection import Bisection
from bugrepro.workflows.bisect.boundaries import Boundaries
from bugrepro.workflows.upgrade.ends import EndFinder
from bugrepro.workflows.upgrade.moving import MovingAxis, version_in, versions_between
from bugrepro.workflows.upgrade.pairs import Pair
from bugrepro.workflows.upgrade.remedies import later_fix, least_undone, remedy, undone

_MOST_CAUSES = 4  # each of which breaks it by itself
_MOST_BROKEN = 2  # packages, whose later releases are tried


class UpgradeSearch:
    """The session's results have all that it has found, so that it may be stopped at any time."""

    def __init__(self, finder: EndFinder, replay: str = "") -> None:
        self.finder, self.listed, self.session = finder, finder.listed, finder.session
        ends = finder.find()
        self.pair = Pair(self.listed, ends.trial, ends.good, ends.bad)
        searched = tuple(self.pair.changes.values())
        good, bad = map(str, self.listed.lists)
        name, symptom = ends.trial.case.name, ends.bad.cell.detail
        self.found = Upgrade(name, good, bad, ends.differences, searched, symptom)
        self._tell(notes=ends.notes, replay=replay)
        if not searched:
            raise NoAnswer("the same packages passed and failed, so the bug comes and goes.")

    def find_causes(self, *, explain: bool) -> None:
        """Raises NoAnswer unless each culprit, and its release, is confirmed."""
        pair = self.pair
        for _ in range(_MOST_CAUSES):
            close, blame = self._cause(pair)
            units = close.leading(blame)
            last_good = {u: self._find_release(close, u, blame, explain=explain) for u in units}
            rest = undone(pair, blame.culprits, last_good)
            if not (rest and rest.cell.verdict is Verdict.REPRODUCED):
                break
            pair = replace(pair, failing=rest)  # it has another cause
        if not (rest and rest.cell.verdict is Verdict.PASSED):
            if rest and rest.cell.verdict is not Verdict.UNTESTABLE:
                self._add(f"With only that taken back, it still fails: {rest.cell.detail}")
            rest = least_undone(self.pair, blame.culprits)
        if rest and rest.lock:
            self._add(remedy(self.listed, "undo", self._culprits[0], self.pair.bad, rest.lock))
        if any(each.blame != "confirmed" for each in self.session.results.boundaries or ()):
            raise NoAnswer("too few releases could be judged to confirm which one is to blame.")

    def find_later_fixes(self) -> None:
        """Of the culprits, and of the packages that they break."""
        culprits, bad = self._culprits, self.pair.bad
        users = (each for each in bad.packages if each.name in self.finder.imported)
        needs = ((each.name, self.listed.needs(each, bad.python)) for each in users)
        declaring = [name for name, own in needs if any(r.name in culprits for r in own)]
        broken = [name for name in self._in_the_traceback if name not in culprits] or declaring
        broken = [name for name in broken if name not in culprits][:_MOST_BROKEN]
        leading = {each.package for each in self.session.results.boundaries or ()}
        names = [name for name in (*culprits, *broken) if name in leading or name in broken]
        search = functools.partial(later_fix, self.pair, held=culprits)
        calls = [functools.partial(search, name) for name in names if name in bad.versions]
        for each in filter(None, together(calls)):
            self._add(each)

    @property
    def _culprits(self) -> list[str]:
        return [change.package for each in self.found.causes for change in each.changes]

    @functools.cached_property
    def _in_the_traceback(self) -> list[str]:
        """Its packages, from the innermost."""
        outcome, installed = self.pair.failing.outcome, self.pair.bad.versions.keys()
        failures = [outcome, *outcome.behind] if outcome else []
        files = (frame.installed_as or "" for each in failures for frame in reversed(each.frames))
        found = self.finder.packages_behind(re.split(r"[/.]", each)[0] for each in files)
        return [name for name in found if name in installed - {"pytest", "pluggy"}]

    def _tell(self, **facts: Any) -> None:
        self.session.results.upgrade = self.found = replace(self.found, **facts)

    def _add(self, found: Remedy | str) -> None:
        if isinstance(found, str):
            self._tell(dead_ends=(*self.found.dead_ends, found))
        else:
            self._tell(remedies=(*self.found.remedies, found))

    def _cause(self, pair: Pair) -> tuple[Pair, Blame]:
        """With the pair in which it was confirmed."""
        seen = [*self._in_the_traceback, *self.finder.imported]
        near = [each for each in pair.bad.packages if each.name in seen[:1]]
        used = (need.name for each in near for need in self.listed.needs(each, pair.bad.python))
        close, blame = pair, pair.blame([*seen, *used])
        self._tell(probes=self.found.probes + blame.swaps)
        is_tangled = not blame.confirmed or blame.proven != blame.culprits
        if is_tangled and (closer := pair.in_between(pair.with_ties(blame.culprits))):
            finer = closer.blame()
            if finer.confirmed and finer.culprits <= pair.changes.keys():
                close, blame = closer, finer
        changes = tuple(pair.changes[unit] for unit in sorted(blame.culprits))
        if not blame.confirmed:
            self._tell(suspects=changes)
            raise NoAnswer("too few mixtures of the two environments could be judged.")
        self.session.reporter.note(f"found the cause: {' and '.join(map(str, changes))}")
        self._tell(causes=(*self.found.causes, Cause(changes, blame.proven != blame.culprits)))
        return close, blame

    def _find_release(self, pair: Pair, unit: str, blame: Blame, *, explain: bool) -> Lock:
        """Adds the unit's boundary. Returns the passing environment next to that."""
        results, case = self.session.results, pair.trial.case
        if not (own := pair.around(unit, blame)):
            *confirmed, last = self.found.causes
            self._tell(causes=tuple(confirmed), suspects=last.changes)
            raise NoAnswer(f"run again, {unit} did not decide the verdict. Raise --repeat.")
        change, earlier = own.changes[unit], results.boundaries or []
        name = change.package
        good, bad = (version_in(each, name) for each in (own.good, own.bad))
        if not (good and bad and good != bad):
            found = Boundary(case.name, "package", name, "introduced", change.before, change.after)
            found = replace(found, blame="confirmed", culprits=(change,), package_to_blame=True)
            results.boundaries = [*earlier, replace(found, history=name)]
            return own.good
        versions = versions_between(self.listed, name, [good, bad])
        held = [pair.changes[each].package for each in blame.proven]
        axis = MovingAxis(self.session, case, self.listed, pair.trial, name, versions, own.bad)
        axis = replace(axis, passing=own.good, held=held)
        [first] = self.session.run_tasks([axis.task(axis.trial(bad))])
        results.axes = [*(results.axes or ()), axis.info()]
        try:
            search = Boundaries(bisection := Bisection(axis, versions.index(bad), first))
            bisection.visit_good(versions.index(good))
            search.search()
            search.exit_code()
            if explain:
                search.explain()
        finally:
            new = [each for each in results.boundaries or () if each not in earlier]
            results.boundaries = [*earlier, *new] or None
        edges = [edge.good for edge in search.edges if edge.good is not None]
        nearest = min(edges, key=lambda at: abs(at - bisection.start), default=None)
        return (nearest is not None and bisection.results[nearest].lock) or own.good
