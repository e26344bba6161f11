"""The real driver of a bisection, and its blame, over an axis whose trials come from a table."""

import datetime
import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tables
from bugrepro.cases.model import Case, Spec
from bugrepro.environments.planning.locks import Lock, Locked
from bugrepro.execution.trial import Trial
from bugrepro.results.model import AxisInfo, Location
from bugrepro.search.bisection import Answer, Edge, Point, SearchLimit, next_positions
from bugrepro.support.errors import NoAnswer
from bugrepro.symptoms.raises import Raises
from bugrepro.workflows.axes.base import Axis
from bugrepro.workflows.bisect.bisection import Bisection
from bugrepro.workflows.bisect.boundaries import Boundaries
from bugrepro.workflows.known_bad import find_known_bad

BAD, GOOD, UNKNOWN = "bgu"
CASE = Case("bug", Path("bug"), {}, files={"repro.py": b""}, symptoms=(Raises(raises="KeyError"),))


@pytest.fixture(autouse=True, scope="module")
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REPRO_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@dataclass(frozen=True)
class Steps(Axis[int]):
    size: int
    packages: Callable
    branches: list

    @property
    def points(self):
        return range(self.size)

    def trial(self, point):
        locked = (
            Locked(name, str(version), ("0",)) for name, version in self.packages(point).items()
        )
        location = Location("bug", "repro.py").at(step=str(point))
        return Trial(
            self.case, Spec(), location, self.case.symptoms, Lock("3.11", None, tuple(locked))
        )

    def info(self):
        return AxisInfo("bug", "step", size=self.size)

    def branch(self, point):
        return self.branches[point] if self.branches else None


def bisect(row_of, size, start, packages=lambda at: {"toy": at}, branches=()):
    """`row_of` takes the installed versions as keywords."""

    def run_trial(engine, trial, say):
        versions = {name: int(version) for name, version in trial.lock.versions.items()}
        return tables.answer(trial, trial.lock, row_of(**versions))

    with tables.session_with(run_trial) as session:
        axis = Steps(session, CASE, size, packages, branches)
        axis, _, first = find_known_bad(axis, start)
        (found := Boundaries(Bisection(axis, start, first))).search()
        return found


def search(truth, start, points=()):
    found = bisect(lambda toy: truth[toy], len(truth), start, branches=points)
    assert found.exit_code() == 0
    return found.edges, found.bisection.results


@st.composite
def histories(draw):
    stretches = draw(
        st.lists(st.tuples(st.sampled_from([BAD, GOOD, UNKNOWN]), st.integers(1, 15)), max_size=9)
    )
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
    found, tried = search(truth, start, points)
    assert [edge.introduced for edge in found] == [True, False] * (len(found) // 2) != []
    for edge in found:
        bad, good = (edge.after, edge.before) if edge.introduced else (edge.before, edge.after)
        assert truth[bad] == BAD
        between = edge.between(len(truth))
        if edge.closed:
            assert truth[good] == GOOD
            assert all(truth[at] == UNKNOWN and at in tried for at in between)
        elif between:
            ends = between[0], between[-1]
            assert all(truth[at] == UNKNOWN and at in tried for at in ends)


@given(st.integers(1, 3000), st.data())
def test_runs_are_logarithmic(size, data):
    first, start, last = sorted(data.draw(st.tuples(*[st.integers(0, size - 1)] * 3)))
    found, tried = search([BAD if first <= at <= last else GOOD for at in range(size)], start)
    assert found == [
        Edge(True, first - 1 if first else None, first),
        Edge(False, last, last + 1 if last + 1 < size else None),
    ]
    for side in (range(start + 1), range(start, size)):
        assert len(tried.keys() & side) <= 2 * math.log2(size) + 2


@given(st.integers(2, 60), st.data())
def test_unknown_releases_hide_no_fix_that_the_newest_has(size, data):
    start, fix = sorted(data.draw(st.sets(st.integers(0, size - 1), min_size=2, max_size=2)))
    unknown = data.draw(st.sets(st.integers(0, size - 2))) - {start}
    truth = [UNKNOWN if at in unknown else BAD if at < fix else GOOD for at in range(size)]
    last_bad = max(at for at in range(size) if truth[at] == BAD)
    assert search(truth, start)[0][-1] == Edge(False, last_bad, truth.index(GOOD))


def branches(*rows):
    """A row for each branch. Each word is a verdict's initial and the day of the upload."""
    words = [(number, word) for number, row in enumerate(rows) for word in row.split()]
    truth = [word[0] for _, word in words]
    return truth, [Point(n, datetime.datetime(2022, 1, int(word[1:]))) for n, word in words]


BACKPORTED = branches(
    "b1 b2 b9 g20 g25", "b3 b4 b9 g20 g25", "b5 b9 g20 g25", "b10 g19 g25", "g26 g27", "g28"
)


@pytest.mark.parametrize("start", [at for at, a in enumerate(BACKPORTED[0]) if a == BAD])
def test_every_backport_is_found_from_any_start(start):
    truth, points = BACKPORTED
    found = [(e.before, e.after) for e in search(truth, start, points)[0] if e.closed]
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
    assert comeback in search(truth, 0, points)[0]


@pytest.mark.parametrize(
    ("rows", "start", "expected"),
    [
        ("b", 0, [(None, 0), (0, None)]),
        ("g b b g", 1, [(0, 1), (2, 3)]),
        ("g d u b d g", 3, [(0, 3), (3, 5)]),
        ("b d", 0, [(None, 0), (0, None)]),
        ("b gbb g", 0, [(None, 0), (1, 2)]),  # one lucky pass
        ("g gggb bg gggb g", 2, [(0, 1), (3, 4)]),  # a rare bug, which needs more runs
        ("b db g", 0, [(None, 0), (1, 2)]),  # one failure of another kind
    ],
)
def test_boundaries_from_a_table(rows, start, expected):
    found, _ = search(rows.split(), start)
    assert [(edge.before, edge.after) for edge in found] == expected


@pytest.mark.parametrize(
    ("rows", "why"),
    [("g g", "does not reproduce"), ("d g", "does not reproduce"), ("b f g", "a fault kept")],
)
def test_tables_that_give_no_answer(rows, why):
    with pytest.raises(NoAnswer, match=why):
        search(rows.split(), 0)


@pytest.mark.parametrize(
    ("row_of", "blame", "culprits"),
    [
        (lambda toy, dep, other: "bg"[toy], "confirmed", ["toy"]),
        (lambda toy, dep, other: "bg"[dep], "confirmed", ["dep"]),
        (lambda toy, dep, other: "bg"[toy & dep], "confirmed", ["dep", "toy"]),
        (lambda toy, dep, other: "bg"[dep] if toy == dep else "u", "unconfirmed", ["dep", "toy"]),
        (lambda toy, dep, other: "bg"[dep] if toy == dep else "d", "unconfirmed", ["dep", "toy"]),
        # The swap of toy alone passes once, by luck.
        (lambda toy, dep, other: "g" if dep else "gb" if toy else "bg", "confirmed", ["dep"]),
    ],
)
def test_blame_from_a_table(row_of, blame, culprits):
    found = bisect(row_of, 2, 0, lambda at: {"dep": at, "other": at, "toy": at})
    fixed = found.bisection.session.results.boundaries[-1]
    assert (fixed.blame, [each.package for each in fixed.culprits]) == (blame, culprits)


def test_a_fault_in_a_swap_blames_nobody():
    found = bisect(
        lambda toy, dep: "bg"[dep] if toy == dep else "f", 2, 0, lambda at: {"dep": at, "toy": at}
    )
    assert found.bisection.session.results.boundaries[-1].culprits == ()
    with pytest.raises(NoAnswer, match="a fault kept blame"):
        found.exit_code()


def test_going_back_through_unknown_branches_tries_only_the_newest_patch_of_each():
    limit, known = SearchLimit(tuple(at // 4 for at in range(13)), whole=True), {12: Answer.BAD}
    while wanted := next_positions(known, 13, 12, limit):
        known |= dict.fromkeys(wanted, Answer.UNKNOWN)
    strides, newest_patches = {11, 10, 8, 4, 0}, {11, 7, 3}
    assert known.keys() == {12} | strides | newest_patches
