"""Of all that changed across a boundary, the smallest set that flips the verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from bugrepro.search.smallest import smallest

MAX_SWAPS = 32
PYTHON = "python"

# A unit is what is swapped as one: a package under all its distribution names, or Python.
Units = frozenset[str]
# Whether the earlier environment, with these units taken from the later one, has the later one's
# verdict. None if it cannot be installed, or has neither verdict.
Flips = Callable[[Units], bool | None]


@dataclass(frozen=True)
class Blame:
    culprits: Units
    confirmed: bool
    inseparable: bool = False  # they cannot run apart, so one of them may be innocent
    # Of several culprits, those without which the verdict was seen not to flip.
    proven: Units = field(default=frozenset(), compare=False)
    swaps: int = field(default=0, compare=False)


def blame(
    changed: Sequence[str],
    suspect: str | None,
    added: Units,
    flips: Flips,
    flips_in_between: Callable[[], bool] = lambda: False,
    tied: Callable[[str], Units] = lambda _: frozenset(),
    by_groups: bool = False,
) -> Blame:
    """The likeliest of the `changed` come first. Only the later environment has the `added`.

    `flips_in_between` tries the suspect's two releases among neighbours that may suit both.
    `tied` gives the packages that are declared to run with only one release of a package.
    `by_groups` first swaps only whole groups of tied packages, which are likelier to run.
    """
    everything = frozenset(changed)
    swaps = _Swaps(flips, everything)
    beside: Units = frozenset()

    def in_step(way: Flips) -> Flips:
        """Packages that are out of step may flip a verdict which they do not flip in step."""

        def checked(units: Units) -> bool | None:
            if not (answer := way(units)):
                return answer
            together = units.union(*map(tied, units)) & everything
            return None if way(together) is False else True

        return checked

    def is_needed(units: Units) -> bool | None:
        """Whether the later environment needs these for its verdict."""
        return None if (rest := swaps(everything - units)) is None else not rest

    ask, backward = in_step(swaps), in_step(is_needed)

    def confirm(culprits: Units, flips: Flips) -> Blame:
        without = {unit: flips(culprits - {unit}) for unit in sorted(culprits)}
        unproven = [unit for unit, answer in without.items() if answer is not False]
        for rest in (culprits - tied(unit) - {unit} for unit in unproven):
            if flips(rest):  # those that cannot run apart are innocent together
                return confirm(rest, flips)
        as_one = bool(unproven) and all(
            without[unit] is None and not swaps.ran_out and tied(unit) & culprits
            for unit in unproven
        )
        one_group = as_one and any(culprits <= tied(unit) | {unit} for unit in sorted(culprits))
        return Blame(
            culprits,
            bool(culprits) and (as_one or not unproven),
            one_group,
            culprits - {*unproven},
            swaps.made,
        )

    if suspect is not None and suspect in everything:
        alone = frozenset([suspect])
        if ask(alone):
            return Blame(alone, True)
        if ask(alone) is None:
            # It may not run among its old neighbours, though its old self runs among the new.
            if backward(alone):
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
            if (group := alone | (tied(suspect) & everything)) != alone:
                way = backward if ask(group) is None else ask
                if way(group):
                    return confirm(_minimise([frozenset([u]) for u in sorted(group)], way), way)
    culprits = everything - beside
    if by_groups:
        culprits = _minimise(_groups(changed, tied), ask)
    singles = [frozenset([unit]) for unit in changed if unit in culprits]
    culprits = _minimise(singles, lambda units: ask(units | beside))
    # A new package that another merely cannot start without is no culprit.
    required = frozenset(u for u in culprits & added if ask((culprits - {u}) | beside) is None)
    if required and ask(required | beside) is False:
        culprits, beside = culprits - required, beside | required
    return confirm(culprits, lambda units: ask(units | beside))


class _Swaps:
    """Makes each swap once, and no more than MAX_SWAPS."""

    def __init__(self, flips: Flips, everything: Units) -> None:
        self._flips = flips
        self._known: dict[Units, bool | None] = {everything: True, frozenset(): False}
        self.ran_out = False

    @property
    def made(self) -> int:
        return len(self._known) - 2

    def __call__(self, units: Units) -> bool | None:
        if units not in self._known:
            self.ran_out = self.made >= MAX_SWAPS
            if not self.ran_out:
                self._known[units] = self._flips(units)
        return self._known.get(units)


def _groups(units: Sequence[str], tied: Callable[[str], Units]) -> list[Units]:
    groups: list[Units] = []
    for unit in units:
        if not any(unit in each for each in groups):
            group = [unit]
            for member in group:  # it grows
                group += [other for other in units if other in tied(member) and other not in group]
            groups.append(frozenset(group))
    return groups


def _minimise(parts: Sequence[Units], flips: Flips) -> Units:
    def ask(selections: list[list[Units]]) -> list[bool | None]:
        return [flips(frozenset().union(*each)) for each in selections]

    return frozenset().union(*smallest(parts, ask))
