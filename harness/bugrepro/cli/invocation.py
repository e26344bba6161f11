"""Runs one command as a process: handles signals, prints, and gives the exit code."""

import contextlib
import io
import os
import signal
import sys
from argparse import Namespace

from bugrepro.cli.arguments import options_of
from bugrepro.cli.printing import show
from bugrepro.cli.progress import Progress
from bugrepro.results.model import Results
from bugrepro.results.text.document import printable
from bugrepro.results.text.summary import summary
from bugrepro.support.errors import Exit, ReproError, describe_error
from bugrepro.workflows.dispatch import run_workflow
from bugrepro.workflows.options import Command, Outputs
from bugrepro.workflows.outputs import STANDARD_OUTPUT, save_outputs, written_as


def invoke(arguments: Namespace) -> int:
    # Python leaves None in the place of a stream that was closed before it started.
    sys.stdout, sys.stderr = (each or open(os.devnull, "w") for each in (sys.stdout, sys.stderr))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A closed terminal is an interruption too, unless nohup said otherwise.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        options = options_of(arguments)
        with Progress() as progress:
            results = run_workflow(options, progress)
        _publish(results, options)
        code, message = results.exit_code, results.error or ""
    except ReproError as error:
        code, message = error.exit_code, str(error)
    except KeyboardInterrupt:
        code, message = Exit.INTERRUPTED, "interrupted"
    except Exception as failure:
        code, message = Exit.NO_ANSWER, describe_error(failure)
    with contextlib.suppress(OSError):
        if message:
            print(f"repro: {printable(message)}", file=sys.stderr)
    _drop_unwritten_output()
    return code


def _drop_unwritten_output() -> None:
    """Discards output that cannot be written, on which Python would fail as it exits."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _publish(results: Results, options: Command) -> None:
    outputs = options.to(Outputs).outputs
    piped = [kind for kind, path in outputs.items() if path == STANDARD_OUTPUT]
    try:
        save_outputs(results, options)
    finally:
        # A reader that has left wants no more. Progress that is lost changes no answer.
        with contextlib.suppress(OSError if piped else BrokenPipeError):
            show(summary(results), sys.stderr if piped else sys.stdout)
        with contextlib.suppress(BrokenPipeError):
            sys.stdout.flush()
            for kind in piped:
                sys.stdout.buffer.write(written_as(kind, results, options))
                sys.stdout.flush()
