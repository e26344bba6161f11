"""One command under way: its lab, its progress, and the results so far."""

import os
import re
import shlex
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Generic, TypeVar

from bugrepro.cases.model import Case
from bugrepro.cases.targets import target_of
from bugrepro.environments.planning.locks import Lock
from bugrepro.execution.backends.base import Say
from bugrepro.execution.lab import Finding, Lab, Trial
from bugrepro.execution.lookahead import Lookahead
from bugrepro.execution.reporter import Reporter
from bugrepro.results.model import About, Batch, Cell, Results
from bugrepro.results.text.document import Document
from bugrepro.support.scheduling import run_grouped, shard_of

if TYPE_CHECKING:
    from bugrepro.execution.cluster import Cluster

R = TypeVar("R")
SCRIPT_VARIABLES = ("HOME", "TMPDIR", "PATH", "LANG", "VIRTUAL_ENV", "PYTHONUNBUFFERED")


@dataclass(frozen=True)
class Task(Generic[R]):
    """Work in one environment. It can be pickled, and so be done on another machine."""

    label: str
    work: Callable[[Lab, Trial, Say], R]
    trial: Trial


class Session:
    def __init__(self, lab: Lab, progress: Reporter, flags: Sequence[str] = ()) -> None:
        self.lab = lab
        self.progress = progress
        self.results = Results()
        self.document = Document()
        self.lookahead = Lookahead(lab, progress)
        self.out_of_time = False
        self._flags = flags
        self._slots = threading.Semaphore(lab.settings.jobs)
        self._recording = threading.Lock()
        self._cluster: Cluster | None = None
        if lab.settings.scheduler:
            from bugrepro.execution import cluster

            self._cluster = cluster.Cluster(lab.settings, lab.profiles)

    def close(self) -> None:
        self.lookahead.close()
        self.lab.backend.close()
        if self._cluster:
            self._cluster.close()

    def replay(self, command: str, case: Case, *arguments: str, flags: bool = True) -> str:
        given = self._flags if flags else ()
        return shlex.join(["repro", command, target_of(case), *arguments, *given])

    def introduce(self, case: Case) -> None:
        """Records what a report needs to know of a case, and refuses unknown repairs."""
        for kind, parts in (("pins", case.pins.values()), ("histories", case.histories)):
            for part in parts:
                where = f"{case.source}: {kind}.{part.name}.without_repairs"
                self.lab.profiles.check_repair_names(part.spec.without_repairs, where)
        for note in (*case.notes, *self._unseen_variables(case)):
            self.progress.note(note)
        about = About(case.name, case.title, case.report, case.cause, case.tags)
        self.results.cases.append(about)

    def _unseen_variables(self, case: Case) -> list[str]:
        """Those of the user's shell that would matter, and that a script does not get."""
        profiles, pin = self.lab.profiles, case.pin()
        source = (case.folder / case.script).read_text(encoding="utf-8", errors="replace")
        families = {*map(profiles.family, pin.spec.requires), *re.findall(r"import (\w+)", source)}
        names = {n for name in families for c in profiles.of(name).companions for n in c.when}
        names |= set(re.findall(r"""(?:environ\.get\(|getenv\(|environ\[)\s*['"](\w+)""", source))
        provided = {*SCRIPT_VARIABLES, *self.lab.backend.passed_on, *pin.spec.variables}
        return [
            f"{name} is set in your shell, but {case.name} gets it only through --env"
            for name in sorted(names & os.environ.keys() - provided)
        ]

    def learnt(self, case: Case, finding: Finding) -> Case:
        """The case, with the symptom that this finding taught, if it taught one."""
        if not finding.learnt:
            return case
        learnt = "; or ".join(map(str, finding.learnt))
        self.progress.note(f"{case.name} declares no symptom; learnt: {learnt}")
        self.results.cases = [
            replace(about, learnt=learnt) if about.case == case.name else about
            for about in self.results.cases
        ]
        release = finding.cell.release
        return replace(case, symptoms=finding.learnt, learnt_on=release, doubt=finding.doubt)

    def leave_cluster(self, reason: str) -> None:
        if self._cluster:
            self.progress.note(f"--scheduler is not used: {reason}")
            self._cluster.close()
            self._cluster = None

    def own_share(self, tasks: list[Task[R]], shard: tuple[int, int] | None) -> list[Task[R]]:
        if not shard:
            return tasks
        self.results.shard = f"{shard[0]}/{shard[1]}"
        groups = shard_of([task.trial.group for task in tasks], *shard)
        # Shards may see different lists of releases, and so share out the work differently.
        self.results.planned = {}
        for task in tasks:
            label = " ".join(filter(None, (task.label, task.trial.blank.history)))
            self.results.planned[label] = task.trial.group in groups
        return [task for task in tasks if task.trial.group in groups]

    def perform(self, tasks: Sequence[Task[R]], done: Callable[[R], None] | None = None) -> list[R]:
        """`done` hears of each result as it comes, so that an interruption loses none."""

        def finish(result: R) -> R:
            if done:
                with self._recording:
                    done(result)
            return result

        def here(task: Task[R]) -> R:
            with (
                self._slots,
                self.lookahead.yielding_to(task.trial),
                self.progress.task(task.label) as say,
            ):
                result = task.work(self.lab, task.trial, say)
            return finish(result)

        if self._cluster:
            return self._cluster.perform([(t.work, t.trial) for t in tasks], finish)
        return run_grouped(here, tasks, lambda task: task.trial.group, self.lab.settings.jobs)

    def lock_of(self, trial: Trial) -> Lock:
        with self.progress.task(trial.case.name) as say:
            return self.lab.lock_of(trial, say)

    def examine(self, trials: Sequence[Trial], *, record: bool = True) -> list[Finding]:
        return self.perform([cell_task(trial) for trial in trials], self.record if record else None)

    def record(self, found: Finding | Cell | Batch) -> None:
        result = found.cell if isinstance(found, Finding) else found
        self.results.add(result)
        self.progress.finished(result)


def cell_task(trial: Trial) -> Task[Finding]:
    cell = trial.blank
    return Task(f"{cell.case} {cell.place} {cell.script}", Lab.examine, trial)
