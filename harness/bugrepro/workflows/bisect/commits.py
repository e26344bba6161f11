"""Carries each boundary between two releases on to its commit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import Boundary
from bugrepro.search.bisection import Edge
from bugrepro.support.errors import NoAnswer, OutOfTime, TransientError
from bugrepro.workflows.axes.commit_runner import CommitRunner
from bugrepro.workflows.bisect.bisection import Bisection
from bugrepro.workflows.bisect.commit_search import CommitSearch, EndsDoNotDiffer
from bugrepro.workflows.explain import suspected_files
from bugrepro.workflows.fixes.git import Clone, borrowed, commit_of_release


def tagged(clone: Clone, package: str, release: str) -> str:
    if commit := commit_of_release(clone.folder, package, release):
        return commit
    raise NoAnswer(f"The clone has no tag for {release}. Run `git fetch --tags` there.")


def add_commits(
    session: Session, bisection: Bisection, edges: Sequence[Edge], repository: Path
) -> None:
    """Each boundary between releases is followed by the one between commits."""
    family = session.engine.profiles.of
    listed = [edge for edge in edges if edge.closed or bisection.axis.case.knows_right]
    for edge, boundary in zip(listed, session.results.boundaries or (), strict=True):
        if edge.before is None or edge.after is None:
            continue
        package = family(str(boundary.package)).name
        if boundary.blame == "confirmed" and all(
            family(c.package).name != package for c in boundary.culprits
        ):
            found = [replace(boundary, note=f"No commit was sought: {package} is not to blame.")]
        else:
            found = [
                boundary,
                _commit_of(session, boundary, package, repository, *bisection.sides(edge)),
            ]
        session.results.boundaries = [
            each
            for old in session.results.boundaries or ()
            for each in (found if old is boundary else [old])
        ]


def _commit_of(
    session: Session,
    releases: Boundary,
    package: str,
    repository: Path,
    trials: Sequence[Trial],
    results: Sequence[TrialResult],
) -> Boundary:
    blank = Boundary(releases.case, "commit", releases.package, releases.kind, None, None)
    blank = replace(blank, history=releases.history, bad_side=releases.bad_side)
    locks = [each.lock for each in results if each.lock]
    try:
        with borrowed(repository) as clone:
            tags = [tagged(clone, package, str(each)) for each in (releases.before, releases.after)]
            builders = [CommitRunner(session, clone, package, trials[-1], lock) for lock in locks]
            files = [each.file for each in releases.code.functions] if releases.code else []
            files = files or suspected_files(session, releases, trials, results)
            return _search(_overlay_runners(builders, tags), builders, blank, tags, files)
    except EndsDoNotDiffer as seen:
        note = f"The two tags, built from source, do not differ as their releases do: {seen}"
        return replace(blank, note=note)
    except TransientError as error:
        return replace(blank, note=f"A fault stopped the search, so run it again: {error}")
    except OutOfTime:
        raise
    except NoAnswer as error:
        return replace(blank, note=str(error))


def _overlay_runners(
    builders: Sequence[CommitRunner], tags: Sequence[str]
) -> Iterator[CommitRunner]:
    for own, other in ((0, 1), (1, 0)):
        if runner := builders[own].over_release(tags[own]):
            runner.check_overlay_against(tags[other], builders[other])
            yield runner


def _search(
    overlay_runners: Iterator[CommitRunner],
    builders: Sequence[CommitRunner],
    blank: Boundary,
    tags: Sequence[str],
    files: Sequence[str],
) -> Boundary:
    """One environment serves all commits, and it must tell the two tags apart."""
    for runner in (each for some in (overlay_runners, builders[:-1]) for each in some):
        search = CommitSearch(runner, blank, *tags)
        try:
            return search.search(files)
        except EndsDoNotDiffer:
            search.forget([*search.results])
    return CommitSearch(builders[-1], blank, *tags).search(files)
