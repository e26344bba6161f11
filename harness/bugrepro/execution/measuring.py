"""Runs a script and its reference in turns, so that whatever slows the machine slows both."""

from collections.abc import Callable
from dataclasses import replace

from bugrepro.execution.job import Job, Runs
from bugrepro.execution.runner import Runner
from bugrepro.support.errors import TransientError, Untestable
from bugrepro.support.steps import ReportStep
from bugrepro.symptoms.outcome import Outcome
from bugrepro.symptoms.transient import transient_cause


def rounds_of(runner: Runner, job: Job, reference: Job, say: ReportStep) -> Callable[[int], Runs]:
    """Returns a function that adds rounds until there are so many, or the script fails."""
    outcomes: list[Outcome] = []

    def at_least(rounds: int) -> Runs:
        if _is_same(job, reference):
            return runner.run(job, 1, say, [])
        with (
            runner.fresh_processes(job, say) as own,
            runner.fresh_processes(reference, say) as other,
        ):
            while len(outcomes) < rounds and all(each.finished for each in outcomes):
                say(f"measuring, round {len(outcomes) + 1} of {rounds}")
                # The first may find the processor cooler, or the files not yet in memory.
                if len(outcomes) % 2:
                    beside, outcome = other.run(reference, ""), own.run(job, "")
                else:
                    outcome, beside = own.run(job, ""), other.run(reference, "")
                if not beside.finished:
                    kind = TransientError if transient_cause(beside) else Untestable
                    raise kind(f"the script fails on the reference: {beside.describe()}")
                outcomes.append(
                    replace(outcome, reference_usage=beside.usage, reference_caught=beside.caught)
                )
            unhealthy = None if outcomes[-1].finished else runner.probe(own, say)
        python = own.active.environment.python_version
        return Runs(list(outcomes), python, unhealthy, own.active.modules)

    return at_least


def _is_same(one: Job, other: Job) -> bool:
    first, second = (
        (job.setup.recipe.key, job.setup.variables, job.script, job.keywords, job.overlay)
        for job in (one, other)
    )
    return first == second
