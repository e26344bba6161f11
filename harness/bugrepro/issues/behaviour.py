"""What each statement of a report's script did on one release, in a run as at a prompt."""

import functools
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from bugrepro.issues.script import Script
from bugrepro.issues.statements import names_bound
from bugrepro.symptoms import script as symptoms
from bugrepro.symptoms.fingerprint import Fingerprint
from bugrepro.symptoms.mistakes import Doubt, doubt_about, own_mistake
from bugrepro.symptoms.outcome import Outcome, Reach
from bugrepro.symptoms.output.lines import SeenLine
from bugrepro.symptoms.source import span_at, statements_at


@dataclass(frozen=True)
class Failure:
    outcome: Outcome
    position: int  # of the top-level statement
    line: int  # the innermost of the script
    is_caught: bool  # by the script, or it came in a thread
    mistake: str | None  # why it cannot be the package's doing
    doubt: Doubt | None  # why it may not be

    @property
    def is_in_the_way(self) -> bool:
        """Whether the script lacks something of its own there."""
        raised = self.outcome.exception
        return not self.is_caught and bool(self.mistake or (raised and raised.is_a("NameError")))


@dataclass(frozen=True, eq=False)
class Behaviour:
    runs: Fingerprint
    script: Script
    modules: Collection[str]  # the package's import names
    installed: Collection[str] = ()

    @property
    def source(self) -> symptoms.Script:
        return self.runs.script

    @functools.cached_property
    def printed(self) -> dict[int, list[SeenLine]]:
        """By the first line of the statement that printed it, which may be within a function."""
        found: dict[int, list[SeenLine]] = {}
        for line in self.runs.lines:
            found.setdefault(span_at(self.source.source, line.line).start, []).append(line)
        return found

    @functools.cached_property
    def failures(self) -> list[Failure]:
        every = (each for outcome in self.runs.outcomes for each in self._failures_in(outcome))
        found = {(each.position, each.line, each.outcome.kind): each for each in every}
        return sorted(found.values(), key=lambda each: each.position)

    @property
    def obstacles(self) -> list[Failure]:
        """What the script lacks. A name that is undefined since its statement failed is no lack."""
        bound = {
            name for each in self.script.statements for n in each.nodes for name in names_bound(n)
        }
        bound -= set(self.script.undefined)
        return [
            each
            for each in self.failures
            if each.is_in_the_way
            and not (
                each.outcome.kind == "NameError" and bound & {*each.outcome.describe().split("'")}
            )
        ]

    def code_at(self, line: int) -> str:
        """The first line of the innermost statement there."""
        return "".join(statements_at(self.source.source, line)[-1:])

    def failure_at(self, other: Failure) -> Failure | None:
        """Its own at the statement where another release failed."""
        own = (each for each in self.failures if each.position == other.position)
        return next((e for e in own if not e.is_caught or e.line == other.line), None)

    def completes(self, other: Failure) -> bool:
        """Whether it gets through the statement where another release failed."""
        lines = span_at(self.source.source, other.line)
        reach = self.runs.outcomes[0].reach
        is_skipped = not {*lines}.isdisjoint(reach.not_run) and {*lines}.isdisjoint(reach.ran)
        is_reached = (
            self.script.spans[other.position].start in reach.ran or self.runs.outcomes[0].finished
        )
        is_check = self.source.is_own_check(other.outcome)  # `if wrong: raise` is rightly skipped
        return is_reached and not self.failure_at(other) and (is_check or not is_skipped)

    def _failures_in(self, run: Outcome) -> Iterator[Failure]:
        is_told = run.at_prompt and run.exception == run.at_prompt[0].exception
        ending = () if run.finished or is_told else self.source.causes(run)
        for outcome in (*run.at_prompt, *ending):
            yield self._failure(outcome, run, is_caught=False)
        for outcome in (*run.handled, *run.background):
            yield self._failure(outcome, run, is_caught=True)

    def _failure(self, outcome: Outcome, run: Outcome, *, is_caught: bool) -> Failure:
        # A crash may have no stack, and a thread has none of the top level.
        own = self.source.lines(outcome)
        lines = own if own and not outcome.where else [max(run.reach.ran, default=1), *own]
        position = self.script.position_of(lines[0])
        later = range(self.script.spans[position].stop, self.script.spans[-1].stop)
        so_far = replace(outcome, reach=Reach(not_run=tuple(later)))
        return Failure(
            outcome,
            position % len(self.script.statements),
            span_at(self.source.source, lines[-1]).start,
            is_caught,
            own_mistake(outcome, outcome, self.source, self.installed),
            doubt_about(so_far, self.source, self.modules),
        )
