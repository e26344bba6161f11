"""How many runs it takes to trust a pass, for a bug that does not show every time."""

import math


def runs_to_trust(sightings: int, runs: int, *, miss: float) -> int:
    """So many that a bug seen this often passes them all with a chance of `miss` at most."""
    return math.ceil(math.log(miss, 1 - sightings / runs)) if sightings < runs else 1
