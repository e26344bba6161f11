"""What a case knows of the newest release of a package."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from bugrepro.cases.histories import claim_of
from bugrepro.cases.model import Case, History, Pin, within
from bugrepro.symptoms.verdict import JUDGED, Verdict

_FAR_AHEAD = Version("99999999")


@dataclass(frozen=True)
class LastWord:
    verdict: Verdict
    with_the_bug: Pin | None  # of the newest release that has it
    with_the_fix: Pin | None  # of the newest release, if the verdict is that it passes
    has_ended: bool  # its history stops short of the releases to come


def last_word(case: Case, history: History | None, releases: Mapping[str, Version]) -> LastWord:
    """`releases` has the package's release in each pin that installs it."""
    reported = case.pin()
    variables = (history or reported).spec.variables
    # A pin of the reported release or an older one passes for another reason than a fix.
    first = releases.get(reported.name, _FAR_AHEAD)
    pins = [
        pin
        for pin in case.pins.values()
        if pin.name in releases and pin.expect in JUDGED
        if (pin.inputs, pin.spec.variables) == (reported.inputs, variables)
        if pin is reported or pin.expect is Verdict.REPRODUCED or releases[pin.name] > first
    ]
    pins.sort(key=lambda pin: (releases[pin.name], pin is reported))
    claims = {releases[pin.name]: pin.expect for pin in pins}
    if history:
        claims |= {v: claim for v in _landmarks(history) if (claim := claim_of(history, v))}
    verdict = claims[max(claims)] if claims else reported.expect
    bad = [pin for pin in pins if pin.expect is Verdict.REPRODUCED]
    since = max((release for release in claims if claims[release] is not verdict), default=None)
    good = [pin for pin in pins if pin.expect is verdict is Verdict.PASSED]
    good = [pin for pin in good if not since or releases[pin.name] > since]
    has_ended = bool(history and not within(_FAR_AHEAD, [history.releases]))
    return LastWord(verdict, next(reversed(bad), None), next(reversed(good), None), has_ended)


def _landmarks(history: History) -> Iterator[Version]:
    """A version in each stretch that the history tells apart."""
    yield _FAR_AHEAD
    for text in (history.releases, *(history.affected or ()), *history.unjudged):
        for each in SpecifierSet(text):
            if numbers := re.match(r"\d+(\.\d+)*", each.version):
                *head, last = numbers[0].split(".")
                yield Version(numbers[0])
                yield Version(f"{numbers[0]}.0.0.1")
                yield Version(".".join([*head, str(int(last) + 1)]))
