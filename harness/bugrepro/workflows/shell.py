"""repro shell: a shell in a pin's environment, in a scratch copy of the case."""

from bugrepro.cases.model import Case
from bugrepro.execution.session import Session
from bugrepro.workflows.pins import pin_trial


def shell(session: Session, case: Case, *, pin: str | None = None) -> int:
    lab = session.lab
    session.introduce(case)
    trial = pin_trial(session, case, case.pin(pin))
    with session.progress.task(case.name) as say:
        job = lab.job(trial, lab.lock_of(trial, say))
        with lab.runner.bench(job, say) as bench:
            session.progress.stop()
            session.progress.note(
                f"Python {bench.environment.python_version}; try `python {case.script}`. "
                "This folder is a copy, and is deleted when you leave"
            )
            variables = {**bench.variables, "PS1": f"({trial.blank.pin}) $ "}
            return lab.backend.shell(
                bench.environment,
                variables,
                job.setting.image,
                bench.files,
                bench.modes,
                memory=lab.runner.memory,
            )
