"""The search for a rule, with each input answered by a function."""

import random

import pytest

from bugrepro.triggers.lifting import Lifted
from bugrepro.triggers.search import Answer, Search

SCRIPT = b"import toy\nx = toy.ones((4, 16), dtype='float16')\ntoy.f(x, axis=-1, keep=True)\n"


def searched(shows, seed=0, is_valid=lambda *_: True):
    def answer(given):
        if not (given[0] and is_valid(*given)):
            return Answer.INVALID
        return Answer.BUG if shows(*given) else Answer.FINE

    search = Search(Lifted(SCRIPT, "toy").literals, lambda inputs: [*map(answer, inputs)], seed)
    search.find_rule(60)
    return search


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("shows", "words", "matters"),
    [
        (
            lambda shape, dtype, *_: shape[-1] % 8 == 0 and dtype == "float16",
            "the last size is a multiple of 8, and dtype is float16",
            [True, True, False, False],
        ),
        (
            lambda shape, _, axis, keep: (axis or 0) < 0 and keep,
            "axis is negative, and keep is True",
            [False, False, True, True],
        ),
        (
            lambda shape, *_: shape[-1] >= 12,
            "the last size is at least 12",
            [True, False, False, False],
        ),
        (lambda *_: True, "any input", [False] * 4),
    ],
)
def test_the_rule_and_what_matters(shows, words, matters, seed):
    search = searched(shows, seed)
    assert (str(search.rule), search.mattering()) == (words, matters) and search.checked >= 60


def test_the_smallest_input_is_not_empty_and_has_a_neighbour_without_the_bug():
    search = searched(lambda shape, *_: shape[-1] % 8 == 0)
    smallest = search.smallest()
    assert smallest == ((8,), "float16", -1, True)
    assert search.nearest(smallest) in [((size,), "float16", -1, True) for size in (7, 9)]


def test_chance_gets_no_rule():
    coin = random.Random(0)
    assert searched(lambda *_: coin.random() < 0.5).rule is None


def test_it_learns_which_inputs_are_invalid():
    search = searched(lambda shape, *_: shape[0] > 2, is_valid=lambda shape, *_: len(shape) == 2)
    assert len(search.having(Answer.BUG, Answer.FINE)) > 0.75 * len(search.tried)


@pytest.mark.parametrize("seed", range(3))
def test_a_float_that_turns_the_bug_off_only_at_zero(seed):
    def ask(inputs):
        return [Answer.BUG if weight else Answer.FINE for *_, weight in inputs]

    script = b"import toy\ntoy.f((2, 3), (4, 5), (6, 7), axis=1, weight=0.1)\n"
    search = Search(Lifted(script, "toy").literals, ask, seed)
    search.find_rule(10)
    assert str(search.rule) == "weight is not 0"


@pytest.mark.parametrize(("limit", "words"), [(257, "257"), (1025, "1025"), (1234, "about 1300")])
def test_a_limit_is_exact_or_is_called_rough(limit, words):
    def ask(inputs):
        return [Answer.BUG if n >= limit else Answer.FINE for (n,) in inputs]

    search = Search(Lifted(b"import toy\ntoy.f(n=5000)\n", "toy").literals, ask, 0)
    search.find_rule(60)
    assert str(search.rule) == f"n is at least {words}"


@pytest.mark.parametrize("seed", range(3))
def test_the_one_valid_change_of_rank_is_found(seed):
    """Among many literals, and although every other change of that rank is invalid."""

    def answer(shape, *_):
        if len(shape) == 2:
            return Answer.BUG
        return Answer.FINE if len(shape) == 3 and shape[-1] == 1 else Answer.INVALID

    script = b"import toy\ntoy.f(shape=(20, 30), size=(4, 5, 6), rows=7, columns=9, scale=0.5)\n"
    search = Search(Lifted(script, "toy").literals, lambda some: [answer(*i) for i in some], seed)
    search.find_rule(10)
    assert search.rule.tests and search.having(Answer.FINE)


def rule_for(call, answer):
    literals = Lifted(f"import toy\ntoy.f({call})\n".encode(), "toy").literals
    search = Search(literals, lambda inputs: [answer(*each) for each in inputs], 0)
    search.find_rule(60)
    return search


@pytest.mark.parametrize(
    ("call", "shows", "words"),
    [
        ("n=33, batch=8", lambda n, b: n % b == 1, "the remainder of n divided by batch is 1"),
        ("n=12, heads=4, depth=5", lambda n, h, d: h * d != n, "heads times depth differs from n"),
        ("n=11, pool=3, step=3", lambda n, p, s: (n - p) % s, "n minus pool is not a multiple of"),
        ("n=12", lambda n: n & (n - 1), "n is not a power of two"),
    ],
)
def test_arithmetic_between_sizes(call, shows, words):
    def answer(*sizes):
        return Answer.INVALID if 0 in sizes else Answer.BUG if shows(*sizes) else Answer.FINE

    assert str(rule_for(call, answer).rule).startswith(words)


def test_where_a_value_stands_can_matter():
    def answer(data):
        return Answer.BUG if data.values[:1] == (0,) else Answer.FINE

    assert str(rule_for("x=[0.0, 1.0, 3.0]", answer).rule) == "the first value of x is 0"


def test_a_trigger_in_the_values_that_no_rule_can_say_gets_none():
    def answer(data):
        if len(data.shape) != 2 or data.shape[1] != 2:
            return Answer.INVALID
        ends, starts = data.values[1::2], data.values[::2]
        meet = any(end and any(starts[at + 1 :]) for at, end in enumerate(ends))
        return Answer.BUG if meet else Answer.FINE

    assert rule_for("widths=((0, 1), (2, 0))", answer).rule is None


def test_a_valid_input_that_fails_in_another_way_bounds_the_rule():
    def answer(n):
        return Answer.FINE if n < 5 else Answer.FAILING if n % 2 else Answer.BUG

    search = rule_for("n=8", answer)
    assert search.rule.holds([(4,), (6,), (7,), (40,)]).tolist() == [False, True, False, True]
    assert answer(*search.nearest(search.smallest())) is Answer.FINE


def test_one_clever_test_does_not_stand_in_for_two_plain_ones():
    """Here, all but a few inputs fit the rule that a is not a multiple of b."""

    def answer(a, b):
        return Answer.INVALID if 0 in (a, b) else Answer.BUG if b not in (1, a) else Answer.FINE

    rule = rule_for("a=2, b=3", answer).rule
    assert rule.holds([(4, 2), (12, 3), (5, 5), (5, 1)]).tolist() == [True, True, False, False]


@pytest.mark.parametrize("seed", range(3))
def test_a_rule_about_dtypes_has_met_each_of_them(seed):
    def answer(whole, real):
        bits = [int(name.lstrip("bfloatuincmpex") or 1) for name in (whole, real)]
        is_wider = "int" in whole and "float" in real and bits[0] > bits[1]
        return Answer.BUG if is_wider else Answer.FINE

    literals = Lifted(b"import toy\ntoy.f(a='int64', b='float32')\n", "toy").literals
    search = Search(literals, lambda inputs: [answer(*each) for each in inputs], seed)
    search.find_rule(60)
    others = [("uint64", "float32"), ("int8", "float32")]
    assert not search.rule or search.rule.holds(others).tolist() == [True, False]
