"""repro shell: a shell in a pin's environment, in a scratch copy of the case."""

from bugrepro.cases.model import Case
from bugrepro.execution.session import Session
from bugrepro.workflows.pins import pin_trial


def shell(session: Session, case: Case, *, pin: str | None = None) -> int:
    engine = session.engine
    session.add_case(case)
    trial = pin_trial(session, case, case.pin(pin))
    with session.progress.task(case.name) as say:
        job = engine.job(trial, engine.lock_of(trial, say))
        with engine.runner.activate(job, say) as active:
            session.progress.stop()
            session.progress.note(
                f"Python {active.environment.python_version}; try `python {case.script}`. "
                "This folder is a copy, and is deleted when you leave"
            )
            variables = {**active.variables, "PS1": f"({trial.blank.pin}) $ "}
            return engine.backend.shell(
                active.environment,
                variables,
                job.setup.image,
                active.files,
                active.modes,
                memory=engine.runner.memory,
            )
