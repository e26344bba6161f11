import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bugrepro.support.processes import resume, stop_everything
from bugrepro.support.scheduling import run_grouped, shard_of, together

GROUPS = st.lists(st.sampled_from("abcdef"), max_size=20)


@given(GROUPS, st.integers(1, 4))
def test_each_item_runs_once_and_results_keep_their_order(groups, jobs):
    resume()
    items, ran = list(enumerate(groups)), []
    assert run_grouped(lambda i: ran.append(i) or i, items, lambda i: i[1], jobs) == items
    assert sorted(ran) == items


def test_one_group_still_uses_every_job():
    resume()
    all_three = threading.Barrier(3, timeout=60)
    assert sorted(run_grouped(lambda _: all_three.wait(), "aaa", str, 3)) == [0, 1, 2]


@given(GROUPS, st.integers(1, 5))
def test_shards_divide_the_groups_whatever_their_order(groups, total):
    shards = [shard_of(groups, number + 1, total) for number in range(total)]
    assert sorted(group for shard in shards for group in shard) == sorted(set(groups))
    assert shards[0] == shard_of(groups[::-1], 1, total)
    assert sum(map(bool, shards)) == min(total, len(set(groups)))


def test_a_real_error_is_not_hidden_by_the_threads_that_it_stopped():
    stopped = threading.Event()

    def fails():
        stopped.wait(60)
        raise ValueError("the cause")

    def is_stopped():
        stop_everything()
        stopped.set()
        raise KeyboardInterrupt

    with pytest.raises(ValueError, match="the cause"):
        together([fails, is_stopped])
    resume()
