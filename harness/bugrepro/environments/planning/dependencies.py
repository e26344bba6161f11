"""What packages depend on, from the metadata on the index. Nothing is built or run."""

import contextlib

from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import Version

from bugrepro.cases.model import exact_version, name_of
from bugrepro.environments.planning.index import File, Index
from bugrepro.environments.planning.locks import Locked
from bugrepro.environments.planning.markers import applies
from bugrepro.environments.planning.planner import Plan
from bugrepro.environments.planning.profiles import Profile
from bugrepro.environments.planning.releases import distribution_releases, version_of
from bugrepro.support import values
from bugrepro.support.files import digest
from bugrepro.support.records import RecordCache
from bugrepro.support.settings import Settings


def declared_by(index: Index, settings: Settings, package: Locked) -> list[Requirement]:
    """With normal names. Empty for a package that has no wheel."""
    stored = RecordCache(settings.root / "index", list[str], fresh=settings.fresh)
    key = f"declared-{digest(package)}"
    if (found := stored.get(key)) is None:
        files, version = index.files(package.name), Version(package.version)
        files = [*files, *(index.cpu.builds(package.name, files) if version.local else ())]
        wheels = [f for f in files if f.name.endswith(".whl") and version_of(f) == version]
        wheel = max(wheels, key=lambda f: (f.sha256 in package.hashes, f.local), default=None)
        declared = requirements_of(index, wheel) if wheel else []
        found = [values.requirement(str(each)) for each in declared if not each.url]
        stored.put(key, found)
    return list(map(Requirement, found))


def exact_dependencies(index: Index, settings: Settings, package: Locked) -> list[str]:
    return [each.name for each in declared_by(index, settings, package) if _is_exact(each)]


def declared_packages(index: Index, plan: Plan) -> set[str]:
    """The plan's packages, and all that their wheels ask for, without extras.

    It stands in for a lock where no interpreter may be started. Conflicts go unnoticed.
    """
    found: set[str] = set()
    unread = list(map(Requirement, plan.requires))
    for requirement in unread:  # it grows
        name = name_of(requirement.name)
        if name not in found and name not in plan.excludes and applies(requirement, plan.python):
            found.add(name)
            if wheel := _newest_wheel(index, plan, requirement):
                unread += requirements_of(index, wheel)
    return found


def _newest_wheel(index: Index, plan: Plan, requirement: Requirement) -> File | None:
    name = name_of(requirement.name)
    day = plan.later.get(name, plan.date)
    wheels = [
        file
        for release in distribution_releases(index.files, Profile(name), name)
        if requirement.specifier.contains(release.exact, prereleases=True)
        for file in release.files_for(plan.python)
        if file.name.endswith(".whl") and not file.local
        if not (day and file.uploaded and file.uploaded.date() > day)
    ]
    return wheels[-1] if wheels else None


def requirements_of(index: Index, wheel: File) -> list[Requirement]:
    if wheel.local:
        from bugrepro.environments.planning.client import metadata_in  # slow to load

        with open(wheel.url, "rb") as file:
            metadata, _ = parse_email(metadata_in(file))
    else:
        metadata, _ = parse_email(index.client.metadata(wheel))
    found = []
    for text in metadata.get("requires_dist", ()):
        with contextlib.suppress(InvalidRequirement):
            found.append(Requirement(text))
    return found


def _is_exact(requirement: Requirement) -> bool:
    return bool(exact_version(requirement)) and "extra" not in str(requirement.marker)
