"""The two lists of packages in a report that says "it works here, and not there"."""

import contextlib
import re
from collections.abc import Sequence
from itertools import combinations, groupby

from bugrepro.cases.model import name_of
from bugrepro.issues.lines import Line
from bugrepro.support.package_lists import PackageList, read_lines

_OF_A_LIST = re.compile(
    r"\s{0,8}(\w[\w.-]{0,80}(==\d\S*$|=\d\S*$| @ \S+$|\s+\d[\w.+!-]*(\s+\S+){0,2}$)|-e |# |-+ +-+"
    r"|Package +Version)"
)
_FEWEST_PACKAGES, _MOST_LINES, _MOST_LISTS = 2, 2000, 8


def pasted_lists(lines: Sequence[Line]) -> tuple[PackageList, ...]:
    """The two that share most packages and yet differ, in the report's order. Or none."""
    found = []
    for (is_list, _), run in groupby(lines, lambda x: (bool(_OF_A_LIST.match(x.text)), x.fence)):
        texts = [line.text for line in run]
        with contextlib.suppress(ValueError):
            if is_list and _FEWEST_PACKAGES <= len(texts) <= _MOST_LINES:
                found.append(read_lines("", texts))

    def shared(pair: Sequence[PackageList]) -> int:
        one, other = ({name_of(text) for text in each.requirements} for each in pair)
        differ = len({(frozenset(each.requirements), each.python) for each in pair}) > 1
        return len(one & other) if differ else 0

    longest = sorted(found, key=lambda each: -len(each.requirements))[:_MOST_LISTS]
    pairs = combinations((each for each in found if any(each is x for x in longest)), 2)
    best = max(pairs, key=shared, default=None)
    if not best or shared(best) < _FEWEST_PACKAGES:
        return ()
    best[0].name, best[1].name = "the first list", "the second list"
    return best
