"""Which versions of a package a report calls good, and which bad."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from bugrepro.issues.claims import DESCRIBED, VERSION, Claim, Trust
from bugrepro.issues.cues import Concern, Side, clauses, side_of
from bugrepro.issues.names import Names, is_no_package
from bugrepro.issues.versions import versions_agree
from bugrepro.issues.vocabulary import Vocabulary

_WORD_BEFORE = re.compile(
    r"([A-Za-z][\w.-]{0,40}?)(?:[ _-]?versions?)?[\s=:(`*<>@'\"-]{0,6}v?$", re.IGNORECASE
)
_LEADS_TO_A_VERSION = re.compile(
    r"(?i)(?:\b(?:in|on|with|to|from|since|for|under|using|until|than|before|after|versions?|release)"
    r"|[到在级本用>→])[ `*:=<>]{0,4}v?$"
)
_GOES_ON = re.compile(r"(?i)\W{0,3}(?:and|or|vs|和|或)?\W{0,3}v?")
_STEP = re.compile(r"(?i)\W{0,3}(?:to|->|=>|→|(?:升级)?到)\W{0,3}(?:[a-z-]{2,20}\W{1,3})?v?")
_AMOUNT = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?) ?(ms|s|sec|seconds|min|MB|GB|MiB|GiB)\b")
_BELOW = re.compile(r"(?i)(?:before(?! ?\()|prior to|than|<(?!=))[^.\d]{0,20}$")
_MOST = 50  # versions of one kind; each is compared with each
_UNITS = {"ms": 0.001, "min": 60, "GB": 1000, "GiB": 1000}


@dataclass(frozen=True)
class Releases:
    """The likeliest come first. Any of them may be partial, or not exist at all."""

    bad: tuple[str, ...] = ()
    good: tuple[str, ...] = ()
    others: tuple[str, ...] = ()


@dataclass(frozen=True)
class Mentions:
    """Finds the versions of one package in sentences, also where they stand without its name."""

    package: str
    names: Names
    vocabulary: Vocabulary
    of_others: frozenset[str]  # versions that the report gives for something else

    def in_text(self, text: str) -> Iterator[re.Match[str]]:
        owner: str | None = None
        end = None  # of the last version
        for found in VERSION.finditer(text):
            before = text[max(found.start() - 60, 0) : found.start()]
            word = _WORD_BEFORE.search(before)
            name = word and self.names.resolve(word[1])
            if name and name.familiar:
                owner = self.vocabulary.package(name.distribution)
            elif word and is_no_package(word[1]) and word[1].lower() not in _GENERAL_WORDS:
                owner = word[1]
            elif not _stands_as_a_version(text, found, end) or found[0] in self.of_others:
                continue
            end = found.end()
            if owner in (None, self.package) and _normal(found[0]):
                yield found

    def side_in(self, text: str, releases: Releases) -> Side | None:
        """Of the one release that these words name."""
        text = re.split(r"\. +(?=[A-Z])|。(?=.)", text)[-1]
        for found in list(self.in_text(text))[-1:]:
            named, is_bound = str(_normal(found[0])), _BELOW.search(text[: found.start()])
            if any(versions_agree(named, each) for each in releases.bad):
                return Side.GOOD if is_bound else Side.BAD
            if any(versions_agree(named, each) for each in releases.good) and not is_bound:
                return Side.GOOD
        return None


_GENERAL_WORDS = ("version", "release", "old", "new", "latest", "current", "the", "my", "this")


def find_releases(
    prose: Sequence[str], claims: Sequence[Claim], mentions: Mentions, concerns: set[Concern]
) -> Releases:
    """`claims` are those about the package."""
    said: dict[Side | None, list[str]] = {Side.BAD: [], Side.GOOD: [], None: []}
    for side, version in (*_in_tables(prose, mentions), *_in_sentences(prose, mentions)):
        if (version := str(_normal(version))) not in said[side] and len(said[side]) < _MOST:
            said[side].append(version)
    ranked = sorted(dict.fromkeys(claims), key=lambda claim: claim.trust)[:_MOST]
    stated = [v for c in ranked if (v := _normal(c.value)) and _is_own_setup(c)]
    good = [v for v in said[Side.GOOD] if v not in said[Side.BAD] and [v] != stated[:1]]
    good = good or [v for v in said[Side.GOOD] if v not in said[Side.BAD] and said[Side.BAD]]
    rest = [*said[None], *filter(None, (_normal(claim.value) for claim in ranked))]
    bad = [v for v in (*stated, *said[Side.BAD]) if v not in good]
    rest = [v for v in rest if v not in good and not any(versions_agree(v, each) for each in bad)]
    if not bad and rest:
        bad = [max(rest, key=Version) if Concern.REGRESSION in concerns else rest[0]]
    if not good and bad and Concern.REGRESSION in concerns:
        good = [v for v in rest if Version(v) < Version(bad[0]) and not versions_agree(v, bad[0])][
            :1
        ]
    # A list's 2.4.1 says more than the template's 2.4.
    every = [*bad, *filter(None, (_normal(claim.value) for claim in ranked))]
    bad = [
        next((full for full in every if full.startswith(f"{v}.") and full not in good), v)
        for v in bad
    ]
    good = [next((full for full in good if full.startswith(f"{v}.")), v) for v in good]
    others = (v for v in rest if v not in (*bad, *good))
    return Releases(*(tuple(dict.fromkeys(each))[:8] for each in (bad, good, others)))


def _stands_as_a_version(text: str, found: re.Match[str], after: int | None) -> bool:
    """Without a name before it, "7.0" is more likely a value."""
    before, rest = text[max(found.start() - 60, 0) : found.start()], text[found.end() :][:20]
    if after is not None and _GOES_ON.fullmatch(text, after, found.start()):
        return True
    if _AMOUNT.match(text, found.start()) or re.match(r"[x%e]\b|e-?\d| times", rest):
        return False
    is_whole = bool(re.match(r"\d+\.\d+\.\d+(?!\.?\d)", found[0]))
    is_result = re.search(
        r"(?i)(equal|close|set|evaluates?|round\w*|results?) (to|in) \W?$", before
    )
    return is_whole or bool(_LEADS_TO_A_VERSION.search(before) and not is_result)


def _is_own_setup(claim: Claim) -> bool:
    return claim.trust <= Trust.PATH or claim.source == "install command"


def _in_sentences(prose: Sequence[str], mentions: Mentions) -> Iterator[tuple[Side | None, str]]:
    for line in prose:
        text = DESCRIBED.sub("", re.sub("[*`]", "", line[:2000]))
        at, own = 0, {found.start(): found for found in mentions.in_text(text)}
        for clause in clauses(text) if own else ():
            start = text.index(clause, at)
            at = start + len(clause)
            found = [each for place, each in own.items() if start <= place < at]
            if len(found) == 2 and _is_a_step(clause, text[found[0].end() : found[1].start()]):
                old, new = sorted(
                    (each[0] for each in found), key=lambda v: Version(str(_normal(v)))
                )
                yield from ((Side.GOOD, old), (Side.BAD, new))
                continue
            for number, each in enumerate(found):
                since = found[number - 1].end() if number else start
                near = side_of(text[since : each.start()]) if len(found) > 1 else None
                is_bound = _BELOW.search(text[since : each.start()])
                label = re.match(r" ?\((\w{2,12})\)", text[each.end() : each.end() + 20])
                side = (label and side_of(label[1])) or near or side_of(clause)
                yield (Side.BAD if side is Side.GOOD else None) if is_bound else side, each[0]


def _is_a_step(clause: str, link: str) -> bool:
    """Whether its two versions are those before and after the bug, and not a range that has it.

    `link` is the text between them.
    """
    if _STEP.fullmatch(link):
        return bool(
            re.search(r"(?i)grad|updat|chang|mov|switch|went|going|regress|->|=>|→|级", clause)
        )
    is_between = link.strip() == "and" and re.search(r"(?i)\bbetween\b", clause)
    return bool(is_between and re.search(r"(?i)slowdown|regress|\bbroke\b|introduced", clause))


def _in_tables(prose: Sequence[str], mentions: Mentions) -> Iterator[tuple[Side | None, str]]:
    """Of rows that each give a version and a time or a size, the largest is the bad one."""
    rows = []
    for line in prose:
        version, amounts = next(mentions.in_text(line[:500]), None), _AMOUNT.findall(line[:500])
        if version and len(amounts) == 1:
            rows.append((float(amounts[0][0]) * _UNITS.get(amounts[0][1], 1), version[0]))
    if len(rows) > 1 and max(rows)[0] > 1.2 * min(rows)[0]:
        yield from ((Side.BAD, max(rows)[1]), (Side.GOOD, min(rows)[1]))


def _normal(text: str) -> str | None:
    try:
        return Version(text).public
    except InvalidVersion:
        return None
