"""Tests blame by running the script in mixtures of a boundary's two environments."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from bugrepro.cases.model import Spec
from bugrepro.environments.planning.dependencies import exact_dependencies
from bugrepro.environments.planning.locks import Lock, Locked
from bugrepro.environments.planning.planner import Plan
from bugrepro.environments.planning.releases import is_compiled
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import Change
from bugrepro.search.blame import PYTHON, Blame, Units, blame
from bugrepro.support.errors import TransientError, Untestable
from bugrepro.support.scheduling import run_grouped
from bugrepro.symptoms.fingerprint import Level, alike
from bugrepro.symptoms.verdict import Verdict


def find_culprits(
    session: Session,
    trial: Trial,
    before: TrialResult,
    after: TrialResult,
    suspect: str | None,
    likeliest: Sequence[str] = (),
    needs: Sequence[tuple[str, str]] = (),
) -> tuple[tuple[Change, ...], Blame]:
    """The smallest set of changes that flips the verdict, and how sure that is.

    `needs` are further pairs of units that may not run apart. Raises TransientError if the network
    or the disk fails. Skipping that swap could change the answer.
    """
    old, new = before.lock, after.lock
    assert old and new
    sides = [_by_family(session, lock) for lock in (old, new)]
    changes = changes_between(session, old, new)
    if PYTHON in changes:
        changes[PYTHON] = Change(PYTHON, before.cell.python, after.cell.python)

    def verdicts(mixtures: dict[str, Lock]) -> list[Verdict | None]:
        trials = [
            replace(trial, lock=v, location=trial.location.at(swap=k)) for k, v in mixtures.items()
        ]
        results = session.run_swaps(trials)
        return [None if does_a_third_thing(found) else found.cell.verdict for found in results]

    def does_a_third_thing(found: TrialResult) -> bool:
        """Where nothing says what is right, any other output counts as a pass."""
        other = after if after.cell.verdict is Verdict.PASSED else before
        if trial.case.knows_right or found.cell.verdict is not Verdict.PASSED:
            return False
        if not (found.behaviour and other.behaviour):
            return False
        return not alike(found.behaviour, other.behaviour, Level.SAME_BEHAVIOUR)

    def flips(units: Units) -> bool | None:
        try:
            [seen] = verdicts({f"swap of {_listed(units)}": mixture(session, old, new, units)})
        except TransientError:
            raise
        except Untestable:
            return None
        return {after.cell.verdict: True, before.cell.verdict: False}.get(seen) if seen else None

    def flips_in_between() -> bool:
        assert family
        try:
            later = _in_between(session, old, new, family)
            earlier = mixture(session, later, old, frozenset([family]))
        except TransientError:
            raise
        except Untestable:
            return False
        seen = verdicts(
            {f"earlier {family} in between": earlier, f"later {family} in between": later}
        )
        return seen == [before.cell.verdict, after.cell.verdict]

    @functools.cache
    def ties() -> list[tuple[str, str]]:
        profiles = session.engine.profiles
        pairs = [(name, partner) for name in changes for partner in profiles.partners(name)]
        packages = [each for name in changes for side in sides for each in side.get(name, [])]
        read = functools.partial(exact_dependencies, session.engine.index, session.engine.settings)
        for package, pinned in zip(packages, run_grouped(read, packages, repr, 8), strict=True):
            pairs += ((profiles.family(package.name), profiles.family(other)) for other in pinned)
        return [*pairs, *needs]

    def tied(unit: str) -> Units:
        return frozenset(other for pair in ties() if unit in pair for other in pair) - {unit}

    family = suspect and session.engine.profiles.of(suspect).name
    added = frozenset(sides[1].keys() - sides[0].keys())
    units = [unit for unit in dict.fromkeys([*likeliest, *sorted(changes)]) if unit in changes]
    result = blame(units, family, added, flips, flips_in_between, tied, by_groups=bool(needs))
    return tuple(changes[unit] for unit in sorted(result.culprits)), result


def changes_between(session: Session, old: Lock, new: Lock) -> dict[str, Change]:
    """By their units."""
    sides = [_by_family(session, lock) for lock in (old, new)]
    changes = {
        name: _change(*(side.get(name, []) for side in sides))
        for name in sorted(sides[0].keys() | sides[1].keys())
        if _differ(sides[0].get(name, []), sides[1].get(name, []), old.python == new.python)
    }
    return changes | (
        {PYTHON: Change(PYTHON, old.python, new.python)} if old.python != new.python else {}
    )


def rebuilt_for_python(old: Lock, new: Lock) -> list[str]:
    """The packages whose one release has other wheels on the two Pythons."""
    later = {(package.name, package.version): package.hashes for package in new.packages}
    return [
        package.name
        for package in old.packages
        if set(later.get((package.name, package.version), package.hashes)) != set(package.hashes)
    ]


def _by_family(session: Session, lock: Lock) -> dict[str, list[Locked]]:
    """A framework that changed its distribution's name is still one thing to swap."""
    found: dict[str, list[Locked]] = {}
    for package in lock.packages:
        found.setdefault(session.engine.profiles.of(package.name).name, []).append(package)
    return found


def _differ(before: list[Locked], after: list[Locked], same_python: bool) -> bool:
    if [(p.name, p.version) for p in before] != [(p.name, p.version) for p in after]:
        return True
    # A wheel that is uploaded late takes the place of a build from source.
    pairs = zip(before, after, strict=True)
    return same_python and any(set(old.hashes).isdisjoint(new.hashes) for old, new in pairs)


def _change(before: list[Locked], after: list[Locked]) -> Change:
    versions = (side[0].version if side else None for side in (before, after))
    return Change((after or before)[0].name, next(versions), next(versions))


def _listed(units: Units) -> str:
    return ", ".join(sorted(units)) if len(units) <= 3 else f"{len(units)} packages"


def mixture(session: Session, old: Lock, new: Lock, units: Units) -> Lock:
    """The old environment, with these units taken from the new one.

    Declared requirements are ignored: whether the mixture works is for the run to say.
    """
    engine = session.engine
    home = new if PYTHON in units else old
    wanted = [
        (lock, package)
        for lock in (old, new)
        for package in lock.packages
        if (engine.profiles.of(package.name).name in units) == (lock is new)
    ]
    at_home = {(package.name, package.version): package for package in home.packages}
    packages, foreign = [], []
    for lock, package in wanted:
        own = (
            package if lock.python == home.python else at_home.get((package.name, package.version))
        )
        packages += [own] if own else []
        foreign += [] if own else [package]
    date = max(old.date, new.date) if old.date and new.date else None
    if foreign:
        # Their hashes are those of another Python's wheels.
        plan = Plan(
            home.python,
            None,
            tuple(f"{package.name}=={package.version}" for package in foreign),
            wheels_only=tuple(p.name for p in foreign if _has_compiled_wheels(session, p)),
            dependencies=False,
        )
        with session.reporter.task(f"swap of {_listed(units)}") as say:
            packages += engine.locks.of_plan(plan, say).packages
    return Lock(home.python, date, tuple(sorted(packages)))


def _in_between(session: Session, old: Lock, new: Lock, family: str) -> Lock:
    """The later environment, with all but `family` moved back as far as requirements allow."""
    profiles = session.engine.profiles
    requires = []
    for name, version in new.versions.items():
        earlier = Version(old.versions.get(name, version))
        moves = earlier < Version(version) and profiles.of(name).name != family
        requires.append(
            f"{name}>={earlier.public},<={Version(version).public}"
            if moves
            else f"{name}=={version}"
        )
    repairs = [
        repair
        for repair in profiles.repairs(Spec(), new.python, new.versions)
        if repair.name in new.repairs
    ]
    siblings = {other for name in new.versions for other in profiles.of(name).names}
    removed = {name for repair in repairs for name in repair.remove}
    plan = Plan(
        new.python,
        None,
        tuple(requires),
        excludes=tuple(sorted((siblings | removed) - new.versions.keys())),
        wheels_only=tuple(
            p.name
            for p in new.packages
            if p.version != old.versions.get(p.name) and _has_compiled_wheels(session, p)
        ),
        lowest=True,
    )
    with session.reporter.task(f"{family} in between") as say:
        resolved = session.engine.locks.of_plan(plan, say)
    # What did not move keeps its own files, so that no wheel of a later day comes in.
    known = {(p.name, p.version): p for p in new.packages}
    packages = tuple(known.get((p.name, p.version), p) for p in resolved.packages)
    return replace(new, packages=packages)


def _has_compiled_wheels(session: Session, package: Locked) -> bool:
    files = session.engine.index.files(package.name)
    return any(is_compiled(file) and f"-{package.version}-" in file.name for file in files)
