"""Builds environments in a volume, and runs each script in a sealed container of its own."""

import contextlib
import ipaddress
import os
import re
import ssl
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import certifi

from bugrepro.environments.planning.profiles import Repair
from bugrepro.environments.store.messages import Greeting
from bugrepro.environments.store.model import Environment
from bugrepro.environments.store.uv import NETWORK_VARIABLES
from bugrepro.execution.backends.base import Channel, StoreAccess
from bugrepro.execution.backends.containers import Container, DockerEngine, closed_on_failure
from bugrepro.execution.backends.remote_store import RemoteStore
from bugrepro.execution.backends.terminal import interact
from bugrepro.execution.backends.toolbox import MOUNT, Toolbox
from bugrepro.support.errors import UsageError
from bugrepro.support.files import write_tree
from bugrepro.support.settings import DEFAULT_IMAGE, Settings
from bugrepro.support.steps import ReportStep

NOBODY = 65534
MAX_PROCESSES = 2048
_PROXY = re.compile(r"(?i)(https?|all)_proxy")


class DockerBackend:
    read_only = True

    def __init__(self, settings: Settings, note: Callable[[str], None]) -> None:
        self.passed_on: Mapping[str, str] = {}
        self._settings = settings
        self._engine = DockerEngine(note)
        self._toolbox = Toolbox(settings)
        self._idle: list[RemoteStore] = []

    @contextlib.contextmanager
    def store(self, say: ReportStep) -> Iterator[StoreAccess]:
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

    def spawn(
        self,
        environment: Environment,
        variables: Mapping[str, str],
        image: str | None,
        *,
        memory: int,
        writable: bool = False,
    ) -> Channel:
        command = [environment.python, self._toolbox.worker]
        with closed_on_failure(self._sealed(command, variables, image, memory, writable)) as cell:
            cell.start()
        return cell

    def shell(
        self,
        environment: Environment,
        variables: Mapping[str, str],
        image: str | None,
        files: Mapping[str, bytes],
        modes: Mapping[str, int],
        *,
        memory: int,
    ) -> int:
        own = {"HOME": "/tmp", "TERM": os.environ.get("TERM", "dumb"), **variables}
        place = {"working_dir": "/scratch/case", "volumes": ["/scratch"], "tty": sys.stdin.isatty()}
        cell = self._sealed(["/bin/bash", "--norc"], own, image, memory, False, **place)
        with contextlib.closing(cell), tempfile.TemporaryDirectory() as folder:
            write_tree(Path(folder), files, modes)
            cell.upload("/scratch", {"case": Path(folder)}, owner=NOBODY)
            return interact(self._engine, cell)

    def lacks_bytecode(self, environment: Environment, paths: Sequence[str]) -> None:
        pass  # the health probe writes it

    def close(self) -> None:
        while self._idle:
            self._idle.pop().container.close()

    def _sealed(
        self,
        command: list[str],
        variables: Mapping[str, str],
        image: str | None,
        memory: int,
        writable: bool,
        **config: Any,
    ) -> Container:
        has_network = self._settings.script_network and not writable
        host = {
            "binds": [f"{self._settings.volume}:{MOUNT}:{'rw' if writable else 'ro'}"],
            "network_mode": self._network() if has_network else "none",
            "read_only": True,
            "tmpfs": {"/tmp": "exec,mode=1777"},
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges"],
            "mem_limit": memory,
            "memswap_limit": memory,
            "shm_size": memory,
            "pids_limit": MAX_PROCESSES,
        }
        return Container(
            self._engine,
            self._settings.image_for(image),
            host,
            entrypoint=command,
            environment=dict(variables),
            user="0" if writable else f"{NOBODY}:{NOBODY}",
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
        return RemoteStore(container, Greeting(inside, portable, _certificates()))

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
