"""A bisection whose --good or --bad is a commit, for a bug that no release has, or has lost."""

import contextlib
import datetime
import re
from dataclasses import replace

from packaging.version import InvalidVersion, Version

from bugrepro.cases.model import Case
from bugrepro.environments.planning.releases import Release
from bugrepro.execution.session import Session
from bugrepro.execution.trial import TrialResult
from bugrepro.results.model import Boundary, Change
from bugrepro.support.errors import Exit, NoAnswer, OutOfTime, Untestable, UsageError
from bugrepro.workflows.axes.commit_runner import CommitRunner
from bugrepro.workflows.axes.releases import ReleaseAxis, release_axes
from bugrepro.workflows.bisect.commit_search import CommitSearch, EndsDoNotDiffer
from bugrepro.workflows.bisect.commits import tagged
from bugrepro.workflows.explain import explain
from bugrepro.workflows.fixes.git import Clone, borrowed, commit_named, commit_of_release, precedes
from bugrepro.workflows.fixes.plain_git import git, output_of
from bugrepro.workflows.known_bad import run_known_bad
from bugrepro.workflows.options import BisectOptions
from bugrepro.workflows.watching import watch_of

_ARGUMENTS = ("history", "package", "repo", "bad", "good", "watch", "explain")


def names_a_commit(session: Session, case: Case, options: BisectOptions) -> bool:
    named = list(filter(None, (options.bad, options.good)))
    if not (options.repo and options.by == "release" and named):
        return False
    if any(map(_is_a_commit, named)):
        return True
    axis = release_axes(session, case, options.replace(bad=None))[0]
    for text in named:
        try:
            axis.find(text, "--bad")
        except UsageError:  # it may be a tag that has no release
            return not git(options.repo, "rev-parse", "--verify", f"{text}^{{commit}}").code
    return False


def bisect_commits(session: Session, case: Case, options: BisectOptions) -> Exit:
    assert options.repo
    if given := options.as_flags("releases", "only", "save", "nightly", "pre"):
        raise UsageError(f"{given[0]} does not go with a commit as --good or --bad. Leave it out.")
    if options.watch in ("time", "memory"):
        raise UsageError(f"--watch {options.watch} needs releases as --good and --bad. Name those.")
    axis = release_axes(session, case, options.replace(bad=None))[0]
    with borrowed(options.repo) as clone:
        ends = _Ends(axis, clone, options)
        trial = axis.trial(ends.release)
        builder = CommitRunner(session, clone, ends.package, trial, session.lock_of(trial))
        tag = commit_of_release(clone.folder, ends.package, str(ends.release.version))
        try:
            if overlay_runner := builder.over_release(tag):
                before = session.results.cells.copy()
                with contextlib.suppress(_NeedsBuilds):
                    return _search(overlay_runner, ends, options)
                session.results.cells = before
            return _search(builder, ends, options)
        except _NeedsBuilds as reason:
            raise NoAnswer(str(reason)) from None


class _NeedsBuilds(Exception):
    """The two ends did not behave as they were said to."""


class _Ends:
    """The commits that --good and --bad name, and the release in whose environment they run."""

    def __init__(self, axis: ReleaseAxis, clone: Clone, options: BisectOptions) -> None:
        self._axis, self._clone = axis, clone
        self.package = axis.session.engine.profiles.of(axis.history.package).name
        self.bad = self._commit(options.bad or str(axis.known_bad(None).version), "--bad")
        self.release = self._release_before(self.bad)
        self.good = self._commit(options.good or str(self.release.version), "--good")
        if self.good == self.bad:
            raise UsageError(f"--good and --bad are both {self.bad[:10]}. Name another --good.")
        is_fix = self._precedes(self.bad, self.good) or (
            not self._precedes(self.good, self.bad) and self._time(self.bad) < self._time(self.good)
        )
        self.kind = "fixed" if is_fix else "introduced"
        self.in_order = (self.bad, self.good) if is_fix else (self.good, self.bad)

    def _commit(self, text: str, flag: str) -> str:
        if _is_a_commit(text):
            return commit_named(self._clone.repository, text, flag)
        with contextlib.suppress(UsageError):
            return tagged(self._clone, self.package, str(self._axis.find(text, flag).version))
        return commit_named(self._clone.repository, text, flag)  # a tag with no release

    def _release_before(self, commit: str) -> Release:
        """The one whose environment serves all commits."""
        usable = [each for each in self._axis.published if each.files]
        finals = [each for each in usable if not each.version.is_prerelease] or usable
        if not finals:
            raise NoAnswer(f"the index has no {self.package} that can be installed on Linux.")
        for release in reversed(finals):
            tag = commit_of_release(self._clone.folder, self.package, str(release.version))
            if tag and self._precedes(tag, commit):
                # Later releases may be tagged on branches of their own.
                later = (
                    r for r in finals if r.version > release.version and self._is_out(r, commit)
                )
                return max(later, key=lambda each: each.version, default=release)
        return next((each for each in reversed(finals) if self._is_out(each, commit)), finals[0])

    def _is_out(self, release: Release, commit: str) -> bool:
        """Whether the release was on the index when the commit was made, and does not have it."""
        tag = commit_of_release(self._clone.folder, self.package, str(release.version))
        if tag and self._precedes(commit, tag):
            return False
        return bool((uploaded := release.uploaded()) and uploaded <= self._time(commit))

    def _precedes(self, one: str, other: str) -> bool:
        return precedes(self._clone.folder, one, other)

    def _time(self, commit: str) -> datetime.datetime:
        seconds = int(output_of(self._clone.folder, "log", "-1", "--format=%ct", commit))
        return datetime.datetime.fromtimestamp(seconds, datetime.UTC)


def _search(runner: CommitRunner, ends: _Ends, options: BisectOptions) -> Exit:
    session, history = runner.session, runner.trial.location.history
    case, first = _known_bad(runner, ends, options)
    runner.trial = replace(runner.trial, case=case, symptoms=case.symptoms)
    blank = Boundary(case.name, "commit", ends.package, ends.kind, None, None, history=history)
    if not case.knows_right:
        blank = replace(blank, kind="changed", bad_side="after" if blank.begins else "before")
    search = CommitSearch(runner, blank, *ends.in_order)
    search.keep(search.axis.position(ends.bad), first)
    try:
        found = search.search()
    except EndsDoNotDiffer as seen:
        raise _NeedsBuilds(
            f"{case.script} must pass on --good and show the bug on --bad, but {seen}. "
            "Give another --good."
        ) from None
    except Untestable as fault:
        raise NoAnswer(f"a fault stopped the search, so run it again: {fault}") from None
    session.results.cells = [search.results[at].cell for at in sorted(search.results)]
    again = session.replay("bisect", case, *options.as_flags(*_ARGUMENTS))
    session.results.axes = [replace(search.axis.info(), replay=again)]
    session.results.boundaries = [found]
    if options.explain and found.subject is not None:
        sides = [str(found.before), str(found.after)]
        blamed = replace(found, culprits=(Change(ends.package, found.before, found.after),))
        trials = [replace(runner.trial_of(each), rate=search.rate) for each in sides]
        results = [search.results[search.axis.position(each)] for each in sides]
        session.results.boundaries = [
            replace(found, code=explain(session, blamed, trials, results))
        ]
    return Exit.OK


def _known_bad(
    runner: CommitRunner, ends: _Ends, options: BisectOptions
) -> tuple[Case, TrialResult]:
    try:
        watch = watch_of(options, runner.trial_of(ends.good) if options.watch else None)
        return run_known_bad(runner.session, runner.trial_of(ends.bad), watch=watch)
    except OutOfTime:
        raise
    except (NoAnswer, Untestable) as reason:
        raise _NeedsBuilds(str(reason)) from None


def _is_a_commit(text: str) -> bool:
    try:
        Version(text)
    except InvalidVersion:
        return True
    return bool(re.fullmatch(r"[0-9a-fA-F]{7,64}", text))
