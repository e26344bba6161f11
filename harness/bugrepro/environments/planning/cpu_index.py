"""A profile's second index, which has builds such as "1.0+cpu" of the main index's releases."""

import functools
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from bugrepro.environments.planning.pages import File
from bugrepro.environments.planning.profiles import Profiles
from bugrepro.environments.planning.releases import Listing, version_of
from bugrepro.support.errors import TransientError
from bugrepro.support.files import digest
from bugrepro.support.processes import run_tool
from bugrepro.support.records import RecordCache
from bugrepro.support.settings import FROM_UV, NO_INDEX, Settings

# On a closed network, each try may wait for a time-out.
_RETRY_SECONDS = 600


def cpu_indexes(settings: Settings, profiles: Profiles) -> dict[str, str]:
    """Each distribution's index of CPU builds. The default is not used beside a chosen mirror."""
    found: dict[str, str] = {}
    for profile in profiles.known:
        address = profile.cpu_index and (settings.cpu_index or profile.cpu_index)
        if not address or address.lower() == NO_INDEX:
            continue
        if not (address.startswith(FROM_UV) and settings.index_url):
            found |= {name: address for name in profile.names if profiles.of(name) is profile}
    return found


class CpuIndex:
    def __init__(self, settings: Settings, listing_at: Callable[[str], Listing]) -> None:
        self.addresses = settings.cpu_indexes
        self.failures: set[str] = set()
        self._listing_at = listing_at
        self._failed = RecordCache(settings.root / "index", str, fresh=settings.fresh)

    def builds(self, package: str, main: list[File], *, needed: bool = False) -> list[File]:
        """The CPU builds of the releases in `main`, with those releases' dates.

        If the index does not answer there are none, unless they are `needed`: that raises.
        """
        if not (named := self.addresses.get(package)):
            return []
        key = f"failed-{digest(named)}"
        try:
            if not needed and (failure := self._failed.get(key, max_age=_RETRY_SECONDS)):
                self.failures.add(failure)
                return []
            files = self._listing_at(address_of(named, package))(package)
        except TransientError as fault:
            if needed:
                raise
            self._failed.put(key, str(fault))
            self.failures.add(str(fault))
            return []
        dated = (file for file in main if file.uploaded)
        latest_first = sorted(dated, key=lambda file: str(file.uploaded), reverse=True)
        originals = {version_of(file): file for file in (*main, *latest_first)}
        return [
            replace(file, uploaded=original.uploaded, yanked=original.yanked)
            for file in files
            if (version := version_of(file)) and version.local == "cpu"
            if (original := originals.get(Version(version.public)))
        ]


@functools.cache
def address_of(named: str, package: str) -> str:
    """The address of a profile's cpu_index. For a flag of uv's, it is read from uv's log.

    uv has no other way to tell it, and with --offline it asks nobody.
    """
    if not named.startswith(FROM_UV):
        return named
    from uv import find_uv_bin

    flags = ["--offline", "--no-cache", "--no-config", "--verbose", f"--python={sys.executable}"]
    with tempfile.TemporaryDirectory() as folder:
        (wanted := Path(folder, "requirements.in")).write_text(package, encoding="utf-8")
        command = [find_uv_bin(), "pip", "compile", str(wanted), *flags]
        said = run_tool([*command, named.removeprefix(FROM_UV)], variables={}).output
    if not (found := re.search(rf"(https://\S+/){re.escape(package)}/", said)):
        raise TransientError(f"uv names no index for `{named}`. Set REPRO_CPU_INDEX")
    return found[1]
