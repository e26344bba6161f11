"""The test that tells one bug from any other ending."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Symptom:
    raises: str | None = None
    signal: str | None = None
    hangs: float | None = None
    contains: str | None = None
    match: str | None = None
    at: str | None = None
    line: str | None = None
    during: str | None = None
    name: str | None = None
    # These record a failure that was seen. Another is the same one if it is like it.
    like: str | None = None  # its message; "..." stands for a part that varies
    statements: tuple[str, ...] = ()  # the script's that were under way, outermost first
    raised_in: str | None = None  # "package/file.py:function"
    raised_by: str | None = None  # the line of code there
    caused_by: str | None = None  # "Class: message" of the exception that it wraps

    @property
    def recorded(self) -> bool:
        return self.like is not None or bool(self.statements or self.raised_in)

    def __str__(self) -> str:
        file, _, function = (self.raised_in or "").rpartition(":")
        line = self.line or next(reversed(self.statements), None)
        parts = [
            self.raises or self.signal or f"a hang of {self.hangs:g} s",
            self.like and f'like "{" ".join(self.like.split())}"',
            self.contains and f'containing "{self.contains}"',
            self.match and f"matching /{self.match}/",
            self.caused_by and f'caused by "{" ".join(self.caused_by.split())}"',
            self.at and f"in {self.at}()",
            function and f"from {function}() in {file}",
            line and f"at the line '{line}'",
            self.during and "during the import",
        ]
        return " ".join(filter(None, parts))
