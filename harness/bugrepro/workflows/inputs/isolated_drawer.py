"""A Drawer whose inputs.py runs in the sandbox or a container. Only plain values come back."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from bugrepro.cases.keywords import from_wire, to_wire
from bugrepro.cases.model import Keywords
from bugrepro.execution.backends.base import Channel, ask
from bugrepro.support.errors import Untestable, UsageError

_SECONDS = 120  # for one input to be drawn


class _Answer(msgspec.Struct):
    error: str = ""
    claim: bool | None = None
    drawn: Any = None  # the search goes on, once it is told whether this one is wanted
    found: Any = None


class IsolatedDrawer:
    def __init__(self, channel: Channel, path: Path, source: bytes, script: bytes) -> None:
        self._channel, self._path = channel, path
        self._ask("load", str(path), source, script)

    def smallest(
        self, wanted: Callable[[Keywords], bool], examples: int, seed: int
    ) -> Keywords | None:
        answer = self._ask("smallest", examples, seed)
        while answer.drawn:
            answer = self._ask("wanted", wanted(self._keywords(answer.drawn)))
        return self._keywords(answer.found) if answer.found else None

    def claims(self, keywords: Keywords) -> bool | None:
        return self._ask("claims", to_wire(keywords)).claim

    def _ask(self, *request: object) -> _Answer:
        line = ask(self._channel, msgspec.json.encode(request), _SECONDS, str(self._path))
        try:
            answer = msgspec.json.decode(line, type=_Answer)
        except (msgspec.DecodeError, RecursionError):
            raise self._damaged() from None
        if answer.error:
            raise UsageError(answer.error)
        return answer

    def _keywords(self, wire: object) -> Keywords:
        try:
            return msgspec.convert(from_wire(wire), Keywords)
        except (ValueError, TypeError, OverflowError, RecursionError, msgspec.ValidationError):
            raise self._damaged() from None

    def _damaged(self) -> Untestable:
        return Untestable(f"{self._path} has damaged the answer of the process that runs it")
