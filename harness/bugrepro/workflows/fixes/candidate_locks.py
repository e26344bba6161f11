"""The lock in which a candidate's wheel replaces a released package."""

import contextlib
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from bugrepro.cases.model import Spec
from bugrepro.environments.planning.index import File
from bugrepro.environments.planning.locks import Lock, Locked
from bugrepro.environments.planning.markers import applies
from bugrepro.environments.planning.planner import Plan
from bugrepro.environments.planning.releases import Release
from bugrepro.environments.store.model import Wheel
from bugrepro.execution.engine import Engine
from bugrepro.support.errors import Unresolvable
from bugrepro.support.steps import ReportStep


def wheel_fits(wheel: Wheel, python: str) -> bool:
    version = Version(wheel.version)
    file = File(Path(wheel.path).name, wheel.path, requires_python=wheel.requires_python)
    return bool(Release(version, wheel.name, version, (file,)).files_for(python))


def lock_with_wheel(
    engine: Engine, spec: Spec, baseline: Lock, package: str, wheel: Wheel, say: ReportStep
) -> Lock:
    """Every other package keeps the baseline's version, unless the wheel's requirements move it."""
    if not wheel_fits(wheel, baseline.python):
        raise Unresolvable(
            f"{Path(wheel.path).name} is not for Python {baseline.python} on Linux, as the pin is"
        )
    replaced = {wheel.name, *engine.profiles.of(package).all_names}
    held = [each for each in baseline.packages if each.name not in replaced]
    versions = {each.name: each.version for each in held}
    repairs = engine.profiles.repairs(
        spec, baseline.python, {**versions, wheel.name: wheel.version}
    )
    excluded = replaced | {name for repair in repairs for name in repair.remove}
    extra = [text for repair in repairs for text in repair.add]
    needed = [
        r
        for r in map(Requirement, (*wheel.requires, *extra))
        if applies(r, baseline.python) and canonicalize_name(r.name) not in excluded
    ]
    if not all(_is_met(requirement, versions) for requirement in needed):
        plan = Plan(
            baseline.python,
            baseline.date,
            (*map(str, needed), *(each.name for each in held)),
            constraints=tuple(text for repair in repairs for text in repair.constrain),
            overrides=tuple(
                text for text in spec.overrides if Requirement(text).name not in replaced
            ),
            excludes=tuple(sorted(excluded)),
            preferred=tuple(f"{each.name}=={each.version}" for each in held),
        )
        held = _resolved_again(engine, plan, held, say)
    own = Locked(wheel.name, wheel.version, (wheel.sha256,), wheel.path)
    return replace(baseline, packages=tuple(sorted([*held, own])))


def _resolved_again(
    engine: Engine, plan: Plan, held: list[Locked], say: ReportStep
) -> list[Locked]:
    """As of the pin's date where that can be done, and otherwise as of today."""
    before = {(each.name, each.version): each for each in held}
    with contextlib.suppress(Unresolvable):
        dated = engine.locks.of_plan(plan, say).packages
        # The date must not push back a package that is pinned past it.
        if all(
            Version(new.version) >= Version(old.version)
            for new in dated
            for old in held
            if old.name == new.name
        ):
            return [before.get((each.name, each.version), each) for each in dated]
    newest = engine.locks.of_plan(replace(plan, date=None), say).packages
    return [before.get((each.name, each.version), each) for each in newest]


def _is_met(requirement: Requirement, versions: dict[str, str]) -> bool:
    version = versions.get(canonicalize_name(requirement.name))
    # Only the resolver knows what an extra brings with it.
    if version is None or requirement.extras:
        return False
    return requirement.specifier.contains(version, prereleases=True)
