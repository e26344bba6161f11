"""Of many changes that together flip a verdict, a few that still do."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def smallest(
    pieces: Sequence[T], ask: Callable[[list[list[T]]], Sequence[bool | None]], at_once: int = 1
) -> list[T]:
    """No one of the pieces that it returns can be left out. The likeliest should come first.

    `ask` is given up to `at_once` selections, and says of each whether it flips the verdict. None
    means that it could not be judged.
    """
    kept = list(pieces)

    def flipping(selections: list[list[T]]) -> list[list[T]]:
        """Those of the first few that flip it."""
        for start in range(0, len(selections), at_once):
            some = selections[start : start + at_once]
            if found := [each for each, flips in zip(some, ask(some), strict=True) if flips]:
                return found
        return []

    while len(kept) > 1 and (half := flipping([kept[: len(kept) // 2], kept[len(kept) // 2 :]])):
        kept = half[0]
    # Several are needed together. Drop ever smaller runs of them, the least likely first.
    size = len(kept) // 2
    while len(kept) > 1:
        size, before = max(size // 2, 1), len(kept)
        runs = [kept[max(end - size, 0) : end] for end in range(before, 0, -size)]
        for start in range(0, len(runs), at_once):
            rests = [[p for p in kept if p not in run] for run in runs[start : start + at_once]]
            if len(found := flipping([each for each in rests if each])) > 1:
                return smallest(found[0], ask, at_once)  # many may be idle, and halving is quicker
            kept = found[0] if found else kept
        if size == 1 and len(kept) == before:
            break
    return kept
