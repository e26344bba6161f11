"""The symptom of a bug that gives a warning."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from bugrepro.support import values
from bugrepro.symptoms.observed import LOGGED, Warned
from bugrepro.symptoms.outcome import Outcome
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.symptom import Finding, NothingToLearn, Observation, key
from bugrepro.symptoms.verdict import Verdict
from bugrepro.symptoms.wording import Likeness, common_part, gist, likeness


@dataclass(frozen=True, kw_only=True)
class Warns(Observation):
    main_key = "warns"
    warns: str = key(values.identifier)
    contains: str | None = key(values.text)
    match: str | None = key(values.regex)
    like: str | None = key(values.text)  # the message that was seen, with "..." for what varies
    catches: tuple[str, ...] = key(values.identifier, ())  # what the script is known to catch

    @classmethod
    def learn_from(cls, bad: Sequence[Outcome], good: Sequence[Outcome]) -> tuple[Self, list[str]]:
        """The likeliest warning that the good runs do not give, and the others in words."""
        seen = sorted(_warnings(bad), key=_unlikeliness)
        symptoms: dict[Self, Warned] = {}
        for warned in seen:
            if not any(each._is_like(warned) for each in symptoms):
                like = gist(warned.message)
                for other in (w for w in seen if w.categories == warned.categories):
                    if likeness(like, gist(other.message)):
                        like = common_part(like, gist(other.message))
                symptoms[cls(warns=warned.categories[0], like=like or None)] = warned
        own = [each for each in symptoms if not any(map(each._is_like, _warnings(good)))]
        catches = tuple(sorted({name for each in (*bad, *good) for name in each.caught}))
        if not own:
            raise NothingToLearn(
                "the good one gives the same warnings" if seen else "it gives no warning"
            )
        return replace(own[0], catches=catches), [str(symptoms[each]) for each in own[1:]]

    def __str__(self) -> str:
        parts = [
            "a logged warning" if self.warns == LOGGED else f"a {self.warns}",
            self.like and f'like "{" ".join(self.like.split())}"',
            self.contains and f'containing "{self.contains}"',
            self.match and f"matching /{self.match}/",
        ]
        return " ".join(filter(None, parts))

    def judge(self, outcomes: Sequence[Outcome], script: Script) -> Finding:
        shown = [
            (outcome, warned)
            for outcome in outcomes
            if (warned := next(filter(self._is_like, _warnings([outcome])), None))
        ]
        if shown:
            outcome, warned = shown[0]
            words = likeness(self.like, gist(warned.message)) if self.like else Likeness.SAME
            near = words.value if words and words is not Likeness.SAME else ""
            return Finding(Verdict.REPRODUCED, f"warns, {warned}", outcome, len(shown), near)
        # A warning that only moved to another class is not gone.
        for warned in _warnings(outcomes) if self.like or self.contains or self.match else ():
            if self._has_its_words(warned):
                detail = f"gives that message as another kind of warning, {warned}"
                return Finding(Verdict.DIFFERENT, detail, outcomes[0])
        if new := sorted(set(outcomes[0].caught) - set(self.catches)):
            detail = f"it catches a {new[0]}, and so may not have come as far as the warning"
            return Finding(Verdict.DIFFERENT, detail, outcomes[0])
        return Finding(Verdict.PASSED, "does not give that warning", outcomes[0])

    def lines_that_show(self, outcome: Outcome, script: Script) -> Sequence[int]:
        shown = (each for each in _warnings([outcome]) if self._is_like(each))
        return next((each.lines for each in shown if not each.importing), ())

    def _is_like(self, warned: Warned) -> bool:
        return self.warns in warned.categories and self._has_its_words(warned)

    def _has_its_words(self, warned: Warned) -> bool:
        text = warned.message
        is_alike = not self.like or likeness(self.like, gist(text))
        return bool(
            is_alike and (self.contains or "") in text and re.search(self.match or "", text)
        )


def _warnings(outcomes: Sequence[Outcome]) -> list[Warned]:
    return [warned for each in outcomes if each.observed for warned in each.observed.warnings]


def _unlikeliness(warned: Warned) -> tuple[bool, bool, bool]:
    """A reporter means one that was shown, and most imports give some that nobody means."""
    return warned.hidden, warned.importing, warned.categories == (LOGGED,)
