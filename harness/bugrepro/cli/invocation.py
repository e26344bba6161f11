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

from bugrepro.cli.checkpoints import checkpoints
from bugrepro.cli.dispatch import dispatch, merge_reports, replay_flags
from bugrepro.cli.progress import Progress
from bugrepro.execution.engine import Engine
from bugrepro.execution.session import Session
from bugrepro.results.formats import to_json, to_junit
from bugrepro.results.model import Results
from bugrepro.results.text.cells import describe_partial
from bugrepro.results.text.document import Document, printable
from bugrepro.support.errors import Exit, ReproError, UsageError
from bugrepro.support.files import save
from bugrepro.support.settings import load_settings, redact

_STANDARD_OUTPUT = Path("-")


def invoke(options: Namespace) -> int:
    # Python leaves None in the place of a stream that was closed before it started.
    sys.stdout, sys.stderr = (each or open(os.devnull, "w") for each in (sys.stdout, sys.stderr))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A closed terminal is an interruption too, unless nohup said otherwise.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    kinds = ("json", "junit", "markdown")
    outputs = {kind: path for kind in kinds if (path := getattr(options, kind, None))}
    try:
        _check_writable(outputs)
        code, results, document = _attempt(options)
        _publish(results, document, outputs)
    except ReproError as error:
        code, message = error.exit_code, redact(str(error))
    except KeyboardInterrupt:
        code, message = Exit.INTERRUPTED, "interrupted"
    except Exception as failure:
        code, message = Exit.NO_ANSWER, _unexpected(failure)
    else:
        message = results.error or ""
    with contextlib.suppress(OSError):
        if message:
            print(f"repro: {printable(message)}", file=sys.stderr)
    _drop_unwritten_output()
    return code


def _attempt(options: Namespace) -> tuple[int, Results, Document]:
    """A usage error is raised, so that a typo overwrites no results. Other failures are results."""
    if options.command == "report":
        return merge_reports(options)
    wanted = inspect.signature(load_settings).parameters
    settings = load_settings(**{k: v for k, v in vars(options).items() if k in wanted})
    # Hypothesis would otherwise leave a folder in the working directory.
    os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", str(settings.root / "hypothesis"))
    session, error, cut_short = None, None, False
    try:
        with Progress() as progress:
            session = Session(Engine(settings, progress.note), progress, replay_flags(options))
            code = _carry_out(session, options)
    except UsageError:
        raise
    except ReproError as failure:
        code, error = failure.exit_code, redact(str(failure))
    except KeyboardInterrupt:
        code, error, cut_short = Exit.INTERRUPTED, "interrupted", True
    except Exception as failure:
        code, error, cut_short = Exit.NO_ANSWER, _unexpected(failure), True
    results, document = (session.results, session.document) if session else (Results(), Document())
    results.complete = not (cut_short or (session and session.out_of_time))
    results.error = error
    if not results.complete:
        describe_partial(document, results)
    return code, results, document


def _unexpected(failure: Exception) -> str:
    """Never raised: Python's own exit code, 1, would tell `git bisect run` that a commit is bad."""
    if isinstance(failure, OSError):
        return redact(f"could not go on: {failure}")
    frames = traceback.extract_tb(failure.__traceback__)[-3:]
    places = ", ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return redact(f"internal error, which is a bug in bugrepro: {failure!r} at {places}")


def _drop_unwritten_output() -> None:
    """Or Python would try again on its way out, fail, and change the exit code."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _carry_out(session: Session, options: Namespace) -> int:
    path = getattr(options, "json", None)
    file = None if path == _STANDARD_OUTPUT else path
    with contextlib.closing(session), checkpoints(file, lambda: session.results):
        return dispatch(session, options)


def _check_writable(outputs: dict[str, Path]) -> None:
    """Before hours of work, not after."""
    if len({os.path.realpath(path) for path in outputs.values()}) < len(outputs):
        raise UsageError(f"--{' and --'.join(outputs)} need a file each. Name different ones.")
    for kind, path in outputs.items():
        if path.suffix.lower() in (".py", ".toml", ".patch", ".diff", ".whl") and path.exists():
            raise UsageError(
                f"--{kind}: would overwrite {path}, which holds no results. Rename it."
            )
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
            lead = "No answer" if results.complete else "Not finished"
            whole.say(f"{lead}: {results.error}")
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
        # A reader that has left wants no more. Progress that is lost changes no answer.
        with contextlib.suppress(OSError if piped else BrokenPipeError):
            document.show(sys.stderr if piped else sys.stdout)
        with contextlib.suppress(BrokenPipeError):
            sys.stdout.flush()
            for kind in piped:
                sys.stdout.buffer.write(makers[kind]())
                sys.stdout.flush()
