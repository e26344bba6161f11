"""Runs the benchmarks that are named, or all that need nothing more than the network."""

import argparse
from collections.abc import Callable

import cold
import documented
import health
import rules
import scale
import sweep
import triage
import upgrade
import warm

USUAL = {
    "start-up": scale.start_up,
    "cells": scale.cells,
    "warm-run": warm.run,
    "shapes": warm.shapes,
    "cold-matrix": cold.matrix,
    "cold-bisect": cold.bisect,
    "sweep": sweep.keras,
    "environments": upgrade.environments,
    "cold-triage": triage.first_answer,
    "warm-triage": triage.warm,
}
ALL: dict[str, Callable[[], None]] = {
    **USUAL,
    "docker": warm.docker,
    "manual": documented.run,
    "gate": warm.gate,
    "rules": rules.score,
    "health": lambda: health.measure(health.DEFAULT_BACKENDS),
    "health-backends": lambda: health.measure(health.OTHER_BACKENDS),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="|".join(ALL))
    names = parser.parse_args().names or list(USUAL)
    if unknown := set(names) - ALL.keys():
        parser.error(f"no benchmark is named {unknown.pop()}")
    for name in names:
        ALL[name]()
