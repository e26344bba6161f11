"""repro shell: a shell in a pin's environment, in a scratch copy of the case."""

import os
from dataclasses import replace

from bugrepro.execution.session import Session
from bugrepro.results.model import Results
from bugrepro.workflows.options import ShellOptions
from bugrepro.workflows.pins import pin_trial


def shell(session: Session, options: ShellOptions) -> Results:
    [case] = options.cases(one=True)
    session.add_case(case)
    engine = session.engine
    trial = pin_trial(session, case, case.pin(options.one_pin))
    with session.reporter.task(case.name) as say:
        job = engine.job(trial, engine.lock_of(trial, say))
        with engine.runner.fresh_processes(job, say) as bench:
            active, job = bench.active, bench.active.without_hiding_files(job)
            session.reporter.stop()
            session.reporter.note(
                f"Python {active.environment.python_version}; try `python {case.script}`. "
                "This folder is a copy, and is deleted when you leave"
            )
            own = {"TERM": os.environ.get("TERM", "dumb"), "PS1": f"({trial.location.pin}) $ "}
            command = replace(
                active.command(network=engine.settings.script_network),
                variables=own | active.variables,
            )
            code = engine.backend.shell(command, job.files, job.modes, engine.runner.memory)
    return session.finish(code)
