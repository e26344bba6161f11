"""Containers as channels, through the Docker SDK alone: no path of the host is ever mounted."""

import contextlib
import functools
import tarfile
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import requests
import urllib3
from docker.errors import APIError, DockerException, NotFound

from bugrepro.execution.backends.connection import connect
from bugrepro.execution.backends.streams import STANDARD_ERROR, Streams
from bugrepro.support.cancellation import abandonable
from bugrepro.support.errors import TransientError, redact

PLATFORM = "linux/amd64"
LABEL = "bugrepro"
_ABANDONED_SECONDS = 3600


class DockerEngine:
    def __init__(self, note: Callable[[str], None]) -> None:
        self._note = note
        self._pulling = threading.Lock()
        self.api, self.address = connect()
        self._remove_abandoned()

    def _remove_abandoned(self) -> None:
        """A harness that was killed between making a container and starting it leaves that one."""
        with contextlib.suppress(DockerException, requests.RequestException):
            for each in self.api.containers(filters={"label": LABEL, "status": "created"}):
                if time.time() - each["Created"] > _ABANDONED_SECONDS:
                    self.api.remove_container(each["Id"], v=True)

    @functools.cache  # noqa: B019  (an engine lives as long as the command)
    def image_id(self, name: str) -> str:
        with self._pulling, engine_faults():
            unusable = ""
            with contextlib.suppress(NotFound):
                image = self.api.inspect_image(name)
                if (platform := f"{image['Os']}/{image['Architecture']}") == PLATFORM:
                    return str(image["Id"])
                unusable = f" is here only for {platform}, and for {PLATFORM} it"
            self._note(f"pulling {name}")
            if failure := abandonable(lambda: self._pull(name)):
                raise TransientError(
                    f"the image {name}{unusable} could not be pulled ({failure}). "
                    f"Name one of your own with --base-image {name}=YOURS"
                )
            # An id may stand for several platforms. Making a container asks for ours again.
            return str(self.api.inspect_image(name)["Id"])

    def _pull(self, name: str) -> str | None:
        """Returns why it failed. Once a pull has begun, the engine says so only in its progress."""
        try:
            steps = list(self.api.pull(name, platform=PLATFORM, stream=True, decode=True))
        except APIError as error:
            return str(error.explanation)
        failures = (step.get("errorDetail", {}).get("message", step.get("error")) for step in steps)
        return next(filter(None, failures), None)

    def system_name(self) -> str:
        with engine_faults():
            return str(self.api.info().get("OperatingSystem"))

    def has_bridge(self) -> bool:
        with engine_faults():
            return bool(self.api.networks(names=["bridge"]))


class Container:
    """It removes itself when its standard input closes, so not even kill -9 leaves it behind."""

    def __init__(
        self, engine: DockerEngine, image: str, host: Mapping[str, Any], **config: Any
    ) -> None:
        self._api = engine.api
        self._streams: Streams | None = None
        self._pending, self._errors = bytearray(), b""
        with engine_faults():
            self.id = self._api.create_container(
                engine.image_id(image),
                host_config=self._api.create_host_config(
                    auto_remove=True, log_config={"type": "none"}, **host
                ),
                stdin_open=True,
                labels=[LABEL],
                use_config_proxy=False,
                platform=PLATFORM,
                **config,
            )["Id"]
        self._terminal = bool(config.get("tty"))

    def start(self) -> None:
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        with engine_faults():
            attached = self._api.attach_socket(self.id, params=streams)
            self._streams = Streams(attached, self._terminal)
            self.frames = self._streams.output
            self._api.start(self.id)

    def has(self, path: str) -> bool:
        with engine_faults():
            try:
                list(self._api.get_archive(self.id, path)[0])
            except NotFound:
                return False
        return True

    def upload(self, into: str, sources: Mapping[str, Path], owner: int = 0) -> None:
        """`sources` maps names below `into` to files and folders, which arrive in that order."""

        def readable(member: tarfile.TarInfo) -> tarfile.TarInfo:
            member.uid = member.gid = owner
            member.uname = member.gname = ""
            member.mode |= 0o755 if member.isdir() else 0o644
            if member.name.endswith(".whl"):
                member.mtime = time.time()  # the store drops wheels by their age
            return member

        with tempfile.TemporaryFile() as file, engine_faults():
            with tarfile.open(fileobj=file, mode="w") as archive:
                for name, source in sources.items():
                    archive.add(source.resolve(), name, filter=readable)
            file.seek(0)
            self._api.put_archive(self.id, into, file)

    def send(self, line: bytes) -> None:
        assert self._streams
        self._streams.send(line)

    def end_input(self) -> None:
        assert self._streams
        self._streams.end_input()

    def receive(self) -> bytes:
        searched = 0
        with contextlib.suppress(StopIteration, OSError):
            while self._pending.find(b"\n", searched) < 0:
                searched = len(self._pending)
                stream, data = next(self.frames)
                if stream == STANDARD_ERROR:
                    self._errors = (self._errors + data)[-10_000:]
                else:
                    self._pending += data
        line, end, self._pending = self._pending.partition(b"\n")
        return bytes(line + end)

    def hang_up(self) -> None:
        with contextlib.suppress(DockerException, requests.RequestException):
            self._api.remove_container(self.id, force=True, v=True)

    def close(self) -> str:
        self.hang_up()
        with contextlib.suppress(DockerException, requests.RequestException):
            self._api.wait(self.id, timeout=30, condition="removed")
        if self._streams:
            self._streams.close()
        return redact(self._errors.decode("utf-8", "replace"))


@contextlib.contextmanager
def closed_on_failure(container: Container) -> Iterator[Container]:
    try:
        yield container
    except BaseException:
        container.close()
        raise


@contextlib.contextmanager
def engine_faults() -> Iterator[None]:
    try:
        yield
    # The SDK reads the progress of a pull through urllib3 itself.
    except (DockerException, requests.RequestException, urllib3.exceptions.HTTPError) as error:
        reason = getattr(error, "explanation", None) or error
        raise TransientError(f"the Docker engine failed: {reason}") from None
