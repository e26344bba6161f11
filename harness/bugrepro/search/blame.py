"""Of all that changed across a boundary, the smallest set that flips the verdict."""

import functools
from collections.abc import Callable, Collection
from dataclasses import dataclass

MAX_SWAPS = 32
PYTHON = "python"

Units = frozenset[str]
# Whether the earlier environment, with these units taken from the later one, has the later one's
# verdict. None if it cannot be installed, or has neither verdict.
Flips = Callable[[Units], bool | None]


@dataclass(frozen=True)
class Blame:
    culprits: Units
    confirmed: bool


def blame(
    changed: Collection[str],
    suspect: str | None,
    added: Units,
    flips: Flips,
    flips_in_between: Callable[[], bool] = lambda: False,
) -> Blame:
    """`added` are the packages that only the later environment has.

    `flips_in_between` tries the suspect's two releases among neighbours that may suit both.
    """
    everything = frozenset(changed)
    ask = _limited(flips, everything)
    beside: Units = frozenset()
    if suspect is not None and suspect in everything:
        alone = frozenset([suspect])
        if ask(alone):
            return Blame(alone, True)
        if ask(alone) is None:
            # It may not run among its old neighbours, though its old self runs among the new.
            if ask(everything - alone) is False:
                return Blame(alone, True)
            # Its old self may have no wheel for the new Python: then both run on the old one.
            rest = everything - alone - {PYTHON}
            if PYTHON in everything and ask(rest) is False and ask(rest | alone):
                return Blame(alone, True)
            if flips_in_between():
                return Blame(alone, True)
            # Or it needs new packages, which are innocent if they change nothing by themselves.
            if added - alone and ask(added - alone) is False:
                beside = added - alone
                if ask(alone | beside):
                    return Blame(alone, True)
    culprits = _minimise(everything - beside, lambda units: ask(units | beside))
    # A new package that another merely cannot start without is no culprit.
    required = frozenset(u for u in culprits & added if ask((culprits - {u}) | beside) is None)
    if required and ask(required | beside) is False:
        culprits, beside = culprits - required, beside | required
    needed = [ask((culprits - {unit}) | beside) is False for unit in sorted(culprits)]
    return Blame(culprits, bool(culprits) and all(needed))


def _limited(flips: Flips, everything: Units) -> Flips:
    @functools.cache
    def ask(units: Units) -> bool | None:
        if units in (frozenset(), everything):
            return bool(units)
        return flips(units) if ask.cache_info().currsize < MAX_SWAPS else None

    return ask


def _minimise(units: Units, flips: Flips) -> Units:
    """Delta debugging (Zeller and Hildebrandt, 2002)."""
    parts = 2
    while len(units) > 1:
        ordered = sorted(units)
        chunks = [
            frozenset(ordered[len(units) * n // parts : len(units) * (n + 1) // parts])
            for n in range(parts)
        ]
        smaller = next((s for s in (*chunks, *(units - c for c in chunks)) if flips(s)), None)
        if smaller:
            units, parts = smaller, 2 if smaller in chunks else max(parts - 1, 2)
        elif parts >= len(units):
            break
        else:
            parts = min(parts * 2, len(units))
    return units
