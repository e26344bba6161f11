"""Around every command: sets up, turns errors into messages and exit codes, writes results."""

import contextlib
import inspect
import io
import os
import signal
import sys
import traceback
from argparse import Namespace
from pathlib import Path

from bugrepro import processes
from bugrepro.dispatch import dispatch, merge_reports, replay_flags
from bugrepro.errors import Exit, ReproError, UsageError
from bugrepro.files import save
from bugrepro.lab import Lab
from bugrepro.output.checkpoints import checkpoints
from bugrepro.output.document import Document, printable
from bugrepro.output.formats import to_json, to_junit
from bugrepro.output.progress import Progress
from bugrepro.results import Results
from bugrepro.session import Session
from bugrepro.settings import load_settings, redact

_STANDARD_OUTPUT = Path("-")


def invoke(options: Namespace) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A closed terminal is an interruption too, unless nohup said otherwise.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    processes.resume()
    kinds = ("json", "junit", "markdown")
    outputs = {kind: path for kind in kinds if (path := getattr(options, kind, None))}
    try:
        _check_writable(outputs)
        code, results, document = _attempt(options)
        _publish(results, document, outputs)
    except UsageError as error:
        print(f"repro: {printable(redact(str(error)))}", file=sys.stderr)
        return Exit.USAGE
    if results.error:
        print(f"repro: {printable(results.error)}", file=sys.stderr)
    return code


def _attempt(options: Namespace) -> tuple[int, Results, Document]:
    """A usage error is raised, so that a typo overwrites no results. Other failures are results."""
    if options.command == "report":
        return merge_reports(options)
    wanted = inspect.signature(load_settings).parameters
    settings = load_settings(**{k: v for k, v in vars(options).items() if k in wanted})
    # Hypothesis would otherwise leave a folder in the working directory.
    os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", str(settings.root / "hypothesis"))
    session, error, complete = None, None, True
    try:
        with Progress() as progress:
            session = Session(Lab(settings, progress.note), progress, replay_flags(options))
            code = _carry_out(session, options)
    except UsageError:
        raise
    except ReproError as failure:
        code, error = failure.exit_code, redact(str(failure))
    except KeyboardInterrupt:
        code, error, complete = Exit.INTERRUPTED, "interrupted", False
    except Exception as failure:
        # Python's own exit code, 1, would tell `git bisect run` that the commit is bad.
        if not isinstance(failure, OSError):
            print(redact(traceback.format_exc()), file=sys.stderr)
        code, error, complete = Exit.NO_ANSWER, redact(f"could not go on: {failure}"), False
    results, document = (session.results, session.document) if session else (Results(), Document())
    results.complete, results.error = complete, error
    return code, results, document


def _carry_out(session: Session, options: Namespace) -> int:
    path = getattr(options, "json", None)
    file = None if path == _STANDARD_OUTPUT else path
    with contextlib.closing(session), checkpoints(file, lambda: session.results):
        return dispatch(session, options)


def _check_writable(outputs: dict[str, Path]) -> None:
    """Before hours of work, not after."""
    if len(set(outputs.values())) < len(outputs):
        raise UsageError(f"--{' and --'.join(outputs)} need a file each. Name different ones.")
    for kind, path in outputs.items():
        nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
        usable = os.access(nearest, os.W_OK) and nearest.is_dir() != (nearest == path)
        if path != _STANDARD_OUTPUT and not usable:
            raise UsageError(
                f"--{kind}: {path} cannot be written. Name a file in a writable folder."
            )


def _publish(results: Results, document: Document, outputs: dict[str, Path]) -> None:
    def markdown() -> bytes:
        whole = Document(list(document.blocks))
        if results.error:
            whole.say(f"No answer: {results.error}")
        return whole.markdown().encode()

    makers = {
        "json": lambda: to_json(results),
        "junit": lambda: to_junit(results),
        "markdown": markdown,
    }
    piped = [kind for kind, path in outputs.items() if path == _STANDARD_OUTPUT]
    try:
        for kind in outputs.keys() - piped:
            save(outputs[kind], makers[kind]())
    finally:
        with contextlib.suppress(BrokenPipeError):
            document.show(sys.stderr if piped else sys.stdout)
            sys.stdout.flush()
            for kind in piped:
                sys.stdout.buffer.write(makers[kind]())
                sys.stdout.flush()
