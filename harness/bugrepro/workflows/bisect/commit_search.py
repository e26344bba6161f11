"""Finds the commit at which a verdict flips: along the main line, and then into a merged branch."""

import contextlib
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from bugrepro.execution.trial import TrialResult
from bugrepro.results.model import Boundary, Cell
from bugrepro.search.flips import next_between
from bugrepro.support.errors import NoAnswer, TransientError
from bugrepro.symptoms.odds import Rate, Risk
from bugrepro.symptoms.verdict import JUDGED, Verdict
from bugrepro.workflows.axes.commit_runner import CommitRunner
from bugrepro.workflows.axes.commits import CommitAxis
from bugrepro.workflows.fixes.git import pull_request_of
from bugrepro.workflows.survey import Survey

MAX_COMMITS = 100


class EndsDoNotDiffer(NoAnswer):
    pass


class _OlderThanTheSearch(NoAnswer):
    pass


@dataclass(frozen=True)
class _Span:
    """The flip lies after `before`, up to `after`."""

    before: str
    after: str
    wanted: Sequence[str] = ()  # to run next; none, once it is as narrow as it gets
    skipped: Sequence[str] = ()  # in between, and could not be judged
    others: Sequence[str] = ()  # on which it also rests
    choices: int = 0


class CommitSearch(Survey):
    """As in git, commits are "old" up to the boundary, and "new" from there on."""

    axis: CommitAxis

    def __init__(self, runner: CommitRunner, blank: Boundary, old: str, new: str) -> None:
        axis = CommitAxis(runner.session, runner.trial.case, runner, old, new)
        super().__init__(axis, hold=False)
        self._blank, self._likely = blank, set[str]()
        self._new_verdict = Verdict.REPRODUCED if blank.begins else Verdict.PASSED

    def search(self, files: Sequence[str] = ()) -> Boundary:
        """The commits that touch one of these installed files are tried first."""
        self._likely = self.axis.touching(files)
        self.run()
        span = self._span(self.axis.old, self.axis.new)
        found = replace(self._blank, before=span.before, after=span.after)
        if span.skipped:
            reasons = {c: f"{self._cell(c).verdict}: {self._cell(c).detail}" for c in span.skipped}
            return replace(found, skipped=tuple(span.skipped), reasons=reasons)
        unbuilt = self._check_by_building([span.before, span.after])
        subject = self.axis.subject(span.after)
        return replace(
            found,
            blame="confirmed",
            note=f"{span.after} {subject}{unbuilt}",
            subject=subject,
            pull_request=pull_request_of(self.axis.runner.clone.folder, span.after, self.axis.new),
        )

    def result_of(self, commit: str) -> TrialResult | None:
        return self.results.get(self.axis.position(commit))

    def first_spans(self) -> list[range]:
        """The axis grows by the commits from which side branches began."""
        return [range(sys.maxsize)]

    def choose(self) -> list[int]:
        ends = [self.axis.old, self.axis.new]
        # The releases have shown that the ends differ, if an overlay gives their very files.
        if not self.axis.runner.overlay_is_exact and (untried := self._untried(ends)):
            return list(map(self.axis.position, untried))
        if [self._is_new(each) for each in ends] != [False, True]:
            if untried := self._untried(ends):
                return list(map(self.axis.position, untried))
            cells = {each: self._cell(each) for each in ends}
            raise EndsDoNotDiffer(
                "; ".join(f"{c[:10]} is {cell.verdict}: {cell.detail}" for c, cell in cells.items())
            )
        if (span := self._span(*ends)).wanted and len(self.results) > MAX_COMMITS:
            raise NoAnswer(f"{MAX_COMMITS} commits were tried, and too few could be judged.")
        if span.choices:
            steps = math.ceil(math.log2(span.choices)) or 1
            left = f"about {steps} step{'s' * (steps > 1)} left, among {span.choices} commits"
            self.session.reporter.note(left)
        return list(map(self.axis.position, span.wanted))

    def deciding(self, wanted: Sequence[int]) -> list[int]:
        """One lucky pass must not name a commit, nor one failed run leave an interval."""
        if wanted:
            return []
        span = self._span(self.axis.old, self.axis.new)
        return list(map(self.axis.position, (span.before, span.after, *span.skipped, *span.others)))

    def rate_for_claim(self, at: int) -> Rate:
        """Of the commit where the bug was rarest, since its rate may change along the way."""
        seen = (self.rate_elsewhere, *(each.rate for each in self.results.values()))
        rates = (each for each in seen if each.is_flaky)
        return min(rates, key=lambda rate: rate.sightings / rate.runs, default=self.rate)

    def prepare(self, result: TrialResult) -> TrialResult:
        if (cell := result.cell).transient:
            self.session.record(result)
            raise TransientError(f"{cell.point[:10]} could not be tested: {cell.detail}")
        return result

    def _span(self, old: str, new: str) -> _Span:
        """`old` and `new` are known to be so."""
        line = self.axis.line(old, new)
        if untried := self._untried(line[:1] if line[0] != old else []):
            return _Span(old, new, untried)
        known = {n: is_new for n, c in enumerate(line) if (is_new := self._is_new(c)) is not None}
        known = {0: False} | known
        flips = ((low, high) for low, high in pairwise(known) if known[high] and not known[low])
        if not (flip := next(flips, None)):
            raise _OlderThanTheSearch(
                f"{new[:10]} does as {line[0][:10]}, which is older than the search."
            )
        (low, high), tried = flip, [n for n, commit in enumerate(line) if self.result_of(commit)]
        likely = [n for n in range(low + 1, high + 1) if line[n] in self._likely]
        wanted = [line[n] for n in next_between(low, high, tried, likely)]
        span = _Span(line[low], line[high], wanted or self._untried([line[low], line[high]]))
        if span.wanted:
            return replace(span, choices=len(likely) or high - low)
        if self._is_new(span.before) is None:  # the commit from which the line starts
            return replace(span, before=old, skipped=line[:high])
        return replace(span, skipped=line[low + 1 : high]) if high - low > 1 else self._into(span)

    def _into(self, span: _Span) -> _Span:
        """A merge is to blame only if none of the branches that it brings is."""
        others = [each for each in self.axis.parents(span.after) if each != span.before]
        if untried := self._untried(others):
            return replace(span, wanted=untried)
        for tip in filter(self._is_new, others):
            with contextlib.suppress(_OlderThanTheSearch):  # then the branch was always so
                return self._span(span.before, tip)
        skipped = [each for each in others if self._is_new(each) is None]
        return replace(span, skipped=skipped, others=others)

    def _is_new(self, commit: str) -> bool | None:
        """None if that is not known. An end that was not run is taken to be as it was said."""
        if not (result := self.result_of(commit)):
            return {self.axis.old: False, self.axis.new: True}.get(commit)
        verdict = result.cell.verdict
        return verdict is self._new_verdict if verdict in JUDGED else None

    def _untried(self, commits: Sequence[str]) -> list[str]:
        return [each for each in commits if not self.result_of(each)]

    def _cell(self, commit: str) -> Cell:
        return self.results[self.axis.position(commit)].cell

    def _check_by_building(self, sides: Sequence[str]) -> str:
        """Returns a remark if they do not build. Raises EndsDoNotDiffer if they do otherwise."""
        runner = self.axis.runner
        if not runner.may_differ_when_built(sides, (self.axis.old, self.axis.new)):
            return ""
        for commit in sides:
            self.session.reporter.note(f"building {commit[:10]}, to confirm the answer")
            with self.session.reporter.task(f"{runner.package} {commit[:10]}") as say:
                trial = self.trial(self.axis.position(commit)).at_risk(Risk.CLAIM)
                cell = runner.run_built(trial, say).cell
            if cell.transient:
                raise TransientError(f"{commit[:10]} could not be built: {cell.detail}")
            if cell.verdict is Verdict.UNTESTABLE:
                return ". It was laid over a release, since a build of it could not be tested."
            if cell.verdict is not self._cell(commit).verdict:
                raise EndsDoNotDiffer(f"built, {commit[:10]} is {cell.verdict}: {cell.detail}")
        return ""
