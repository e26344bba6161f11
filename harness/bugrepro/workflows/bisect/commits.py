"""Carries a boundary between two releases on to the commit, with git's own bisect."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bugrepro.environments.planning.locks import Lock
from bugrepro.execution.engine import Trial
from bugrepro.execution.session import Session
from bugrepro.results.model import Boundary, Cell
from bugrepro.search.bisection import Edge
from bugrepro.support.errors import NoAnswer, TransientError, Untestable
from bugrepro.symptoms.odds import runs_to_trust
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.bisect.bisection import MAX_RAISED_RUNS, MISS_CHANCE, Bisection
from bugrepro.workflows.fixes.candidates import Candidate, run_with_proof
from bugrepro.workflows.fixes.git import borrow_clone, check_out, commit_of_release, git, output_of

MAX_COMMITS = 100


def add_commits(
    session: Session, bisection: Bisection, edges: Sequence[Edge], repository: Path
) -> None:
    """Each boundary between releases is followed by the one between commits."""
    family = session.engine.profiles.of
    found = []
    listed = [edge for edge in edges if edge.closed or bisection.axis.case.knows_right]
    for edge, boundary in zip(listed, session.results.boundaries or (), strict=True):
        found.append(boundary)
        if edge.before is None or edge.after is None:
            continue
        package = family(str(boundary.package)).name
        if boundary.blame == "confirmed" and all(
            family(c.package).name != package for c in boundary.culprits
        ):
            found[-1] = replace(boundary, note=f"No commit was sought: {package} is not to blame.")
            continue
        locks = [lock for at in (edge.before, edge.after) if (lock := bisection.results[at].lock)]
        trial = bisection.beyond(edge.after)
        with tempfile.TemporaryDirectory() as scratch:
            folders = repository.resolve(), Path(scratch, "clone")
            found.append(_CommitSearch(session, trial, boundary, package, *folders).run(locks))
    session.results.boundaries = found or None


@dataclass
class _CommitSearch:
    session: Session
    trial: Trial
    releases: Boundary
    package: str
    repository: Path
    clone: Path
    inside: str = ""
    cells: dict[str, Cell] = field(default_factory=dict)
    checked: dict[str, int] = field(default_factory=dict)  # the runs of a commit's second test

    def run(self, locks: Sequence[Lock]) -> Boundary:
        releases = self.releases
        blank = Boundary(
            releases.case,
            "commit",
            releases.package,
            releases.kind,
            None,
            None,
            history=releases.history,
            bad_side=releases.bad_side,
        )
        try:
            self.inside = borrow_clone(self.repository, self.clone)
            return self._search(blank, locks)
        except TransientError as error:
            return replace(blank, note=f"A fault stopped the search, so run it again: {error}")
        except NoAnswer as error:
            return replace(blank, note=str(error))

    def _search(self, blank: Boundary, locks: Sequence[Lock]) -> Boundary:
        old, new = (
            self._tagged(str(release)) for release in (self.releases.before, self.releases.after)
        )
        self._check_history(old, new)
        lock = self._choose_lock(old, new, locks)
        while True:
            last_old, first, suspects = self._bisect(old, new, lock)
            parents = [] if suspects else output_of(self.clone, "rev-parse", f"{first}^@").split()
            # One lucky pass must not name a commit, nor one failed build leave an interval.
            if self._test_again([*(parents or [last_old]), first, *suspects], lock):
                self._check_ends_differ(old, new)
            elif earlier := [parent for parent in parents if self._word(parent) == "new"]:
                new = earlier[0]  # git had only inferred this parent's verdict
            else:
                break
        if suspects := suspects or [parent for parent in parents if self._word(parent) == "skip"]:
            reasons = {c: f"{self.cells[c].verdict}: {self.cells[c].detail}" for c in suspects}
            skipped = tuple(suspects)
            return replace(blank, before=last_old, after=first, skipped=skipped, reasons=reasons)
        title = output_of(self.clone, "log", "-1", "--format=%H %s", first)
        before = parents[0] if parents else last_old
        return replace(blank, before=before, after=first, blame="confirmed", note=title)

    def _tagged(self, release: str) -> str:
        if commit := commit_of_release(self.clone, self.package, release):
            return commit
        raise NoAnswer(f"The clone has no tag for {release}. Run `git fetch --tags` there.")

    def _check_history(self, old: str, new: str) -> None:
        is_shallow = output_of(self.clone, "rev-parse", "--is-shallow-repository") == "true"
        if is_shallow and output_of(self.clone, "rev-list", "--max-parents=0", f"{old}..{new}"):
            raise NoAnswer(
                "The clone lacks commits between the two tags. Run `git fetch --unshallow` there."
            )

    def _choose_lock(self, old: str, new: str, locks: Sequence[Lock]) -> Lock:
        """One environment serves all commits, and it must tell the two tags apart."""
        for lock in locks:
            self.cells.clear()
            self._test(old, lock)
            self._test(new, lock)
            if (self._word(old), self._word(new)) == ("old", "new"):
                break
        self._check_ends_differ(old, new)
        return lock

    def _check_ends_differ(self, old: str, new: str) -> None:
        if (self._word(old), self._word(new)) != ("old", "new"):
            seen = "; ".join(
                f"{c[:10]} is {self.cells[c].verdict}: {self.cells[c].detail}" for c in (old, new)
            )
            raise NoAnswer(
                f"The two tags, built from source, do not differ as their releases do: {seen}"
            )

    def _bisect(self, old: str, new: str, lock: Lock) -> tuple[str, str, list[str]]:
        """The last old commit, the first new one, and those between that could not be judged."""
        terms = ("--term-old=old", "--term-new=new")
        done = git(self.clone, "bisect", "start", "--no-checkout", *terms, new, old, "--")
        last_old = old
        while not re.search("is the first '?new'? commit|only 'skip'ped commits left", done.output):
            if done.code or len(self.cells) > MAX_COMMITS:
                raise NoAnswer(f"git bisect came to no end: {done.summary()}")
            commit = output_of(self.clone, "rev-parse", "BISECT_HEAD")
            if commit not in self.cells:
                self._test(commit, lock)
            if self._word(commit) == "old":
                last_old = commit
            done = git(self.clone, "bisect", self._word(commit), commit)
        first = output_of(self.clone, "rev-parse", "refs/bisect/new")
        suspects = [c for c in re.findall(r"(?m)^[0-9a-f]{40,64}$", done.output) if c != first]
        return last_old, first, suspects

    def _word(self, commit: str) -> str:
        """What git is told of a commit that was tested."""
        words = ("old", "new") if self.releases.begins else ("new", "old")
        by_verdict = {Verdict.PASSED: words[0], Verdict.REPRODUCED: words[1]}
        return by_verdict.get(self.cells[commit].verdict, "skip")

    def _test_again(self, commits: Sequence[str], lock: Lock) -> bool:
        """Returns whether any of them needed it."""
        runs = max(self.trial.runs or 1, 3, self._runs_to_trust_a_pass())
        passed = {c for c, cell in self.cells.items() if cell.verdict is Verdict.PASSED}
        doubted = [
            c for c in commits if c not in self.checked or (c in passed and self.checked[c] < runs)
        ]
        for commit in doubted:
            self.checked[commit] = runs
            self._test(commit, lock, runs)
        return bool(doubted)

    def _runs_to_trust_a_pass(self) -> int:
        """By the commit where the bug was rarest, since its rate may change along the way."""
        bad = [cell for cell in self.cells.values() if cell.sightings]
        needed = (runs_to_trust(cell.sightings, cell.runs, miss=MISS_CHANCE) for cell in bad)
        return min(max(needed, default=1), 2 * MAX_RAISED_RUNS)

    def _test(self, commit: str, lock: Lock, runs: int | None = None) -> None:
        """A commit that is tested again keeps its one cell, and any sighting of the bug."""
        cell = self._build_and_run(commit, lock, runs or self.trial.runs)
        if cell.transient:
            self.session.record(cell)
            raise TransientError(f"{commit[:10]} could not be tested: {cell.detail}")
        if earlier := self.cells.get(commit):
            self.session.results.cells.remove(earlier)
            kept = earlier if earlier.sightings and not cell.sightings else cell
            sightings = earlier.sightings + cell.sightings
            cell = replace(kept, runs=earlier.runs + cell.runs, sightings=sightings)
        self.cells[commit] = cell
        self.session.record(cell)

    def _build_and_run(self, commit: str, lock: Lock, runs: int | None) -> Cell:
        engine = self.session.engine
        blank = self.trial.blank.at(commit=commit, history=str(self.releases.history))
        blank = replace(blank, expected=None, replay="")
        trial = replace(self.trial, blank=blank, runs=runs)
        try:
            with self.session.reporter.task(f"{self.package} {commit[:10]}") as say:
                check_out(self.repository, self.clone, commit)
                with engine.backend.store(say) as store:
                    wheel = store.build_wheel(str(self.clone), self.inside, lock.python, lock.date)
                candidate = Candidate(self.package, commit, wheel)
                trial = candidate.in_place_of(engine, trial, lock, say)
                result, proven, proof = run_with_proof(self.session, trial, candidate, say)
        except Untestable as error:
            return replace(blank, detail=str(error), transient=isinstance(error, TransientError))
        if result.cell.verdict is Verdict.PASSED and not proven:
            return replace(result.cell, verdict=Verdict.UNTESTABLE, detail=proof)
        return result.cell
