"""Finds the commit at which a verdict flips, with git's own bisect."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from bugrepro.execution.engine import TrialResult
from bugrepro.results.model import Boundary, Cell
from bugrepro.support.errors import NoAnswer, TransientError
from bugrepro.symptoms.odds import runs_to_trust
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.bisect.bisection import MAX_RAISED_RUNS, MISS_CHANCE
from bugrepro.workflows.bisect.commit_runner import CommitRunner
from bugrepro.workflows.fixes.git import pull_request_of
from bugrepro.workflows.fixes.plain_git import git, output_of

MAX_COMMITS = 100


class EndsDoNotDiffer(NoAnswer):
    pass


class CommitSearch:
    """In git's words, commits are "old" up to the boundary and "new" from there on."""

    def __init__(self, runner: CommitRunner, blank: Boundary, old: str, new: str) -> None:
        self.runner, self._blank, self._old, self._new = runner, blank, old, new
        self._session, self._clone = runner.session, runner.clone.folder
        self.results: dict[str, TrialResult] = {}
        self._checked: dict[str, int] = {}  # the runs of a commit's second test

    def run(self, files: Sequence[str] = ()) -> Boundary:
        """The commits that touch one of these installed files are tried first."""
        self._check_history()
        # The releases have shown that the ends differ, if an overlay gives their very files.
        if not self.runner.overlay_is_exact:
            self._check_ends_differ()
        self._try_likely(files)
        self._check_ends_differ()
        stuck = None
        while True:
            last_old, first, suspects = self._bisect()
            parents = [] if suspects else self._git("rev-parse", f"{first}^@").split()
            # One lucky pass must not name a commit, nor one failed build leave an interval.
            if self._test_again([*(parents or [last_old]), first, *suspects]):
                self._check_ends_differ()
            elif all(self._git_term(parent) != "new" for parent in parents):
                break
            elif (first, len(self.results)) == stuck:
                raise NoAnswer(f"{first[:10]} does as its parent, which is older than the search.")
            else:
                stuck = first, len(self.results)  # git had only inferred that parent's verdict
        found = replace(self._blank, after=first)
        if suspects := suspects or [
            parent for parent in parents if self._git_term(parent) == "skip"
        ]:
            reasons = {c: f"{self._cell(c).verdict}: {self._cell(c).detail}" for c in suspects}
            return replace(found, before=last_old, skipped=tuple(suspects), reasons=reasons)
        before = parents[0] if parents else last_old
        unbuilt = self._check_by_building([before, first])
        subject = self._git("log", "-1", "--format=%s", first)
        return replace(
            found,
            before=before,
            blame="confirmed",
            note=f"{first} {subject}{unbuilt}",
            subject=subject,
            pull_request=pull_request_of(self._clone, first, self._new),
        )

    def keep(self, commit: str, result: TrialResult) -> None:
        """A commit that is tested again keeps its one cell, and any sighting of the bug."""
        if earlier := self.results.get(commit):
            before, now = earlier.cell, result.cell
            self._session.results.cells.remove(before)
            result = earlier if before.sightings and not now.sightings else result
            runs, sightings = before.runs + now.runs, before.sightings + now.sightings
            result = replace(result, cell=replace(result.cell, runs=runs, sightings=sightings))
        self.results[commit] = result
        self._session.record(result)

    def forget(self) -> None:
        """Takes this search's cells out of the results, so that another can be tried."""
        for result in self.results.values():
            self._session.results.cells.remove(result.cell)

    def _check_history(self) -> None:
        is_shallow = self._git("rev-parse", "--is-shallow-repository") == "true"
        if is_shallow and self._git("rev-list", "--max-parents=0", f"{self._old}..{self._new}"):
            raise NoAnswer(
                "The clone lacks commits between the two. Run `git fetch --unshallow` there."
            )

    def _check_ends_differ(self) -> None:
        if not {self._old, self._new} <= self.results.keys() and self._has_both_sides():
            return
        self._test([each for each in (self._old, self._new) if each not in self.results])
        if (self._git_term(self._old), self._git_term(self._new)) != ("old", "new"):
            cells = {each: self._cell(each) for each in (self._old, self._new)}
            raise EndsDoNotDiffer(
                "; ".join(f"{c[:10]} is {cell.verdict}: {cell.detail}" for c, cell in cells.items())
            )

    def _has_both_sides(self) -> bool:
        later = set(self._commits_marked("new")) - {self._old}
        return self.runner.overlay_is_exact and bool(later and self._commits_marked("old"))

    def _check_by_building(self, sides: Sequence[str]) -> str:
        """Returns a remark if they do not build. Raises EndsDoNotDiffer if they do otherwise."""
        if not self.runner.may_differ_when_built(sides, (self._old, self._new)):
            return ""
        for commit in sides:
            self._session.reporter.note(f"building {commit[:10]}, to confirm the answer")
            cell = self.runner.build_and_run(commit, self.runner.trial.runs).cell
            if cell.transient:
                raise TransientError(f"{commit[:10]} could not be built: {cell.detail}")
            if cell.verdict is Verdict.UNTESTABLE:
                return ". It was laid over a release, since a build of it could not be tested."
            if cell.verdict is not self._cell(commit).verdict:
                raise EndsDoNotDiffer(f"built, {commit[:10]} is {cell.verdict}: {cell.detail}")
        return ""

    def _try_likely(self, files: Sequence[str]) -> None:
        """This only gives git's search a start, so a wrong guess costs time and nothing else."""
        # A repository may keep its package in another folder than the installed one.
        paths = [f":(glob)**/{'/'.join(name.split('/')[-2:])}" for name in files]
        between = ("--reverse", "--topo-order", f"{self._old}..{self._new}")
        likely = self._git("rev-list", *between, "--", *paths).split() if paths else []
        first = None
        while likely:
            # Commits that need no build are tried side by side.
            jobs = self._session.engine.settings.jobs if self.runner.tree else 1
            parts = min(jobs, len(likely)) + 1
            tried = list(dict.fromkeys(likely[len(likely) * n // parts] for n in range(1, parts)))
            self._step(tried, f"{len(likely)} commits that touch the changed code", len(likely) + 1)
            for commit in tried:
                if commit in likely:
                    at, word = likely.index(commit), self._git_term(commit)
                    first = commit if word == "new" else first
                    rest = {"new": likely[:at], "old": likely[at + 1 :]}
                    likely = rest.get(word, likely[:at] + likely[at + 1 :])
        if first:
            self._test_again([*self._git("rev-parse", f"{first}^@").split(), first])

    def _bisect(self) -> tuple[str, str, list[str]]:
        """The last old commit, the first new one, and those between that could not be judged."""

        def since_old(commit: str) -> int:
            return int(self._git("rev-list", "--count", f"{self._old}..{commit}"))

        new = min(filter(since_old, self._commits_marked("new")), key=since_old)
        below = set(self._git("rev-list", f"{self._old}..{new}").split())
        olds = [self._old, *sorted(below.intersection(self._commits_marked("old")), key=since_old)]
        terms = ("--term-old=old", "--term-new=new")
        done = git(self._clone, "bisect", "start", "--no-checkout", *terms, new, *olds, "--")
        while not re.search("is the first '?new'? commit|only 'skip'ped commits left", done.output):
            if done.code or len(self.results) > MAX_COMMITS:
                raise NoAnswer(f"git bisect came to no end: {done.summary()}")
            commit = self._git("rev-parse", "BISECT_HEAD")
            left = int(self._git("rev-list", "--count", "refs/bisect/new", "--not", *olds))
            self._step([commit], f"{left} commits", left)
            olds += [commit] if self._git_term(commit) == "old" else []
            done = git(self._clone, "bisect", self._git_term(commit), commit)
        first = self._git("rev-parse", "refs/bisect/new")
        suspects = [c for c in re.findall(r"(?m)^[0-9a-f]{40,64}$", done.output) if c != first]
        return olds[-1], first, suspects

    def _step(self, commits: Sequence[str], what: str, choices: int) -> None:
        if new := [each for each in commits if each not in self.results]:
            steps = max(math.ceil(math.log(max(choices, 1), len(commits) + 1)), 1)
            plural = "s" if steps > 1 else ""
            self._session.reporter.note(f"about {steps} step{plural} left, among {what}")
            self._test(new)

    def _commits_marked(self, word: str) -> list[str]:
        return [commit for commit in self.results if self._git_term(commit) == word]

    def _git_term(self, commit: str) -> str:
        """What git is told of a commit that was tested: "old", "new" or "skip"."""
        words = ("old", "new") if self._blank.begins else ("new", "old")
        by_verdict = {Verdict.PASSED: words[0], Verdict.REPRODUCED: words[1]}
        return by_verdict.get(self._cell(commit).verdict, "skip")

    def _cell(self, commit: str) -> Cell:
        return self.results[commit].cell

    def _test_again(self, commits: Sequence[str]) -> bool:
        """Repeats the commits that decide the answer. Returns whether any needed it."""
        runs = max(self.runner.trial.runs or 1, 3, self._runs_to_trust_a_pass())
        passed = {c for c in self.results if self._cell(c).verdict is Verdict.PASSED}
        doubted = [
            each
            for each in dict.fromkeys(commits)
            if each not in self._checked or (each in passed and self._checked[each] < runs)
        ]
        self._checked |= dict.fromkeys(doubted, runs)
        made = min((self._cell(c).runs if c in self.results else 0 for c in doubted), default=0)
        self._test(doubted, max(runs - made, 2))
        return bool(doubted)

    def _runs_to_trust_a_pass(self) -> int:
        """By the commit where the bug was rarest, since its rate may change along the way."""
        bad = [each.cell for each in self.results.values() if each.cell.sightings]
        needed = (runs_to_trust(cell.sightings, cell.runs, miss=MISS_CHANCE) for cell in bad)
        return min(max(needed, default=1), 2 * MAX_RAISED_RUNS)

    def _test(self, commits: Sequence[str], runs: int | None = None) -> None:
        for commit, result in zip(commits, self.runner.run(commits, runs), strict=True):
            if result.cell.transient:
                self._session.record(result)
                raise TransientError(f"{commit[:10]} could not be tested: {result.cell.detail}")
            self.keep(commit, result)

    def _git(self, *arguments: str) -> str:
        return output_of(self._clone, *arguments)
