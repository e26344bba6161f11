"""A TOML table whose every complaint names the file, the key and the remedy."""

import tomllib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, Self, TypeVar

from bugrepro.support import values
from bugrepro.support.errors import UsageError, suggest

T = TypeVar("T")


@dataclass(frozen=True)
class Table:
    file: Path
    data: dict[str, Any]
    prefix: str = ""

    @classmethod
    def parse(cls, file: Path, text: str) -> Self:
        try:
            return cls(file, tomllib.loads(text))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise UsageError(f"{file}: not valid TOML: {error}. {_remedy(text)}") from None

    def fail(self, key: str, problem: str) -> NoReturn:
        raise UsageError(f"{self.file}: {(self.prefix + key).rstrip('.')}: {problem}")

    def allow(self, keys: Collection[str]) -> None:
        for key in self.data:
            if key not in keys:
                self.fail(key, f"unknown key. {suggest(key, keys)}")

    def get(self, key: str, check: Callable[[Any], T]) -> T | None:
        return self._checked(key, check, self.data[key]) if key in self.data else None

    def need(self, key: str, check: Callable[[Any], T], example: str) -> T:
        if key not in self.data:
            self.fail(key, f"missing. Add {key} = {example}.")
        return self._checked(key, check, self.data[key])

    def each(self, key: str, check: Callable[[Any], T]) -> tuple[T, ...]:
        found = self.data.get(key, [])
        items = found if isinstance(found, list) else [found]
        return tuple(self._checked(key, check, item) for item in items)

    def choice(self, key: str, choices: Collection[str]) -> str | None:
        word = self.get(key, values.text)
        if word is not None and word.strip().lower() not in choices:
            self.fail(key, f"'{word}' is not allowed. {suggest(word, choices)}")
        return word and word.strip().lower()

    def table(self, key: str) -> "Table":
        found = self.data.get(key, {})
        if not isinstance(found, dict):
            self.fail(key, f"must be a table: [{self.prefix}{key}], or {key} = {{ name = value }}.")
        return Table(self.file, found, f"{self.prefix}{key}.")

    def tables(self, key: str) -> list["Table"]:
        found = self.data.get(key, [])
        items = found if isinstance(found, list) else [found]
        if not all(isinstance(item, dict) for item in items):
            self.fail(key, f"must be tables, each headed [[{self.prefix}{key}]].")
        return [
            Table(self.file, item, f"{self.prefix}{key}[{number}].")
            for number, item in enumerate(items, 1)
        ]

    def variables(self, key: str) -> dict[str, str]:
        pairs = self.table(key).data.items()
        return dict(self._checked(key, lambda pair: values.variable(*pair), p) for p in pairs)

    def _checked(self, key: str, check: Callable[[Any], T], value: Any) -> T:
        try:
            return check(value)
        except ValueError as error:
            self.fail(key, str(error))


def _remedy(text: str) -> str:
    """Advice for TOML that does not parse, and for what a copy from a web page brings along."""
    if text.lstrip().startswith("```"):
        return "Delete the Markdown fence (```) around it."
    usual = "Text needs straight quotes, and text with a backslash needs 'single' ones."
    spaces = " It also has no-break spaces: retype them as plain ones." if "\xa0" in text else ""
    return usual + spaces
