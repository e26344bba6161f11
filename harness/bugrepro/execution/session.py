"""Runs the trials of one command, on threads or on a cluster, and keeps the results so far."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from bugrepro.cases.model import Case
from bugrepro.cases.targets import target_of
from bugrepro.environments.planning.locks import Lock
from bugrepro.execution.backends.choice import isolating
from bugrepro.execution.engine import Engine
from bugrepro.execution.reporter import Reporter
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.execution.variables import variable_notes
from bugrepro.results.model import Batch, CaseInfo, Cell, Results
from bugrepro.support.errors import TransientError
from bugrepro.support.scheduling import Slots, run_grouped, shard_of
from bugrepro.support.settings import Settings
from bugrepro.support.shell_words import command_line
from bugrepro.support.steps import ReportStep
from bugrepro.symptoms.reach import placed
from bugrepro.symptoms.script import Script

if TYPE_CHECKING:
    from bugrepro.execution.cluster import Cluster

R = TypeVar("R")
RunTrial = Callable[[Engine, Trial, ReportStep], TrialResult]


@dataclass(frozen=True)
class Task(Generic[R]):
    """Work in one environment. It can be pickled, and so be done on another machine."""

    label: str
    work: Callable[[Engine, Trial, ReportStep], R]
    trial: Trial
    is_local: bool = False  # it needs this machine, even where there is a cluster


class Session:
    def __init__(
        self,
        settings: Settings,
        reporter: Reporter,
        flags: Sequence[str] = (),
        results: Results | None = None,
        run_trial: RunTrial = Engine.run_trial,
    ) -> None:
        """`flags` go into each command to replay. `results` holds what is found, as it comes."""
        self.reporter = reporter
        self.results = results or Results()
        self.run_trial = run_trial
        self.engine = self._asked_engine = engine = Engine(settings, self.note)
        for notice in settings.notices:
            self.note(notice, is_warning=True)
        self._flags = flags
        self._not_isolated: set[Path] = set()
        self._slots = Slots(engine.settings.tasks_at_once)
        self._recording = threading.Lock()
        self._cluster: Cluster | None = None
        if engine.settings.scheduler:
            from bugrepro.execution import cluster

            self._cluster = cluster.Cluster(engine.settings, engine.profiles)

    def close(self) -> None:
        self._asked_engine.runner.close()
        self.engine.runner.close()
        if self._cluster:
            self._cluster.close()

    def engine_for(self, case: Case) -> Engine:
        """A case that is not isolated keeps its backend, even beside one that is."""
        is_own = case.path in self._not_isolated and not case.isolated
        return self._asked_engine if is_own else self.engine

    def finish(self, exit_code: int, **found: Any) -> Results:
        return replace(self.results, **{"complete": True, "exit_code": exit_code, **found})

    def note(self, text: str, *, is_warning: bool = False) -> None:
        """Tells the user at once, and keeps it for a caller that shows no progress."""
        if text not in (notes := self.results.notes or []):
            self.results.notes = [*notes, text]
            tell = self.reporter.warn if is_warning else self.reporter.note
            tell(text)

    def remark(self, text: str) -> None:
        """Adds a sentence to the summary."""
        self.results.remarks = [*(self.results.remarks or ()), text]

    def replay(self, command: str, case: Case, *arguments: str, flags: bool = True) -> str:
        given = self._flags if flags else ()
        return command_line(["repro", command, target_of(case), *arguments, *given])

    def add_case(self, case: Case) -> None:
        """Records what a report needs to know of a case, and refuses unknown repairs."""
        if case.isolated:
            remedy = "Once you have read its code, remove that key to run it as you."
            self.isolate(case.name, f"{case.source} says isolated = true", remedy)
        else:
            self._not_isolated.add(case.path)
        for kind, parts in (("pins", case.pins.values()), ("histories", case.histories)):
            for part in parts:
                where = f"{case.source}: {kind}.{part.name}.without_repairs"
                self.engine.profiles.check_repair_names(part.spec.without_repairs, where)
        for note in (*case.notes, *variable_notes(case, self.engine)):
            self.note(note)
        about = CaseInfo(case.name, case.title, case.report, case.cause, case.tags)
        if case.lone and case.on_disk:
            lines = case.code.splitlines()
            about = replace(about, code=b"\n".join(lines).decode("utf-8-sig", "replace"))
        if about not in self.results.cases:
            self.results.cases.append(about)

    def isolate(self, name: str, reason: str, remedy: str) -> None:
        """From now on `engine` isolates, so that whatever is done for that case is isolated."""
        asked = self._asked_engine
        if asked.settings.isolates:
            return
        if not self.engine.settings.isolates:
            settings = isolating(asked.settings, reason, remedy)
            self.engine = Engine(settings, self.note, asked.profiles)
            for notice in settings.notices:
                self.note(notice, is_warning=True)
        self.note(f"{name} runs with --backend {self.engine.settings.backend}: {reason}")

    def learnt(self, case: Case, result: TrialResult) -> Case:
        """The case, with the symptom that this trial taught, and the place that showed it."""
        symptoms = result.learnt or case.symptoms
        if result.outcome:
            symptoms = placed(symptoms, result.outcome, Script(case.script, case.code))
        if not result.learnt:
            return replace(case, symptoms=symptoms)
        learnt = "; or ".join(map(str, result.learnt))
        self.note(f"learnt the symptom of {case.name}: {learnt}")
        release = result.cell.release
        self.results.cases = [
            replace(about, learnt=learnt, learnt_on=release) if about.case == case.name else about
            for about in self.results.cases
        ]
        return replace(case, symptoms=symptoms, learnt_on=release, doubt=result.doubt)

    def leave_cluster(self, reason: str) -> None:
        if self._cluster:
            self.note(f"--scheduler is not used: {reason}")
            self._cluster.close()
            self._cluster = None

    def tasks_of_shard(self, tasks: list[Task[R]], shard: tuple[int, int] | None) -> list[Task[R]]:
        if not shard:
            return tasks
        self.results.shard = f"{shard[0]}/{shard[1]}"
        groups = shard_of([task.trial.group for task in tasks], *shard)
        # Shards may see different lists of releases, and so share out the work differently.
        self.results.planned = {}
        for task in tasks:
            label = " ".join(filter(None, (task.label, task.trial.location.history)))
            self.results.planned[label] = task.trial.group in groups
        return [task for task in tasks if task.trial.group in groups]

    def run_tasks(
        self, tasks: Sequence[Task[R]], done: Callable[[R], None] | None = None
    ) -> list[R]:
        """`done` hears of each result as it comes, so that an interruption loses none."""

        def finish(result: R) -> R:
            if done:
                with self._recording:
                    done(result)
            return result

        def here(task: Task[R]) -> R:
            with (
                self._slots.take(alone=bool(task.trial.reference)),
                self.reporter.task(task.label) as say,
            ):
                result = task.work(self.engine_for(task.trial.case), task.trial, say)
            return finish(result)

        if any(task.trial.reference for task in tasks):
            self.leave_cluster("time and memory are measured on a machine that runs nothing else")
        if self._cluster and not any(task.is_local for task in tasks):
            sent = [(t.work, t.trial, self.engine_for(t.trial.case).settings) for t in tasks]
            return self._cluster.run_tasks(sent, finish)
        threads = self.engine.settings.tasks_at_once
        return run_grouped(here, tasks, lambda task: task.trial.group, threads)

    def lock_of(self, trial: Trial) -> Lock:
        with self.reporter.task(trial.case.name) as say:
            return self.engine_for(trial.case).lock_of(trial, say)

    def run_trials(self, trials: Sequence[Trial], *, record: bool = True) -> list[TrialResult]:
        found = self.run_tasks(list(map(self.cell_task, trials)), self.record if record else None)
        if record and found:
            # They were recorded as they finished, which differs from one time to the next.
            self.results.cells[-len(found) :] = [each.cell for each in found]
        return found

    def run_swaps(self, trials: Sequence[Trial]) -> list[TrialResult]:
        """Runs mixtures of a boundary's two sides. They show as progress, and not in the results.

        Raises TransientError if the network or the disk fails, since leaving out that swap could
        change the answer.
        """
        found = self.run_trials(trials, record=False)
        for cell in (each.cell for each in found):
            self.reporter.finished(cell)
            if cell.transient:
                raise TransientError(cell.detail)
        return found

    def record(self, found: TrialResult | Cell | Batch) -> None:
        result = found.cell if isinstance(found, TrialResult) else found
        self.results.add(result)
        self.reporter.finished(result)

    def cell_task(self, trial: Trial) -> Task[TrialResult]:
        cell = trial.location
        return Task(f"{cell.case} {cell.place} {cell.script}", self.run_trial, trial)
