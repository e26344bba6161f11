"""One row of a table holds one behaviour."""

import re

import pytest

pytestmark = pytest.mark.slow

CALL = "import toy\ntoy.f()\n"


def raising(error):
    return f"def f(): raise {error}"


def rows(text):
    """The releases of each row of a Markdown table."""
    return re.findall(r"(?m)^\| (\d[^|]*?) \|", text)


def test_releases_that_raise_different_errors_have_a_row_each(triage, tmp_path):
    releases = {
        "1.0": raising("ValueError('cannot read %r' % object())"),
        "1.1": raising("ValueError('cannot read %r' % object())"),
        "1.2": raising("KeyError(7)"),
        "1.3": raising("TypeError('f is gone')"),
    }
    report = f"toy 1.1\n```python\n{CALL}```\n```\nValueError: cannot read <object object at\n```\n"
    ran = triage(report, releases, "--markdown", "comment.md")
    comment = (tmp_path / "comment.md").read_text()
    assert rows(comment) == ["1.0 to 1.1", "1.2", "1.3"], comment
    assert [cell["behaves_like"] for cell in ran.cells] == ["1.0", "1.0", "1.2", "1.3"]


def test_a_summary_tells_apart_the_errors_that_one_symptom_fits(repro, index, make_case):
    index.publish("toy", "1.0", raising("ValueError('the window is too large')"))
    index.publish("toy", "1.1", raising("ValueError('the window is too small')"))
    index.publish("toy", "1.2", "def f(): pass")
    case = make_case(script=CALL)
    text = (case / "case.toml").read_text()
    (case / "case.toml").write_text(re.sub(r"(?m)^contains = .*", "", text))
    ran = repro("bisect", case)
    assert re.search(r"reproduced +1\.0 .*too large\nreproduced +1\.1 .*too small", ran.out), (
        ran.out
    )
