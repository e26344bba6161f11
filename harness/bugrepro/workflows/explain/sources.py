"""Reads the files in which the two sides of a boundary differ."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial
from bugrepro.workflows.fixes.candidates import inspecting
from bugrepro.workflows.fixes.installed_paths import is_library, looks_compiled

# A script reads these only to build an extension, or never.
_NOT_RUN = re.compile(r"(^|/)include/.*(?<!\.py)$|\.pyi$")


@dataclass(frozen=True)
class Sources:
    files: tuple[dict[str, bytes], dict[str, bytes]]  # the earlier side's, and the later's
    libraries: tuple[str, ...]  # compiled files that differ
    tops: tuple[str, ...]  # the packages' names in site-packages
    distributions: tuple[str, ...]  # their names in the locks


def read_sources(session: Session, trials: Sequence[Trial], packages: Sequence[str]) -> Sources:
    engine = session.engine
    digests: list[dict[str, str]] = []
    files: list[dict[str, bytes]] = []
    names: set[str] = set()
    with session.reporter.task(f"reading the code of {', '.join(packages)}") as say:
        for trial in trials:
            assert trial.lock
            found = (engine.profiles.installed(name, trial.lock.versions) for name in packages)
            names.update(installed := [name for name, _ in filter(None, found)])
            with inspecting(engine, trial, trial.lock, say) as (store, environment):
                owned = [store.digests(environment, name) for name in installed]
            own = {path: value for each in owned for path, value in each.items()}
            own |= {
                p: sha256(data).hexdigest() for p, data in trial.overlay.items() if data is not None
            }
            digests.append({p: own[p] for p in own if trial.overlay.get(p, b"") is not None})
        every = sorted({*digests[0], *digests[1]})
        changed = [path for path in every if digests[0].get(path) != digests[1].get(path)]
        libraries = tuple(filter(is_library, changed))
        swappable = [
            path
            for path in changed
            if not (is_library(path) or _NOT_RUN.search(path))
            if not (libraries and looks_compiled(path))
        ]
        for trial, own in zip(trials, digests, strict=True):
            assert trial.lock
            with inspecting(engine, trial, trial.lock, say) as (store, environment):
                wanted = {path: trial.overlay.get(path) for path in swappable if path in own}
                read = store.read(environment, [p for p, data in wanted.items() if data is None])
            files.append({path: read.get(path, data or b"") for path, data in wanted.items()})
    tops = tuple(sorted({path.split("/")[0] for path in every}))
    return Sources((files[0], files[1]), libraries, tops, tuple(sorted(names)))
