"""repro bisect: where a bug began and ended along an axis, and what is to blame."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from packaging.version import Version

from bugrepro.cases.histories import measured
from bugrepro.cases.model import Case, History
from bugrepro.execution.session import Session
from bugrepro.results.model import Cell, Results
from bugrepro.results.ranges import in_stretches, spans
from bugrepro.support import values
from bugrepro.support.cancellation import time_limit
from bugrepro.support.errors import Exit, NoAnswer, OutOfTime, UsageError
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.axes.base import Search
from bugrepro.workflows.axes.dates import date_search
from bugrepro.workflows.axes.nightlies import NightlyAxis
from bugrepro.workflows.axes.pythons import python_search
from bugrepro.workflows.axes.release_search import release_search
from bugrepro.workflows.axes.releases import ReleaseAxis
from bugrepro.workflows.bisect.bisection import Bisection
from bugrepro.workflows.bisect.boundaries import Boundaries
from bugrepro.workflows.bisect.nights import add_nights, with_commits
from bugrepro.workflows.fixes.git import check_repository
from bugrepro.workflows.known_bad import find_known_bad
from bugrepro.workflows.options import BisectOptions
from bugrepro.workflows.survey.survey import newest_meanwhile
from bugrepro.workflows.watching import watch_of, without_declared

# What --by chooses from.
_AXES: dict[str, Callable[[Session, Case, BisectOptions], Search[Any]]] = {
    "release": release_search,
    "date": date_search,
    "python": python_search,
}
_RESUMES = "Run it again, and it resumes."


def bisect(session: Session, options: BisectOptions) -> Results:
    [case] = options.cases(one=True, over_releases=True)
    if _names_environments(options):
        from bugrepro.workflows.upgrade.workflow import bisect_environments  # slow to load

        return bisect_environments(session, case, options)
    if options.save and case.lone:
        raise UsageError(f"--save: {case.path} is a lone script. `repro new` makes a case of it.")
    if options.repo:
        check_repository(options.repo)
    session.add_case(case := without_declared(session, case, options))
    if options.repo:
        from bugrepro.workflows.bisect import between_commits  # slow to load

        with time_limit(options.budget, since=options.started):
            if between_commits.names_a_commit(session, case, options):
                return session.finish(between_commits.bisect_commits(session, case, options))
    found = None
    try:
        with time_limit(options.budget, since=options.started):
            search = _AXES[options.by](session, case, options)
            watch = watch_of(options, search.good_trial)
            hold = options.holds and not isinstance(search.axis, NightlyAxis)
            is_newest = search.bad == search.axis.points[-1]
            with newest_meanwhile(search.axis, hold=hold and not (watch or is_newest)):
                axis, bad, first = find_known_bad(search.axis, search.bad, watch)
                # Each release of a saved history is a claim, which a fork cannot make.
                start, fork = axis.points.index(bad), not options.save
                bisection = Bisection(axis, start, first, hold=hold, fork=fork)
                _search(search, found := Boundaries(bisection), options)
    except OutOfTime as stop:
        if found:
            found.exit_code()
        if options.save:
            session.remark("--save wrote nothing, because the search is not complete.")
        is_measured = case.is_measured or options.watch in ("time", "memory")
        advice = "Give it a larger --budget: timings are not stored." if is_measured else _RESUMES
        # An interval with a known point on each side is an answer. Anything less is none.
        if not any(each.before and each.after for each in session.results.boundaries or ()):
            raise OutOfTime(f"{stop} before any boundary was found. {advice}") from None
        session.remark(f"The search stopped because {stop}. {advice}")
        return session.finish(Exit.OK, complete=False)
    code = found.exit_code()
    if isinstance(axis := found.bisection.axis, ReleaseAxis):
        axis.check_listing_is_current()
        if options.save and code is Exit.OK:
            _save(axis, found.bisection)
    return session.finish(code)


def _names_environments(options: BisectOptions) -> bool:
    """With --repo, a name that is no file is a branch."""
    given = list(filter(None, (options.good, options.bad)))
    files = [each for each in given if os.path.exists(each) and not os.path.isdir(each)]
    return len(files) == 2 or (not options.repo and any(map(values.names_a_file, given)))


def _search(search: Search[Any], found: Boundaries, options: BisectOptions) -> None:
    bisection = found.bisection
    axis, session = bisection.axis, bisection.session
    good = None if search.good is None else axis.points.index(search.good)
    if good is not None:
        cell = bisection.visit_good(good).cell
        if search.needs_good:
            _check_passes(cell)
        elif cell.verdict is not Verdict.PASSED:
            session.remark(f"--good {options.good} is {cell.verdict}, so it was not relied on.")
    try:
        found.search()
        if options.explain:
            found.explain()
        if options.repo:
            from bugrepro.workflows.bisect.commits import add_commits  # slow to load

            add_commits(session, bisection, found.edges, options.repo)
        if isinstance(axis, NightlyAxis):
            own = session.results.boundaries or ()
            session.results.boundaries = [with_commits(bisection, each) for each in own] or None
        elif options.nightly:
            add_nights(found)
    finally:
        results, tried = session.results, sorted(bisection.results)
        further = [cell for cell in results.cells if cell.axis != axis.info().kind]
        runs = ((bisection.results[at].cell, bisection.results[at].fingerprint) for at in tried)
        results.cells = [*in_stretches(runs), *further]
        again = session.replay("bisect", axis.case, *search.arguments, *axis.flags)
        results.axes = [info := replace(axis.info(), replay=again, open_ends=found.open_ends)]
        if found.edges and isinstance(axis, ReleaseAxis) and not axis.is_of_nightlies:
            results.axes = [
                replace(info, not_run=tuple(found.names[at] for at in bisection.untried))
            ]
            versions = [release.version for release in axis.points]
            results.ranges = spans(axis.case.name, axis.history, versions, _verdicts(bisection))
    if good is not None and search.needs_good and not results.boundaries:
        _check_passes(bisection.results[good].cell)  # it passed by luck at first


def _check_passes(cell: Cell) -> None:
    if cell.verdict is not Verdict.PASSED:
        raise NoAnswer(
            f"{cell.case} does not pass as of {cell.point}: {cell.verdict}, {cell.detail}. "
            f"Give a --good {cell.axis} on which it does."
        )


def _verdicts(bisection: Bisection) -> dict[Version, Verdict]:
    return {Version(each.cell.point): each.cell.verdict for each in bisection.results.values()}


def _save(axis: ReleaseAxis, bisection: Bisection) -> None:
    from bugrepro.cases.saving import save_history  # slow to load

    published, searched = ([r.version for r in some] for some in (axis.published, axis.points))
    old = axis.earlier_history or _new_history(axis)
    history = measured(old, published, _verdicts(bisection), searched)
    # With fewer runs, `matrix` would take a lucky pass for a fix.
    repeat = Risk.CLAIM.runs_without_the_bug(bisection.rate) if bisection.rate.is_flaky else 1
    save_history(axis.case, history, repeat)
    ending = f", with repeat = {repeat}." if repeat > axis.case.repeat else "."
    axis.session.remark(f"Saved the history '{history.name}' in {axis.case.source}{ending}")


def _new_history(axis: ReleaseAxis) -> History:
    """Flags changed the environments, so what an earlier history claims must stay beside it."""
    own = axis.history
    taken = {each.name for each in axis.case.histories if each.affected is not None}
    names = (own.name, *(f"{own.name}-{number}" for number in range(2, len(taken) + 2)))
    name = next(name for name in names if name not in taken)
    return replace(own, name=name, releases="", affected=None, unjudged=())
