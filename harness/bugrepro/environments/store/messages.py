"""The JSON lines between the harness and a store in a container."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from bugrepro.environments.store.model import Command
from bugrepro.support import errors
from bugrepro.support.settings import Settings

T = TypeVar("T")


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
    file_counts: dict[str, int] | None = None  # of an Unresolvable
    # The store cannot start containers. The harness runs this, and sends a Reply of its own.
    to_run: tuple[Command, int, float] | None = None

    def unpacked(self, kind: type[T]) -> T:
        if self.error:
            error = getattr(errors, self.error[0])(self.error[1])
            if isinstance(error, errors.Unresolvable):
                error.file_counts = self.file_counts
            raise error
        return msgspec.convert(self.result, kind)


def reply_of(call: Callable[[], object]) -> Reply:
    """An error travels as the nearest of its classes that bugrepro.support.errors has."""
    try:
        return Reply(result=call())
    except errors.ReproError as error:
        name = next(c.__name__ for c in type(error).__mro__ if c.__module__ == errors.__name__)
        return Reply(error=(name, str(error)), file_counts=getattr(error, "file_counts", None))
