"""Results as files for other programs: JSON and JUnit XML."""

import io
from pathlib import Path
from xml.etree import ElementTree

import msgspec

from bugrepro.errors import Exit, UsageError
from bugrepro.output.cells import counts, explain
from bugrepro.output.document import Document, printable
from bugrepro.results import FORMAT, Batch, Cell, Results

MAX_RESULTS_BYTES = 500_000_000


def to_json(results: Results) -> bytes:
    present = {k: v for k, v in msgspec.to_builtins(results).items() if v is not None}
    return msgspec.json.format(msgspec.json.encode(present), indent=2) + b"\n"


def read_results(path: Path) -> Results:
    remedy = "Give a file that --json wrote."
    try:
        if path.stat().st_size > MAX_RESULTS_BYTES:
            raise UsageError(f"{path}: larger than {MAX_RESULTS_BYTES // 10**6} MB. Use --shard.")
        data = msgspec.json.decode(path.read_text(encoding="utf-8-sig"))
        if not isinstance(data, dict) or not isinstance(data.get("format"), int):
            raise UsageError(f"{path}: format: missing. {remedy}")
        if data["format"] > FORMAT:
            raise UsageError(
                f"{path}: format: {data['format']} needs a newer bugrepro. Upgrade it."
            )
        return msgspec.convert(data, Results)
    except (OSError, ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise UsageError(f"{path}: {getattr(error, 'strerror', error)}. {remedy}") from None


def to_junit(results: Results) -> bytes:
    suite = ElementTree.Element("testsuite", name="bugrepro")

    def add(
        case: str, name: str, code: Exit, message: str, body: str = "", seconds: float = 0
    ) -> None:
        names = {"classname": _xml(case), "name": _xml(name), "time": f"{seconds:.2f}"}
        element = ElementTree.SubElement(suite, "testcase", names)
        if code is not Exit.OK:
            kind = "failure" if code is Exit.SURPRISE else "error"
            ElementTree.SubElement(element, kind, message=_xml(message)).text = _xml(body)

    for cell in results.cells:
        name = f"{cell.place}/{cell.script}{'/candidate' if cell.candidate else ''}"
        message = f"expected {cell.expected}, saw {cell.verdict}: {cell.detail}"
        add(cell.case, name, cell.exit_code, message, explanation(cell), cell.seconds)
    for batch in results.batches or ():
        name = f"{batch.pin or batch.release}/{batch.script}/inputs"
        message = batch.no_answer or counts(batch)
        add(batch.case, name, batch.exit_code, message, explanation(batch), batch.seconds)
    for check in results.checks or ():
        add(check.case, check.name, check.exit_code, check.detail)
    if results.error:
        add("bugrepro", "complete", Exit.NO_ANSWER, results.error)
    suite.set("tests", str(len(suite)))
    suite.set("failures", str(len(suite.findall("*/failure"))))
    suite.set("errors", str(len(suite.findall("*/error"))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def explanation(found: Cell | Batch) -> str:
    document, text = Document(), io.StringIO()
    explain(document, found)
    document.show(text)
    return text.getvalue()


def _xml(text: str) -> str:
    return printable(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
