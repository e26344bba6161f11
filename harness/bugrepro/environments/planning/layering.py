"""Whether a pure-Python release fits an environment that was made for another. No I/O."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from packaging.requirements import Requirement

from bugrepro.cases.model import name_of
from bugrepro.environments.planning.markers import applies
from bugrepro.environments.planning.planner import Plan


def fits(plan: Plan, own: Collection[str], held: dict[str, str]) -> bool:
    """Whether the plan leaves the `held` versions as they are. `own` are the release's names."""
    asked = (*plan.overrides, *_wanted(plan, plan.requires), *plan.constraints)
    named = (each for each in map(Requirement, asked) if name_of(each.name) not in own)
    return all(_allows(each, held) for each in named if applies(each, plan.python))


def plan_for_the_rest(
    plan: Plan, own: Collection[str], held: dict[str, str], declared: Sequence[Requirement]
) -> Plan | None:
    """What has to be added for the release, whose wheel has `declared` these requirements.

    None if one of them rules out a version that is held.
    """
    extras = {e for r in map(Requirement, plan.requires) if r.name in own for e in r.extras}
    needed = []
    for each in declared:
        if any(applies(each, plan.python, extra) for extra in ("", *extras)):
            needed.append(f"{each.name}[{','.join(sorted(each.extras))}]{each.specifier}")
    plan = replace(plan, requires=(*plan.requires, *needed))
    if not fits(plan, own, held):
        return None
    wanted = map(Requirement, _wanted(plan, plan.requires))
    # Only the resolver knows what an extra brings with it.
    lacking = {
        str(each)
        for each in wanted
        if (name := name_of(each.name)) not in own and (name not in held or each.extras)
    }
    pins = tuple(f"{name}=={version}" for name, version in held.items())
    requires, excludes = tuple(sorted(lacking)), (*plan.excludes, *sorted(own))
    constraints = (*plan.constraints, *pins)
    # What is held may be later than the date, as a framework's companion often is.
    return Plan(
        plan.python, plan.date, requires, constraints, plan.overrides, excludes, exempt=pins
    )


def _wanted(plan: Plan, requirements: Sequence[str]) -> list[str]:
    replaced = {*plan.excludes, *map(name_of, plan.overrides)}
    return [text for text in requirements if name_of(text) not in replaced]


def _allows(requirement: Requirement, held: dict[str, str]) -> bool:
    version = held.get(name_of(requirement.name))
    return version is None or requirement.specifier.contains(version, prereleases=True)
