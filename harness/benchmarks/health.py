"""Tries the health probe on the first and last patch of each minor of the three frameworks."""

import datetime
import sys
from itertools import groupby

from packaging.version import Version

from bugrepro.cases.histories import branch
from bugrepro.cases.model import Spec
from bugrepro.environments.planning.releases import Release, all_releases
from bugrepro.execution.engine import Engine
from bugrepro.execution.job import Job, setup_for
from bugrepro.support.errors import Untestable
from bugrepro.support.scheduling import run_grouped
from bugrepro.support.settings import load_settings
from bugrepro.support.steps import unreported

OLDEST = {"tensorflow": "1.14", "keras": "2.2.4"}
EVERY_RELEASE = "paddlepaddle"


def chosen_releases(engine: Engine) -> list[tuple[str, Release]]:
    def finals(package: str) -> list[Release]:
        found = all_releases(engine.index.files, engine.profiles.of(package), package)
        return [release for release in found if not release.version.is_prerelease]

    chosen = [(EVERY_RELEASE, r) for r in finals(EVERY_RELEASE) if r.distribution == EVERY_RELEASE]
    for package, oldest in OLDEST.items():
        recent = [release for release in finals(package) if release.version >= Version(oldest)]
        for _, minor in groupby(recent, key=lambda release: branch(release.version)):
            patches = list(minor)
            chosen += [(package, release) for release in dict.fromkeys([patches[0], patches[-1]])]
    # By date, so that a Keras finds its TensorFlow still in the cache.
    long_ago = datetime.datetime.min.replace(tzinfo=datetime.UTC)
    return sorted(chosen, key=lambda pair: pair[1].uploaded() or long_ago)


def failure_of(engine: Engine, package: str, release: Release) -> str | None:
    try:
        lock = engine.locks.of_spec(Spec(), unreported, release)
        setup = setup_for(Spec(), lock, engine.profiles, engine.backend.suits, package)
        with engine.runner.activate(Job(setup, {}, ""), unreported) as active:
            outcome = engine.runner.probe(active, unreported)
        failure = outcome.describe() if outcome else None
    except Untestable as error:
        failure = str(error)
    print(package, release.version, failure or "healthy", file=sys.stderr, flush=True)
    return failure


def measure() -> None:
    engine = Engine(load_settings())
    chosen = chosen_releases(engine)
    failures = run_grouped(
        lambda pair: failure_of(engine, *pair),
        chosen,
        lambda pair: pair[1].requirement,
        engine.settings.jobs,
    )
    for package in (*OLDEST, EVERY_RELEASE):
        own = [(r, why) for (name, r), why in zip(chosen, failures, strict=True) if name == package]
        print(f"{package}: {sum(not why for _, why in own)} of {len(own)} healthy")
        for release, why in own:
            if why:
                print(f"  {release.version}: {why}")
