"""Writes the files that --json, --junit and --markdown name."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from bugrepro.results.formats import to_json, to_junit
from bugrepro.results.model import Results
from bugrepro.results.text.summary import to_markdown
from bugrepro.support.errors import UsageError
from bugrepro.support.files import save, write_atomically
from bugrepro.workflows.options import Command, Outputs
from bugrepro.workflows.publishing import fit_to_post, fit_to_store

STANDARD_OUTPUT = Path("-")
_SECONDS = 2


@contextlib.contextmanager
def checkpoints(options: Command, so_far: Results) -> Iterator[None]:
    """Saves the results so far while a command runs, so that not even kill -9 loses them."""
    path = options.to(Outputs).json
    # A pipe or a device takes one document only.
    if path is None or path == STANDARD_OUTPUT or (path.exists() and not path.is_file()):
        yield
        return
    target, over = path.resolve(), threading.Event()

    def keep() -> None:
        written: object = (0, None)
        while not over.wait(_SECONDS):
            state = (len(so_far.cells) + len(so_far.batches or ()), so_far.boundaries)
            if state != written:
                with contextlib.suppress(OSError):
                    write_atomically(target, to_json(fit_to_store(so_far, options)))
                    written = state

    thread = threading.Thread(target=keep, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def check_writable(outputs: dict[str, Path], *, replaces_code: bool = False) -> None:
    """Refuses a bad path before hours of work, not after."""
    if len({os.path.realpath(path) for path in outputs.values()}) < len(outputs):
        raise UsageError(f"--{' and --'.join(outputs)} need a file each. Name different ones.")
    for kind, path in outputs.items():
        is_code = path.suffix.lower() in (".py", ".toml", ".patch", ".diff", ".whl")
        if is_code and path.exists() and not replaces_code:
            raise UsageError(
                f"--{kind}: would overwrite {path}, which holds no results. Rename it."
            )
        nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
        usable = os.access(nearest, os.W_OK) and nearest.is_dir() != (nearest == path)
        if path != STANDARD_OUTPUT and not usable:
            raise UsageError(
                f"--{kind}: {path} cannot be written. Name a file in a writable folder."
            )


def written_as(kind: str, results: Results, options: Command) -> bytes:
    if kind == "markdown":
        return to_markdown(fit_to_post(results, options)).encode()
    return to_json(results) if kind == "json" else to_junit(results)


def save_outputs(results: Results, options: Command) -> None:
    for kind, path in options.to(Outputs).outputs.items():
        if path != STANDARD_OUTPUT:
            save(path, written_as(kind, results, options))
