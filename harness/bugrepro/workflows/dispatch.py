"""Runs a command's workflow in a session of its own, and turns every failure into results."""

import contextlib
from dataclasses import replace
from importlib import import_module

from bugrepro.execution.backends.choice import isolating
from bugrepro.execution.reporter import Reporter
from bugrepro.execution.session import Session
from bugrepro.results.model import Results
from bugrepro.support.cancellation import time_limit
from bugrepro.support.errors import Exit, OutOfTime, ReproError, UsageError, describe_error
from bugrepro.workflows.options import (
    Budget,
    Command,
    CommentOptions,
    Environments,
    InitOptions,
    Installing,
    Outputs,
    ReportOptions,
    TriageOptions,
)
from bugrepro.workflows.outputs import check_writable, checkpoints
from bugrepro.workflows.publishing import fit_to_store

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


def run_workflow(options: Command, reporter: Reporter) -> Results:
    """The workflow of `repro NAME` is the function NAME in the module bugrepro.workflows.NAME.

    Only a UsageError is raised, so that a typo overwrites no results.
    """
    check_writable(options.to(Outputs).outputs)
    if isinstance(options, ReportOptions):  # these three need no settings, and work on any system
        from bugrepro.workflows.report import report

        return report(options)
    if isinstance(options, CommentOptions):
        from bugrepro.workflows.comment import comment

        return comment(options)
    if isinstance(options, InitOptions):
        from bugrepro.workflows.init import init

        return init(options)
    return fit_to_store(_run_in_session(options, reporter), options)


def _run_in_session(options: Command, reporter: Reporter) -> Results:
    command = options.command()
    workflow = getattr(import_module(f"bugrepro.workflows.{command}"), command)
    so_far = Results(command=command)
    try:
        # The sandbox may have to be downloaded, and that counts against the budget.
        with time_limit(options.to(Budget).budget, since=options.started):
            assert isinstance(options, Environments)
            settings = options.settings()
            is_dry_run = isinstance(options, TriageOptions) and options.dry_run
            # Only the flag can choose the local backend: a variable may be meant for other work.
            if command in _ALWAYS_ISOLATED and not (options.backend or is_dry_run):
                settings = isolating(settings, *_ALWAYS_ISOLATED[command])
                options = options.replace(backend=settings.backend)
            session = Session(settings, reporter, options.as_flags(), so_far)
        with contextlib.closing(session), checkpoints(options, so_far):
            repairs = options.to(Installing).without_repair
            session.engine.profiles.check_repair_names(repairs, "--without-repair")
            is_unused = session.engine.settings.backend != "docker" and command != "export"
            if options.base_image and is_unused:
                session.note("--base-image has no effect without --backend docker")
            results: Results = workflow(session, options)
            return results
    except (UsageError, Warning):  # the caller has asked for warnings to be raised
        raise
    except ReproError as error:
        # "No answer" can be the whole finding of a search. A triage has statuses for that.
        is_cut_short = isinstance(error, OutOfTime) or command == "triage"
        return replace(so_far, complete=not is_cut_short, error=str(error))
    except KeyboardInterrupt:
        return replace(so_far, error="interrupted", exit_code=Exit.INTERRUPTED)
    except Exception as error:
        return replace(so_far, error=describe_error(error))
