"""How a script could come to run a wheel's code, from the wheel's list of files."""

import re
import zipfile
from typing import IO

from bugrepro.environments.planning.index import File, Index
from bugrepro.support.files import digest
from bugrepro.support.records import RecordCache
from bugrepro.support.settings import Settings

AS_A_PLUGIN = "*"  # as the worker names a search among all that is installed
AT_THE_START = ".pth"
_DEEPEST = 3  # as in google.cloud.storage


def ways_into(index: Index, settings: Settings, wheel: File) -> set[str]:
    """The names of its modules, and maybe AS_A_PLUGIN and AT_THE_START."""
    if wheel.local:
        with open(wheel.url, "rb") as file:
            return set(_ways_into(file).decode().split())
    stored = RecordCache(settings.root / "index", str, fresh=settings.fresh)
    key = f"ways-{digest(wheel.name, wheel.sha256)}"
    if (found := stored.get(key)) is None:
        stored.put(key, found := index.client.read(wheel, _ways_into).decode())
    return set(found.split())


def _ways_into(wheel: IO[bytes]) -> bytes:
    found = set()
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            path = re.sub(r"^[^/]+\.data/p\w+lib/", "", name)
            if path.endswith((".py", ".so")):
                parts = path.partition(".")[0].split("/")[:_DEEPEST]
                found |= {".".join(parts[:end]) for end in range(1, len(parts) + 1)}
            elif path.endswith(".pth") and "/" not in path:
                found.add(AT_THE_START)
            elif path.endswith(".dist-info/entry_points.txt"):
                with archive.open(name) as file:
                    if re.search(rb"(?m)^\[(?!console_scripts|gui_scripts)", file.read(100_000)):
                        found.add(AS_A_PLUGIN)
    return " ".join(sorted(found)).encode()
