"""repro compare: what a script prints or raises on each range of releases."""

import datetime
from collections.abc import Sequence
from dataclasses import replace

from bugrepro.cases.variants import variants_of
from bugrepro.environments.planning.releases import Release
from bugrepro.execution.session import Session
from bugrepro.results.model import Results
from bugrepro.support.cancellation import time_limit
from bugrepro.support.errors import Exit, NoAnswer, OutOfTime, UsageError
from bugrepro.workflows.axes.nightlies import nightly_axis
from bugrepro.workflows.axes.releases import ReleaseAxis, release_axes
from bugrepro.workflows.compare.behaviours import behaviours_of
from bugrepro.workflows.compare.comparison import Comparison
from bugrepro.workflows.options import CompareOptions

# Without --releases, it goes back so far from the newest release, or from one that is named.
DEFAULT_SPAN = datetime.timedelta(days=3 * 365)
BEFORE_A_NAMED_ONE = datetime.timedelta(days=365)
_ARGUMENTS = ("history", "package", "bad", "good", "releases", "pre", "nightly", "vary")


def compare(session: Session, options: CompareOptions) -> Results:
    [case] = options.cases(one=True, over_releases=True)
    session.add_case(case)
    # Time and memory are no behaviour, and would keep all else from running meanwhile.
    case = replace(case, symptoms=()) if case.is_measured else case
    with time_limit(options.budget, since=options.started):
        axis, named = chosen_axis(release_axes(session, case, options)[0], options)
    comparisons = [
        Comparison(axis.varied(each), hold=options.holds) for each in variants_of(options.vary)
    ]
    replay = session.replay("compare", case, *options.as_flags(*_ARGUMENTS))
    complete = True
    try:
        with time_limit(options.budget, since=options.started):
            for comparison in comparisons:
                comparison.search([axis.points.index(release) for release in named])
    except OutOfTime as stop:
        if not any(each.behaviours for each in comparisons):
            raise
        session.remark(f"It stopped because {stop}. Run it again, and it resumes.")
        complete = False
    finally:
        keep_findings(session, comparisons, replay)
    cells = session.results.cells
    if faults := [cell for cell in cells if cell.transient]:
        raise NoAnswer(f"a fault kept {faults[0].place} from being run: {faults[0].detail}")
    if not session.results.behaviours:
        raise NoAnswer(f"no release could be run. On {cells[-1].place}: {cells[-1].detail}")
    axis.check_listing_is_current()
    return session.finish(Exit.OK, complete=complete)


def keep_findings(session: Session, comparisons: Sequence[Comparison], replay: str) -> None:
    results = session.results
    results.behaviours = behaviours_of(comparisons) or None
    results.boundaries = [b for each in comparisons for b in each.boundaries()] or None
    cells = (each.results[at].cell for each in comparisons for at in sorted(each.results))
    # A cell's own command is `repro matrix`, which refuses a script that has no symptom.
    results.cells = [cell if cell.symptoms else replace(cell, replay=replay) for cell in cells]
    results.axes = [replace(each.axis.info(), replay=replay) for each in comparisons]


def chosen_axis(axis: ReleaseAxis, options: CompareOptions) -> tuple[ReleaseAxis, list[Release]]:
    """The releases to compare, and those of them that the user or the case names."""
    given = (("--bad", options.bad), ("--good", options.good))
    named = [axis.find(text, flag) for flag, text in given if text]
    if not named and not options.releases and (reported := axis.reported()):
        named = [reported]
    axis = axis.including(named, widen=not options.releases)
    points = [each for each in axis.points if each.files]
    if not axis.bounds and (days := [day for each in points if (day := each.uploaded())]):
        starts = (day - BEFORE_A_NAMED_ONE for each in named if (day := each.uploaded()))
        since = min([max(days) - DEFAULT_SPAN, *starts])
        recent = (at for at, each in enumerate(points) if (each.uploaded() or since) >= since)
        points = points[next(recent) :]
    points = sorted({*points, *named}, key=axis.order)
    if not points:
        raise UsageError(
            f"no release of {axis.history.package} with a wheel matches '{axis.bounds}'. "
            "Widen it, or add --pre."
        )
    if options.nightly:
        named.append(points[-1])
        points += nightly_axis(axis).since(axis.newest)
    return replace(axis, chosen=points), named
