"""Runs a case on the commits of a clone, all in one environment."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from bugrepro.environments.planning.locks import Lock
from bugrepro.execution.cells import unjudged_cell, untested
from bugrepro.execution.engine import Engine
from bugrepro.execution.session import Session, Task
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.support.errors import Untestable
from bugrepro.support.steps import ReportStep
from bugrepro.symptoms.verdict import JUDGED, Verdict
from bugrepro.workflows.fixes.candidates import Candidate, inspecting, run_with_proof
from bugrepro.workflows.fixes.git import Clone
from bugrepro.workflows.fixes.installed_paths import looks_like_test_or_doc
from bugrepro.workflows.fixes.own_code import OwnCode
from bugrepro.workflows.fixes.source_tree import SourceTree


@dataclass
class CommitRunner:
    """Builds a wheel of each commit, and runs that in the environment of `lock`.

    With a `tree` it builds only where it must. The commit's files are then laid over the installed
    release, as an overlay.
    """

    session: Session
    clone: Clone
    package: str
    trial: Trial
    lock: Lock
    tree: SourceTree | None = None
    overlay_is_exact: bool = False  # an overlay is known to give the same files as a build
    packs: bool = False  # a commit that can be packed into a wheel is not built
    built: dict[str, Candidate] = field(default_factory=dict)
    _checking_out: threading.Lock = field(default_factory=threading.Lock)  # it has one work tree

    def over_release(self, tag: str | None) -> "CommitRunner | None":
        """A runner that uses overlays, or None if the package has to be built.

        `tag` is the commit of the release that is installed.
        """
        if not tag:
            return None
        self.clone.check_out(tag)
        with self._installed() as (digests, read):
            tree = SourceTree.of(self.clone.folder, self.clone.inside, tag, digests, read)
        return replace(self, tree=tree, built={}) if tree else None

    def check_overlay_against(self, tag: str, other: "CommitRunner") -> None:
        """Sets `overlay_is_exact` if an overlay of `tag` gives the files of its real release.

        `other` has that release installed.
        """
        if self.tree and (laid := self._laid(self.at(tag))):
            with other._installed() as (digests, _):
                self.overlay_is_exact = self.tree.gives(laid.overlay, digests)

    def may_differ_when_built(self, commits: Sequence[str], ends: Sequence[str]) -> bool:
        """Whether an answer that came from overlays must be confirmed by building.

        `commits` are its two sides, and `ends` are those of the whole search.
        """
        laid = [trial.overlay for each in commits if (trial := self._laid(self.at(each)))]
        if not (self.tree and laid):
            return False
        # Whether a new file is installed is for the build to say.
        installed = self.tree.installed
        new = [
            {n for n, data in each.items() if data is None or n not in installed} for each in laid
        ]
        adds_code = not all(map(looks_like_test_or_doc, new[0] ^ new[-1]))
        is_open = any(
            self.tree.may_build_otherwise(self.clone.folder, each) for each in (*commits, *ends)
        )
        return is_open and (adds_code or not self.overlay_is_exact)

    def task(self, trial: Trial) -> Task[TrialResult]:
        """For a trial that `at` gave."""
        return Task(f"{self.package} {trial.location.point[:10]}", self._run, trial, is_local=True)

    def at(self, commit: str) -> Trial:
        """It has the release's files yet, since those of the commit take time to get."""
        location = self.trial.location.at(commit=commit, history=str(self.trial.location.history))
        location = replace(location, expected=None, replay="", yanked=False)
        return replace(self.trial, location=location, lock=self.lock)

    def trial_of(self, commit: str) -> Trial:
        """With the commit's files. Raises Untestable if it has to be built, and does not build."""
        with self.session.reporter.task(f"{self.package} {commit[:10]}") as say:
            return self._laid(self.at(commit)) or self._built(self.at(commit), say)

    def run_built(self, trial: Trial, say: ReportStep) -> TrialResult:
        try:
            built = self._built(replace(trial, forking=None), say)
            candidate = self.built[trial.location.point]
            result, proven, proof = run_with_proof(self.session, built, candidate, say)
        except Untestable as error:
            return untested(unjudged_cell(trial), None, error)
        if result.cell.verdict is Verdict.PASSED and not proven:
            cell = replace(result.cell, verdict=Verdict.UNTESTABLE, detail=proof)
            return replace(result, cell=cell)
        return result

    def _run(self, engine: Engine, trial: Trial, say: ReportStep) -> TrialResult:
        if laid := self._laid(trial):
            result = self.session.run_trial(engine, laid, say)
            if result.cell.verdict in JUDGED or result.cell.transient:
                return result
        # It may need another dependency, or a file that its build makes.
        return self.run_built(trial, say)

    def _built(self, trial: Trial, say: ReportStep) -> Trial:
        engine, lock, commit = self.session.engine, self.lock, trial.location.point
        with self._checking_out:
            if commit not in self.built:
                self.clone.check_out(commit)
                code = OwnCode(self.session, self.package, self.clone.folder / self.clone.inside)
                self.built[commit] = code.candidate(self.trial, lock, say, build=not self.packs)
        return replace(self.built[commit].in_place_of(engine, trial, lock, say), reuse=True)

    def _laid(self, trial: Trial) -> Trial | None:
        """None if the commit has to be built."""
        commit = trial.location.point
        if not self.tree or commit in self.built:
            return None
        with self._checking_out:
            self.clone.check_out(commit)
            overlay = self.tree.overlay(self.clone.folder, commit)
        if overlay is None:
            return None
        found = self.session.engine.profiles.installed(self.package, self.lock.versions)
        location = trial.location.at(
            **trial.location.coordinates, laid_over=str(found and found[1])
        )
        return replace(trial, location=location, overlay=overlay)

    @contextlib.contextmanager
    def _installed(
        self,
    ) -> Iterator[tuple[dict[str, str], Callable[[list[str]], dict[str, bytes]]]]:
        """The digests of the release's files, and a way to read them."""
        engine = self.session.engine
        found = engine.profiles.installed(self.package, self.lock.versions)
        with (
            self.session.reporter.task(f"reading {self.package}") as say,
            inspecting(engine, self.trial, self.lock, say) as (store, environment),
        ):
            digests = store.digests(environment, found[0]) if found else {}
            yield digests, functools.partial(store.read, environment)
