"""Writes a finished case, from a script that has shown its bug."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import tomlkit

from bugrepro.cases.contents import contents_of
from bugrepro.cases.load import load_case
from bugrepro.cases.model import INPUTS, REMEDY, REPORTED, Case, Spec
from bugrepro.cases.pytest_files import SETTINGS
from bugrepro.cases.saved_inputs import NEAREST, SMALLEST
from bugrepro.cases.saving import case_document
from bugrepro.cases.script_table import SCRIPT_BLOCK
from bugrepro.cases.targets import CaseFlags
from bugrepro.environments.planning.locks import Lock, render_lock
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial, TrialResult
from bugrepro.results.model import NewCase, Trigger
from bugrepro.results.text.document import Document
from bugrepro.results.text.triggers import trigger_headline
from bugrepro.support.credentials import tokens_among, unsaved_secret
from bugrepro.support.errors import UsageError
from bugrepro.support.files import create_folder, write_tree
from bugrepro.symptoms.odds import Risk
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.known_bad import not_reproduced
from bugrepro.workflows.pins import passing_pin, pin_trial

README_LEFT = "README.md: the cause, the remedy, and how the case differs from the report"


def write_case(
    session: Session, folder: Path, lone: Case, first: TrialResult, passing: Sequence[Trial] = ()
) -> NewCase:
    """`first` is the result on its reported pin. Each of `passing` becomes a pin too."""
    assert first.lock
    engine, seen, reported = session.engine, first.cell, lone.pin()
    pins, locks = dict(lone.pins), {REPORTED: first.lock}
    pins[REPORTED] = replace(reported, expect=Verdict.REPRODUCED)
    for trial in passing:
        pin = passing_pin(session, trial)
        pins[pin.name], locks[pin.name] = pin, session.lock_of(trial)
    for name, lock in locks.items():
        pins[name] = replace(pins[name], spec=_with_python_and_date(session, pins[name].spec, lock))
    needed = Risk.CLAIM.runs_without_the_bug(first.rate) if first.rate.is_flaky else 1
    case = replace(
        lone,
        pins=pins,
        repeat=max(engine.repeat(lone), needed),
        timeout=engine.settings.timeout or lone.timeout,
    )
    source = lone.code.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    files = {
        "case.toml": tomlkit.dumps(case_document(case)).encode(),
        "repro.py": SCRIPT_BLOCK.sub("", source).lstrip("\n").encode(),
        "README.md": readme(case, seen.detail),
        **{f"locks/{n}.txt": render_lock(v, pins[n].spec).encode() for n, v in locks.items()},
    }
    for value in tokens_among([reported.spec.variables[name] for name in reported.spec.secrets]):
        for name in ("case.toml", "README.md"):  # the error may quote it, and "..." matches that
            files[name] = files[name].replace(value.encode(), b"...")
    if (trigger := session.results.trigger) and trigger.rule:
        files["README.md"] += f"\n{_about_inputs(trigger)}".encode()
        scripts = {SMALLEST: trigger.smallest, NEAREST: trigger.nearest}
        files |= {name: text.encode() for name, text in scripts.items() if text}
    beside = contents_of(lone, first.lock.versions)
    used = {name: data for name, data in beside.files.items() if name != lone.script}
    if lone.isolated:
        # pytest would take the case for a project of its own, and import it without the plugin.
        used.pop(SETTINGS, None)
    if clash := sorted(used.keys() & {*files, REMEDY, INPUTS} - {"README.md"}):
        raise UsageError(
            f"{lone.folder / clash[0]}: the script uses it, and a case has its own file of that "
            "name. Rename it."
        )
    modes = {name: mode for name, mode in beside.modes.items() if name != lone.script}
    _try_out(session, folder, used | files, modes, reported.spec)
    create_folder(folder, used | files, modes)
    search = session.replay(
        "bisect", replace(case, path=folder, name=folder.name), "--save", flags=False
    )
    found = tuple(f"symptom: {symptom}" for symptom in case.symptoms)
    left = (README_LEFT, *map(unsaved_secret, reported.spec.secrets))
    return NewCase(str(folder), found, left, (search,))


def readme(case: Case, seen: str) -> bytes:
    document = Document()
    document.heading(case.title)
    document.code(seen)
    if case.report:
        document.say(f"Reported in {case.report}")
    document.say("To be written: the cause, the remedy, and how this case differs from the report.")
    return document.markdown().removeprefix("##").encode()


def _about_inputs(trigger: Trigger) -> str:
    (document := Document()).say(trigger_headline(trigger))
    nearest = f", and {NEAREST} the nearest that does not" if trigger.nearest else ""
    document.say(f"{SMALLEST} has the smallest input that shows it{nearest}.")
    return document.markdown()


def _with_python_and_date(session: Session, spec: Spec, lock: Lock) -> Spec:
    """So that the pin means the same on any later day."""
    return replace(
        spec, python=lock.python, python_range="", date=lock.date or session.engine.today
    )


def _try_out(
    session: Session, folder: Path, files: dict[str, bytes], modes: dict[str, int], given: Spec
) -> None:
    """As it will be read and run: a symptom that fitted only the first run must not be saved."""
    with tempfile.TemporaryDirectory() as scratch:
        write_tree(draft := Path(scratch, folder.resolve().name), files, modes)
        # It stays on the backend on which it has just run.
        case = replace(load_case(draft), isolated=session.engine.settings.isolates)
        case = CaseFlags(variables={n: given.variables[n] for n in given.secrets}).apply_to_pins(
            case
        )
        trial = pin_trial(session, case, case.pin())
        replay = session.replay("run", replace(case, path=folder), flags=False)
        [second] = session.run_trials(
            [replace(trial, location=replace(trial.location, replay=replay))]
        )
    if second.cell.verdict is not Verdict.REPRODUCED:
        advice = "It failed once, but not alike twice. Pass --repeat, or declare the symptom."
        raise not_reproduced(second, case, advice)
