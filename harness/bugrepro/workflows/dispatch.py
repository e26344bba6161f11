"""Runs a command's workflow in a session of its own, and turns every failure into results."""

import contextlib
import traceback
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from bugrepro.execution.backends.choice import isolating
from bugrepro.execution.reporter import Reporter
from bugrepro.execution.session import Session
from bugrepro.results.model import Results
from bugrepro.support.cancellation import time_limit
from bugrepro.support.errors import Exit, OutOfTime, ReproError, UsageError, redact
from bugrepro.workflows.options import Options
from bugrepro.workflows.outputs import check_writable, checkpoints

Workflow = Callable[[Session, Options], Results]
# Why, and how to do without.
_ALWAYS_ISOLATED = {
    "triage": (
        "a report's code is a stranger's",
        "Once you have read the code with --dry-run, --backend local runs it as you.",
    ),
    "reduce": (
        "a script with some of its lines gone may do what the whole one never does",
        "If no part of it can do harm, --backend local runs it as you.",
    ),
}


def run_workflow(command: str, options: Options, reporter: Reporter) -> Results:
    """The workflow of `repro NAME` is the function NAME in the module bugrepro.workflows.NAME.

    Only a UsageError is raised, so that a typo overwrites no results.
    """
    check_writable(options.outputs)
    if command == "report":  # these two need no settings, and work on any system
        from bugrepro.workflows.report import report

        return report(options)
    if command == "comment":
        from bugrepro.workflows.comment import comment

        return comment(options)
    results = _run_in_session(command, options, reporter)
    if command == "triage":
        from bugrepro.workflows.triage.machine import fit_to_publish

        return fit_to_publish(results, options)
    return results


def _run_in_session(command: str, options: Options, reporter: Reporter) -> Results:
    workflow: Workflow = getattr(import_module(f"bugrepro.workflows.{command}"), command)
    so_far = Results(command=command)
    try:
        with time_limit(options.budget, since=options.started):  # the sandbox may be downloaded
            settings = options.settings()
            # Only the flag can choose the local backend: a variable may be meant for other work.
            if command in _ALWAYS_ISOLATED and not (options.backend or options.dry_run):
                settings = isolating(settings, *_ALWAYS_ISOLATED[command])
                options = replace(options, backend=settings.backend)
            session = Session(settings, reporter, options.as_flags(), so_far)
        with contextlib.closing(session), checkpoints(options.json, so_far):
            session.engine.profiles.check_repair_names(options.without_repair, "--without-repair")
            is_unused = session.engine.settings.backend != "docker" and command != "export"
            if options.base_image and is_unused:
                session.note("--base-image has no effect without --backend docker")
            return workflow(session, options)
    except UsageError:
        raise
    except ReproError as error:
        # "No answer" can be the whole finding of a search. A triage has statuses for that.
        is_cut_short = isinstance(error, OutOfTime) or command == "triage"
        return replace(so_far, complete=not is_cut_short, error=str(error))
    except KeyboardInterrupt:
        return replace(so_far, error="interrupted", exit_code=Exit.INTERRUPTED)
    except Exception as error:
        return replace(so_far, error=describe_unexpected(error))


def describe_unexpected(error: Exception) -> str:
    """Never raised: Python's own exit code, 1, would tell `git bisect run` that a commit is bad."""
    if isinstance(error, OSError):
        return redact(f"could not go on: {error}")
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = ", ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return redact(f"internal error, which is a bug in bugrepro: {error!r} at {places}")
