"""Opens the backend that the settings name, and chooses one for code that must be isolated."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import replace

from bugrepro.execution.backends.base import Backend
from bugrepro.execution.backends.local import LocalBackend, check_platform
from bugrepro.support.errors import NoAnswer, UsageError
from bugrepro.support.settings import Settings


def open_backend(settings: Settings, note: Callable[[str], None]) -> Backend:
    if settings.backend == "docker":
        from bugrepro.execution.backends.docker import DockerBackend  # slow to load

        return DockerBackend(settings, note)
    check_platform()
    if settings.backend == "local":
        return LocalBackend(settings)
    from bugrepro.execution.backends.sandbox import SandboxBackend  # needs Linux

    return SandboxBackend(settings)


def isolating(settings: Settings, reason: str, remedy: str) -> Settings:
    """The settings with the sandbox, or with Docker on a system that cannot have the sandbox.

    `reason` says why the code must be isolated, and `remedy` how to do without. A failed download
    is a fault like any other, and changes no backend.
    """
    if settings.isolates:
        return settings
    notices = list(settings.notices)
    if os.environ.get("REPRO_BACKEND") == "local":
        notices.append(f"REPRO_BACKEND=local is not followed, since {reason}")
    refusals = []
    for name in ("sandbox", "docker"):
        chosen = replace(settings, backend=name, notices=tuple(notices))
        try:
            with contextlib.closing(open_backend(chosen, lambda _: None)):
                return chosen
        except NoAnswer as refusal:
            cause = str(refusal).partition(". ")[0].rstrip(".")
            refusals.append(f"{name}: {cause}.")
            notices.append(f"using Docker in the place of the sandbox, since {cause}")
    raise UsageError(
        f"{reason}, and there is no safe place to run it. {' '.join(refusals)} "
        f"See docs/sandbox.md. {remedy}"
    )
