"""Reads a case directory or a lone script."""

from dataclasses import fields, replace
from pathlib import Path

from packaging.utils import canonicalize_name

from bugrepro.cases.assignments import assignments_in
from bugrepro.cases.isolation import isolated_by
from bugrepro.cases.keywords import to_wire
from bugrepro.cases.main_function import check_takes
from bugrepro.cases.model import INPUTS, REMEDY, REPORTED, Case, History, Needs, Pin, Spec
from bugrepro.cases.pytest_files import project_root, with_absolute_imports
from bugrepro.cases.script_table import BLOCK_START, script_table
from bugrepro.support import values
from bugrepro.support.errors import UsageError, suggest
from bugrepro.support.files import check_name, check_size, check_whole_name, read_text
from bugrepro.support.table import Table
from bugrepro.symptoms.kinds import parse_symptom
from bugrepro.symptoms.source import leaves_tests_to_a_runner
from bugrepro.symptoms.symptom import Symptom
from bugrepro.symptoms.verdict import Verdict

FORMAT = 1
CAUSES = ("framework", "dependency", "model", "usage", "data")
_CASE_KEYS = (
    *("format", "title", "report", "cause", "tags", "symptoms", "pins", "histories"),
    *("repeat", "timeout", "needs", "probe", "tests", "isolated", "fixed_in"),
)
_INHERITED_KEYS = ("requires", "variables", "overrides", "without_repairs")
_SPEC_KEYS = ("python", "date", *_INHERITED_KEYS)
_PIN_KEYS = (*_SPEC_KEYS, "expect", "symptom", "inputs")
_HISTORY_KEYS = (*_SPEC_KEYS, "package", "name", "releases", "affected", "unjudged")
_EXPECTABLE = (Verdict.REPRODUCED, Verdict.PASSED, Verdict.DIFFERENT)


def load_case(path: Path, test: str | None = None) -> Case:
    """Reads and checks a case. `test` names one test as pytest does, like "Class::test"."""
    check_whole_name(path)
    case = _load_directory(path) if path.is_dir() else _load_lone_script(path)
    if not case.isolated and (outer := isolated_by(path)):
        note = f"{path} counts as isolated, since {outer} says so"
        case = replace(case, isolated=True, notes=(*case.notes, note))
    if case.lone and case.isolated:
        case = replace(case, gets_neighbours=False)
    if test or case.tests is not None or leaves_tests_to_a_runner(case.code):
        case = under_pytest(case, test)
    for pin in case.pins.values():
        if pin.inputs is not None:
            for script in case.scripts_on(pin):
                where = f"{case.source}: pins.{pin.name}.inputs"
                check_takes(case, script, pin.inputs, where)
    return case


def under_pytest(case: Case, test: str | None) -> Case:
    """The case with its script run by pytest: all its tests, or only `test`."""
    name = f"{case.name}::{test}" if test else case.name
    title = name if case.title == case.name else case.title
    case = replace(case, name=name, title=title, tests=(test,) if test else case.tests or ())
    if not case.lone:
        return case
    source = with_absolute_imports(case.code, case.path)
    case = replace(case, root=project_root(case.path))
    return replace(case, files={case.script: source})


def _load_directory(path: Path) -> Case:
    _refuse_misnamed_files(path)
    file = path / "case.toml"
    table = Table.parse(file, read_text(file))
    _check_keys(table, _CASE_KEYS)
    table.need("format", values.count, str(FORMAT))
    if not (path / "repro.py").is_file():
        raise UsageError(f"{path / 'repro.py'}: missing. Put the case's script there.")
    if "symptoms" not in table.data:  # with an empty list, one is learnt
        table.fail("symptoms", 'missing. Add [[symptoms]] with, say, raises = "ValueError".')
    names = (name for name in ("repro.py", REMEDY, INPUTS) if (path / name).is_file())
    files = {name: _read_script(path / name) for name in names}
    code = b"\n".join(files.values())
    notes = [
        f"{script} may have no effect: the case's scripts do not name it"
        for script in sorted(path.glob("*.py"))
        if script.name not in (*files, "conftest.py", "__init__.py")
        if script.stem.encode() not in code
    ]
    for name, source in files.items():
        if BLOCK_START.search(source.decode("utf-8-sig", "replace")):
            notes.append(
                f"the '# /// script' block of {path / name} has no effect: case.toml decides"
            )
    case = _case(table, Case(path.resolve().name, path, {}, files=files))
    if case.has(REMEDY) and all(REMEDY not in case.scripts_on(pin) for pin in case.pins.values()):
        notes.append(f"{path / REMEDY} is not run, because no pin expects 'reproduced'")
    locks = {case.lock_path(pin).name for pin in case.pins.values()}
    unused = sorted({file.name for file in path.glob("locks/*.txt")} - locks)
    notes += [f"{path / 'locks' / name} has no effect: no pin has that name" for name in unused]
    return replace(case, notes=tuple(notes))


def _refuse_misnamed_files(folder: Path) -> None:
    """A file such as Fixed.py or fixed.py.txt would otherwise be ignored."""
    for path in (*folder.iterdir(), *folder.glob("locks/*")):
        check_name(path)
    present = {path.name for path in folder.iterdir()}
    for meant in {"case.toml", "repro.py", REMEDY, INPUTS, "locks"} - present:
        for name in present:
            if name.lower().strip() in (meant, f"{meant}.txt", f"{meant}.py", f"{meant}.toml"):
                raise UsageError(
                    f"{folder / name}: is read only under the name {meant}. Rename it."
                )


def _read_script(script: Path) -> bytes:
    """A script's bytes. It may declare another encoding than UTF-8, but not UTF-16."""
    check_size(script)
    try:
        source = script.read_bytes()
    except OSError as error:
        raise UsageError(f"{script}: cannot be read ({error.strerror}). Check it.") from None
    if b"\0" in source:
        raise UsageError(f"{script}: not UTF-8, and Python cannot run it. Save it as UTF-8.")
    return source


def _load_lone_script(path: Path) -> Case:
    blank = Case(path.stem, path, {}, lone=True, files={path.name: _read_script(path)})
    block = script_table(path)
    block.allow(("dependencies", "requires-python", "tool"))
    tools = block.table("tool")
    for name in tools.data:
        if name != "repro" and name.lower() in ("repro", "bugrepro", "bug-repro", "bug_repro"):
            tools.fail(name, "is not read. Name the table [tool.repro].")
    table = tools.table("repro")
    _check_keys(table, (*_CASE_KEYS, *_PIN_KEYS))
    # The block, and the pin keys of [tool.repro], together make the reported pin.
    reported = {
        "requires": list(block.each("dependencies", values.requirement)),
        "expect": "reproduced",
        **_uv_settings(tools.table("uv")),
        **{key: value for key, value in table.data.items() if key in _PIN_KEYS},
        **table.table("pins").table(REPORTED).data,
    }
    pins = {**table.table("pins").data, REPORTED: reported}
    case = _case(replace(table, data={**table.data, "pins": pins}), blank)
    pin = case.pin()
    spec = replace(pin.spec, python_range=block.get("requires-python", values.specifier) or "")
    lost = set(block.each("dependencies", values.requirement)) - set(spec.requires)
    notes = [
        f"{path}: 'requires' takes the place of the dependency {each}" for each in sorted(lost)
    ]
    return replace(case, pins={**case.pins, REPORTED: replace(pin, spec=spec)}, notes=tuple(notes))


def _uv_settings(table: Table) -> dict[str, object]:
    """The settings of [tool.uv], as keys of a pin. One that a pin cannot express is refused."""
    remedies = {
        "constraint-dependencies": "Put its requirements in 'dependencies'.",
        "find-links": "Pass --find-links.",
        "sources": "Build a wheel, and pass its folder with --find-links.",
    }
    for key in table.data.keys() - {"exclude-newer", "override-dependencies"}:
        remedy = "Pass --index-url." if "index" in key else remedies.get(key, "")
        table.fail(key, f"bugrepro does not follow this setting. Remove it. {remedy}".strip())
    found = {
        "date": table.get("exclude-newer", values.last_day_before),
        "overrides": list(table.each("override-dependencies", values.requirement)),
    }
    return {key: value for key, value in found.items() if value}


def _check_keys(table: Table, keys: tuple[str, ...]) -> None:
    # First, because a newer format will have keys that look like typos here.
    if (found := table.get("format", values.count) or FORMAT) > FORMAT:
        table.fail("format", f"{found} is newer than this bugrepro reads ({FORMAT}). Upgrade it.")
    table.allow(keys)


def _case(table: Table, blank: Case) -> Case:
    symptoms = tuple(map(parse_symptom, table.tables("symptoms")))
    pins = table.table("pins")
    if REPORTED not in pins.data:
        pins.fail(REPORTED, f"missing. Every case needs a [pins.{REPORTED}].")
    reported = pins.table(REPORTED)
    needs = table.table("needs")
    needs.allow([field.name for field in fields(Needs)])
    gpu = needs.get("gpu", values.flag) or False
    shared = Spec(gpu=gpu, assignments=assignments_in(blank.code))
    histories = tuple(_history(history, reported, shared) for history in table.tables("histories"))
    named = [history.get("name", values.text) for history in table.tables("histories")]
    if twice := [name for name in named if name and named.count(name) > 1]:
        table.fail("histories", f"two are named '{twice[0]}'. Rename one.")
    timeout = table.get("timeout", values.seconds)
    longest = max((each.capture().hang_seconds for each in symptoms), default=0)
    if timeout and longest > timeout:
        table.fail("timeout", f"ends the run before a hang of {longest:g} s can show. Raise it.")
    references = {each.capture().reference for each in symptoms} - {None}
    if len(references) > 1:
        table.fail("symptoms", "compare with different pins. Give them the same 'than'.")
    for name in references - pins.data.keys():
        table.fail("symptoms", f"than: no pin is named '{name}'. {suggest(str(name), pins.data)}")
    fixed_in = table.table("fixed_in")
    order = sorted(pins.data, key=lambda name: name != REPORTED)
    return replace(
        blank,
        title=table.get("title", values.text) or blank.name,
        report=table.get("report", values.text),
        cause=table.choice("cause", CAUSES),
        tags=tuple(tag.strip().lower() for tag in table.each("tags", values.text)),
        symptoms=symptoms,
        pins={name: _pin(name, pins.table(name), symptoms, shared) for name in order},
        histories=histories,
        fixed_in={
            canonicalize_name(name): fixed_in.need(name, values.text, '"a commit"')
            for name in fixed_in.data
        },
        repeat=table.get("repeat", values.count) or 1,
        timeout=timeout,
        tests=table.each("tests", values.text) if "tests" in table.data else None,
        probe=table.get("probe", values.flag) is not False,
        isolated=table.get("isolated", values.flag) or False,
        needs=Needs(
            needs.get("cores", values.count) or 1,
            tuple(flag.lower() for flag in needs.each("cpu_flags", values.text)),
            gpu,
            needs.get("headers", values.flag) or False,
        ),
    )


def _spec(table: Table, shared: Spec) -> Spec:
    return replace(
        shared,
        requires=table.each("requires", values.requirement),
        python=table.get("python", values.python),
        date=table.get("date", values.when) or "release",
        overrides=table.each("overrides", values.requirement),
        without_repairs=table.each("without_repairs", values.text),
        variables=table.variables("variables"),
    )


def _pin(name: str, table: Table, symptoms: tuple[Symptom, ...], shared: Spec) -> Pin:
    try:
        values.label(name)
    except ValueError as error:
        table.fail("", str(error))
    for key, value in table.data.items():
        if key not in _PIN_KEYS and isinstance(value, dict) and "expect" in value:
            table.fail(key, f'a name with a dot needs quotes: [pins."{name}.{key}"].')
    table.allow(_PIN_KEYS)
    table.need("expect", values.text, '"reproduced" or "passed"')
    symptom = table.get("symptom", values.text)
    names = [each.name for each in symptoms if each.name]
    if symptom and symptom not in names:
        table.fail("symptom", f"no symptom is named '{symptom}'. {suggest(symptom, names)}")
    inputs = table.table("inputs").data if "inputs" in table.data else None
    table.get("inputs", to_wire)
    return Pin(
        name,
        _spec(table, shared),
        Verdict(str(table.choice("expect", _EXPECTABLE))),
        symptom,
        inputs,
    )


def _history(table: Table, reported: Table, shared: Spec) -> History:
    table.allow(_HISTORY_KEYS)
    _spec(reported, shared)  # so that a mistake there is reported there
    inherited = {key: reported.data[key] for key in _INHERITED_KEYS if key in reported.data}
    table = replace(table, data={**inherited, **table.data})
    package = table.need("package", values.package, '"NAME", the package whose releases are tried')
    return History(
        package=package,
        spec=_spec(table, shared),
        name=table.get("name", values.text) or package,
        releases=table.get("releases", values.specifier) or "",
        affected=table.each("affected", values.specifier) if "affected" in table.data else None,
        unjudged=table.each("unjudged", values.specifier),
    )
