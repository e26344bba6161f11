"""Where to look for changes of behaviour, when nothing says which behaviour is the bug."""

from collections.abc import Callable, Collection, Hashable, Sequence
from itertools import pairwise

MAX_SAMPLED = 20
# Between two unlike releases, so many that cannot be run end the search there.
MAX_UNKNOWN = 8

Alike = Callable[[int, int], bool]


def first_positions(branches: Sequence[Hashable]) -> list[int]:
    """Both ends, and the starts of branches, where a change that a patch undoes is likeliest."""
    size = len(branches)
    starts = [at for at in range(1, size - 1) if branches[at] != branches[at - 1]]
    count = min(len(starts), MAX_SAMPLED, max(size // 2 - 1, 1))
    spread = (starts[(2 * n + 1) * len(starts) // (2 * count)] for n in range(count))
    return sorted({0, *spread, size - 1})


def unlike_neighbours(judged: Collection[int], alike: Alike) -> list[tuple[int, int]]:
    return [(low, high) for low, high in pairwise(sorted(judged)) if not alike(low, high)]


def next_positions(judged: Collection[int], tried: Collection[int], alike: Alike) -> list[int]:
    """One between each pair of unlike neighbours. `tried` also has those that could not be run."""
    wanted = []
    for low, high in unlike_neighbours(judged, alike):
        untried = [at for at in range(low + 1, high) if at not in tried]
        if untried and high - low - 1 - len(untried) < MAX_UNKNOWN:
            wanted.append(untried[len(untried) // 2])
    return wanted
