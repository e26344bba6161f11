import gc
import time
from concurrent.futures import ThreadPoolExecutor

from bugrepro.symptoms.source import parse


def test_scripts_can_be_parsed_on_many_threads():
    def yield_to_others(*_):  # Hypothesis installs such a callback too
        time.sleep(0.0001)

    def parse_at_depth(number):
        def descend(depth):
            return descend(depth - 1) if depth else parse(f"n = {number}\n" + "f(1, [2])\n" * 300)

        return descend(number % 7)

    gc.callbacks.append(yield_to_others)
    try:
        with ThreadPoolExecutor(4) as pool:
            trees = list(pool.map(parse_at_depth, range(40)))
    finally:
        gc.callbacks.remove(yield_to_others)
    assert [tree.body[0].value.value for tree in trees] == list(range(40))
