"""Verdicts on single releases, summed up as ranges."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from packaging.version import Version

from bugrepro.cases.model import History
from bugrepro.results.model import Span
from bugrepro.symptoms.verdict import JUDGED, Verdict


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


def version_order(name: str) -> tuple[bool, Version, str]:
    """A key that sorts by PEP 440, and after that whatever is no version."""
    try:
        return (False, Version(name), "")
    except ValueError:
        return (True, Version("0"), name)
