"""repro export: a reproduction that needs no bugrepro."""

import json
import re
import shlex
from dataclasses import replace

from bugrepro.cases.keywords import as_call
from bugrepro.cases.model import INPUTS
from bugrepro.environments.planning.cpu_index import address_of
from bugrepro.environments.planning.locks import Lock, render_lock
from bugrepro.environments.store.uv import date_flags
from bugrepro.execution.backends.base import WORKER
from bugrepro.execution.job import Job
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial
from bugrepro.results.model import Results
from bugrepro.results.text.document import Document
from bugrepro.support.credentials import unsaved_secret, without_secrets
from bugrepro.support.errors import Exit, UsageError
from bugrepro.support.files import bundled, check_vacant, create_folder, file_sha256
from bugrepro.support.python_versions import minor_of
from bugrepro.support.settings import DEFAULT_IMAGE, Settings, redact_channel
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.options import ExportOptions
from bugrepro.workflows.pins import pin_trial

_SELECTION = WORKER.with_name("_repro_selection.py")
_IMAGE = re.compile(r"[\w][\w.:/@-]*")


def export(session: Session, options: ExportOptions) -> Results:
    [case] = options.cases(one=True)
    check_vacant(folder := options.folder)
    session.add_case(case)
    engine, trial = session.engine, pin_trial(session, case, case.pin(options.one_pin))
    for name in trial.spec.secrets:
        session.remark(unsaved_secret(name))
    trial = replace(trial, spec=trial.spec.without_secrets)
    lock = session.lock_of(trial)
    job = engine.job(trial, lock)
    hashes = {value for package in lock.packages for value in package.hashes}
    wheels = engine.index.local_paths()
    recipe = {
        "python": lock.python,
        "date_flags": date_flags(lock.date),
        "libraries": job.setup.recipe.libraries,
        "index_url": engine.settings.index_url and without_secrets(engine.settings.index_url),
        "other_indexes": _other_indexes(engine.settings, lock),
        "channel": redact_channel(engine.settings.channel),
    }
    own = {
        "requirements.txt": render_lock(lock, trial.spec).encode(),
        "environment.json": json.dumps(recipe, indent=2).encode() + b"\n",
        "build_environment.py": (bundled("envs") / "build_environment.py").read_bytes(),
        "Dockerfile": _dockerfile(engine.settings, job.setup.image),
        "run.sh": _run_script(job),
        "README.md": _readme(trial, job).markdown().encode(),
        **({"call_main.py": _caller(job)} if job.keywords is not None else {}),
        **({"select_tests.py": _SELECTION.read_bytes()} if job.tests is not None else {}),
        **{f"wheels/{p.name}": p.read_bytes() for p in wheels if file_sha256(p) in hashes},
    }
    files = {
        name: job.files[name] for name in job.files.keys() - {"case.toml", "README.md", INPUTS}
    }
    if clash := sorted(files.keys() & own.keys()):
        raise UsageError(
            f"{case.folder / clash[0]}: an export has its own file of that name. Rename it."
        )
    create_folder(folder, {**files, **own}, {**job.modes, "run.sh": 0o755})
    session.remark(f"Wrote {folder}. Its README.md has the commands, with Docker and without.")
    return session.finish(Exit.OK)


def _other_indexes(settings: Settings, lock: Lock) -> list[str]:
    """The other indexes that the lock needs. Its hashes keep them from shadowing the main one."""
    for_cpus = (
        address_of(settings.cpu_indexes[name], name)
        for name, version in lock.versions.items()
        if name in settings.cpu_indexes and "+" in version
    )
    return list(dict.fromkeys(map(without_secrets, (*settings.extra_indexes, *for_cpus))))


def _dockerfile(settings: Settings, image: str | None) -> bytes:
    text = (bundled("envs") / "Dockerfile").read_text(encoding="utf-8")
    for argument, asked in (("BUILD_IMAGE", DEFAULT_IMAGE), ("BASE_IMAGE", image)):
        if not _IMAGE.fullmatch(name := settings.image_for(asked)):
            raise UsageError(f"--base-image: {name!r} is not an image's name. Check it.")
        text = re.sub(f"(?m)^ARG {argument}=.*", f"ARG {argument}={name}", text)
    return text.encode()


def _run_script(job: Job) -> bytes:
    setup = job.setup
    python = minor_of(setup.recipe.lock.python)
    inside = setup.library_folders
    folders = [f"lib/python{python}/site-packages/{folder}" for folder in inside] + ["libraries"]
    paths = ":".join(f'"$PWD"/env/{shlex.quote(folder)}' for folder in folders)
    arguments = ["./call_main.py" if job.keywords is not None else f"./{job.script}"]
    if job.tests is not None:
        arguments = ["./select_tests.py", *arguments, *job.tests]
    lines = [
        "#!/bin/sh",
        'cd "$(dirname "$0")" || exit',
        f"export LANG=C.UTF-8 LD_LIBRARY_PATH={paths}",
        *(f"export {name}={shlex.quote(value)}" for name, value in setup.variables.items()),
        f"[ $# -gt 0 ] || set -- {shlex.join(arguments)}",
        'exec env/bin/python "$@"',
    ]
    return "\n".join(lines).encode() + b"\n"


def _caller(job: Job) -> bytes:
    call = as_call(job.keywords or {})
    # Not runpy, which empties the script's globals on Python 2.
    lines = [
        "# coding: utf-8",
        f"script = {{'__name__': 'repro', '__file__': {job.script!r}}}",
        "with open(script['__file__'], 'rb') as file:",
        "    exec(compile(file.read(), script['__file__'], 'exec'), script)",
        "main = script['main']",
        call,
    ]
    return "\n".join(lines).encode() + b"\n"


def _readme(trial: Trial, job: Job) -> Document:
    document = Document()
    document.heading(trial.case.title)
    if trial.case.report:
        document.say(f"Reported in {trial.case.report}")
    if trial.location.expected is not Verdict.REPRODUCED:
        document.say(f"The verdict expected here is: {trial.location.expected}.")
    elif trial.symptoms:
        document.say(f"Expect {' or '.join(map(str, trial.symptoms))}.")
    document.say("With Docker:")
    document.code(
        "docker build --platform linux/amd64 -t reproduction .\n"
        "docker run --rm --network none reproduction"
    )
    if trial.case.isolated:
        document.say("This code is a stranger's. Read it before you run it in any other way.")
        return document
    glibc = next((f" with glibc {r.glibc}" for r in job.setup.repairs if r.glibc), "")
    document.say(f"Without it, on Linux on x86-64{glibc}:")
    document.code(
        "python3 -m venv tools && tools/bin/pip install 'py-rattler==0.30.*' 'uv==0.14.*'\n"
        "tools/bin/python build_environment.py\nsh run.sh"
    )
    document.say(f"If you have Python {job.setup.recipe.lock.python}, any pip reads the lock:")
    document.code("pip install --no-deps --require-hashes -r requirements.txt")
    document.say(
        "Behind a proxy with its own certificates, put them in ca.pem before docker build."
    )
    return document
