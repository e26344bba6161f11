"""Which releases a bisection searches, and where it starts."""

from dataclasses import replace

from bugrepro.cases.model import Case
from bugrepro.environments.planning.releases import Release
from bugrepro.execution.session import Session
from bugrepro.support.errors import UsageError
from bugrepro.workflows.axes.base import Search
from bugrepro.workflows.axes.nightlies import NightlyAxis, names_a_nightly, nightly_axis
from bugrepro.workflows.axes.releases import ReleaseAxis, release_axes
from bugrepro.workflows.options import BisectOptions

_ARGUMENTS = (
    *("history", "package", "bad", "good", "releases", "only", "repo", "pre", "watch", "nightly"),
    "explain",
)


def release_search(session: Session, case: Case, options: BisectOptions) -> Search[Release]:
    axis = release_axes(session, case, options)[0]
    if options.nightly:
        nightlies = nightly_axis(axis)
        if names_a_nightly(axis, options.bad):
            return _nightly_search(axis, nightlies, options)
    bad = axis.known_bad(options.bad)
    good = axis.find(options.good, "--good") if options.good else None
    if good == bad:
        raise UsageError(f"--good: {options.good} is the known-bad release. Name another.")
    named = [bad, good] if good else [bad]
    axis = axis.including(named, widen=not options.releases)
    both = sorted({*axis.points, *named}, key=axis.order)
    sides = {"introduced": both[: both.index(bad) + 1], "fixed": both[both.index(bad) :]}
    chosen = sides.get(options.only or "", both)
    if good and good not in chosen:
        raise UsageError(
            f"--good {options.good} is on the side that --only {options.only} does not search."
        )
    searched = replace(axis, chosen=chosen, only=options.only)
    package = None if options.history else axis.history.package
    again = options.replace(package=package, bad=str(bad.version))
    return Search(searched, bad, good, again.as_flags(*_ARGUMENTS))


def _nightly_search(
    releases: ReleaseAxis, axis: NightlyAxis, options: BisectOptions
) -> Search[Release]:
    """For a bug that no release has yet."""
    if given := options.as_flags("releases", "only", "repo", "save"):
        raise UsageError(f"{given[0]} does not go with a nightly as --bad. Leave it out.")
    bad, arguments = axis.find(str(options.bad), "--bad"), options.as_flags(*_ARGUMENTS)
    if not options.good or names_a_nightly(releases, options.good):
        return Search(
            axis, bad, axis.find(options.good, "--good") if options.good else None, arguments
        )
    good = releases.find(options.good, "--good")
    of_its_day = [each for each in axis.until(good.uploaded())[-1:] if each != bad]
    return Search(
        axis, bad, next(iter(of_its_day), None), arguments, named_good=releases.trial(good)
    )
