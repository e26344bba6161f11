"""What a boundary says of the releases near it that a search did not run."""

import re
from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from bugrepro.cases.model import within
from bugrepro.environments.planning.releases import Release
from bugrepro.results.model import PRE_RELEASE, Boundary


def has_lower_bound(bounds: str) -> bool:
    return bool(re.search("[>~]|==", bounds))


def with_what_was_left_out(
    boundary: Boundary,
    bounds: str,
    pre: bool,
    hidden: Sequence[Version],
    untried: Sequence[Release],
) -> Boundary:
    """Between its sides, a filter has `hidden` some releases, and the search left some untried."""
    outside, is_closed = f"outside '{bounds}'", boundary.before and boundary.after
    # Unlike a pre-release, a final one in between makes the boundary an interval.
    gaps = {str(each): outside for each in hidden if is_closed and (pre or not each.is_prerelease)}
    return replace(
        boundary,
        left_out={str(each): PRE_RELEASE if within(each, [bounds]) else outside for each in hidden},
        skipped=(*boundary.skipped, *gaps),
        reasons={**boundary.reasons, **gaps},
        stopped="" if boundary.partial or not untried else _why_stopped(boundary, bounds, untried),
    )


def _why_stopped(boundary: Boundary, bounds: str, untried: Sequence[Release]) -> str:
    first, last = untried[0].version, untried[-1].version
    why = "none near them could be judged" if boundary.skipped else "they have no wheels"
    if has_lower_bound(bounds) or not boundary.begins:
        return f"{why}. `repro matrix --releases '>={first},<={last}'` runs them all"
    return f"{why}. --releases '>={first}' sends the search further"
