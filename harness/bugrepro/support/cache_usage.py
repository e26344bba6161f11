"""What the cache holds. The store measures it, and results files record it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stored:
    key: str
    python: str
    packages: dict[str, str]
    size: int
    last_used: float


@dataclass(frozen=True)
class Usage:
    place: str
    size: int
    budget: int
    environments: list[Stored]
