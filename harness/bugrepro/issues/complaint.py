"""Whether a script's failure is the one that its report complains of."""

from dataclasses import dataclass

from bugrepro.issues.cues import Concern, Side
from bugrepro.issues.exceptions import Pasted
from bugrepro.issues.reading import Reading
from bugrepro.symptoms.outcome import Ending, Outcome
from bugrepro.symptoms.script import Script
from bugrepro.symptoms.wording import is_quote_of, is_stock

# One fault in the use of memory can end in any of these.
_BAD_MEMORY = {"SIGSEGV", "SIGABRT", "SIGBUS"}


@dataclass(frozen=True)
class Complaint:
    reading: Reading
    script: Script

    def is_pasted(self, outcome: Outcome, cause: Outcome) -> bool:
        reading = self.reading
        if outcome.signal and reading.signal:
            return (
                outcome.signal == reading.signal or {outcome.signal, reading.signal} <= _BAD_MEMORY
            )
        if outcome.signal:
            return Concern.CRASH in reading.concerns
        return self._is_quoted(cause) or any(
            error.is_a(pasted.name) and is_quote_of(pasted.message, error.message)
            for pasted in complaints_of(reading)
            if not (is_stock(pasted.message) and self._is_elsewhere(cause))
            for error in {*cause.errors, *outcome.errors}
        )

    def is_described(self, cause: Outcome) -> bool:
        """For a report that says that it fails, and pastes no error."""
        reading, error = self.reading, cause.exception
        if cause.ending is Ending.TIMEOUT:
            return Concern.HANG in reading.concerns and not cause.importing
        if not error or complaints_of(reading) or reading.signal or cause.importing:
            return False
        if self.script.is_own_check(cause):
            return Concern.PASSING_CHECK not in reading.concerns
        if error.is_a(*reading.wanted_errors, *(each.name for each in reading.exceptions)):
            return False
        if Concern.MISSING_ERROR in reading.concerns and not reading.wanted_errors:
            return False
        if reading.named_errors or reading.wanted_errors or reading.exceptions:
            return error.is_a(*reading.named_errors)
        others = reading.main_concerns - {Concern.FAILURE, Concern.CRASH, Concern.REGRESSION}
        return Concern.FAILURE in reading.concerns and not others

    def _is_quoted(self, cause: Outcome) -> bool:
        """For a message that is pasted in a form of its own, or without its class."""
        reading, error = self.reading, cause.exception
        if not error or reading.exceptions or Concern.MISSING_ERROR in reading.concerns:
            return False
        words = " ".join(error.message.strip().partition("\n")[0].split())
        is_own = words.encode() in self.script.source or error.is_a(*reading.wanted_errors)
        return len(words) >= 25 and words in reading.words and not is_own

    def _is_elsewhere(self, cause: Outcome) -> bool:
        """Whether the pasted traceback shows other lines of the script than those that failed."""
        rows = [row.strip() for row in self.script.source.decode(errors="replace").split("\n")]
        quoted = {row for row in rows if "(" in row} & self.reading.traceback
        failed = {rows[n - 1] for n in self.script.lines(cause) if 0 < n <= len(rows)}
        return bool(quoted and failed) and quoted.isdisjoint(failed)


def complaints_of(reading: Reading) -> list[Pasted]:
    """The pasted exceptions, less those that the reporter would have liked to see."""
    wants_one = Concern.MISSING_ERROR in reading.main_concerns
    return [e for e in reading.exceptions if e.side is Side.BAD or not (e.side or wants_one)]
