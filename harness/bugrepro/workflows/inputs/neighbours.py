"""Tries the inputs around a plain script's own, before a fix and with it."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from bugrepro.cases.saved_inputs import saved_inputs
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results import model
from bugrepro.results.model import Batch, ChangedValues
from bugrepro.support.errors import NoAnswer
from bugrepro.symptoms.outcome import Ending
from bugrepro.symptoms.verdict import Verdict
from bugrepro.triggers.drawing import Drawing
from bugrepro.triggers.features import features_of
from bugrepro.triggers.literals import Input, Kind
from bugrepro.triggers.moves import Edge, Moves
from bugrepro.triggers.rules import Rule, learn
from bugrepro.workflows.inputs.sides import Bug, Side, differing_lines, has_finished, outcome_of
from bugrepro.workflows.inputs.trigger import NOTHING_TO_VARY

_BATCH = 16
_SHRINKING_ROUNDS = 3
_SHOWN = 3  # inputs of one group


@dataclass(frozen=True)
class _Seen:
    given: Input
    verdict: Verdict  # with the fix; DIFFERENT also where both sides reject it
    wrong: str = ""  # why it speaks against the fix
    detail: str = ""
    has_changed: bool = False  # in value, and no check says which side is right
    had_the_bug: bool = False
    is_doubtful: bool = False  # it had the bug and still fails, which it may deserve


class Neighbours:
    def __init__(self, session: Session, before: Trial, shown: TrialResult, after: Trial) -> None:
        """`shown` has the bug. Raises NoAnswer if no input could be judged."""
        self._bug = bug = Bug(before, shown, with_defaults=True)
        self._lifted, self._case = bug.lifted, before.case
        if not self._lifted.literals:
            raise NoAnswer(NOTHING_TO_VARY)
        self._old, self._new = Side(session, bug, before), Side(session, bug, after)
        old, new = self._old.calibrate(), self._new.calibrate()
        if not (bug.shows_in(old) or bug.is_output) or bug.shows_in(new) or not has_finished(new):
            raise NoAnswer(f"the script does otherwise with --backend {old.cell.backend}")
        self._moves = Moves(self._lifted.literals)
        self._siblings = {repr(each): each for each in self._moves.siblings()}

    def run(self, blank: Batch, examples: int) -> Batch:
        drawing, reported = Drawing(self._moves, blank.seed), self._lifted.reported
        seen: list[_Seen] = []
        defaults = [at for at, own in enumerate(self._lifted.literals) if own.kind is Kind.ARGUMENT]
        batch = [(*reported[:at], False, *reported[at + 1 :]) for at in defaults][: examples // 4]
        batch += self._lifted.inputs_in(saved_inputs(self._case))
        batch += list(self._siblings.values())[: examples // 3]
        batch = list(
            {repr(i): i for i in (*batch, *drawing.one_of_each_move(examples // 2))}.values()
        )
        while len(seen) < examples and not any(each.wrong for each in seen):
            valid = [each.given for each in seen if each.verdict is not Verdict.DIFFERENT]
            starts, count = [reported, *valid], min(_BATCH, examples - len(seen))
            batch = (
                batch or drawing.by_hypothesis(starts, count) or drawing.near(starts, count, (1, 2))
            )
            if not batch:
                break
            for each in self._try(batch):
                seen.append(each)
                drawing.note(each.given, is_valid=each.verdict is not Verdict.DIFFERENT)
            batch = []
        return self._batch(
            blank, seen, self._shrunk(drawing, [each for each in seen if each.wrong])
        )

    def _shrunk(self, drawing: Drawing, wrong: list[_Seen]) -> list[_Seen]:
        """With smaller inputs that also speak against the fix. The smallest is first."""
        size = self._moves.size
        for _ in range(_SHRINKING_ROUNDS if wrong else 0):
            best = min((each.given for each in wrong), key=size)
            smaller = [each for each in drawing.near([best], 60, (1,)) if size(each) < size(best)]
            for each in self._try(sorted(smaller, key=size)[: _BATCH // 2]):
                drawing.note(each.given, is_valid=True)
                wrong += [each] if each.wrong else []
        return sorted(wrong, key=lambda each: size(each.given))

    def _try(self, inputs: list[Input], *, fresh: bool = False) -> list[_Seen]:
        old, new = self._old.run(inputs, fresh=fresh), self._new.run(inputs, fresh=fresh)
        return list(map(self._judged, inputs, old, new))

    def _judged(self, given: Input, old: TrialResult, new: TrialResult) -> _Seen:
        bug, before, now = self._bug, outcome_of(old), outcome_of(new)
        is_stale = bug.check and not self._follows(bug.check.lineno, given)
        had_it = bug.shows_in(old) and not is_stale
        failed = [line for line in now.failed_checks if line not in before.failed_checks]
        detail = f"the check on line {(failed or now.failed_checks or [0])[0]} fails"
        detail = detail if has_finished(new) else new.cell.detail
        breaks = not before.failed_checks and any(self._is_current(line, given) for line in failed)
        if has_finished(old) and (not has_finished(new) or breaks):
            verdict = Verdict.REPRODUCED if bug.shows_in(new) else Verdict.DIFFERENT
            return _Seen(given, verdict, "it newly fails", detail)
        if had_it and self._is_ordinary(given):
            if bug.shows_in(new):
                return _Seen(given, Verdict.REPRODUCED, "it still has the bug", detail, False, True)
            # With more literals, the bug may have hidden that they do not fit together.
            changed = [self._lifted.literals[at].kind for at in self._lifted.changes(given)]
            is_an_axis = repr(given) in self._siblings and {*changed} == {Kind.AXIS}
            is_alone = len(self._lifted.literals) == 1 and not self._moves.edges(given) - {Edge.ONE}
            raises = not has_finished(new) and (is_alone or is_an_axis)
            if raises or any(self._follows(line, given) for line in failed):
                return _Seen(given, Verdict.DIFFERENT, "it had the bug, and now fails", detail)
        if not has_finished(new):
            is_as_before = had_it and bug.shows_in(new)
            if is_as_before and now.ending in (Ending.SIGNAL, Ending.TIMEOUT):  # none deserves that
                return _Seen(given, Verdict.REPRODUCED, "it still has the bug", detail, False, True)
            return _Seen(
                given,
                Verdict.DIFFERENT,
                is_doubtful=is_as_before or (had_it and self._is_ordinary(given)),
            )
        # Other ordinary numbers may deserve to fail the check, but that is no pass.
        is_usual = self._moves.edges(given) <= {Edge.VALUES, Edge.ONE} and not self._omits(given)
        if had_it and bug.shows_in(new) and is_usual and self._moves.keeps_ties(given):
            return _Seen(given, Verdict.DIFFERENT, is_doubtful=True)
        unsteady = {0, *self._old.unsteady, *self._new.unsteady}
        is_cured = had_it and not bug.shows_in(new)
        differs = has_finished(old) and not is_cured and bool(differing_lines(old, new, unsteady))
        return _Seen(given, Verdict.PASSED, has_changed=differs, had_the_bug=had_it or differs)

    def _follows(self, line: int, given: Input) -> bool:
        """Whether the check there still expects the right thing."""
        return self._is_current(line, given) and not self._omits(given)

    def _is_current(self, line: int, given: Input) -> bool:
        """Whether no literal has changed of which only one side of that check knows."""
        check = self._lifted.check_at(line)
        stale = set(self._lifted.stale_at(check)) if check else set()
        varied = self._lifted.changes(given)
        return not any(
            self._lifted.literals[at].kind is not Kind.ARGUMENT for at in stale & {*varied}
        )

    def _omits(self, given: Input) -> bool:
        return any(
            self._lifted.literals[at].kind is Kind.ARGUMENT for at in self._lifted.changes(given)
        )

    def _is_ordinary(self, given: Input) -> bool:
        """Any other may rightly get the bug's error, or miss the script's tolerance."""
        edges = self._moves.edges(given) - {Edge.ONE}
        if repr(given) in self._siblings and self._moves.keeps_ties(given):
            dtypes = {v for v, own in zip(given, self._lifted.reported, strict=True) if v != own}
            return not (self._bug.check and dtypes & {"float16", "bfloat16", "float32"})
        return not edges and self._moves.keeps_ties(given) and not self._omits(given)

    def _batch(self, blank: Batch, seen: list[_Seen], wrong: list[_Seen]) -> Batch:
        blank = replace(blank, counts=dict(Counter(each.verdict for each in seen)))
        blank = replace(blank, forked=bool(self._old.forking and self._new.forking))
        for each in wrong[:_SHOWN]:
            if (again := self._try([each.given], fresh=True)[0]).wrong:
                where = blank.script, blank.pin, blank.release
                call, seen_as = self._lifted.in_words(each.given), (again.verdict, again.detail)
                found = model.Input(
                    blank.case, "counterexample", call, *where, *seen_as, again.wrong
                )
                return replace(blank, inputs=(found,))
        if wrong:
            unsteady = self._lifted.in_words(wrong[0].given)
            return replace(blank, no_answer=f"with {unsteady} it failed once, and then did not")
        shown = "generated" if any(each.had_the_bug for each in seen) else "reported"
        valid = [each for each in seen if each.verdict is Verdict.PASSED]
        doubtful = sorted((each.given for each in seen if each.is_doubtful), key=self._distance)
        blank = replace(blank, doubtful=tuple(map(self._lifted.in_words, doubtful)))
        return replace(blank, shown_on_baseline=shown, changed=self._changed_values(valid))

    def _changed_values(self, valid: list[_Seen]) -> tuple[ChangedValues, ...]:
        """Those at default arguments first, and then a group for each case of a rule."""
        changed = sorted((each.given for each in valid if each.has_changed), key=self._distance)
        groups = {"an argument is left at its default": list(filter(self._omits, changed))}
        others = [each for each in valid if not self._omits(each.given)]
        wanted = np.array([each.has_changed for each in others], bool)
        rule = learn(features_of(self._moves), [each.given for each in others], wanted)
        left = [given for given in changed if not self._omits(given)]
        for case in (Rule((each,)) for each in rule.cases) if rule else ():
            fits = case.holds(left)
            groups[str(case)] = [given for given, own in zip(left, fits, strict=True) if own]
            left = [given for given, own in zip(left, fits, strict=True) if not own]
        groups["no short rule fits"] = left
        return tuple(
            ChangedValues(words, len(own), tuple(map(self._lifted.in_words, own[:_SHOWN])))
            for words, own in groups.items()
            if own
        )

    def _distance(self, given: Input) -> int:
        return len(self._lifted.changes(given))
