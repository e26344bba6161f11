"""Where to look next along a line of releases, days or commits. Positions count its points."""

from collections.abc import Callable, Collection, Hashable, Sequence
from itertools import pairwise

MAX_SAMPLED = 20

Alike = Callable[[int, int], bool]


def flips(judged: Collection[int], alike: Alike) -> list[tuple[int, int]]:
    """The pairs of neighbours that are unlike. All between them is untried, or was not judged."""
    return [(low, high) for low, high in pairwise(sorted(judged)) if not alike(low, high)]


def next_between(
    low: int, high: int, tried: Collection[int], likely: Collection[int] = ()
) -> list[int]:
    """The position that narrows a flip most, if any is left. `likely` ones may have made it."""
    untried = [at for at in range(low + 1, high) if at not in tried]
    if suspects := [at for at in untried if at in likely]:
        return [suspects[len(suspects) // 2]]
    if high in likely and high - 1 in untried:
        return [high - 1]
    # What was tried between them could not be judged. The flip is seldom inside such a stretch.
    stops = sorted({low, high, *(at for at in tried if low < at < high)})
    gaps = [range(one + 1, other) for one, other in pairwise(stops)]
    widest = max(gaps[0], gaps[-1], key=len) or max(gaps, key=len)
    return [widest[len(widest) // 2]] if widest else []


def coarse_to_fine(positions: Sequence[int]) -> list[int]:
    """Both ends, then the middle, then the quarters: any first part of it shows where flips are."""
    order, spans = [0, len(positions) - 1], [(0, len(positions) - 1)]
    for low, high in spans:  # it grows
        if high - low > 1:
            order.append(middle := (low + high) // 2)
            spans += [(low, middle), (middle, high)]
    return [positions[at] for at in dict.fromkeys(order)] if positions else []


def sample_of(branches: Sequence[Hashable]) -> list[int]:
    """Both ends, and the starts of branches, where a change that a patch undoes is likeliest."""
    size = len(branches)
    starts = [at for at in range(1, size - 1) if branches[at] != branches[at - 1]]
    count = min(len(starts), MAX_SAMPLED, max(size // 2 - 1, 1))
    spread = (starts[(2 * n + 1) * len(starts) // (2 * count)] for n in range(count))
    return sorted({0, *spread, size - 1})


def next_after(start: int, low: int, high: int, tried: Collection[int]) -> list[int]:
    """As next_between, for a flip that is likeliest just after `start`, as a report's fix is."""
    return next_between(low, min(high, 2 * low - start + 3), tried) or next_between(
        low, high, tried
    )
