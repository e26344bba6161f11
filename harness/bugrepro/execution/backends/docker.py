"""Builds environments in a volume, and runs each script in a sealed container of its own."""

import contextlib
import functools
import ipaddress
import os
import re
import ssl
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import certifi

from bugrepro.environments.planning.profiles import Repair
from bugrepro.environments.store.messages import Greeting
from bugrepro.environments.store.model import Command
from bugrepro.environments.store.uv import NETWORK_VARIABLES
from bugrepro.execution.backends.base import MAX_PROCESSES, NOBODY, Channel, answer_of
from bugrepro.execution.backends.containers import Container, DockerEngine, closed_on_failure
from bugrepro.execution.backends.remote_store import RemoteStore
from bugrepro.execution.backends.terminal import interact
from bugrepro.execution.backends.toolbox import MOUNT, Toolbox
from bugrepro.support.cache_records import trim_records
from bugrepro.support.errors import TransientError, UsageError
from bugrepro.support.files import write_tree
from bugrepro.support.settings import DEFAULT_IMAGE, Settings
from bugrepro.support.steps import ReportStep

_PROXY = re.compile(r"(?i)(https?|all)_proxy")


class DockerBackend:
    def __init__(self, settings: Settings, note: Callable[[str], None]) -> None:
        self.passed_on: Mapping[str, str] = {}
        self._settings = settings
        self._engine = DockerEngine(note)
        self._toolbox = Toolbox(settings)
        self.worker = self._toolbox.worker
        self._idle: list[RemoteStore] = []

    @contextlib.contextmanager
    def store(self, say: ReportStep) -> Iterator[RemoteStore]:
        try:
            store = self._idle.pop()
        except IndexError:
            store = self._start_store(say)
        store.say = say
        try:
            yield store
        finally:
            if store.usable:
                self._idle.append(store)
            else:
                store.container.close()

    def system(self, image: str | None) -> str:
        return self._engine.image_id(self._settings.image_for(image))

    def suits(self, repair: Repair) -> bool:
        images = self._settings.images
        return not repair.glibc or bool(
            repair.image and (repair.image in images or "" not in images)
        )

    def start(self, command: Command, memory: int) -> Channel:
        with closed_on_failure(self._sealed(command, memory)) as cell:
            cell.start()
        return cell

    def own_module(self, name: str, say: ReportStep) -> Command:
        with self.store(say) as store:
            return self._toolbox.with_hypothesis(name, store.container, say)

    def shell(
        self, command: Command, files: Mapping[str, bytes], modes: Mapping[str, int], memory: int
    ) -> int:
        variables = {"HOME": "/tmp", **command.variables}
        command = replace(command, words=("/bin/bash", "--norc"), variables=variables)
        place = {"working_dir": "/scratch/case", "volumes": ["/scratch"], "tty": sys.stdin.isatty()}
        cell = self._sealed(command, memory, **place)
        with contextlib.closing(cell), tempfile.TemporaryDirectory() as folder:
            write_tree(Path(folder), files, modes)
            cell.upload("/scratch", {"case": Path(folder)}, owner=NOBODY)
            return interact(self._engine, cell)

    def close(self) -> None:
        while self._idle:
            store = self._idle.pop()
            with contextlib.closing(store.container), contextlib.suppress(TransientError):
                store.end_command()
        # Results and logs are on this machine, where no store looks after them.
        with contextlib.suppress(OSError):
            trim_records(self._settings.root, self._settings.budget)

    def _sealed(self, command: Command, memory: int, **config: Any) -> Container:
        """Of the volume it can read only the folders whose random names it is told."""
        host = {
            "binds": [f"{self._settings.volume}:{MOUNT}:ro"],
            "network_mode": self._network() if command.network else "none",
            "read_only": True,
            "tmpfs": dict.fromkeys(("/tmp", "/var/tmp"), "exec,mode=1777"),
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges"],
            "mem_limit": memory,
            "memswap_limit": memory,
            "shm_size": memory,
            "pids_limit": MAX_PROCESSES,
        }
        return Container(
            self._engine,
            self._settings.image_for(command.image),
            host,
            entrypoint=list(command.words),
            environment=command.variables,
            user=f"{NOBODY}:{NOBODY}",
            **config,
        )

    def _start_store(self, say: ReportStep) -> RemoteStore:
        toolbox, settings = self._toolbox, self._settings
        container = Container(
            self._engine,
            settings.image_for(DEFAULT_IMAGE),
            {"binds": [f"{settings.volume}:{MOUNT}"], "network_mode": self._network()},
            entrypoint=toolbox.command,
            environment=toolbox.variables,
            user="0",
        )
        with closed_on_failure(container):
            container.start()
            toolbox.provide(container, say)
        container.send(b"\n")
        inside = replace(settings, cache=f"{MOUNT}/cache", find_links=toolbox.find_links)
        variables = {k: v for k, v in os.environ.items() if NETWORK_VARIABLES.fullmatch(k)}
        paths = {"SSL_CERT_DIR", "NETRC"}
        portable = {name: value for name, value in variables.items() if name not in paths}
        greeting = Greeting(inside, portable, _certificates())
        return RemoteStore(container, greeting, functools.partial(answer_of, self))

    def _network(self) -> str:
        """Only the host's network reaches an index, a channel or a proxy on loopback."""
        settings = self._settings
        proxies = [n for n in os.environ if _PROXY.fullmatch(n) and _on_loopback(os.environ[n])]
        if proxies and settings.network != "host":
            if settings.network or not self._engine_is_here():
                raise UsageError(
                    f"{proxies[0]}: the proxy is on this machine's loopback, which the container "
                    "that installs cannot reach. Give an address that it can reach, or unset it. "
                    "If the engine shares this machine's network, set REPRO_DOCKER_NETWORK=host."
                )
            return "host"
        sources = (*settings.index_addresses, *settings.cpu_indexes.values(), settings.channel)
        on_loopback = any(map(_on_loopback, sources))
        usual = "host" if on_loopback or not self._engine.has_bridge() else "bridge"
        return settings.network or usual

    def _engine_is_here(self) -> bool:
        """Not on another machine, nor in a virtual one."""
        address = self._engine.address
        is_near = "unix://" in address or _on_loopback(address)
        on_linux = sys.platform == "linux"
        return is_near and on_linux and self._engine.system_name() != "Docker Desktop"


def _on_loopback(address: str) -> bool:
    try:
        host = urlsplit(address if "://" in address else f"//{address}").hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _certificates() -> bytes:
    """The host's, since a slim image has none, and a company's proxy needs the company's."""
    return Path(ssl.get_default_verify_paths().cafile or certifi.where()).read_bytes()
