"""The versions that a report names, and whose they are. They only say where to look first."""

import re
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from bugrepro.issues.cues import Cues, clauses

PYTHON = "python"
MAX_MENTIONS = 2000
_VERSION = re.compile(
    r"(?<![\d.])\d{1,4}(?:\.\d{1,9}){1,3}(?:[-.]?(?:a|b|rc|alpha|beta|dev|post)\.?\d{0,14}){0,2}"
    r"(?![\d%]|\.\d|e-?\d| ?(?:x|m?s|[MG]B)\b)"
)
# A template's examples and commands, what `git describe` gives, and an error's own words.
_NOT_THE_REPORTERS = re.compile(
    r"(?i)(?:\be\.g\b|\beg[.:]|for example|such as|例如|比如)[^)\]）]*|^.*python -c.*"
    r"|v?\d[\w.]{1,20}(?:-rc\d)?-\d{1,7}-g[\da-f]{6,40}(?= +\d)|(?:Error|Warning): .*"
)
_WORD = re.compile(r"[A-Za-z_][A-Za-z_\d]*(?:-[A-Za-z][A-Za-z\d]*)*")
_GOES_ON = re.compile(r"\W{0,4}(?:and|or|to|vs|和|或)?\W{0,3}v?")
_LISTED = re.compile(r"\W{0,20}[\w.-]{1,80}(?:\s*[:=]+\s*|\s{2,})['\"]?v?")


@dataclass(frozen=True)
class Mention:
    version: str
    owner: str | None  # the word before it; None if that is no name
    works: bool | None = None  # what its clause says of it
    is_led_to: bool = False  # by a word such as "since"
    is_listed: bool = False  # as in `pip freeze`, or in a template's field


@dataclass(frozen=True)
class Releases:
    """The likeliest come first. Any of them may be partial, or not exist at all."""

    bad: tuple[str, ...] = ()
    good: tuple[str, ...] = ()
    others: tuple[str, ...] = ()  # numbers that may be versions of anything


def find_mentions(
    texts: Sequence[str], cues: Cues, name_for: Callable[[str], str]
) -> list[Mention]:
    """`name_for` gives the one name of the package that a word stands for."""
    found: list[Mention] = []
    for above, text in zip(["", *texts], texts, strict=False):
        if len(found) < MAX_MENTIONS and _VERSION.search(text):
            found += _in_line(_NOT_THE_REPORTERS.sub("", text[:2000]), above[:200], cues, name_for)
    return found


def releases_of(package: str, mentions: Sequence[Mention], known: Set[str]) -> Releases:
    """`known` are the words that are surely names of packages."""
    of_others = {m.version for m in mentions if m.owner not in (package, None) and m.owner in known}
    own = [m for m in mentions if m.owner == package]
    nameless = [m for m in mentions if m.owner is None and m.version not in of_others]
    own += [m for m in nameless if not own or m.works is not None or m.is_led_to]
    broken = [m.version for m in own if m.works is False]
    stated = [m.version for m in own if m.works is None]
    # A release that is also the reporter's own, with no other one named as broken, is no good one.
    good = [m.version for m in own if m.works and m.version not in (broken or stated[:1])]
    bad = [v for v in (*broken, *stated) if v not in good]
    bad.sort(key=lambda v: all(m.version != v or m.owner is None for m in own))
    # A list's 2.4.1 says more than the template's 2.4.
    bad = [next((full for full in bad if full.startswith(f"{v}.")), v) for v in bad]
    rest = (m for m in mentions if m.owner and not (m.is_listed or m.owner in known))
    others = [
        m.version for m in rest if m.version.count(".") > 1 and m.version not in (*bad, *good)
    ]
    return Releases(*(tuple(dict.fromkeys(each))[:8] for each in (bad, good, others)))


def versions_of_others(
    package: str | None, mentions: Sequence[Mention], known: Set[str]
) -> dict[str, str]:
    """What else the reporter had. A list says more than a sentence."""
    found: dict[str, str] = {}
    for each in sorted(mentions, key=lambda each: not each.is_listed):
        is_a_package = each.is_listed or each.owner in known
        if each.owner and each.owner not in (package, PYTHON) and is_a_package and not each.works:
            found.setdefault(each.owner, each.version)
    return found


def python_of(mentions: Sequence[Mention]) -> str | None:
    own = sorted(
        (m for m in mentions if m.owner == PYTHON), key=lambda m: (bool(m.works), not m.is_listed)
    )
    minors = (re.match(r"(2\.7|3\.(?:[6-9]|[12]\d))(?!\d)", m.version) for m in own)
    return next((found[1] for found in minors if found), None)


def _in_line(
    text: str, above: str, cues: Cues, name_for: Callable[[str], str]
) -> Iterator[Mention]:
    numbers = list(_VERSION.finditer(text))
    last: Mention | None = None
    for at, number in enumerate(numbers):
        start = numbers[at - 1].end() if at else 0
        before = text[start : number.start()]
        after = text[number.end() : numbers[at + 1].start() if numbers[at + 1 :] else None]
        is_answer = not at and _GOES_ON.fullmatch(before) and cues.has("version_label", above)
        word = _last_name(above if is_answer else before, cues)
        is_led_to = bool(word and cues.is_only("before_version", word))
        owner = None if is_led_to or not word else name_for(word)
        if last and _GOES_ON.fullmatch(before):
            owner = last.owner
        elif not (
            owner or is_led_to or number[0].count(".") > 1 or cues.has("version_label", before)
        ):
            continue
        try:
            version = Version(number[0]).public
        except InvalidVersion:
            continue
        is_listed = bool(is_answer or (not at and _LISTED.fullmatch(before)))
        works = None if is_listed else _verdict_on(before, after, cues)
        yield (last := Mention(version, owner, works, is_led_to, is_listed))


def _last_name(text: str, cues: Cues) -> str | None:
    """The last word, apart from those like "version" and from what is in brackets."""
    text = re.sub(r"[(（][^()（）]{0,120}[)）]", " ", text[-200:])
    text = re.split(r"[.,;，。](?: |$)|[，。]", text)[-1]
    return next(
        (w for w in reversed(_WORD.findall(text)) if not cues.is_only("version_label", w)), None
    )


def _verdict_on(before: str, after: str, cues: Cues) -> bool | None:
    """By the words that lead to it, or else by those that follow it in its clause."""
    label = re.match(r" ?\((\w{2,12})\)", after)
    own = (
        list(clauses(f"{before}#"))[-1],
        next(clauses(f"#{after}")),
        re.split(r"\. |but", after)[0],
    )
    said = (cues.says_it_works(text) for text in (label[1] if label else "", *own))
    return next((each for each in said if each is not None), None)
