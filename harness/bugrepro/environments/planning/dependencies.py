"""Which packages a wheel pins to one release, from the metadata on the index."""

from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement

from bugrepro.cases.model import exact_version, name_of
from bugrepro.environments.planning.index import Index
from bugrepro.environments.planning.locks import Locked
from bugrepro.support.files import digest
from bugrepro.support.records import RecordCache
from bugrepro.support.settings import Settings


def exact_dependencies(index: Index, settings: Settings, package: Locked) -> list[str]:
    """Empty for a package that has no wheel on the index."""
    stored = RecordCache(settings.root / "index", list[str], fresh=settings.fresh)
    key = f"pins-{digest(package)}"
    if (found := stored.get(key)) is None:
        release = f"-{package.version.partition('+')[0]}-"
        files = (file for file in index.files(package.name) if not file.local)
        wheels = [file for file in files if release in file.name and file.name.endswith(".whl")]
        wheel = max(wheels, key=lambda file: file.sha256 in package.hashes, default=None)
        metadata, _ = parse_email(index.client.metadata(wheel) if wheel else b"")
        found = [name_of(text) for text in metadata.get("requires_dist", ()) if _is_exact(text)]
        stored.put(key, found)
    return found


def _is_exact(text: str) -> bool:
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        return False
    return bool(exact_version(requirement)) and "extra" not in str(requirement.marker)
