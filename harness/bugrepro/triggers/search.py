"""Finds the rule for which inputs show a bug: guess, try to break the guess, and guess again."""

import math
from collections.abc import Callable, Sequence
from enum import Enum, auto
from itertools import islice

import numpy as np

from bugrepro.triggers.drawing import Drawing
from bugrepro.triggers.features import Feature, Sort, features_of
from bugrepro.triggers.literals import Input, Literal
from bugrepro.triggers.moves import Edge, Moves
from bugrepro.triggers.rules import Rule, breakers, learn, rivals_of, table_of

_BATCH = 16
_POOL = 240
_FOR_EACH_RIVAL = 3  # inputs of a batch, on which it and the rule disagree
_MOST_TIMES_THE_CHECKS = 8  # inputs in all, for a rule that keeps breaking
_PLAIN_TESTS = 3  # a rule with more gives way to a shorter one that leaves a sort of input aside
_MOST_DETOURS = 3  # guesses that only other failures broke, before those are left aside
_SHRINKING_ROUNDS = 8


class Answer(Enum):
    BUG = auto()
    FINE = auto()
    FAILING = auto()  # in another way, although the reference accepts it
    INVALID = auto()  # the reference rejects it, or it fails in another way and there is none


Ask = Callable[[Sequence[Input]], Sequence[Answer]]


class Search:
    """All that it has found is in its fields, so that it may be stopped at any time."""

    def __init__(self, literals: Sequence[Literal], ask: Ask, seed: int) -> None:
        self.moves, self._ask = Moves(literals), ask
        self.drawing, self._features = Drawing(self.moves, seed), features_of(self.moves)
        self.tried: list[tuple[Input, Answer]] = [(self.moves.reported, Answer.BUG)]
        self.rule: Rule | None = None  # only once it has survived
        self._detours = 0
        self.checked = 0  # valid inputs that were drawn after it, to break it

    def having(self, *answers: Answer) -> list[Input]:
        return [i for i, own in self.tried if own in answers and self.drawing.is_in_scope(i)]

    def judged(self) -> list[Input]:
        """The inputs that a rule must fit."""
        return self.having(*self._answers_that_count())

    def find_rule(self, checks: int, first: Sequence[Input] = ()) -> None:
        drawn = self.drawing.one_of_each_move(max(24, 3 * len(self.moves.literals)))
        opening = (*first, *self.moves.switches(), *drawn)
        self.run(list({repr(each): each for each in opening}.values()))
        self.refine(checks)

    def refine(self, checks: int) -> None:
        """Guesses anew from all that was tried, until a rule survives."""
        self.rule, guess, survived = None, self._guess(), 0
        while guess and survived < checks * _times_the_checks(guess):
            if len(self.tried) > _MOST_TIMES_THE_CHECKS * max(checks, 50):
                return
            if not (batch := self._to_break(guess)):
                break  # every input has been tried
            answers = np.array(self.run(batch))
            valid = np.array([each in self._answers_that_count() for each in answers])
            wrong = answers[valid & (guess.holds(batch) != (answers == Answer.BUG))]
            if not wrong.size:
                survived += int(valid.sum())
                continue
            self._detours += all(wrong == Answer.FAILING)
            if self._detours >= _MOST_DETOURS:
                self.drawing.left_aside.add(Edge.FAILING)
            guess, survived = self._guess(), 0
        if guess and len(self.judged()) > 1:
            self.rule, self.checked = guess, survived

    def run(self, inputs: Sequence[Input]) -> Sequence[Answer]:
        answers = self._ask(inputs)
        for given, answer in zip(inputs, answers, strict=True):
            self.tried.append((given, answer))
            self.drawing.note(given, is_valid=answer in self._answers_that_count())
        return answers

    def smallest(self) -> Input:
        """That shows the bug. Only inputs that the rule expects to are run."""
        size = self.moves.size
        best = min(self.having(Answer.BUG), key=size)
        for _ in range(_SHRINKING_ROUNDS):
            hope = best
            for _ in range(6):  # by the rule alone, which costs no run
                hope = min([hope, *self._expected(hope, Answer.BUG)], key=size)
            near = [each for each in self._expected(best, Answer.BUG) if size(each) < size(best)]
            wanted = {repr(each): each for each in (hope, *sorted(near, key=size)[:3])}
            wanted.pop(repr(best), None)
            if not wanted:
                break
            self.run(list(wanted.values()))
            best = min(self.having(Answer.BUG), key=size)
        return best

    def nearest(self, to: Input, passes: Callable[[Input], bool] = bool) -> Input | None:
        """That does not show it. One with which the script `passes` its own checks is preferred."""

        def distance(given: Input) -> tuple[bool, int, float]:
            is_empty, total, _ = self.moves.size(given)
            changed = sum(repr(a) != repr(b) for a, b in zip(given, to, strict=True))
            changed += len(self.moves.array(given)) != len(self.moves.array(to))
            return is_empty, changed, abs(total - self.moves.size(to)[1])

        if self.having(Answer.FINE):
            self.run(sorted(self._expected(to, Answer.FINE), key=distance)[:4])
        fine = self.having(Answer.FINE)
        return min(list(filter(passes, fine)) or fine, key=distance, default=None)

    def is_refuted(self) -> bool:
        inputs, rule = self.judged(), self.rule
        return bool(rule and not np.array_equal(rule.holds(inputs), self._shows(inputs)))

    def mattering(self) -> list[bool | None]:
        """For each literal. None if no valid input has changed it, or if there is no rule."""
        valid, reported = self.judged(), self.moves.reported
        columns = [[repr(given[at]) for given in valid] for at in range(len(reported))]
        if not self.rule:
            return [None] * len(columns)
        named = {at for feature in self.rule.features for at in feature.literals}
        # One that is valid only while it is equal to another matters as that does.
        return [
            None if len(set(own)) == 1 else any(own == columns[at] for at in named)
            for own in columns
        ]

    def _expected(self, start: Input, answer: Answer) -> list[Input]:
        near = self.drawing.near([start], 60, (1,))
        if not (self.rule and near):
            return near
        wanted = self.rule.holds(near) == (answer is Answer.BUG)
        return [each for each, is_wanted in zip(near, wanted, strict=True) if is_wanted]

    def _shows(self, inputs: Sequence[Input]) -> np.ndarray:
        bugs = {repr(given) for given, answer in self.tried if answer is Answer.BUG}
        return np.array([repr(given) in bugs for given in inputs])

    def _answers_that_count(self) -> list[Answer]:
        is_aside = Edge.FAILING in self.drawing.left_aside
        return [Answer.BUG, Answer.FINE, *([] if is_aside else [Answer.FAILING])]

    def _examples(self) -> tuple[list[Feature], list[Input], np.ndarray]:
        """What a rule may speak of, the inputs that it must fit, and which of them show the bug."""
        # With other values left aside, a test of the few that remain would fit only by chance.
        are_aside = Edge.VALUES in self.drawing.left_aside
        features = [each for each in self._features if not (are_aside and each.is_of_values)]
        return features, (inputs := self.judged()), self._shows(inputs)

    def _learn(self) -> Rule | None:
        """Never "any input" for lack of other dtypes or values, which may be the very trigger."""
        rule = learn(*self._examples())
        is_narrowed = self.drawing.left_aside & {Edge.DTYPE, Edge.VALUES}
        return None if rule and is_narrowed and not rule.tests else rule

    def _guess(self) -> Rule | None:
        """Leaves sorts of input aside, one by one, as long as that makes a long rule shorter."""
        rule, aside = self._learn(), self.drawing.left_aside
        while not rule or len(rule.tests) > _PLAIN_TESTS:
            present = {edge for each in self.judged() for edge in self.moves.edges(each)}
            present |= {Edge.FAILING} - aside if self.having(Answer.FAILING) else set()
            rules = {}
            for edge in (
                each for each in Edge if each in present and not (rule and each is Edge.ONE)
            ):
                aside.add(edge)
                rules[edge] = self._learn()
                aside.remove(edge)
            lengths = {edge: len(r.tests) if r else math.inf for edge, r in rules.items()}
            # Other values are a wide field, so they go only where nothing else helps.
            own = len(rule.tests) if rule else math.inf
            if any(length < own for edge, length in lengths.items() if edge is not Edge.VALUES):
                lengths.pop(Edge.VALUES, None)
            best = min(lengths, key=lengths.__getitem__, default=None)
            if not best or (rule and lengths[best] >= own):
                break
            aside.add(best)
            rule = rules[best]
        return rule

    def _to_break(self, rule: Rule) -> list[Input]:
        bugs, fine = self.having(Answer.BUG), self.having(*self._answers_that_count()[1:])
        # Half of the starts show the bug, however rare it is.
        starts = [*bugs * max(1, len(fine) // len(bugs)), *fine, self.moves.reported]
        self.moves.hints = self._hints(rule, [*bugs, *fine])
        self.moves.focus_on(named := [at for each in rule.features for at in each.literals])
        drawn = self.drawing.by_hypothesis(starts, _BATCH // 4)
        pool = self.drawing.near(starts, _POOL, (1, 1, 2, 3))
        tried = [given for given, _ in self.tried]
        drawn += self.drawing.first_new(self.moves.with_other_dtypes(named), _BATCH // 2)
        for rival in rivals_of(rule, *self._examples()):
            disputed = np.flatnonzero(rival.holds(pool) != rule.holds(pool))
            drawn += [pool[at] for at in disputed[:_FOR_EACH_RIVAL]]
        chosen = islice(breakers(rule, self._features, tried, pool), max(_BATCH - len(drawn), 4))
        return list({repr(each): each for each in (*drawn, *(pool[at] for at in chosen))}.values())

    def _hints(self, rule: Rule, valid: Sequence[Input]) -> list[float]:
        """At each of the rule's numbers, and halfway to the nearest that were tried."""
        hints, table = [], table_of(rule.features, valid)
        for test in rule.tests:
            if isinstance(at := test.other, int | float) and test.feature.sort is not Sort.TRUTH:
                seen = table[test.feature][np.isfinite(table[test.feature])]
                nearest = [
                    *seen[seen < at][seen[seen < at].argsort()][-1:],
                    *sorted(seen[seen > at])[:1],
                ]
                halves = [float(at + each) / 2 for each in nearest]
                is_whole = test.feature.sort is not Sort.NUMBER
                power = 1 << max(int(at).bit_length() - 1, 0)  # where limits often are
                hints += [
                    at - 1,
                    at,
                    at + 1,
                    2 * at,
                    3 * at,
                    *(power, power + 1) * (is_whole and at > 256),
                    *(h // 1 if is_whole else h for h in halves),
                ]
        return hints


def _times_the_checks(rule: Rule) -> int:
    """A long rule fits by chance more easily, and "any input" may only lack the right one."""
    return max(1, len(rule.tests) - 1) if rule.tests else 3
