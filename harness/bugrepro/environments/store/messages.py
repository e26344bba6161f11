"""The JSON lines between the harness and a store in a container."""

from dataclasses import dataclass
from typing import Any

from bugrepro.support.settings import Settings


@dataclass(frozen=True)
class Greeting:
    """It travels over standard input, so no credential is in the container's configuration."""

    settings: Settings
    variables: dict[str, str]
    certificates: bytes


@dataclass(frozen=True)
class Call:
    method: str
    arguments: list[Any]


@dataclass(frozen=True)
class Reply:
    said: str | None = None  # progress; the result is still to come
    slow: bool = False
    result: Any = None
    error: tuple[str, str] | None = None
