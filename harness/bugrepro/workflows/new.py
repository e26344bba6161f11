"""repro new: a case from a script that fails, or a draft of one from a saved report."""

import ast
import re
from dataclasses import replace
from pathlib import Path

import tomlkit

from bugrepro.cases.assignments import assignments_in
from bugrepro.cases.load import load_case
from bugrepro.cases.model import REPORTED, Case, Pin, name_of
from bugrepro.cases.saving import case_document
from bugrepro.cases.targets import split_test
from bugrepro.environments.planning.dependencies import declared_packages
from bugrepro.execution.session import Session
from bugrepro.execution.trial import Trial
from bugrepro.issues.drafting import Draft, account_of, draft_of
from bugrepro.results.model import NewCase, Results
from bugrepro.results.text.document import one_line
from bugrepro.support.errors import Exit, NoAnswer, Untestable, UsageError
from bugrepro.support.files import check_vacant, create_folder
from bugrepro.symptoms.source import parse
from bugrepro.workflows.allowed_packages import limits_reports, ration, why_withheld
from bugrepro.workflows.axes.releases import release_axes
from bugrepro.workflows.case_writing import README_LEFT, readme, write_case
from bugrepro.workflows.known_bad import run_known_bad
from bugrepro.workflows.options import NewOptions, Releases
from bugrepro.workflows.pins import pin_trial
from bugrepro.workflows.reports import read, source_of
from bugrepro.workflows.watching import watch_of, without_declared


def new(session: Session, options: NewOptions) -> Results:
    check_vacant(options.folder)
    given = options.as_flags("good", "package") if options.script else options.as_flags("good")
    if given and not (options.watch and options.good):
        raise UsageError(f"{given[0]}: goes only with --watch and --good. Add those.")
    if options.watch and not options.script:
        raise UsageError("--watch: nothing is run for --report. Leave it out.")
    if options.any_package and options.script:
        raise UsageError("--any-package: goes only with --report. Leave it out.")
    if options.script:
        made = _from_script(session, options, options.script)
    else:
        assert options.report
        made = _from_report(session, options, options.report)
    return session.finish(Exit.OK, new_case=made)


def _from_script(session: Session, options: NewOptions, script: Path) -> NewCase:
    folder = options.folder
    if script.is_dir():
        raise UsageError(f"--script: {script} is a folder. Name the script in it.")
    path, test = split_test(str(script))
    lone = options.case_flags.apply_to_pins(load_case(Path(path), test))
    session.add_case(lone := without_declared(session, lone, options))
    good = _good_trial(session, lone, options)
    watch = watch_of(options, good)
    trial = pin_trial(session, lone, lone.pin(), locked=False)
    learnt, first = run_known_bad(session, trial, "No case was written.", watch)
    assert first.lock
    if first.doubt:
        raise NoAnswer(
            f"cannot tell whether this is a bug or a mistake in {script}: {first.cell.detail}. "
            "No case was written. If it is the bug, declare the symptom."
        )

    title = lone.title if lone.title != lone.name else _summary(lone.code) or folder.name
    case = replace(
        learnt,
        title=options.title or title,
        report=options.url or lone.report,
        tags=(*lone.tags, *options.tag),
    )
    return write_case(session, folder, case, first, [good] if good else [])


def _good_trial(session: Session, case: Case, options: NewOptions) -> Trial | None:
    if not options.good:
        return None
    axis = release_axes(session, case, options.to(Releases).replace(requires=()))[0]
    return axis.trial(axis.find(options.good, "--good"))


def _from_report(session: Session, options: NewOptions, report: Path) -> NewCase:
    """Drafts a case from a report. Nothing is run or installed: the code is a stranger's."""
    folder = options.folder
    reading = read(source_of(str(report)), session.engine, options, options.url)
    draft = draft_of(reading)
    if limits_reports(session.engine, options):
        draft = _within_limits(session, options, draft)
    symptoms = draft.symptoms
    case = Case(
        name=folder.name,
        path=folder,
        pins={REPORTED: Pin(REPORTED, options.case_flags.apply(draft.spec))},
        title=options.title or reading.title or folder.name,
        report=options.url or reading.url,
        tags=options.tag,
        symptoms=symptoms,
        repeat=session.engine.settings.repeat or 1,
        timeout=session.engine.settings.timeout,
        probe=not options.no_probe,
        isolated=True,
    )
    found = [*(f"symptom: {symptom}" for symptom in symptoms), *account_of(reading)]
    document = case_document(case)
    if draft.script.text:
        found.append(f"{len(draft.script.text.splitlines())} lines of code, in repro.py")
        found += (f"edit: {edit}" for edit in draft.script.edits)
        left = ["repro.py: check that the code is whole"]
    else:
        left = ["repro.py: the report has no code, so write it"]
    if not symptoms:
        left.append("symptoms: the report shows no error and no output, so add [[symptoms]]")
        document.update({"symptoms": []} if draft.script.text else {})
    if not case.report:
        left.append("report: add its address")
    left += [*draft.left, README_LEFT]
    notes = "".join(
        f"# {one_line(line)}\n"
        for line in ("Left to fill in (then delete these lines):", *(f"- {each}" for each in left))
    )
    unused = "".join(f"#   {requirement}\n" for requirement in draft.unused)
    text = f"{notes}\n{tomlkit.dumps(document)}"
    if unused:
        text += (
            f"\n# Also installed, says the report. Add those that matter to 'requires'.\n{unused}"
        )
    # An empty script would pass, which is no verdict on the report.
    code = draft.script.text or 'raise NotImplementedError("write the reproduction here")'
    seen = str(symptoms[0]) if symptoms else ""
    create_folder(
        folder,
        {
            "case.toml": text.encode(),
            "repro.py": f"{code.rstrip()}\n".encode(),
            "README.md": readme(case, seen),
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


def _within_limits(session: Session, options: NewOptions, draft: Draft) -> Draft:
    """The draft, without what a private index does not give to a report."""
    engine, (package, *others) = session.engine, draft.spec.requires
    if not others:
        return draft
    alone = replace(
        draft.spec, requires=(package,), assignments=assignments_in(draft.script.text.encode())
    )
    alone = options.case_flags.apply(alone)
    installed = set(map(name_of, alone.effective_requirements))
    try:
        installed |= declared_packages(engine.index, engine.planner.plans(alone)[0])
    except Untestable as reason:
        session.note(f"the dependencies of {package} are not known: {reason}")
    found = ration(engine, others, installed)
    left = draft.left
    if found.withheld:
        left += (f"requires: {why_withheld(name_of(package), found.withheld)}",)
    return replace(draft, spec=replace(draft.spec, requires=(package, *found.allowed)), left=left)


def _summary(source: bytes) -> str | None:
    docstring = (tree := parse(source)) and ast.get_docstring(tree)
    return re.sub(r"\.$", "", docstring.splitlines()[0]) if docstring else None
