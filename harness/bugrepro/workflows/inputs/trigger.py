"""Finds which inputs of a plain script show its bug."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

from bugrepro.cases.saved_inputs import saved_inputs
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import HeldLiteral, LiftedLiteral, Trigger
from bugrepro.support.cancellation import time_limit
from bugrepro.support.errors import NoAnswer, OutOfTime, TransientError, Untestable
from bugrepro.symptoms.verdict import Verdict
from bugrepro.triggers.features import Sort
from bugrepro.triggers.literals import Input, Kind
from bugrepro.triggers.rules import Rule, table_of
from bugrepro.triggers.search import Answer, Search
from bugrepro.workflows.inputs.sides import Bug, Side, differing_lines, has_finished, outcome_of

CHECKS = 60
SECONDS = 300
NOTHING_TO_VARY = "it gives the package no shape, size, axis, dtype, flag or float to vary"
_SHARE_FOR_THE_RULE = 0.85
_MOST_NEW_STARTS = 2
_LONGEST_SIDE_OF_A_MAP = 12
_VERDICTS = {
    Answer.BUG: Verdict.REPRODUCED,
    Answer.FINE: Verdict.PASSED,
    Answer.FAILING: Verdict.DIFFERENT,
    Answer.INVALID: Verdict.DIFFERENT,
}


class TriggerSearch:
    def __init__(
        self,
        session: Session,
        trial: Trial,
        shown: TrialResult,
        references: Iterable[Trial],
        backends: Iterable[Trial] = (),
    ) -> None:
        """`shown` has the bug. The first of the references that is without it is used.

        Other `backends` are tried only where the script cannot tell what is right by itself.
        Raises NoAnswer if no input could be judged.
        """
        self._session, self._case, self.bug = session, trial.case, Bug(trial, shown)
        bug, self.lifted = self.bug, self.bug.lifted
        if not self.lifted.literals:
            raise NoAnswer(NOTHING_TO_VARY)
        self._bad = Side(session, bug, trial)
        self._good: Side | None = None
        self._fail_checks: set[str] = set()  # inputs, which the expected value may just not fit
        own = self._bad.calibrate()
        if not (bug.shows_in(own) or (bug.is_output and has_finished(own))):
            raise NoAnswer(
                f"its own input does not show the bug with --backend {own.cell.backend}: "
                f"{own.cell.detail}"
            )
        is_stale = bug.is_output or (bug.check and self.lifted.stale_at(bug.check))
        for reference in chain(references, backends if is_stale else ()):
            if self._takes(reference, own):
                return
        self._hold_what_goes_stale()

    @property
    def has_reference(self) -> bool:
        return bool(self._good)

    def _takes(self, reference: Trial, own: TrialResult) -> bool:
        try:
            self._good = Side(self._session, self.bug, reference)
            if self._compared(own, self._good.calibrate()) is Answer.BUG:
                return True
            why = "the script does no better there"
        except (OutOfTime, TransientError):
            raise
        except (NoAnswer, Untestable) as reason:
            why = str(reason)
        self._session.note(f"inputs are not compared with {reference.location.place}: {why}")
        self._good = None
        return False

    def run(self, checks: int, seed: int, seconds: float) -> Trigger:
        self.search = search = Search(self.lifted.literals, self._ask, seed)
        started, why = time.monotonic(), "no short rule survived"
        smallest, nearest = search.moves.reported, None
        try:
            with time_limit(_SHARE_FOR_THE_RULE * seconds):
                search.find_rule(checks, self.lifted.inputs_in(saved_inputs(self._case)))
        except OutOfTime:
            why = f"none had survived {checks} inputs when the time was up"
        try:
            with time_limit(seconds, since=started):
                small, near = self._smallest_and_nearest()
                # Small inputs are good at breaking a rule, and the next one knows of them.
                for _ in range(_MOST_NEW_STARTS):
                    if search.is_refuted():
                        search.refine(checks)
                        small, near = self._smallest_and_nearest()
                wanted = [Answer.BUG, Answer.FINE][: 1 + bool(near)]
                if self._ask([small, *filter(None, [near])], fresh=True) == wanted:
                    smallest, nearest = small, near
                else:
                    search.rule, why = None, "an input did otherwise when it was run again"
        except OutOfTime:
            self._session.note("the time was up before the smallest input was found")
        if search.is_refuted():
            search.rule, why = None, "the best one broke while the smallest input was sought"
        return self._found(smallest, nearest, why)

    def _smallest_and_nearest(self) -> tuple[Input, Input | None]:
        small = self.search.smallest()
        return small, self.search.nearest(small, lambda given: repr(given) not in self._fail_checks)

    def _hold_what_goes_stale(self) -> None:
        bug, remedy = self.bug, "Name a release without the bug, with --good"
        if bug.is_output or (bug.is_own_check and not bug.check):
            raise NoAnswer(f"nothing tells what is right for another input. {remedy}")
        stale = self.lifted.stale_at(bug.check) if bug.check else []
        self.lifted.hold(stale, "the script's expected value does not follow it")
        if not self.lifted.literals:
            raise NoAnswer(f"the script's expected value fits only its own input. {remedy}")

    def _ask(self, inputs: Sequence[Input], *, fresh: bool = False) -> list[Answer]:
        """The reference runs only where the answer depends on it."""
        results = self._bad.run(inputs, fresh=fresh)
        answers, runs = list(map(self._alone, results)), zip(inputs, results, strict=True)
        self._fail_checks |= {repr(given) for given, own in runs if outcome_of(own).failed_checks}
        doubtful = [at for at, answer in enumerate(answers) if answer is None]
        if self._good:
            there = self._good.run([inputs[at] for at in doubtful], fresh=fresh)
            for at, result in zip(doubtful, there, strict=True):
                answers[at] = self._compared(results[at], result)
        return [answer or Answer.INVALID for answer in answers]

    def _alone(self, result: TrialResult) -> Answer | None:
        """None where the reference has to tell, or where there is none to tell."""
        if self.bug.shows_in(result):
            # A check before the bug's has failed too, so the script would not have got so far.
            is_late = (
                self.bug.check and outcome_of(result).failed_checks[0] != self.bug.check.lineno
            )
            return None if self._good or is_late else Answer.BUG
        if not has_finished(result):
            return None
        may_be_wrong = self.bug.is_output or (self.bug.check and outcome_of(result).failed_checks)
        return None if may_be_wrong else Answer.FINE

    def _compared(self, bad: TrialResult, good: TrialResult) -> Answer:
        bug = self.bug
        assert self._good
        if not has_finished(good):
            return Answer.INVALID
        if not (has_finished(bad) or bug.shows_in(bad)):
            return Answer.INVALID if outcome_of(good).failed_checks else Answer.FAILING
        if not bug.is_about_values:
            return Answer.INVALID if bug.shows_in(good) else Answer.BUG
        if bug.check and not outcome_of(good).failed_checks:
            return Answer.BUG if bug.shows_in(bad) else Answer.FAILING
        # What the script expects does not fit this input, so the two sides are compared.
        told = {value.line for value in outcome_of(bad).seen_values}
        lines = bug.deciding_lines & told or {*outcome_of(bad).failed_checks} & told
        lines = lines or ({0} if bug.is_output else set())
        if not lines or lines & (self._bad.unsteady | self._good.unsteady):
            return Answer.INVALID
        return Answer.BUG if lines & differing_lines(bad, good) else Answer.FINE

    def _found(self, smallest: Input, nearest: Input | None, why: str) -> Trigger:
        search, lifted, rule = self.search, self.lifted, self.search.rule
        aside = "; ".join(sorted(search.drawing.left_aside))
        scope = f" (leaving aside {aside})" if aside else ""
        literals = list(zip(lifted.literals, search.mattering(), strict=True))
        # No valid input had such a flag the other way, so the rule says nothing of that.
        flags = [
            f"{own.name}={own.text}" for own, m in literals if own.kind is Kind.FLAG and m is None
        ]
        scope += f" (with {', '.join(flags)})" if flags else ""
        if self._good:
            judged_by = f"the difference from {self._good.place}"
        else:
            judged_by = "the script's own check" if self.bug.check else "the way in which it fails"
        return Trigger(
            rule=f"{rule}{scope}" if rule else None,
            checked=search.checked if rule else 0,
            literals=tuple(LiftedLiteral(own.line, own.text, m, own.name) for own, m in literals),
            held=tuple(HeldLiteral(**vars(e)) for e in sorted(lifted.held, key=lambda e: e.line)),
            why_no_rule="" if rule else why,
            judged_by=judged_by,
            counts=dict(Counter(_VERDICTS[answer] for _, answer in search.tried)),
            smallest=lifted.script(smallest).decode(),
            smallest_in_words=lifted.in_words(smallest),
            nearest=lifted.script(nearest).decode() if nearest else None,
            nearest_in_words=lifted.in_words(nearest, smallest) if nearest else "",
            map=self._map(rule) if rule else (),
            forked=bool(self._bad.forking),
        )

    def _map(self, rule: Rule) -> tuple[tuple[str, ...], ...]:
        """Over the rule's two sizes, of the inputs that meet all its other tests."""
        sizes = [each for each in rule.features if each.sort in (Sort.SIZE, Sort.COUNT)]
        if len(sizes) != 2:
            return ()
        inputs = self.search.judged()
        rest = (tuple(t for t in case if not {*t.features} & {*sizes}) for case in rule.cases)
        meets, shows = replace(rule, cases=tuple(rest)).holds(inputs), rule.holds(inputs)
        cells: dict[tuple[float, ...], set[bool]] = {}
        for at, place in enumerate(zip(*table_of(sizes, inputs).values(), strict=True)):
            if meets[at] and all(each == each for each in place):
                cells.setdefault(place, set()).add(bool(shows[at]))
        rows, columns = (
            sorted(dict(Counter(place[n] for place in cells).most_common(_LONGEST_SIDE_OF_A_MAP)))
            for n in (0, 1)
        )

        def mark(seen: set[bool]) -> str:
            return "both" if len(seen) > 1 else "bug" if True in seen else "ok" if seen else ""

        head = (f"down: {sizes[0].words}; across: {sizes[1].words}", *(f"{n:.0f}" for n in columns))
        body = ((f"{r:.0f}", *(mark(cells.get((r, c), set())) for c in columns)) for r in rows)
        return (head, *body)
