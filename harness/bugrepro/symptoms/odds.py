"""How far a pass can be trusted, for a bug that does not show every time."""

import math


def runs_to_trust(sightings: int, runs: int, *, miss: float) -> int:
    """So many that a bug seen this often passes them all with a chance of `miss` at most."""
    return math.ceil(math.log(miss, 1 - sightings / runs)) if sightings < runs else 1


def chance_to_miss(sightings: int, runs: int, clean_runs: int) -> float:
    """The chance that a bug seen this often passes so many runs.

    It allows for the bug's being rarer than it looked, by Laplace's rule of succession.
    """
    return math.prod((runs - sightings + 1 + n) / (runs + 2 + n) for n in range(clean_runs))
