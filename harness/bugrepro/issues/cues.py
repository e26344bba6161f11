"""Applies the table of words, envs/reports/words.toml. Words rank readings, and never decide."""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum

_NOT = r"(?:not|no longer|never|(?:does|do|did|is|was|wo|ca|could)n't|cannot|stopp?(?:ed|s))"
_CLAUSE_END = re.compile(
    r"[;!?，。；]|[.,](?: |$)(?!v?\d)|\b(?=(?:but|while|whereas|however|although)\b)|(?=但)",
    re.IGNORECASE | re.ASCII,
)
_NEAR = 300  # characters; words that are further off are about something else


class Label(StrEnum):
    """What a report calls a value or an error that it quotes."""

    WRONG = "wrong"
    EXPECTED = "expected"
    ACTUAL = "actual"  # it was seen, rightly or not


class Cues:
    def __init__(self, table: Mapping[str, Mapping[str, Sequence[str]]]) -> None:
        self._patterns = {name: _pattern(row["words"]) for name, row in table.items()}

    def has(self, name: str, text: str) -> bool:
        return bool(self._patterns[name].search(text))

    def is_only(self, name: str, word: str) -> bool:
        return bool(self._patterns[name].fullmatch(word))

    def signals(self, text: str) -> list[str]:
        return [name for name in self._patterns if name.startswith("SIG") and self.has(name, text)]

    def label(self, before: str, after: str = "") -> Label | None:
        """Of what stands between these two texts."""
        following = after[:40].lstrip(" ,`*'\"")
        for label in (Label.WRONG, Label.EXPECTED):
            if self._patterns[f"{label}_after"].match(following):
                return label
        if contrast := self._patterns["contrast"].search(before := before[-_NEAR:]):
            is_expected = self.label(before[: contrast.start()]) is Label.EXPECTED
            return Label.WRONG if is_expected else Label.EXPECTED
        sentence = re.split(r"[.。?!] +(?=\S)", before.rstrip())[-1]
        for clause in reversed(list(clauses(sentence))):
            if found := next((each for each in Label if self.has(each, clause)), None):
                return found
        return None

    def says_it_works(self, clause: str) -> bool | None:
        """None where it says neither, or both."""
        works, broken = (
            [found.span() for found in self._patterns[name].finditer(clause[:_NEAR])]
            for name in ("works", "broken")
        )
        # "does not work" holds "work", and "no error" holds "error".
        said = {True for span in works if not _is_within(span, broken)}
        said |= {False for span in broken if not _is_within(span, works)}
        return said.pop() if len(said) == 1 else None


def clauses(text: str) -> Iterator[str]:
    return (part for part in _CLAUSE_END.split(text) if part.strip())


def _pattern(words: Sequence[str]) -> re.Pattern[str]:
    """Chinese has no spaces, so only the others must be whole words."""
    whole = "|".join(word.replace("NOT", _NOT) for word in words if word.isascii())
    others = [word for word in words if not word.isascii()]
    regex = "|".join([rf"(?<![a-z_])(?:{whole})(?![a-z_])", *others]).replace("'", "['’]")
    return re.compile(regex, re.IGNORECASE | re.ASCII | re.MULTILINE)


def _is_within(span: tuple[int, int], others: list[tuple[int, int]]) -> bool:
    return any(
        start <= span[0] and span[1] <= end and (start, end) != span for start, end in others
    )
