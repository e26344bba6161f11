"""Tries the health probe on many releases of each framework, and of Keras on each backend."""

import datetime
import sys
from collections.abc import Callable
from itertools import groupby

from bugrepro.cases.histories import branch
from bugrepro.cases.model import Spec, within
from bugrepro.environments.planning.releases import Release, all_releases
from bugrepro.execution.engine import Engine
from bugrepro.execution.job import Job, setup_for
from bugrepro.support.errors import Untestable
from bugrepro.support.scheduling import run_grouped
from bugrepro.support.settings import load_settings
from bugrepro.support.steps import unreported

Choose = Callable[[list[Release]], list[Release]]


def minors(releases: list[Release]) -> list[list[Release]]:
    return [list(patches) for _, patches in groupby(releases, lambda each: branch(each.version))]


def first_and_last(releases: list[Release]) -> list[Release]:
    return [each for minor in minors(releases) for each in dict.fromkeys([minor[0], minor[-1]])]


def spread(count: int) -> Choose:
    """The newest patches of so many minors, evenly spaced from the oldest to the newest."""

    def choose(releases: list[Release]) -> list[Release]:
        found = minors(releases)
        return [found[round(n * (len(found) - 1) / (count - 1))][-1] for n in range(count)]

    return choose


def without_stand_ins(releases: list[Release]) -> list[Release]:
    return [each for each in releases if not each.distribution.endswith("-gpu")]


# A package, the Keras backend, a range of releases, and which of them are tried.
Row = tuple[str, str, str, Choose]
DEFAULT_BACKENDS: list[Row] = [
    ("tensorflow", "", ">=1.14", first_and_last),
    ("keras", "", ">=2.2.4", first_and_last),
    ("paddlepaddle", "", "", without_stand_ins),
]
OTHER_BACKENDS: list[Row] = [
    ("keras", "jax", ">=3", first_and_last),
    ("keras", "numpy", ">=3", first_and_last),
    ("keras", "torch", ">=3", spread(4)),
    ("jax", "", ">=0.4.18", list),
    ("torch", "", ">=1.7", spread(6)),
]


def chosen_releases(engine: Engine, row: Row) -> list[Release]:
    package, _, bounds, choose = row
    found = all_releases(engine.index.files, engine.profiles.of(package), package)
    return choose([r for r in found if within(r.version, [bounds]) and not r.version.is_prerelease])


def failure_of(engine: Engine, row: Row, release: Release) -> str | None:
    package, backend, _, _ = row
    spec = Spec(variables={"KERAS_BACKEND": backend} if backend else {})
    try:
        lock = engine.locks.of_spec(spec, unreported, release)
        setup = setup_for(spec, lock, engine.profiles, engine.backend.suits, package)
        with engine.runner.fresh_processes(Job(setup, {}, ""), unreported) as bench:
            outcome = engine.runner.probe(bench, unreported)
        failure = outcome.describe() if outcome else None
    except Untestable as error:
        failure = str(error)
    print(package, release.version, backend, failure or "healthy", file=sys.stderr, flush=True)
    return failure


def measure(rows: list[Row]) -> None:
    engine = Engine(load_settings())
    chosen = [(row, release) for row in rows for release in chosen_releases(engine, row)]
    # By date, so that a Keras finds its backend still in the cache.
    long_ago = datetime.datetime.min.replace(tzinfo=datetime.UTC)
    chosen.sort(key=lambda pair: pair[1].uploaded() or long_ago)
    failures = run_grouped(
        lambda pair: failure_of(engine, *pair),
        chosen,
        lambda pair: pair[1].requirement,
        engine.settings.jobs,
    )
    for row in rows:
        own = [(r, why) for (each, r), why in zip(chosen, failures, strict=True) if each == row]
        versions = sorted(release.version for release, _ in own)
        healthy = sum(not why for _, why in own)
        print(*row[:2], f"{versions[0]} to {versions[-1]}: {healthy} of {len(own)} healthy")
        for release, why in own:
            if why:
                print(f"  {release.version}: {why}")
