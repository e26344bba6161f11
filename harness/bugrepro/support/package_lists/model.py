"""What all the formats of a list have in common."""

import datetime
from dataclasses import dataclass, field

from packaging.utils import canonicalize_name

EDITABLE = "an editable install"
LOCAL = "installed from a local path"
FROM_GIT = "installed from version control"
FROM_AN_ADDRESS = "installed from an address"


@dataclass
class PackageList:
    name: str
    requirements: list[str] = field(default_factory=list)  # with their markers
    left_out: dict[str, str] = field(default_factory=dict)  # what no index can provide, and why
    # `pip freeze` gives no version for a package that conda built, only the day of the build.
    built: dict[str, datetime.date] = field(default_factory=dict)
    python: str | None = None
    python_range: str = ""
    has_addresses: bool = False  # of indexes or of wheels. None is followed.

    def __str__(self) -> str:
        return self.name

    def leave_out(self, package: str, why: str) -> None:
        self.left_out[canonicalize_name(package)] = why

    @property
    def notes(self) -> list[str]:
        found = [f"Left out of {self}: {name}, {why}." for name, why in self.left_out.items()]
        if self.has_addresses:
            found.append(f"The addresses in {self} are not followed: all comes from the index.")
        return found
