"""What the cache holds. The store measures it, and results files record it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CachedEnvironment:
    key: str
    python: str
    packages: dict[str, str]
    size: int
    last_used: float


@dataclass(frozen=True)
class CacheUsage:
    place: str
    size: int
    budget: int
    environments: list[CachedEnvironment]
