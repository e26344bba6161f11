"""Finds the Docker engine as the docker command does, and says why if it cannot be used."""

import functools
import os
import sys
from collections.abc import Iterator
from typing import Any

import docker
import requests
from docker.constants import DEFAULT_DOCKER_API_VERSION
from docker.context import ContextAPI
from docker.context.config import get_current_context_name

from bugrepro.support.errors import NoAnswer


def connect() -> tuple[Any, str]:
    """The SDK's client, and the engine's address."""
    if sys.platform == "win32":
        # Files unpacked on Windows have no execute bit, so Python would not start in a container.
        raise NoAnswer("the Docker backend does not work from Windows. Run repro inside WSL 2.")
    address = "its configured address"
    try:
        address = os.environ.get("DOCKER_HOST") or _address_of_context()
        version = _client(DEFAULT_DOCKER_API_VERSION).version(api_version=False)["ApiVersion"]
        return _client(version), address
    except NoAnswer:
        raise
    except Exception as error:  # the SDK lets through whatever its transports raise
        raise NoAnswer(_explain(error, address)) from None


def _address_of_context() -> str:
    name = os.environ.get("DOCKER_CONTEXT") or get_current_context_name()
    # The SDK would use the default engine instead, without a word.
    if not (context := ContextAPI.get_context(name)):
        raise NoAnswer(
            f"there is no Docker context '{name}'. Set DOCKER_CONTEXT to one that "
            "`docker context ls` shows, or set DOCKER_HOST."
        )
    return str(context.Host)


def _client(version: str) -> Any:
    api: Any = docker.from_env(version=version, timeout=600, max_pool_size=64).api
    # Otherwise REQUESTS_CA_BUNDLE, set for the index, takes the place of the engine's own CA.
    api.request = functools.partial(api.request, verify=api.verify)
    return api


def _explain(error: BaseException, address: str) -> str:
    causes = list(_causes(error))
    reason = " ".join(str(causes[-1]).split())[:300]
    if address.startswith("ssh://"):
        if "paramiko" in str(error):
            return f"the Docker engine at {address} needs SSH support: pip install 'docker[ssh]'"
        remedy = "Check that ssh logs in there without a password, and can run docker."
    elif isinstance(error, docker.errors.TLSParameterError | requests.exceptions.SSLError):
        remedy = "Check ca.pem, cert.pem and key.pem in DOCKER_CERT_PATH, and DOCKER_TLS_VERIFY."
    elif any(isinstance(cause, PermissionError) for cause in causes):
        remedy = "Join the group that owns the socket (usually docker), or use a rootless engine."
    elif any(isinstance(cause, FileNotFoundError | ConnectionRefusedError) for cause in causes):
        return (
            f"no Docker engine answers at {address}. "
            "Start one or set DOCKER_HOST, or use --backend local."
        )
    else:
        remedy = "Check DOCKER_HOST and DOCKER_TLS_VERIFY, or use --backend local."
    return f"the Docker engine at {address} cannot be used ({reason}). {remedy}"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = None if isinstance(error, docker.errors.APIError) else error.__context__
