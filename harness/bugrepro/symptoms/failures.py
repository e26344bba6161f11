"""Symptoms that end a script at some place: what they share, and crashes and hangs."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from bugrepro.support import values
from bugrepro.symptoms.outcome import Ending, Outcome
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.signature import Difference, Signature, differences, is_same_path
from bugrepro.symptoms.symptom import Capture, Sighting, Symptom, key
from bugrepro.symptoms.transient import transient_cause
from bugrepro.symptoms.wording import Likeness


@dataclass(frozen=True, kw_only=True)
class Failure(Symptom):
    at: str | None = key(values.identifier)
    line: str | None = key(values.text)
    during: str | None = key(lambda word: values.one_of("import")(str(word).strip().lower()))
    # These record a failure that was seen. Another is the same one if it is like it.
    statements: tuple[str, ...] = key(values.text, ())  # the script's, outermost first
    raised_in: str | None = key(values.text)  # "package/file.py:function"
    raised_by: str | None = key(values.text)  # the line of code there
    test: str | None = key(values.text)  # under pytest: its name, with its parameters

    def __str__(self) -> str:
        line = self.line or next(reversed(self.statements), None)
        parts = [
            *self._what(),
            self.at and f"in {self.at}()",
            self.raised_in and f"from {self.function}() in {self.raised_in.rpartition(':')[0]}",
            line and f"at the line '{line}'",
            self.test and f"in {self.test}",
            self.during and "during the import",
        ]
        return " ".join(filter(None, parts))

    @property
    def recorded(self) -> bool:
        return bool(self.statements or self.raised_in)

    @property
    def place(self) -> tuple[str, ...]:
        return self.must_run or self.statements or ((self.line.strip(),) if self.line else ())

    @property
    def function(self) -> str:
        return (self.raised_in or "").rpartition(":")[2]

    def matches(self, outcome: Outcome, script: Script) -> Iterator[Sighting]:
        if transient_cause(outcome) and (outcome.disk_full or not self._names_its_cause()):
            return
        for failure in self._failures(outcome, script):
            # The statement that started a thread or a child is not on its stack.
            wanted = replace(self, line=None, statements=()) if failure.where else self
            if wanted._shows_in(failure) and wanted._is_at_its_line(failure, script):
                near = wanted._difference(failure, script) if wanted.recorded else ""
                if near is not None:
                    yield Sighting(failure, self._describe(failure), near)

    def is_related(self, failure: Outcome) -> bool:
        """Of a failure in a thread or a child: whether it could be the bug in another form."""
        function = self.at or self.function
        passed = any(frame.function == function != "<module>" for frame in failure.frames)
        return passed or not failure.exception

    @abstractmethod
    def is_of_its_kind(self, failure: Outcome) -> bool:
        """Whatever its message and its place."""

    @abstractmethod
    def _what(self) -> list[str | None]:
        """The words of its description that come before the place."""

    @staticmethod
    def _place_of(failure: Outcome, seen: Signature, script: Script) -> dict[str, Any]:
        place = script.place(failure) if seen.functions else None
        return {
            "during": "import" if failure.importing else None,
            "statements": seen.statements or (),
            "raised_in": place and f"{place.installed_as or place.file}:{place.function}",
            "test": failure.test or None,
            "raised_by": (place.code or None) if place else None,
        }

    def _names_its_cause(self) -> bool:
        """A case may be about a refused connection or a kill, but it has to say so."""
        return False

    def _shows_in(self, failure: Outcome) -> bool:
        # With no message, nothing tells the bug from a broken import.
        return self.is_of_its_kind(failure) and failure.importing == bool(self.during)

    def _describe(self, failure: Outcome) -> str:
        return failure.describe()

    def _signature(self, seen: Signature) -> Signature:
        """As much as this symptom records. Its class and statements are checked apart."""
        return Signature(
            seen.kind, functions=frozenset({self.function}) if self.raised_in else None
        )

    def _difference(self, failure: Outcome, script: Script) -> str | None:
        """How it differs from the recorded failure: "" for not at all, None for too much."""
        seen = Signature.of(failure, script)
        found = differences(self._signature(seen), seen)
        if Difference.MEANING in found or Difference.ORIGIN in found:
            return None
        if Difference.RAISING_LINE in found:
            return f"it is raised by a line that reads `{seen.raising_line}`"
        if Difference.FUNCTION in found:
            place = script.place(failure)
            return f"it is raised in {f'{place.function}()' if place else 'compiled code'}"
        if Difference.WORDING in found:
            return Likeness.REWORDED.value
        return Likeness.VARIED.value if Difference.SPELLING in found else ""

    def _failures(self, outcome: Outcome, script: Script) -> Sequence[Outcome]:
        if outcome.finished:
            return outcome.background
        if self.recorded:
            return script.causes(outcome)
        quits = outcome.exception and outcome.exception.is_a("SystemExit")
        return (outcome, *outcome.behind) if quits or outcome.is_group else (outcome,)

    def _is_at_its_line(self, failure: Outcome, script: Script) -> bool:
        if self.test and failure.test not in ("", self.test):
            return False
        if self.at and all(frame.function != self.at for frame in failure.frames):
            return False
        if self.line and all(self.line.strip() not in s for s in script.statements(failure)):
            return False
        return not self.statements or is_same_path(self.statements, script.path(failure))


@dataclass(frozen=True, kw_only=True)
class Crashes(Failure):
    main_key = "signal"
    signal: str = key(values.signal_name)

    @classmethod
    def learn(cls, failure: Outcome, seen: Signature, script: Script) -> Self | None:
        if not failure.signal:
            return None
        return cls(signal=failure.signal, **cls._place_of(failure, seen, script))

    def is_of_its_kind(self, failure: Outcome) -> bool:
        return failure.signal == self.signal

    def _what(self) -> list[str | None]:
        return [self.signal]

    def _names_its_cause(self) -> bool:
        return not self.recorded


@dataclass(frozen=True, kw_only=True)
class Hangs(Failure):
    main_key = "hangs"
    hangs: float = key(values.seconds)

    @classmethod
    def learn(cls, failure: Outcome, seen: Signature, script: Script) -> Self | None:
        if failure.ending is not Ending.TIMEOUT or failure.importing:
            return None
        around = next((each for each in reversed(script.statements(failure)) if each), [])
        # Within a loop, the line at which a hang is caught is chance.
        loops = [statement for statement in around if re.match(r"(for|while)\b", statement)]
        return cls(hangs=failure.waited, line=next(iter(loops or around[-1:]), None))

    def capture(self) -> Capture:
        return Capture(import_hang_seconds=self.hangs) if self.during else Capture(self.hangs)

    def is_of_its_kind(self, failure: Outcome) -> bool:
        return failure.ending is Ending.TIMEOUT and failure.waited >= self.hangs

    def _what(self) -> list[str | None]:
        return [f"a hang of {self.hangs:g} s"]
