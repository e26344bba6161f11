"""What mends the bad environment. Each remedy was run."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from packaging.version import Version

from bugrepro.environments.planning.locks import Lock
from bugrepro.execution.trial import TrialResult
from bugrepro.results.model import Remedy
from bugrepro.search.blame import MAX_SWAPS, PYTHON, Units
from bugrepro.search.flips import next_after
from bugrepro.search.smallest import smallest
from bugrepro.support.errors import TransientError
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.bisect.swaps import changes_between
from bugrepro.workflows.upgrade.listed import Listed, without_marker
from bugrepro.workflows.upgrade.moving import MovingAxis, unmet
from bugrepro.workflows.upgrade.pairs import Pair

_MOST_PROBES = 10  # of one package's later releases


def undone(pair: Pair, culprits: Units, last_good: Mapping[str, Lock]) -> TrialResult | None:
    """The bad environment with the culprits taken back, as little as will do.

    If it never passes, a result with the same symptom is preferred: that has another cause.
    """
    units = sorted(last_good, key=lambda unit: (unit == PYTHON, unit))
    tries = [(lock, frozenset([u])) for u in units for lock in (last_good[u], pair.good)]
    for whole in (culprits, pair.with_ties(culprits)):
        tries += [(last_good[units[0]], whole), (pair.good, whole)]
    seen = []
    for each in filter(None, (pair.mixed(pair.bad, *each) for each in tries)):
        if each.cell.verdict is Verdict.PASSED:
            return each
        seen.append(each)
    again = [each for each in seen if each.cell.verdict is Verdict.REPRODUCED]
    return next(reversed(again or seen), None)


def least_undone(pair: Pair, culprits: Units) -> TrialResult | None:
    """For a bad environment that then fails in another way: all that it takes to pass."""
    asked = itertools.count()

    def passes(units: Sequence[str], risk: Risk = Risk.PROBE) -> TrialResult | None:
        if risk is Risk.PROBE and next(asked) >= MAX_SWAPS:
            return None
        found = pair.mixed(pair.bad, pair.good, culprits.union(units), risk)
        return found if found and found.cell.verdict is Verdict.PASSED else None

    others = sorted(pair.changes.keys() - culprits)
    return passes(smallest(others, lambda some: [bool(passes(each)) for each in some]), Risk.CLAIM)


def remedy(listed: Listed, kind: str, package: str, bad: Lock, mended: Lock) -> Remedy:
    found = changes_between(listed.session, bad, mended).values()
    changes = [each for each in found if each.before != each.after]
    changed = {each.package for each in changes}
    others = [each for each in listed.others_in_bad(bad) if each.name not in changed]
    whole = replace(mended, packages=(*mended.packages, *others))
    conflicts = (
        f"{name} {whole.versions[name]} asks for {without_marker(each)}"
        for name, each in unmet(listed, whole, whole)
        if changed & {name, each.name}
    )
    return Remedy(kind, package, tuple(changes), tuple(conflicts))


def later_fix(pair: Pair, package: str, held: Collection[str]) -> Remedy | str:
    """The earliest later release that was seen to pass, or else a sentence that says why none."""
    bad, listed, session = pair.bad, pair.listed, pair.listed.session
    own = Version(Version(bad.versions[package]).public)
    finals = [r for r in listed.releases_of(package) if not (r.exact.is_prerelease or r.yanked)]
    later = [each for each in finals if Version(each.exact.public) > own]
    versions = list(dict.fromkeys(r.exact.public for r in later if r.files_for(bad.python)))
    on_it = (
        f" for Python {bad.python}" if later[-1:] and not later[-1].files_for(bad.python) else ""
    )
    if not versions:
        return f"There is no later release of {package}{on_it}." if later else ""
    axis = MovingAxis(session, pair.trial.case, listed, pair.trial, package, versions, bad)
    axis, results = replace(axis, held=held), dict[int, TrialResult]()

    def run(at: int, risk: Risk = Risk.PROBE) -> Verdict:
        [results[at]] = session.run_tasks([axis.task(axis.trial(versions[at]).at_risk(risk))])
        session.reporter.finished(cell := results[at].cell)
        if cell.transient:
            raise TransientError(cell.detail)
        return cell.verdict

    def having(verdict: Verdict) -> list[int]:
        return [at for at in results if results[at].cell.verdict is verdict]

    if run(len(versions) - 1) is Verdict.REPRODUCED:
        return f"The newest {package}{on_it}, {versions[-1]}, does not mend it."
    while len(results) < _MOST_PROBES:
        high = min(having(Verdict.PASSED), default=len(versions))
        low = max((at for at in having(Verdict.REPRODUCED) if at < high), default=-1)
        if not (wanted := next_after(-1, low, high, results)):
            break
        run(wanted[0])
    for at in sorted(having(Verdict.PASSED)):
        if run(at, Risk.CLAIM) is Verdict.PASSED and (mended := results[at].lock):
            return remedy(listed, "upgrade", package, bad, mended)
    tried = ", ".join(versions[at] for at in sorted(results))
    return f"It passes with none of the later releases of {package} that were tried: {tried}."
