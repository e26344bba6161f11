"""Turns what comparisons saw into the behaviours of the results, with the real output."""

import itertools
import string
from collections.abc import Iterator, Sequence

from bugrepro.execution.worker_client import SHOWN_OUTPUT_BYTES
from bugrepro.results.model import BehaviourInfo
from bugrepro.symptoms.fingerprint import Fingerprint, Level, alike, end_alike
from bugrepro.symptoms.output.lines import unlike_lines
from bugrepro.workflows.compare.comparison import Comparison

_LONGEST_LINE = 500
_SHOWN_WARNINGS = 5


def behaviours_of(comparisons: Sequence[Comparison]) -> list[BehaviourInfo]:
    """There is one comparison for each variant."""
    groups = [(each, group) for each in comparisons for group in each.groups()]
    labelled: dict[str, Fingerprint] = {}
    found = []
    for comparison, group in groups:
        own = comparison.behaviours[group[0]]
        same = (name for name, other in labelled.items() if alike(own, other, Level.SAME_BEHAVIOUR))
        label = next(same, None)
        label = label or next(name for name in _labels() if name not in labelled)
        labelled.setdefault(label, own)
        others = [(c, g) for c, g in groups if g is not group]
        # Variants are held against each other only where the releases make no difference.
        rivals = [pair for pair in others if pair[0] is comparison] or others
        found.append(_info(comparison, group, label, [c.behaviours[g[0]] for c, g in rivals]))
    return found


def _info(
    comparison: Comparison, group: list[int], label: str, rivals: Sequence[Fingerprint]
) -> BehaviourInfo:
    axis, own = comparison.axis, comparison.behaviours[group[0]]
    between = range(group[0], group[-1] + 1)
    names = {
        at: axis.name(axis.points[at])
        for at in between
        if at in group or at not in comparison.results
    }
    # Where a script stops before it prints anything, all lines differ, which tells nothing.
    telling = [each for each in rivals if each.lines or end_alike(each, own)]
    differing = {
        text
        for rival in telling
        for line, _ in unlike_lines(own.lines, rival.lines)
        for text in (line.text.split("\n") if line else ())
    }
    lines = _excerpt(own.output.split("\n"), differing)
    first = own.endings[0]
    warnings = [str(each) for each in own.warnings if not each.hidden]
    return BehaviourInfo(
        case=axis.case.name,
        package=axis.history.package,
        label=label,
        releases=tuple(names.values()),
        run=tuple(names[at] for at in group),
        inferred=tuple(name for at, name in names.items() if at not in group),
        variant=axis.history.spec.variant,
        output="\n".join(line[:_LONGEST_LINE] for line in lines),
        differing_lines=tuple(at for at, line in enumerate(lines) if line in differing),
        ending=first.ending.value,
        detail="; or ".join(own.script.causes(each)[0].describe() for each in own.endings),
        warnings=tuple(warnings[:_SHOWN_WARNINGS]),
    )


def _excerpt(lines: list[str], differing: set[str]) -> list[str]:
    """Of a long output, the lines that differ come first, and then its end."""
    room, kept = SHOWN_OUTPUT_BYTES, set()
    for at in sorted(range(len(lines)), key=lambda n: (0, n) if lines[n] in differing else (1, -n)):
        if (room := room - min(len(lines[at]), _LONGEST_LINE) - 1) < 0:
            break
        kept.add(at)
    found: list[str] = []
    for is_kept, group in itertools.groupby(range(len(lines)), key=kept.__contains__):
        own = [lines[at] for at in group]
        found += own if is_kept else [f"[{len(own)} lines left out]"]
    return found


def _labels() -> Iterator[str]:
    for length in itertools.count(1):
        yield from map("".join, itertools.product(string.ascii_uppercase, repeat=length))
