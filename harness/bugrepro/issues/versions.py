"""Settles on one version for each package, and says where the report disagrees with itself."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from packaging.version import InvalidVersion, Version

from bugrepro.issues.claims import Claim, Trust
from bugrepro.issues.names import PYTHON


@dataclass(frozen=True)
class Found:
    value: str
    source: str
    listed: bool = False  # it comes from a list of all that was installed


def settle(claims: Iterable[Claim], known: Collection[str]) -> tuple[dict[str, Found], list[str]]:
    """Python is among the names."""
    by_name: dict[str, list[Claim]] = {}
    for claim in dict.fromkeys(claims):
        if value := _normal(claim):
            by_name.setdefault(claim.name, []).append(replace(claim, value=value))
    found, doubts = {}, []
    for name, own in by_name.items():
        own.sort(key=lambda claim: claim.trust)
        best = own[0]
        # A list's 2.4.1 says more than the template's 2.4.
        exact = (c for c in own if c.trust <= Trust.PATH and c.value.startswith(f"{best.value}."))
        best = next(exact, best)
        found[name] = Found(best.value, best.source, best.trust is Trust.LIST)
        others = {c.value: c for c in reversed(own) if not versions_agree(c.value, best.value)}
        said = f"{name} {best.value} ({best.source})"
        if others:
            rest = ", ".join(f"{c.value} ({c.source})" for c in list(others.values())[::-1][:4])
            doubts.append(f"Took {said}, but the report also gives {rest}.")
        if best.trust is Trust.FOLDER:
            doubts.append(f"{said} is only what a folder is called. It may hold another version.")
        version = Version(best.value)
        if name in known and (version.is_devrelease or not any(version.release)):
            doubts.append(f"{said} is a development build. Choose a release near it.")
        elif name in known and len(version.release) < 3:
            doubts.append(f"{said} does not say which patch release.")
    return found, doubts


def _normal(claim: Claim) -> str | None:
    if claim.name == PYTHON:
        found = re.match(r"(?:2\.[67]|3\.\d{1,2})(?:\.\d+)?(?!\d)", claim.value)
        return found[0] if found else None
    try:
        return str(Version(claim.value))
    except InvalidVersion:
        return None


def versions_agree(one: str, other: str) -> bool:
    """Whether one is the other, or a shorter form of it, as "2.1" is of "2.1.3"."""
    return f"{one}.".startswith(f"{other}.") or f"{other}.".startswith(f"{one}.")
