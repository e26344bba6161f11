"""The commits between two of a clone, as an axis. Merges make them more than one line."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

from bugrepro.execution.session import Task
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import AxisInfo
from bugrepro.support.errors import NoAnswer
from bugrepro.workflows.axes.base import Axis
from bugrepro.workflows.axes.commit_runner import CommitRunner
from bugrepro.workflows.fixes.git import is_shallow
from bugrepro.workflows.fixes.plain_git import git, output_of


@dataclass(frozen=True)
class CommitAxis(Axis[str]):
    runner: CommitRunner
    old: str
    new: str
    _lines: dict[tuple[str, str], list[str]] = field(default_factory=dict)

    @functools.cached_property
    def points(self) -> list[str]:
        """It grows by the commits from which side branches began, if a search needs those."""
        span = f"{self.old}..{self.new}"
        if is_shallow(self.runner.clone.folder) and self._git("rev-list", "--max-parents=0", span):
            raise NoAnswer(
                "The clone lacks commits between the two. Run `git fetch --unshallow` there."
            )
        return [self.old, *self._git("rev-list", "--reverse", "--topo-order", span)]

    @property
    def layer(self) -> tuple[str, ...]:
        release = self.runner.trial.release
        return (release.distribution,) if self.runner.tree and release and release.is_pure else ()

    def trial(self, point: str) -> Trial:
        return self.runner.at(point)

    def task(self, trial: Trial) -> Task[TrialResult]:
        return self.runner.task(trial)

    def info(self) -> AxisInfo:
        history = self.runner.trial.location.history
        return AxisInfo(self.case.name, "commit", self.runner.package, history, len(self.points))

    def position(self, commit: str) -> int:
        if commit not in self._positions:
            self._positions[commit] = len(self.points)
            self.points.append(commit)
        return self._positions[commit]

    def parents(self, commit: str) -> list[str]:
        return self._git("rev-parse", f"{commit}^@")

    def subject(self, commit: str) -> str:
        return output_of(self.runner.clone.folder, "log", "-1", "--format=%s", commit)

    def line(self, old: str, new: str) -> list[str]:
        """From the last commit that the two share up to `new`, by first parents where it can."""
        if (old, new) not in self._lines:
            start = git(self.runner.clone.folder, "merge-base", old, new).output.split()[:1]
            if not start:
                raise NoAnswer(f"{old[:10]} and {new[:10]} have no commit in common.")
            words = ("rev-list", "--parents", "--ancestry-path", f"{start[0]}..{new}")
            rows = map(str.split, output_of(self.runner.clone.folder, *words).splitlines())
            parents = {commit: own for commit, *own in rows}
            line = [new]
            while line[-1] in parents:
                line.append(next(p for p in parents[line[-1]] if p in parents or p in start))
            self._lines[old, new] = line[::-1]
        return self._lines[old, new]

    def touching(self, files: Sequence[str]) -> set[str]:
        """The commits that change one of these installed files, and the merges that bring them."""
        # A repository may keep its package in another folder than the installed one.
        paths = [f":(glob)**/{'/'.join(name.split('/')[-2:])}" for name in files]
        span = f"{self.old}..{self.new}"
        return {*self._git("rev-list", "--show-pulls", span, "--", *paths)} if paths else set()

    @functools.cached_property
    def _positions(self) -> dict[str, int]:
        return {commit: at for at, commit in enumerate(self.points)}

    def _git(self, *arguments: str) -> list[str]:
        return output_of(self.runner.clone.folder, *arguments).split()
