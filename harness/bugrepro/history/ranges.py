"""Verdicts on single releases, summed up as ranges."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from packaging.version import Version

from bugrepro.cases.model import History, Verdict, within
from bugrepro.results import Span

JUDGED = (Verdict.REPRODUCED, Verdict.PASSED)


def branch(version: Version) -> tuple[int, ...]:
    return (version.epoch, version.major, version.minor)


def newest_patches(versions: Sequence[Version]) -> set[Version]:
    return set({branch(version): version for version in sorted(versions)}.values())


def boundary_sides(history: History, versions: Sequence[Version]) -> set[Version]:
    claimed = [version for version in versions if history.expects(version)]
    pairs = (p for p in pairwise(claimed) if history.expects(p[0]) != history.expects(p[1]))
    return {version for pair in pairs for version in pair}


def spans(
    case: str, history: History, versions: Sequence[Version], verdicts: Mapping[Version, Verdict]
) -> list[Span]:
    """A release is inferred only between two that were run and agree on good or bad."""
    found = []
    for verdict, group in groupby(sorted(verdicts), key=verdicts.__getitem__):
        run = list(group)
        between = [v for v in versions if run[0] < v < run[-1] and v not in verdicts]
        inferred = tuple(map(str, between)) if verdict in JUDGED else ()
        names = tuple(map(str, run))
        found.append(
            Span(case, history.name, history.package, verdict, names[0], names[-1], names, inferred)
        )
    return found


def measured(
    history: History, versions: Sequence[Version], verdicts: Mapping[Version, Verdict]
) -> History:
    """The history, claiming what these verdicts show and no more."""
    judged = sorted(version for version in verdicts if verdicts[version] in JUDGED)
    first, last = judged[0], judged[-1]
    groups = [list(group) for _, group in groupby(judged, key=verdicts.__getitem__)]
    affected = [
        f">={group[0].public}" + (f",<{following[0].public}" if following else "")
        for group, following in zip(groups, [*groups[1:], []], strict=True)
        if verdicts[group[0]] is Verdict.REPRODUCED
    ]
    # By PEP 440, "<2.0" leaves out 2.0rc1.
    bad = [version for version in judged if verdicts[version] is Verdict.REPRODUCED]
    affected += [f"=={version}" for version in bad if not within(version, affected)]
    unjudged = [f"=={v}" for v in sorted(verdicts) if first < v < last and v not in judged]
    # A history that was open at the top stays so, and checks the releases to come.
    open_ended = last == versions[-1] and not any(
        mark in history.releases for mark in ("<", "==", "~=")
    )
    return replace(
        history,
        releases=f">={first.public}" + ("" if open_ended else f",<={last.public}"),
        affected=tuple(affected),
        unjudged=tuple(unjudged),
    )
