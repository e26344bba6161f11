"""Runs one script on generated inputs, and looks for one that contradicts what is expected."""

import functools
import json
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from bugrepro.cases.keywords import as_call, from_wire, to_wire
from bugrepro.cases.main_function import check_takes
from bugrepro.cases.model import Keywords
from bugrepro.execution.engine import Engine
from bugrepro.execution.trial import Forking, Trial
from bugrepro.results.model import Batch, Input
from bugrepro.support.errors import Untestable
from bugrepro.support.files import digest
from bugrepro.support.records import RecordCache
from bugrepro.support.steps import ReportStep
from bugrepro.symptoms.fingerprint import Fingerprint, Level, alike
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.inputs.maps import draw_map
from bugrepro.workflows.inputs.space import InputSpace, open_space
from bugrepro.workflows.inputs.tries import InputResult, Tries

KEPT_INPUTS = 20
_keeping = threading.Lock()


@dataclass(frozen=True)
class InputSearch:
    """Work for a Task. `reference` is where an input may be shown to be merely invalid."""

    blank: Batch
    reference: Trial
    examples: int
    thorough: bool  # also shrink what is no contradiction, and draw the map
    verifying: bool = False  # also find out whether the inputs show the bug on the reference

    def __call__(self, engine: Engine, trial: Trial, say: ReportStep) -> Batch:
        started = time.monotonic()
        try:
            with open_space(trial.case, engine, say) as space:
                batch = _Run(self, engine, trial, say, space).batch()
        except Untestable as error:
            batch = replace(self.blank, no_answer=str(error))
        return replace(batch, seconds=round(time.monotonic() - started, 2))


def _size(tried: InputResult) -> tuple[bool, int, str]:
    """The reported input comes last: it is short only because it is the default."""
    call = as_call(tried.keywords)
    return not tried.keywords, len(call), call


def _is_generated_and_long(tried: InputResult) -> tuple[bool, int, str]:
    is_reported, length, call = _size(tried)
    return not is_reported, length, call


class _Run:
    def __init__(
        self, asked: InputSearch, engine: Engine, trial: Trial, say: ReportStep, space: InputSpace
    ) -> None:
        self._asked, self._engine, self._trial, self._say = asked, engine, trial, say
        self._expected, self._space = asked.blank.expected, space
        self._try = self._open(trial)
        self._kept = RecordCache(engine.settings.root / "inputs", list[str])
        self._key = digest("wire", trial.case.name, self._space.identity)

    def batch(self) -> Batch:
        earlier = [] if self._engine.settings.fresh else self._kept.get(self._key) or []
        replayed = [from_wire(json.loads(kept)) for kept in earlier]
        # Once fresh processes contradict the forks, it is all done again without forking.
        for _ in range(2):
            batch, found = self._pass(replayed)
            # If none was found, all that passed did so in forks, which no failure has tested.
            checked = found or [max(self._try.tried.values(), key=_is_generated_and_long)]
            if all(self._try.confirm(tried.keywords) for tried in checked):
                self._keep(found)
                return replace(batch, forked=any(each.forked for each in self._try.tried.values()))
        raise Untestable("the same input gives different results; --repeat allows for that")

    def _keep(self, found: list[InputResult]) -> None:
        # Read anew: the case's other batches run at the same time, and keep theirs here too.
        with _keeping:
            kept = [json.dumps(to_wire(each.keywords)) for each in found]
            kept += self._kept.get(self._key) or []
            self._kept.put(self._key, list(dict.fromkeys(kept))[:KEPT_INPUTS])

    def _pass(self, replayed: list[Keywords]) -> tuple[Batch, list[InputResult]]:
        inputs = [*replayed, *self._space.sample(self._asked.examples, self._asked.blank.seed)]
        # The reported input: where it surprises, the fork is the first suspect.
        reported = self._keywords({})
        if self._try(reported).verdict is not self._expected and self._expected:
            self._try.confirm(reported)
        drawn = self._try.side_by_side(map(self._keywords, inputs))
        tried = [*drawn, self._try(reported)]

        wrong = self._smallest(tried, lambda each: bool(self._contradiction(each)))
        shown = other = None
        if self._asked.thorough:
            if self._expected is not Verdict.PASSED:
                shown = self._smallest(tried, lambda each: each.verdict is Verdict.REPRODUCED)
            other = self._smallest(tried, lambda each: each.failure is not None)
        batch = replace(
            self._asked.blank,
            counts=dict(Counter(each.verdict for each in drawn)),
            inputs=(*self._input("smallest", shown), *self._input("counterexample", wrong)),
            smallest_other=next(iter(self._input("other", other)), None),
            map=self._map(self._try.tried.values()) if self._asked.thorough else (),
            no_answer=self._no_answer(tried),
            shown_on_baseline=self._shown_on_reference(tried) if not wrong else None,
        )
        return batch, list(filter(None, (shown, wrong, other)))

    def _shown_on_reference(self, tried: list[InputResult]) -> str | None:
        """Which inputs show the bug there. The reported one is the last that was tried."""
        if not self._asked.verifying:
            return None

        def shows(each: InputResult) -> bool:
            return self._reference(each.keywords).verdict is Verdict.REPRODUCED

        *generated, reported = tried
        defaults = self._space.defaults
        same = {**defaults, **reported.keywords}
        if any(shows(each) for each in generated if {**defaults, **each.keywords} != same):
            return "generated"
        return "reported" if shows(reported) else "none"

    def _keywords(self, drawn: Keywords) -> Keywords:
        trial = self._trial
        check_takes(trial.case, trial.location.script, drawn, f"{self._space.source}: strategy")
        return {**(trial.keywords or {}), **drawn}

    def _smallest(
        self, tried: list[InputResult], wanted: Callable[[InputResult], bool]
    ) -> InputResult | None:
        if not (fitting := list(filter(wanted, tried))):
            return None
        self._say("shrinking")
        drawn = self._space.drawer.smallest(
            lambda drawn: wanted(self._try(self._keywords(drawn))),
            self._asked.examples,
            self._asked.blank.seed,
        )
        # Only what Hypothesis drew can be shrunk. A replayed input was shrunk when it was found.
        return min(fitting, key=_size) if drawn is None else self._try(self._keywords(drawn))

    def _contradiction(self, tried: InputResult) -> str | None:
        if self._expected is Verdict.PASSED:
            if tried.verdict is Verdict.PASSED or self._merely_invalid(tried):
                return None
            return "it should pass"
        claimed = self._space.drawer.claims(tried.keywords) if self._expected else None
        if claimed is True and tried.verdict is Verdict.PASSED:
            return "triggers() says that it shows the bug"
        if claimed is False and tried.verdict is Verdict.REPRODUCED:
            return "triggers() says that it does not show the bug"
        return None

    def _merely_invalid(self, tried: InputResult) -> bool:
        """It fails in the same other way where the bug was reported."""
        if tried.verdict is not Verdict.DIFFERENT or not tried.failure:
            return False
        if tried.failure.finished:
            return True  # the right output is known only for the reported input
        there = self._reference(tried.keywords).failure
        if there is None:
            return False
        script, reference = self._try.script, self._reference.script
        if there.kind == "AssertionError":
            level = Level.SAME_FAILURE  # any wrong number is an AssertionError
        elif self._asked.verifying or script.source != reference.source:
            level = Level.SIMILAR_FAILURE
        else:
            level = Level.SAME_STATEMENT  # releases reword their errors
        return alike(
            Fingerprint.of([tried.failure], script), Fingerprint.of([there], reference), level
        )

    def _no_answer(self, tried: list[InputResult]) -> str | None:
        """A batch in which nothing reached the point has shown nothing."""
        verdicts = {each.verdict for each in tried}
        if self._expected is Verdict.REPRODUCED and Verdict.REPRODUCED not in verdicts:
            return f"no input shows the symptom, not even the reported one: {tried[-1].detail}"
        if not {each.verdict for each in tried[:-1]} & {Verdict.PASSED, Verdict.REPRODUCED}:
            return f"every generated input fails in another way, such as: {tried[0].detail}"
        return None

    @functools.cached_property
    def _reference(self) -> Tries:
        return self._open(replace(self._asked.reference, case=self._trial.case))

    def _open(self, trial: Trial) -> Tries:
        # Not where a pass is the claim: the bug may be a module that nothing has imported yet.
        lazy_imports = self._asked.thorough and self._expected is Verdict.REPRODUCED
        return Tries(self._engine, trial, Forking(lazy_imports=lazy_imports), self._say)

    def _input(self, role: str, tried: InputResult | None) -> list[Input]:
        if not tried:
            return []
        batch = self._asked.blank
        why = self._contradiction(tried) if role == "counterexample" else None
        where = (batch.script, batch.pin, batch.release)
        return [
            Input(
                batch.case,
                role,
                as_call(tried.keywords),
                *where,
                tried.verdict,
                tried.detail,
                why or "",
            )
        ]

    def _map(self, tried: Iterable[InputResult]) -> tuple[tuple[str, ...], ...]:
        every = list(tried)
        several = len({each.kind for each in every if each.verdict is Verdict.REPRODUCED}) > 1

        def result(each: InputResult) -> str:
            named = several and each.verdict is Verdict.REPRODUCED
            return f"{each.verdict} ({each.kind})" if named else each.verdict.value

        return draw_map([({**self._space.defaults, **e.keywords}, result(e)) for e in every])
