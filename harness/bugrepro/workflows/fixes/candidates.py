"""Puts a candidate in the place of a released package, moving as little else as it can."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from bugrepro.environments.planning.locks import Lock
from bugrepro.environments.store.model import Environment, Wheel
from bugrepro.execution.backends.base import StoreAccess
from bugrepro.execution.engine import Engine
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.support.errors import UsageError
from bugrepro.support.steps import ReportStep
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.fixes.candidate_locks import lock_with_wheel
from bugrepro.workflows.fixes.installed_paths import Layout
from bugrepro.workflows.fixes.patches import Patch

# As git format-patch and git show begin one.
_COMMIT_OF_A_PATCH = re.compile(
    rb"(?m)^(?:From|commit) ([0-9a-f]{40,64})(?: Mon Sep 17 |.*\n(?:Author|Merge): )"
)


@dataclass(frozen=True)
class Candidate:
    package: str  # the one that it replaces
    description: str
    wheel: Wheel | None = None
    patched: dict[str, bytes | None] = field(default_factory=dict)
    skipped: tuple[str, ...] = ()
    commit: str | None = None  # that it was made from
    uncommitted: bool = False
    is_base: bool = False  # it is the code that a change began from
    is_packed: bool = False  # its wheel was made with no build

    @property
    def is_pure(self) -> bool:
        return bool(self.wheel and self.wheel.is_pure)

    def in_place_of(self, engine: Engine, trial: Trial, baseline: Lock, say: ReportStep) -> Trial:
        lock = (
            lock_with_wheel(engine, trial.spec, baseline, self.package, self.wheel, say)
            if self.wheel
            else baseline
        )
        # Under another name, it still needs its health probe.
        own = (self.wheel.name,) if self.wheel else (self.package,)
        spec = replace(trial.spec, requires=(*trial.spec.requires, *own))
        side = {"base": str(self.commit)} if self.is_base else {"candidate": "yes"}
        location = trial.location.at(**trial.location.coordinates, **side)
        location = replace(location, commit=self.commit or location.commit)
        forking = trial.forking and trial.forking.layer and replace(trial.forking, layer=own)
        trial = replace(trial, spec=spec, location=location, forking=forking or trial.forking)
        return replace(trial, lock=lock, overlay=self.patched, reuse=False)


def run_with_proof(
    session: Session, trial: Trial, candidate: Candidate, say: ReportStep
) -> tuple[TrialResult, bool, str]:
    """Runs a candidate's trial, and says whether, and how, the candidate is known to have run."""
    engine = session.engine_for(trial.case)
    assert trial.lock
    with inspecting(engine, trial, trial.lock, say) as (store, environment):
        owners = store.files_of(environment)
        found = engine.profiles.installed(candidate.package, environment.packages)
        name = candidate.wheel.name if candidate.wheel else found[0] if found else candidate.package
        modules = {module.split(".")[0] for module in environment.modules.get(name, [])}
        result = session.run_trial(engine, replace(trial, traced=tuple(sorted(modules))), say)
    loaded = [path.removesuffix("c") for path in result.outcome.loaded] if result.outcome else []
    inside = environment.site_packages + "/"
    if trial.forking and trial.forking.layer and loaded:  # the worker names its base's folder
        inside = "".join(loaded[0].rpartition("/site-packages/")[:2]) or inside
    if stray := [path for path in loaded if not path.startswith(inside)]:
        # Whatever happened, it says nothing of the candidate.
        why = f"{'/'.join(Path(stray[0]).parts[-2:])} was imported from outside the environment"
        cell = replace(result.cell, verdict=Verdict.UNTESTABLE, detail=why)
        return replace(result, cell=cell), False, why
    # A file that two packages install may have been written by either.
    shared = {file for other in owners.keys() - {name} for file in owners[other]}
    changed = {p for p, text in candidate.patched.items() if text is not None and p.endswith(".py")}
    own = changed or set(owners.get(name, [])) - shared
    if not (seen := sorted(own & {path.removeprefix(inside) for path in loaded}, key=len)):
        return result, False, "the script imported none of the candidate's files"
    return result, True, f"the script imported {len(seen)} of its files, such as {seen[0]}"


def patched(
    engine: Engine, patch: Patch, package: str | None, trial: Trial, baseline: Lock, say: ReportStep
) -> Candidate:
    profiles = engine.profiles
    with inspecting(engine, trial, baseline, say) as (store, environment):
        files = store.files_of(environment)
        if package and not profiles.installed(package, baseline.versions):
            raise UsageError(f"--package: the baseline has no {package}. Name one that it has.")
        layouts = {name: Layout(files[name], profiles.of(name).source_paths) for name in files}
        among = [name for name in files if package and name in profiles.of(package).all_names]
        applied = patch.apply(layouts, lambda paths: store.read(environment, paths), among)
    name, changed = applied.package, applied.changed
    release = f"{name} {baseline.versions[name]}"
    commits = _COMMIT_OF_A_PATCH.findall(patch.path.read_bytes())
    commit = commits[-1].decode() if commits else None
    origin = f"{patch.path.name} (from commit {commit[:12]})" if commit else patch.path.name
    description = f"{release} with {origin}, which changes {', '.join(changed)}"
    return Candidate(profiles.of(name).name, description, None, changed, applied.skipped, commit)


@contextlib.contextmanager
def inspecting(
    engine: Engine, trial: Trial, lock: Lock, say: ReportStep
) -> Iterator[tuple[StoreAccess, Environment]]:
    """Where a trial has a layer, only that is installed."""
    with engine.backend.store(say) as store:
        recipe, names = engine.job(trial, lock).setup.recipe, trial.forking and trial.forking.layer
        environment = store.borrow(recipe.split(names or (), engine.settings)[1] or recipe)
        try:
            yield store, environment
        finally:
            store.give_back(environment, False)
