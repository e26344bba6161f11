"""Writes case.toml: a new one, or a history or a fix into an existing one, keeping its comments."""

from dataclasses import asdict
from typing import Any

import tomlkit

from bugrepro.cases.load import FORMAT, load_case
from bugrepro.cases.model import Case, History, Needs, Spec
from bugrepro.cases.script_table import SCRIPT_BLOCK, uncommented
from bugrepro.support.errors import UsageError
from bugrepro.support.files import read_text, save_text
from bugrepro.symptoms.symptom import Symptom


def case_document(case: Case) -> tomlkit.TOMLDocument:
    document = tomlkit.document()
    head = {"format": FORMAT, "title": case.title, "report": case.report, "cause": case.cause}
    needs = {
        key: value for key, value in asdict(case.needs).items() if value != getattr(Needs(), key)
    }
    rest = {"tags": case.tags, "repeat": case.repeat > 1 and case.repeat, "timeout": case.timeout}
    document.update(_without_empty_values({**head, **rest, "needs": needs}))
    if case.isolated:
        remark = "a stranger's code: read it before you remove this line"
        document["isolated"] = tomlkit.item(True).comment(remark)
    if not case.probe:
        document["probe"] = False
    if case.tests is not None:
        document["tests"] = list(case.tests)
    if case.symptoms:
        document["symptoms"] = [symptom_keys(symptom) for symptom in case.symptoms]
    pins = tomlkit.table(is_super_table=True)
    for pin in case.pins.values():
        own = {"inputs": pin.inputs, "symptom": pin.symptom, "expect": pin.expect.value}
        pins[pin.name] = _without_empty_values({**_spec(pin.spec), **own})
    document["pins"] = pins
    if case.histories:
        document["histories"] = [_history(history, case) for history in case.histories]
    return document


def save_history(case: Case, history: History, repeat: int = 1) -> None:
    # As the file has it: flags such as --env have amended the pins of the case that was run.
    probe, case = case.probe, load_case(case.path)
    # tomlkit would run a new table on from a last line that has no end.
    document = tomlkit.parse(read_text(case.source).removesuffix("\n") + "\n")
    if repeat > case.repeat:
        document["repeat"] = repeat
    if not probe and case.probe:
        document["probe"] = False
    names = [each.name for each in case.histories]
    keys = _history(history, case)
    if history.name not in names and "histories" not in document:
        document["histories"] = [keys]
    elif not isinstance(tables := document["histories"], list):
        raise UsageError(
            f"{case.source}: histories: head it [[histories]], so that it can be saved."
        )
    elif history.name not in names:
        tables.append(keys)
    else:
        table = tables[names.index(history.name)]
        for key, value in keys.items():
            if table.get(key) != value:
                table[key] = value
        old, new = _spec(case.histories[names.index(history.name)].spec), _spec(history.spec)
        for key in {"unjudged", *(key for key in new if new[key] != old[key])} - keys.keys():
            table.pop(key, None)
    save_text(case.source, tomlkit.dumps(document))


def save_fix(case: Case, package: str, where: str) -> None:
    """Records that the bug is fixed in a package's own code."""
    keys = _without_empty_values({"fixed_in": case.fixed_in | {package: where}})
    text = read_text(case.source).removesuffix("\n") + "\n"
    if not case.lone:
        (document := tomlkit.parse(text)).update(keys)
        save_text(case.source, tomlkit.dumps(document))
        return
    if not (block := SCRIPT_BLOCK.search(text)):
        raise UsageError(f"{case.source}: has no '# /// script' block to save in. Use `repro new`.")
    document = tomlkit.parse(uncommented(block[1]))
    document.setdefault("tool", tomlkit.table(True)).setdefault("repro", {}).update(keys)
    lines = "".join(f"# {line}".rstrip() + "\n" for line in tomlkit.dumps(document).splitlines())
    save_text(case.source, text[: block.start(1)] + lines + text[block.end(1) :])


def symptom_keys(symptom: Symptom) -> dict[str, Any]:
    own = asdict(symptom)
    keys = _without_empty_values({symptom.main_key: own[symptom.main_key], **own})
    keys |= {name: "" for name, value in own.items() if value == ""}
    for name in ("prints", "instead"):
        if "\n" in keys.get(name, ""):
            keys[name] = tomlkit.string(keys[name], multiline=True)
    if (regex := own.get("match")) and "'" not in regex and regex.isprintable():
        keys["match"] = tomlkit.string(regex, literal=True)
    return keys


def _spec(spec: Spec) -> dict[str, Any]:
    return {
        "python": spec.python,
        "requires": spec.requires,
        "date": None if spec.date == "release" else spec.date,
        "overrides": spec.overrides,
        "without_repairs": spec.without_repairs,
        "variables": spec.without_secrets.variables,
    }


def _history(history: History, case: Case) -> dict[str, Any]:
    """A history's keys in case.toml, without those that it inherits from the reported pin."""
    inherited = {**_spec(case.pin().spec), "python": None, "date": None}
    own = {key: value for key, value in _spec(history.spec).items() if value != inherited[key]}
    name = history.name != history.package and history.name
    keys = {"name": name, "package": history.package, **own, "releases": history.releases}
    return {
        **_without_empty_values(keys),
        "affected": list(history.affected or ()),
        **_without_empty_values({"unjudged": history.unjudged}),
    }


def _without_empty_values(keys: dict[str, Any]) -> dict[str, Any]:
    def item(value: Any) -> Any:
        if not isinstance(value, dict):
            return list(value) if isinstance(value, tuple) else value
        inline = tomlkit.inline_table()
        inline.update(value)
        return inline

    return {key: item(value) for key, value in keys.items() if value}
