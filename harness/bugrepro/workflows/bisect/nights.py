"""What --nightly adds to a search of releases: the night of each boundary, and the newest build."""

import datetime
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bugrepro.environments.planning.releases import Release
from bugrepro.execution.trial import TrialResult
from bugrepro.results.model import Boundary
from bugrepro.support.errors import NoAnswer
from bugrepro.symptoms.odds import Rate
from bugrepro.symptoms.verdict import JUDGED, Verdict
from bugrepro.workflows.axes.nightlies import NIGHTLY, NightlyAxis, nightly_axis
from bugrepro.workflows.axes.releases import ReleaseAxis
from bugrepro.workflows.bisect.bisection import Bisection
from bugrepro.workflows.bisect.boundaries import Boundaries

# A release is cut from a branch that left the main line some time before, and a fix may reach the
# main line some time after. So a build that behaves as a release does is sought this far off.
_DAYS_AWAY = (0, 1, 2, 14, 45, 120, 300)
_LONGEST_GAP = datetime.timedelta(days=30)


def add_nights(releases: Boundaries) -> None:
    """Raises NoAnswer if a fault kept a build from being tested."""
    axis, session = releases.bisection.axis, releases.bisection.session
    assert isinstance(axis, ReleaseAxis)
    nights = _Nights(nightly_axis(axis), releases.bisection.rate)
    is_current = bool(nights.axis.since(axis.newest))
    for edge in releases.edges:
        if edge.before is None:
            continue
        before = axis.points[edge.before]
        if edge.after is not None:
            nights.narrow(before, axis.points[edge.after], begins=edge.introduced)
        elif is_current and axis.points[-1].version >= axis.newest.version:
            nights.seek_fix_after(before)
    if not is_current:
        session.remark(f"No nightly has come out since {axis.newest.version}.")
    elif not nights.has_tried_newest:
        cell = nights.newest().cell
        session.remark(f"On the newest nightly, {cell.point}: {cell.verdict}, {cell.detail}")
    if faults := [found.cell for found in nights.results.values() if found.cell.transient]:
        raise NoAnswer(f"a fault kept {faults[0].place} from being tested: {faults[0].detail}")


def with_commits(bisection: Bisection, boundary: Boundary) -> Boundary:
    """What each side was built from, where it says so, and else when it was uploaded."""
    axis, session = bisection.axis, bisection.session
    sides = [
        at for at, p in enumerate(axis.points) if axis.name(p) in (boundary.before, boundary.after)
    ]
    if boundary.axis != NIGHTLY or len(sides) < 2:
        return boundary
    commits = {}
    if probe := session.engine.profiles.of(str(boundary.package)).commit_probe:
        for at in sides:
            trial = bisection.trial(at)
            files = {trial.case.script: probe.encode()}
            case = replace(trial.case, files=files, on_disk=False, tests=None)
            trial = replace(
                trial, case=case, symptoms=(), keywords=None, rate=Rate(), observes=True
            )
            [found] = session.run_trials([trial], record=False)
            printed = found.observed[0][0].observed if found.observed else None
            last = printed.lines[-1].text if printed and printed.lines else ""
            if commit := re.search(r"(?:^|-g)([0-9a-f]{7,40})$", last):
                commits[axis.name(axis.points[at])] = commit[1]
    since, until = (axis.points[at].uploaded() for at in sides)
    span = f"--first-parent --since={since - datetime.timedelta(hours=6):%FT%H:%MZ}"
    span = "..".join(commits.values()) if len(commits) == 2 else f"{span} --until={until:%FT%H:%MZ}"
    note = f"{boundary.note} The commits of that night: git log {span}".strip()
    return replace(boundary, commits=commits, note=note)


class _Nights:
    def __init__(self, axis: NightlyAxis, rate: Rate) -> None:
        self.axis, self.session, self.rate = axis, axis.session, rate
        self.results: dict[Release, TrialResult] = {}
        self.has_tried_newest = False

    def narrow(self, before: Release, after: Release, *, begins: bool) -> None:
        """Finds the night of the boundary between two releases."""
        good, bad = Verdict.PASSED, Verdict.REPRODUCED
        earlier, later = (good, bad) if begins else (bad, good)
        late = self._build_with_verdict(after, later, 1)
        early = late and self._build_with_verdict(before, earlier, -1, late)
        if early and late:
            self._bisect(early, late, begins=begins)
            return
        unlike = before if late else after
        self.session.remark(
            f"The boundary between {before.version} and {after.version} was not narrowed to a "
            f"night: no nightly from around then was found that behaves as {unlike.version} does."
        )

    def seek_fix_after(self, newest_bad: Release) -> None:
        """For a bug that the newest release still has: whether a nightly has fixed it."""
        self.has_tried_newest, cell = True, self.newest().cell
        late = next(each for each, found in self.results.items() if found.cell is cell)
        if cell.verdict is Verdict.PASSED:
            if early := self._build_with_verdict(newest_bad, Verdict.REPRODUCED, -1, late):
                self._bisect(early, late, begins=False)
                return
            ending = ", but no nightly was found that has the bug, so no fix is claimed."
        else:
            ending = "." if cell.verdict is Verdict.REPRODUCED else f": {cell.detail}"
        if cell.verdict is Verdict.REPRODUCED and self.axis.case.knows_right:
            info, results = self.axis.info(), self.session.results
            still = Boundary(info.case, NIGHTLY, info.package, "fixed", cell.point, None)
            results.boundaries = [*(results.boundaries or ()), replace(still, history=info.history)]
        else:
            self.session.remark(f"On the newest nightly, {cell.point}: {cell.verdict}{ending}")

    def newest(self) -> TrialResult:
        """A single night's build may be broken."""
        tried = [self._run(self.axis.points[-1])]
        for build in self.axis.points[-2:-4:-1]:
            if tried[-1].cell.verdict is Verdict.UNTESTABLE:
                tried.append(self._run(build))
        return tried[-1] if tried[-1].cell.verdict in JUDGED else tried[0]

    def _build_with_verdict(
        self, release: Release, verdict: Verdict, direction: int, limit: Release | None = None
    ) -> Release | None:
        builds = self._builds_near(release, direction, limit)
        return next((each for each in builds if self._run(each).cell.verdict is verdict), None)

    def _builds_near(
        self, release: Release, direction: int, limit: Release | None
    ) -> Iterator[Release]:
        """Ever further from the release's upload: later for a direction of 1, earlier for -1."""
        points, uploaded = self.axis.points, release.uploaded()
        points = points[: points.index(limit)] if limit else points
        for days in _DAYS_AWAY if uploaded and points else ():
            assert uploaded
            time = uploaded + datetime.timedelta(days=direction * days)
            build = points[max(min(len(self.axis.until(time)), len(points)) - 1, 0)]
            # Old builds get deleted, and there may be none from around then.
            if direction < 0 or abs((build.uploaded() or time) - time) <= _LONGEST_GAP:
                yield build

    def _bisect(self, early: Release, late: Release, *, begins: bool) -> None:
        points: Sequence[Release] = self.axis.points
        window = list(points[points.index(early) : points.index(late) + 1])
        known = {at: self.results[each] for at, each in enumerate(window) if each in self.results}
        start = len(window) - 1 if begins else 0
        self.session.results.cells.remove(known[start].cell)  # the bisection records it again
        axis = replace(self.axis, chosen=window, is_window=True)
        bisection = Bisection(axis, start, known[start])
        bisection.results |= known
        bisection.rate_elsewhere = self.rate
        results = self.session.results
        earlier, found = results.boundaries or [], Boundaries(bisection)
        try:
            found.search()
            found.exit_code()
            results.boundaries = [with_commits(bisection, b) for b in results.boundaries or ()]
        finally:
            own = [each for each in results.boundaries or () if each not in earlier]
            results.boundaries = [*earlier, *own]
            self.results |= {window[at]: result for at, result in bisection.results.items()}

    def _run(self, build: Release) -> TrialResult:
        if build not in self.results:
            trial = replace(self.axis.trial(build), rate=self.rate)
            [self.results[build]] = self.session.run_trials([trial])
        return self.results[build]
