"""Carries a boundary between two releases on to the commit, with git's own bisect."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bugrepro.cases.model import Verdict
from bugrepro.commands.hunt import Hunt
from bugrepro.errors import Fault, NoAnswer, Untestable
from bugrepro.fixes.candidates import Candidate, examine_with_proof
from bugrepro.fixes.git import borrow_clone, commit_of_release, git, output_of
from bugrepro.history.search import Edge
from bugrepro.lab import Trial
from bugrepro.planning.locks import Lock
from bugrepro.results import Boundary, Cell
from bugrepro.session import Session

MAX_COMMITS = 100


def add_commits(session: Session, hunt: Hunt, edges: Sequence[Edge], repository: Path) -> None:
    """Each boundary between releases is followed by the one between commits."""
    family = session.lab.profiles.of
    found = []
    for edge, boundary in zip(edges, session.results.boundaries or (), strict=True):
        found.append(boundary)
        if edge.before is None or edge.after is None:
            continue
        package = family(str(boundary.package)).name
        if boundary.blame == "confirmed" and all(
            family(c.package).name != package for c in boundary.culprits
        ):
            found[-1] = replace(boundary, note=f"No commit was sought: {package} is not to blame.")
            continue
        locks = [lock for at in (edge.before, edge.after) if (lock := hunt.findings[at].lock)]
        trial = hunt.beyond(edge.after)
        with tempfile.TemporaryDirectory() as scratch:
            inside = borrow_clone(repository.resolve(), clone := Path(scratch, "clone"))
            found.append(_CommitSearch(session, trial, boundary, package, clone, inside).run(locks))
    session.results.boundaries = found


@dataclass
class _CommitSearch:
    session: Session
    trial: Trial
    releases: Boundary
    package: str
    clone: Path
    inside: str
    cells: dict[str, Cell] = field(default_factory=dict)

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
        )
        try:
            return self._search(blank, locks)
        except NoAnswer as error:
            return replace(blank, note=str(error))

    def _search(self, blank: Boundary, locks: Sequence[Lock]) -> Boundary:
        old, new = (
            self._tagged(str(release)) for release in (self.releases.before, self.releases.after)
        )
        ends = [Verdict.PASSED, Verdict.REPRODUCED][:: 1 if blank.kind == "introduced" else -1]
        # One environment serves all commits, and it must tell the two tags apart.
        lock = next((k for k in locks if [self._verdict(c, k) for c in (old, new)] == ends), None)
        if not lock:
            seen = "; ".join(
                f"{c[:10]} is {self.cells[c].verdict}: {self.cells[c].detail}" for c in (old, new)
            )
            raise NoAnswer(
                f"The two tags, built from source, do not differ as their releases do: {seen}"
            )
        words = {ends[0]: "old", ends[1]: "new"}
        done = git(
            self.clone,
            "bisect",
            "start",
            "--no-checkout",
            "--term-old=old",
            "--term-new=new",
            new,
            old,
            "--",
        )
        last_old = old
        while not re.search("is the first '?new'? commit|only 'skip'ped commits left", done.output):
            if done.code or len(self.cells) > MAX_COMMITS:
                raise NoAnswer(f"git bisect came to no end: {done.summary()}")
            commit = output_of(self.clone, "rev-parse", "BISECT_HEAD")
            word = words.get(self._verdict(commit, lock), "skip")
            last_old = commit if word == "old" else last_old
            done = git(self.clone, "bisect", word, commit)
        first = output_of(self.clone, "rev-parse", "refs/bisect/new")
        suspects = [c for c in re.findall(r"(?m)^[0-9a-f]{40,64}$", done.output) if c != first]
        reasons = {
            c: f"{self.cells[c].verdict}: {self.cells[c].detail}"
            for c in suspects
            if c in self.cells
        }
        return replace(
            blank,
            before=last_old if suspects else output_of(self.clone, "rev-parse", f"{first}^"),
            after=first,
            skipped=tuple(suspects),
            reasons=reasons,
            blame="unconfirmed" if suspects else "confirmed",
            note="" if suspects else output_of(self.clone, "log", "-1", "--format=%H %s", first),
        )

    def _tagged(self, release: str) -> str:
        if commit := commit_of_release(self.clone, self.package, release):
            return commit
        raise NoAnswer(f"The clone has no tag for {release}. Run `git fetch --tags` there.")

    def _verdict(self, commit: str, lock: Lock) -> Verdict:
        lab = self.session.lab
        blank = replace(self.trial.blank, commit=commit, release=None, expected=None, replay="")
        output_of(self.clone, "checkout", "--quiet", "--force", "--detach", commit)
        output_of(self.clone, "clean", "--quiet", "-xffd")
        try:
            with self.session.progress.task(f"{self.package} {commit[:10]}") as say:
                with lab.backend.store(say) as store:
                    wheel = store.build_wheel(str(self.clone), self.inside, lock.python, lock.date)
                candidate = Candidate(self.package, commit, wheel)
                trial = candidate.in_place_of(lab, replace(self.trial, blank=blank), lock, say)
                finding, proven, proof = examine_with_proof(lab, trial, candidate, say)
            cell = finding.cell
            if cell.verdict is Verdict.PASSED and not proven:
                cell = replace(cell, verdict=Verdict.UNTESTABLE, detail=proof)
        except Fault:
            raise
        except Untestable as error:
            cell = replace(blank, detail=str(error))
        self.cells[commit] = cell
        self.session.record(cell)
        return cell.verdict
