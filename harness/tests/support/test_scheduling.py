import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bugrepro.support.cancellation import abandonable, check_cancelled, stoppable, time_limit
from bugrepro.support.errors import OutOfTime
from bugrepro.support.processes import run_tool
from bugrepro.support.scheduling import Slots, meanwhile, run_grouped, shard_of, together

GROUPS = st.lists(st.sampled_from("abcdef"), max_size=20)


@given(GROUPS, st.integers(1, 4))
def test_each_item_runs_once_and_results_keep_their_order(groups, jobs):
    items, ran = list(enumerate(groups)), []
    assert run_grouped(lambda i: ran.append(i) or i, items, lambda i: i[1], jobs) == items
    assert sorted(ran) == items


def test_one_group_still_uses_every_job():
    all_three = threading.Barrier(3, timeout=60)
    assert sorted(run_grouped(lambda _: all_three.wait(), "aaa", str, 3)) == [0, 1, 2]


@given(GROUPS, st.integers(1, 5))
def test_shards_divide_the_groups_whatever_their_order(groups, total):
    shards = [shard_of(groups, number + 1, total) for number in range(total)]
    assert sorted(group for shard in shards for group in shard) == sorted(set(groups))
    assert shards[0] == shard_of(groups[::-1], 1, total)
    assert sum(map(bool, shards)) == min(total, len(set(groups)))


def test_an_error_stops_its_own_threads_and_no_others():
    started, failed = threading.Barrier(3, timeout=60), threading.Event()

    def waits():
        with stoppable((stopped := threading.Event()).set, after=60):
            started.wait()
            stopped.wait()

    def fails():
        started.wait()
        raise ValueError("the cause")

    def failing_block():
        with pytest.raises(ValueError, match="the cause"):
            together([waits, lambda: together([fails])])
        failed.set()

    def bystander():
        started.wait()
        failed.wait(60)
        check_cancelled()
        return "went on"

    assert together([failing_block, bystander]) == [None, "went on"]


def test_spare_slots_are_only_the_idle_ones():
    slots = Slots(3)
    with slots.take(), slots.spare(5) as first, slots.spare(1) as second:
        assert (first, second) == (2, 0)
    with slots.spare(1) as again:
        assert again == 1


def test_work_that_is_done_meanwhile_is_awaited_unless_it_is_cancelled():
    done = []
    with meanwhile(lambda: done.append(run_tool(["true"]).code)):
        pass
    with meanwhile(lambda: done.append(run_tool(["sleep", "600"]).code)) as work:
        work.cancel()
    assert done == [0]


def test_a_time_limit_ends_the_wait_for_a_slot():
    slots = Slots(1)
    with slots.take(), pytest.raises(OutOfTime), time_limit(0.01), slots.take():
        pass
    with slots.spare(1) as free:
        assert free == 1


def test_a_time_limit_that_is_over_before_it_begins():
    with pytest.raises(OutOfTime), time_limit(1, since=time.monotonic() - 2):
        abandonable(threading.Event().wait)
