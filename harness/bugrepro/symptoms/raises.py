"""The symptom of a bug that raises an exception."""

import re
from dataclasses import dataclass, replace
from typing import Self

from bugrepro.support import values
from bugrepro.support.colours import uncoloured
from bugrepro.symptoms.failures import Failure
from bugrepro.symptoms.outcome import Outcome
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.signature import Signature
from bugrepro.symptoms.symptom import key
from bugrepro.symptoms.transient import NETWORK_ERRORS
from bugrepro.symptoms.wording import gist, likeness


@dataclass(frozen=True, kw_only=True)
class Raises(Failure):
    main_key = "raises"
    raises: str = key(values.identifier)
    contains: str | None = key(values.text)
    match: str | None = key(values.regex)
    # Of a failure that was seen: its message, with "..." for what varies, and what it wraps.
    like: str | None = key(lambda text: text if text == "" else values.text(text))
    caused_by: str | None = key(values.text)  # "Class: message"

    @classmethod
    def learn(cls, failure: Outcome, seen: Signature, script: Script) -> Self | None:
        if not (raised := failure.exception):
            return None
        return cls(
            raises=raised.name,
            like=seen.message,
            caused_by=seen.cause or None,
            **cls._place_of(failure, seen, script),
        )

    @property
    def recorded(self) -> bool:
        return self.like is not None or super().recorded

    def is_of_its_kind(self, failure: Outcome) -> bool:
        return bool(failure.exception and failure.exception.is_a(self.raises))

    def is_related(self, failure: Outcome) -> bool:
        words, raised = self.contains or self.like, failure.exception
        alike = words and raised and likeness(gist(words), gist(raised.message))
        return bool(alike) or self.is_of_its_kind(failure) or super().is_related(failure)

    def _what(self) -> list[str | None]:
        return [
            self.raises,
            self.like and f'like "{" ".join(self.like.split())}"',
            self.contains and f'containing "{self.contains}"',
            self.match and f"matching /{self.match}/",
            self.caused_by and f'caused by "{" ".join(self.caused_by.split())}"',
        ]

    def _names_its_cause(self) -> bool:
        named = self.raises in (*NETWORK_ERRORS, "ConnectionError")
        return not self.recorded and bool(self.contains or self.match or named)

    def _shows_in(self, failure: Outcome) -> bool:
        if (self.contains or self.match or self.like) and not self.during:
            failure = replace(failure, importing=False)  # the message tells it from a broken import
        message = failure.exception.message if failure.exception else ""
        # People copy a message from a terminal, which does not show its colour codes.
        return super()._shows_in(failure) and any(
            (self.contains or "") in text and re.search(self.match or "", text)
            for text in (message, uncoloured(message))
        )

    def _describe(self, failure: Outcome) -> str:
        return failure.describe(re.escape(self.contains) if self.contains else self.match)

    def _signature(self, seen: Signature) -> Signature:
        if self.like is None:
            return super()._signature(seen)
        return Signature(
            seen.kind,
            message=self.like,
            has_gaps=True,
            cause=self.caused_by or "",
            functions=frozenset({self.function}),
            raising_line=self.raised_by or "",
            is_own_check=not self.raised_in,
            shows_only_values=not self.raised_in,
        )
