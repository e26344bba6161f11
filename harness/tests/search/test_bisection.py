import datetime
import math
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bugrepro.search.bisection import (
    Answer,
    Edge,
    Point,
    backport_positions,
    edges,
    next_positions,
)

BAD, GOOD, UNKNOWN = Answer.BAD, Answer.GOOD, Answer.UNKNOWN


def search(truth, start, points=()):
    known = {start: truth[start]}
    while wanted := next_positions(known, len(truth), start) or (
        points and backport_positions(known, points)
    ):
        assert not known.keys() & wanted
        known |= {at: truth[at] for at in wanted}
    return known


@st.composite
def histories(draw):
    stretches = draw(st.lists(st.tuples(st.sampled_from(Answer), st.integers(1, 15)), max_size=9))
    truth = [answer for answer, length in stretches for _ in range(length)]
    start = draw(st.integers(0, len(truth)))
    truth.insert(start, BAD)
    return truth, start


@given(histories(), st.integers(1, 6), st.randoms(use_true_random=False))
def test_no_boundary_is_wrong(history, patches, random):
    truth, start = history
    day = datetime.datetime(2020, 1, 1)
    points = [
        Point(at // patches, day + datetime.timedelta(random.randrange(99)))
        for at in range(len(truth))
    ]
    known = search(truth, start, points)
    found = edges(known)
    assert [edge.introduced for edge in found] == [True, False] * (len(found) // 2) != []
    for edge in found:
        bad, good = (edge.after, edge.before) if edge.introduced else (edge.before, edge.after)
        assert truth[bad] is BAD
        between = edge.between(len(truth))
        if edge.closed:
            assert truth[good] is GOOD
            assert all(known[at] is UNKNOWN for at in between)
        elif between:
            ends = between[0], between[-1]
            assert [known[at] for at in ends] == [UNKNOWN, UNKNOWN]


@given(st.integers(1, 3000), st.data())
def test_runs_are_logarithmic(size, data):
    first, start, last = sorted(data.draw(st.tuples(*[st.integers(0, size - 1)] * 3)))
    known = search([BAD if first <= at <= last else GOOD for at in range(size)], start)
    assert edges(known) == [
        Edge(True, first - 1 if first else None, first),
        Edge(False, last, last + 1 if last + 1 < size else None),
    ]
    for side in (range(start + 1), range(start, size)):
        assert len(known.keys() & side) <= 2 * math.log2(size) + 2


@given(st.integers(2, 60), st.data())
def test_unknown_releases_hide_no_fix_that_the_newest_has(size, data):
    start, fix = sorted(data.draw(st.sets(st.integers(0, size - 1), min_size=2, max_size=2)))
    unknown = data.draw(st.sets(st.integers(0, size - 2))) - {start}
    truth = [UNKNOWN if at in unknown else BAD if at < fix else GOOD for at in range(size)]
    last_bad = max(at for at in range(size) if truth[at] is BAD)
    assert edges(search(truth, start))[-1] == Edge(False, last_bad, truth.index(GOOD))


def branches(*rows):
    """A row for each branch. Each word is a verdict's initial and the day of the upload."""
    words = [(number, word) for number, row in enumerate(rows) for word in row.split()]
    truth = [{"b": BAD, "g": GOOD, "u": UNKNOWN}[word[0]] for _, word in words]
    return truth, [Point(n, datetime.datetime(2022, 1, int(word[1:]))) for n, word in words]


BACKPORTED = branches(
    "b1 b2 b9 g20 g25", "b3 b4 b9 g20 g25", "b5 b9 g20 g25", "b10 g19 g25", "g26 g27", "g28"
)


@pytest.mark.parametrize("start", [at for at, a in enumerate(BACKPORTED[0]) if a is BAD])
def test_every_backport_is_found_from_any_start(start):
    truth, points = BACKPORTED
    found = [(e.before, e.after) for e in edges(search(truth, start, points)) if e.closed]
    assert found == [(a, b) for a, b in pairwise(range(len(truth))) if truth[a] != truth[b]]


@pytest.mark.parametrize(
    ("rows", "comeback"),
    [
        (("b1 g2", "u3 b4 g5", "g6", "g7"), Edge(True, 1, 3)),
        (("b1 g2", "g3", "g4", "g5", "b6", "u7"), Edge(True, 4, 5)),
    ],
)
def test_a_probe_that_cannot_be_judged_does_not_hide_a_comeback(rows, comeback):
    truth, points = branches(*rows)
    assert comeback in edges(search(truth, 0, points))
