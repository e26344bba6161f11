import io
import re
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bugrepro.cli.printing import show
from bugrepro.results.formats import read_results, to_json, to_junit
from bugrepro.results.model import Cell, Results
from bugrepro.results.text.cells import explain, table_of
from bugrepro.results.text.document import Document
from bugrepro.symptoms.verdict import Verdict

PIECES = ["<b>", "]]>", "&lt;", "|", "\\", "`", "```", "\n", "\r", "\0", "\x1b[2J", "\x1b]0;x\a"]
PIECES += ["\x9b", "\uffff", "*a*", "_a_", "![a](b)", "# ", "- ", "1. ", "    ", "~~", "é", "a"]
HOSTILE = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


def cell(text):
    texts = dict.fromkeys(("case", "detail", "output", "traceback"), text)
    found = Cell(script="repro.py", verdict=Verdict.DIFFERENT, expected=Verdict.PASSED, **texts)
    return found.at(pin=text)


def document_of(text):
    explain(document := Document(), cell(text))
    table_of(document, [cell(text)])
    document.say(text)
    document.items([text])
    return document


@given(text=HOSTILE)
def test_json_gives_back_any_text(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "hostile.json"
    path.write_bytes(to_json(results := Results(command="run", cells=[cell(text)])))
    assert read_results(path) == results


@given(HOSTILE)
def test_junit_stays_well_formed(text):
    root = ElementTree.fromstring(to_junit(Results(cells=[cell(text)], error="stopped" + text)))
    assert [each.tag for each in root.iterfind("*/testcase/*")] == ["failure", "error"]


@given(HOSTILE)
def test_text_cannot_drive_a_terminal(text):
    show(document_of(text), shown := io.StringIO())
    assert not re.search("[\0\a\r\x1b\x9b]", shown.getvalue())


@given(HOSTILE)
def test_text_never_becomes_markup(text):
    parser = MarkdownIt().enable(["table", "strikethrough"])
    html = parser.render(document_of(text).markdown())
    ours = {"h3", "p", "ul", "li", "pre", "code", "table", "thead", "tbody", "tr", "th", "td"}
    assert set(re.findall(r"<(\w+)", html)) <= ours
    assert html.count("<code") == html.count("<pre") and "<td>different</td>" in html
