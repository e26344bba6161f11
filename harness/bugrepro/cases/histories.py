"""What a case's history claims, and how new verdicts change it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from bugrepro.cases.model import History, within
from bugrepro.symptoms.verdict import JUDGED, Verdict

_FIRST = Version("0")


def branch(version: Version) -> tuple[int, ...]:
    """The minor series of a release: 2.4.0 and 2.4.1 are on one branch."""
    return (version.epoch, version.major, version.minor)


def newest_patches(versions: Sequence[Version]) -> set[Version]:
    return set({branch(version): version for version in sorted(versions)}.values())


def boundary_sides(history: History, versions: Sequence[Version]) -> set[Version]:
    """The releases on both sides of each place where the history's claim changes."""
    claimed = [version for version in versions if history.expects(version)]
    pairs = (p for p in pairwise(claimed) if history.expects(p[0]) != history.expects(p[1]))
    return {version for pair in pairs for version in pair}


def claim_of(history: History, version: Version) -> Verdict | None:
    """The verdict that the history claims for a release. None outside its `releases`."""
    return history.expects(version) if within(version, [history.releases]) else None


def measured(
    history: History,
    published: Sequence[Version],
    verdicts: Mapping[Version, Verdict],
    searched: Sequence[Version] | None = None,
) -> History:
    """The history with what these verdicts show. It keeps each claim that they do not contradict.

    A release that was not run is never newly called good. One that was `searched`, and lies between
    two with the bug, is taken to have it.
    """
    texts = (history.releases, *(history.affected or ()), *history.unjudged)
    named = {
        Version(re.sub(r"\.\*$", "", each.version))
        for t in texts
        for each in SpecifierSet(t)
        if each.operator != "==="
    }
    # Releases that the index has dropped have claims too, down to the very first.
    gone = {*named, _FIRST} - set(published)
    inferable = {*(published if searched is None else searched), *gone}
    finals = {version for version in published if not version.is_prerelease}
    versions = sorted({*finals, *inferable, *named, *verdicts})
    claims = {v: _updated_claim(history, v, verdicts, v in inferable) for v in versions}
    if history.affected is not None and all(claims[v] is claim_of(history, v) for v in versions):
        return history
    claimed = [version for version in versions if claims[version]]
    releases = history.releases
    if history.affected is None or not all(within(version, [releases]) for version in claimed):
        # A history that was open at the top stays so, and checks the releases to come.
        is_open = claimed[-1] >= max(finals, default=_FIRST) and not re.search("<|[=~]=", releases)
        releases = _specifier_from(claimed[0], "" if is_open else f"<={claimed[-1].public}")
    groups = [list(group) for _, group in groupby(claimed, key=claims.__getitem__)]
    affected = [
        _specifier_from(group[0], f"<{following[0].public}" if following else "")
        for group, following in zip(groups, [*groups[1:], []], strict=True)
        if claims[group[0]] is Verdict.REPRODUCED
    ]
    # By PEP 440, "<2.0" leaves out 2.0rc1.
    bad = [version for version in claimed if claims[version] is Verdict.REPRODUCED]
    affected += [f"=={version}" for version in bad if not within(version, affected)]
    inside = [version for version in versions if within(version, [releases])]
    gaps = [list(group) for claim, group in groupby(inside, key=claims.__getitem__) if not claim]
    unjudged = [
        text
        for gap in gaps
        for text in (
            [_specifier_from(gap[0], f"<={gap[-1].public}")]
            if len(gap) > 3
            else [f"=={v}" for v in gap]
        )
    ]
    return replace(history, releases=releases, affected=tuple(affected), unjudged=tuple(unjudged))


def _updated_claim(
    history: History, version: Version, verdicts: Mapping[Version, Verdict], inferable: bool
) -> Verdict | None:
    """The claim for one release: its own verdict, or its neighbours', or else the old claim."""
    verdict, old = verdicts.get(version), claim_of(history, version)
    if verdict is not None and verdict is not Verdict.UNTESTABLE:
        return verdict if verdict in JUDGED else None
    if verdict or not inferable or within(version, history.unjudged):
        return old
    judged = [each for each in verdicts if verdicts[each] in JUDGED]
    below = max((each for each in judged if each < version), default=None)
    above = min((each for each in judged if each > version), default=None)
    if below is None or above is None:
        return old
    if verdicts[below] is not verdicts[above] or verdicts[below] is old:
        return old
    return Verdict.REPRODUCED if verdicts[below] is Verdict.REPRODUCED else None


def _specifier_from(first: Version, upper: str) -> str:
    return (
        upper if first == _FIRST and upper else ",".join(filter(None, (f">={first.public}", upper)))
    )
