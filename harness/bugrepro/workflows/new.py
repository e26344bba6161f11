"""repro new: a case from a script that fails, or a draft of one from a saved report."""

import ast
import re
import tempfile
from dataclasses import replace
from pathlib import Path

import tomlkit

from bugrepro.cases.contents import contents_of
from bugrepro.cases.load import SCRIPT_BLOCK, load_case
from bugrepro.cases.model import INPUTS, REMEDY, REPORTED, Case, Pin, Spec
from bugrepro.cases.saving import case_document
from bugrepro.cases.targets import split_test
from bugrepro.environments.planning.locks import Lock, render_lock
from bugrepro.execution.engine import Trial
from bugrepro.execution.session import Session
from bugrepro.issues.drafting import draft_pin
from bugrepro.issues.reading import read_report
from bugrepro.results.model import NewCase, Results
from bugrepro.results.text.document import Document, one_line
from bugrepro.support.errors import Exit, NoAnswer, UsageError
from bugrepro.support.files import check_vacant, create_folder, read_text, write_tree
from bugrepro.symptoms.failures import Crashes
from bugrepro.symptoms.odds import runs_to_trust
from bugrepro.symptoms.raises import Raises
from bugrepro.symptoms.source import parse
from bugrepro.symptoms.symptom import Symptom
from bugrepro.symptoms.verdict import Verdict
from bugrepro.workflows.axes.releases import release_axes
from bugrepro.workflows.known_bad import not_reproduced, run_known_bad
from bugrepro.workflows.options import Options
from bugrepro.workflows.pins import pin_trial
from bugrepro.workflows.watching import watch_of, without_declared

_README_LEFT = "README.md: the cause, the remedy, and how the case differs from the report"


def new(session: Session, options: Options) -> Results:
    check_vacant(options.folder)
    if (given := options.as_flags("good", "package")) and not (options.watch and options.good):
        raise UsageError(f"{given[0]}: goes only with --watch and --good. Add those.")
    if options.watch and not options.script:
        raise UsageError("--watch: nothing is run for --report. Leave it out.")
    if options.script:
        made = _from_script(session, options, options.script)
    else:
        assert options.report
        made = _from_report(session, options, options.report)
    return session.finish(Exit.OK, new_case=made)


def _from_script(session: Session, options: Options, script: Path) -> NewCase:
    folder = options.folder
    if script.is_dir():
        raise UsageError(f"--script: {script} is a folder. Name the script in it.")
    path, test = split_test(str(script))
    lone = options.case_flags.apply_to_pins(load_case(Path(path), test))
    session.add_case(lone := without_declared(session, lone, options))
    good = _good_trial(session, lone, options)
    watch = watch_of(options, good)
    trial = replace(
        pin_trial(session, lone, lone.pin(), locked=False), runs=session.engine.runs(lone)
    )
    learnt, first = run_known_bad(session, trial, "No case was written.", watch)
    assert first.lock
    if first.doubt:
        raise NoAnswer(
            f"cannot tell whether this is a bug or a mistake in {script}: {first.cell.detail}. "
            "No case was written. If it is the bug, declare the symptom."
        )

    source = SCRIPT_BLOCK.sub(
        "", lone.code.decode("utf-8-sig") if lone.root else read_text(lone.path)
    ).lstrip("\n")
    lock, pin, seen = first.lock, lone.pin(), first.cell
    spec = _fixed(session, pin.spec, lock)
    case = replace(
        learnt,
        title=options.title
        or (lone.title != lone.name and lone.title)
        or _summary(source)
        or folder.name,
        report=options.url or lone.report,
        tags=(*lone.tags, *options.tag),
        repeat=max(session.engine.runs(lone), runs_to_trust(seen.sightings, seen.runs, miss=0.01)),
        timeout=session.engine.settings.timeout or lone.timeout,
        pins={**lone.pins, REPORTED: replace(pin, spec=spec, expect=Verdict.REPRODUCED)},
    )
    locks = {REPORTED: lock}
    if watch and good:
        pin = watch.good_pin(session)
        locks[pin.name] = theirs = session.lock_of(good)
        case.pins[pin.name] = replace(pin, spec=_fixed(session, pin.spec, theirs))
    beside = contents_of(lone, lock.versions)
    files = {
        "case.toml": tomlkit.dumps(case_document(case)).encode(),
        "repro.py": source.encode(),
        "README.md": _readme(case, first.cell.detail),
        **{f"locks/{n}.txt": render_lock(v, case.pins[n].spec).encode() for n, v in locks.items()},
    }
    used = {name: data for name, data in beside.files.items() if name != lone.script}
    if clash := sorted(used.keys() & {*files, REMEDY, INPUTS} - {"README.md"}):
        raise UsageError(
            f"{lone.folder / clash[0]}: the script uses it, and a case has its own file of that "
            "name. Rename it."
        )
    files = {**used, **files}
    modes = {name: mode for name, mode in beside.modes.items() if name != lone.script}
    _try_out(session, folder, files, modes)
    create_folder(folder, files, modes)
    return NewCase(
        str(folder),
        found=tuple(f"symptom: {symptom}" for symptom in case.symptoms),
        left=(_README_LEFT,),
        next_commands=(
            session.replay("bisect", replace(case, path=folder), "--save", flags=False),
        ),
    )


def _good_trial(session: Session, case: Case, options: Options) -> Trial | None:
    if not options.good:
        return None
    axis = release_axes(session, case, replace(options, requires=()))[0]
    return axis.trial(axis.find(options.good, "--good"))


def _fixed(session: Session, spec: Spec, lock: Lock) -> Spec:
    """So that the pin means the same on any later day."""
    return replace(
        spec, python=lock.python, python_range="", date=lock.date or session.engine.today
    )


def _from_report(session: Session, options: Options, report: Path) -> NewCase:
    """Nothing is run or installed: the code is a stranger's."""
    folder = options.folder
    frameworks = [name for profile in session.engine.profiles.frameworks for name in profile.names]
    synonyms = {word: p.name for p in session.engine.profiles.known for word in p.known_as}
    reading = read_report(read_text(report), frameworks, synonyms)
    draft = draft_pin(reading, frameworks)
    symptoms: list[Symptom] = [Crashes(signal=reading.signal)] if reading.signal else []
    if reading.exception:
        symptoms = [Raises(raises=reading.exception[0], contains=reading.exception[1] or None)]
    case = Case(
        name=folder.name,
        path=folder,
        pins={
            REPORTED: Pin(REPORTED, options.case_flags.apply(Spec(draft.requires, draft.python)))
        },
        title=options.title or reading.title or folder.name,
        report=options.url or reading.url,
        tags=options.tag,
        symptoms=tuple(symptoms),
        repeat=session.engine.settings.repeat or 1,
        timeout=session.engine.settings.timeout,
        probe=not options.no_probe,
    )
    found = [*(f"symptom: {symptom}" for symptom in symptoms), *draft.found]
    if reading.code:
        found.append(f"{len(reading.code.splitlines())} lines of code, in repro.py")
        left = ["repro.py: read the code before you run it, and check that it is whole"]
    else:
        left = ["repro.py: the report has no code, so write it"]
    if not symptoms:
        left.append("symptoms: the report shows no exception or crash, so add [[symptoms]]")
    if not case.report:
        left.append("report: add its address")
    left += [*draft.left, _README_LEFT, *reading.doubts]
    notes = "".join(
        f"# {one_line(line)}\n"
        for line in ("Left to fill in (then delete these lines):", *(f"- {each}" for each in left))
    )
    unused = "".join(f"#   {requirement}\n" for requirement in draft.unused)
    text = f"{notes}\n{tomlkit.dumps(case_document(case))}"
    if unused:
        text += (
            f"\n# Also installed, says the report. Add those that matter to 'requires'.\n{unused}"
        )
    # An empty script would pass, which is no verdict on the report.
    code = reading.code or 'raise NotImplementedError("write the reproduction here")'
    seen = str(symptoms[0]) if symptoms else ""
    create_folder(
        folder,
        {
            "case.toml": text.encode(),
            "repro.py": f"{code.rstrip()}\n".encode(),
            "README.md": _readme(case, seen),
        },
    )
    if len(case.pin().spec.requires) > 1:
        session.remark(
            "The bisect moves one package and holds the others' versions, which releases far "
            "from the report may not run with. --package chooses it, and --releases bounds it."
        )
    steps = (("run",), ("lock",), ("bisect", "--save"))
    commands = (session.replay(verb, case, *rest, flags=False) for verb, *rest in steps)
    return NewCase(str(folder), tuple(found), tuple(left), tuple(commands))


def _try_out(
    session: Session, folder: Path, files: dict[str, bytes], modes: dict[str, int]
) -> None:
    """As it will be read and run: a symptom that fitted only the first run must not be saved."""
    with tempfile.TemporaryDirectory() as scratch:
        write_tree(draft := Path(scratch, folder.resolve().name), files, modes)
        case = load_case(draft)
        trial = pin_trial(session, case, case.pin())
        replay = session.replay("run", replace(case, path=folder), flags=False)
        [second] = session.run_trials([replace(trial, blank=replace(trial.blank, replay=replay))])
    if second.cell.verdict is not Verdict.REPRODUCED:
        advice = "It failed once, but not alike twice. Pass --repeat, or declare the symptom."
        raise not_reproduced(second, case, advice)


def _summary(source: str) -> str | None:
    docstring = (tree := parse(source)) and ast.get_docstring(tree)
    return re.sub(r"\.$", "", docstring.splitlines()[0]) if docstring else None


def _readme(case: Case, seen: str) -> bytes:
    document = Document()
    document.heading(case.title)
    document.code(seen)
    if case.report:
        document.say(f"Reported in {case.report}")
    document.say("To be written: the cause, the remedy, and how this case differs from the report.")
    return document.markdown().removeprefix("##").encode()
