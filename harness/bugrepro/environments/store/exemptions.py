"""Lets a dependency be later than the plan's date, where nothing else can be installed.

A package is often uploaded days before the dependency that it pins, and that may be yanked since.
An old dependency may also have had only source, which no longer builds.
"""

import datetime
import re
from dataclasses import replace

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from bugrepro.environments.planning.index import File
from bugrepro.environments.planning.planner import Plan
from bugrepro.environments.planning.profiles import Profile
from bugrepro.environments.planning.releases import (
    Listing,
    distribution_releases,
    is_compiled,
    version_of,
)

# As uv and pip say it. uv also joins two dependencies with "and".
_ASKED = re.compile(
    r"(?=(?:depends? on (?:\S+ and )?|distribution found for )([\w.-]+)==([\w.+!]*\w))"
)
_LONG_AGO = datetime.datetime(2000, 1, 1, tzinfo=datetime.UTC)


def with_exemptions(plan: Plan, failure: str, listing: Listing) -> Plan:
    """`failure` is what the resolver said. The plan is unchanged if nothing was hidden from it."""
    words = re.sub(r"\{[^{}]*\}|\[[^\[\]]*\]", "", " ".join(failure.split()))
    hidden = []
    for name, version in _ASKED.findall(words):
        name = canonicalize_name(name)
        own = [file for file in listing(name) if _is_of(file, version)]
        if any(file.yanked or _is_late(file, plan.later.get(name, plan.date)) for file in own):
            hidden.append(f"{name}=={version}")
    return replace(plan, exempt=tuple(dict.fromkeys((*plan.exempt, *hidden))))


def with_later_wheels(plan: Plan, failure: str, listing: Listing) -> Plan:
    """Each package that `failure` names and that cannot be built gets the day of its next wheel."""
    named = set(map(canonicalize_name, re.findall(r"[A-Za-z0-9][\w.-]*", failure)))
    unbuilt = named.intersection(plan.wheels_only)
    days = {name: day for name in unbuilt if (day := day_of_next_wheel(plan, name, listing))}
    return replace(plan, later=plan.later | days)


def day_of_next_wheel(plan: Plan, package: str, listing: Listing) -> datetime.date | None:
    """None if the release of the plan's day has any wheel: another Python is the better remedy."""
    day = plan.later.get(package, plan.date)
    in_time = [file for file in listing(package) if not _is_late(file, day)]
    newest = max(filter(None, map(version_of, in_time)), default=None)
    if any(_is_wheel(file) and version_of(file) == newest for file in in_time):
        return None
    uploads = (
        file.uploaded.date()
        for release in distribution_releases(listing, Profile(package), package)
        if not (release.version.is_prerelease or release.yanked)
        for file in release.files_for(plan.python)
        if _is_wheel(file) and file.uploaded and _is_late(file, day)
    )
    return min(uploads, default=None)


def as_shown(plan: Plan, package: str, files: list[File]) -> list[File]:
    """The files, with the exempt ones made to look old and not yanked."""
    versions = [text.partition("==")[2] for text in plan.exempt if text.startswith(f"{package}==")]
    if not versions:
        return files
    return [
        replace(file, yanked=False, uploaded=_LONG_AGO)
        if any(_is_of(file, version) for version in versions)
        else file
        for file in files
    ]


def _is_of(file: File, version: str) -> bool:
    try:
        return bool(own := version_of(file)) and Version(version) in (
            own,
            own and Version(own.public),
        )
    except InvalidVersion:
        return False


def _is_wheel(file: File) -> bool:
    return is_compiled(file) or file.name.endswith("-any.whl")


def _is_late(file: File, day: datetime.date | None) -> bool:
    return bool(day and file.uploaded and file.uploaded.date() > day)
