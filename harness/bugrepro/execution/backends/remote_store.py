"""The store in a container, called as if it were here."""

import datetime
import functools
import uuid
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from bugrepro.environments.planning.locks import Lock
from bugrepro.environments.planning.planner import Plan
from bugrepro.environments.store.messages import Call, Greeting, Reply, reply_of
from bugrepro.environments.store.model import Environment, Host, Recipe, RunIsolated, Wheel
from bugrepro.execution.backends.containers import Container
from bugrepro.support import errors
from bugrepro.support.cache_usage import CacheUsage
from bugrepro.support.cancellation import stoppable
from bugrepro.support.steps import ReportStep, unreported

T = TypeVar("T")
_CALL_SECONDS = 2 * 3600


class RemoteStore:
    def __init__(self, container: Container, greeting: Greeting, run: RunIsolated) -> None:
        self.container, self._run = container, run
        self.say: ReportStep = unreported
        self.usable = True
        container.send(msgspec.json.encode(greeting) + b"\n")

    def host(self) -> Host:
        return self._call("host", Host)

    def resolve(self, plan: Plan) -> Lock:
        return self._call("resolve", Lock, plan)

    def borrow(self, recipe: Recipe) -> Environment:
        return self._call("borrow", Environment, recipe)

    def give_back(self, environment: Environment, compare: bool) -> list[str]:
        return self._call("give_back", list[str], environment, compare)

    def note_imports(self, environment: Environment, names: list[str]) -> None:
        self._call("note_imports", object, environment, names)

    def compile(self, environment: Environment) -> None:
        self._call("compile", object, environment)

    def files_of(self, environment: Environment) -> dict[str, list[str]]:
        return self._call("files_of", dict[str, list[str]], environment)

    def digests(self, environment: Environment, package: str) -> dict[str, str]:
        return self._call("digests", dict[str, str], environment, package)

    def read(self, environment: Environment, paths: list[str]) -> dict[str, bytes]:
        return self._call("read", dict[str, bytes], environment, paths)

    def build_wheel(
        self, source: str, inside: str, python: str, date: datetime.date | None
    ) -> Wheel:
        return self._call("build_wheel", Wheel, self._bring(source), inside, python, date)

    def keep_wheel(self, path: str) -> Wheel:
        return self._call("keep_wheel", Wheel, self._bring(path))

    def usage(self) -> CacheUsage:
        return self._call("usage", CacheUsage)

    def prune(self, limit: int) -> None:
        self._call("prune", object, limit)

    def end_command(self) -> None:
        self._call("end_command", object)

    def _bring(self, path: str) -> str:
        name = f"{uuid.uuid4().hex}/{Path(path).name}"
        self.container.upload("/tmp", {name: Path(path)})
        return f"/tmp/{name}"

    def _call(self, method: str, kind: type[T], *arguments: Any) -> T:
        self.usable = False
        with stoppable(self.container.hang_up, after=_CALL_SECONDS):
            self.container.send(msgspec.json.encode(Call(method, list(arguments))) + b"\n")
            while (line := self.container.receive()).endswith(b"\n"):
                reply = msgspec.json.decode(line, type=Reply)
                if reply.said is not None:
                    self.say(reply.said, slow=reply.slow)
                    continue
                if reply.to_run:
                    done = reply_of(functools.partial(self._run, *reply.to_run))
                    self.container.send(msgspec.json.encode(done) + b"\n")
                    continue
                self.usable = True
                return reply.unpacked(kind)
        last = self.container.close().strip().splitlines()[-1:] or ["it was killed"]
        raise errors.TransientError(f"the container that builds environments ended: {last[0]}")
