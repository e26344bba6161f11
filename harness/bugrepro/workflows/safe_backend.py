"""Chooses where a stranger's script runs, if the user has not."""

import contextlib
import os
from dataclasses import replace

from bugrepro.execution.engine import open_backend
from bugrepro.support.errors import ReproError, UsageError
from bugrepro.workflows.options import Options


def with_safe_backend(options: Options) -> Options:
    """Only the flag can choose the local one: a variable may have been set for other work."""
    if options.backend or options.dry_run:
        return replace(options, backend="local") if options.dry_run else options
    refusals = []
    for name in (
        ("docker",) if os.environ.get("REPRO_BACKEND") == "docker" else ("sandbox", "docker")
    ):
        chosen = replace(options, backend=name)
        settings = chosen.settings()
        try:
            with contextlib.closing(open_backend(settings, lambda _: None)):
                return chosen
        except ReproError as refusal:
            refusals.append(f"{name}: {str(refusal).partition('. ')[0].rstrip('.')}.")
    raise UsageError(
        "a report's code is a stranger's, and there is no safe place to run it. "
        f"{' '.join(refusals)} See docs/sandbox.md. Once you have read the code with --dry-run, "
        "--backend local runs it as you."
    )
