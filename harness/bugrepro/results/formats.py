"""Results as files for other programs: JSON and JUnit XML."""

from codecs import BOM_UTF8
from dataclasses import fields
from pathlib import Path
from xml.etree import ElementTree

import msgspec

from bugrepro.results.migration import migrated
from bugrepro.results.model import FORMAT, Batch, Cell, GateState, Results
from bugrepro.results.text.boundaries import details, headline
from bugrepro.results.text.cells import counts, explain
from bugrepro.results.text.document import Document, printable
from bugrepro.support.errors import Exit, UsageError

MAX_RESULTS_BYTES = 500_000_000


class _Head(msgspec.Struct):
    format: object = None


def to_json(results: Results) -> bytes:
    return msgspec.json.format(msgspec.json.encode(_present_keys(results)), indent=2) + b"\n"


def _present_keys(results: Results) -> dict[str, object]:
    keys = (field.name for field in fields(Results))
    present = {key: value for key in keys if (value := getattr(results, key)) is not None}
    if results.sources:
        present["sources"] = [
            {"name": each.name, "results": _present_keys(each.results)} for each in results.sources
        ]
    return present


def read_results(path: Path) -> Results:
    remedy = "Give a file that --json wrote."
    try:
        if path.stat().st_size > MAX_RESULTS_BYTES:
            raise UsageError(f"{path}: larger than {MAX_RESULTS_BYTES // 10**6} MB. Use --shard.")
        # Decoded straight from the bytes: text and plain dicts would each be another copy.
        data = memoryview(whole := path.read_bytes())[3 if whole.startswith(BOM_UTF8) else 0 :]
        if not isinstance(found := msgspec.json.decode(data, type=_Head).format, int):
            raise UsageError(f"{path}: format: missing. {remedy}")
        if found > FORMAT:
            raise UsageError(f"{path}: format: {found} needs a newer bugrepro. Upgrade it.")
        return migrated(msgspec.json.decode(data, type=Results))
    except (OSError, ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise UsageError(f"{path}: {getattr(error, 'strerror', error)}. {remedy}") from None


def to_junit(results: Results) -> bytes:
    suite = ElementTree.Element("testsuite", name="bugrepro")

    def add(
        case: str, name: str, code: Exit, message: str, body: str = "", seconds: float = 0
    ) -> ElementTree.Element:
        names = {"classname": _xml(case), "name": _xml(name), "time": f"{seconds:.2f}"}
        element = ElementTree.SubElement(suite, "testcase", names)
        if code is not Exit.OK:
            kind = "failure" if code is Exit.SURPRISE else "error"
            ElementTree.SubElement(element, kind, message=_xml(message)).text = _xml(body)
        return element

    # In verify, it is a check that says whether the change is to blame.
    gate = results.gate if results.gate and not results.checks else []
    for row in gate:
        message = f"{row.state.words}: {row.detail}"
        element = add(row.case, row.history or "gate", row.exit_code, message, row.blame)
        if row.state is GateState.STILL_OPEN:
            ElementTree.SubElement(element, "skipped", message=_xml(message))
    for cell in () if gate and results.command == "run" else results.cells:
        name = f"{cell.place}/{cell.script}{'/candidate' if cell.candidate else ''}"
        message = f"expected {cell.expected}, saw {cell.verdict}: {cell.detail}"
        add(cell.case, name, cell.exit_code, message, explanation(cell), cell.seconds)
    for batch in results.batches or ():
        name = f"{batch.place}/{batch.script}/inputs"
        message = batch.no_answer or counts(batch)
        add(batch.case, name, batch.exit_code, message, explanation(batch), batch.seconds)
    for check in results.checks or ():
        element = add(check.case, check.name, check.exit_code, check.detail)
        if not check.checked:
            ElementTree.SubElement(element, "skipped", message=_xml(check.detail))
    for boundary in results.boundaries or ():
        name = f"{boundary.kind}/{boundary.before or ''}..{boundary.after or ''}"
        element = add(boundary.case, name, Exit.OK, "")
        said = "\n".join([headline(boundary), *details(boundary)])
        ElementTree.SubElement(element, "system-out").text = _xml(said)
    if results.error or not results.complete:
        reason = results.error or "the command did not finish"
        add(
            "bugrepro",
            "complete",
            Exit.NO_ANSWER,
            reason if results.complete else f"partial: {reason}",
        )
    suite.set("tests", str(len(suite)))
    suite.set("failures", str(len(suite.findall("*/failure"))))
    suite.set("errors", str(len(suite.findall("*/error"))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def explanation(found: Cell | Batch) -> str:
    explain(document := Document(), found)
    return document.text()


def _xml(text: str) -> str:
    return printable(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
