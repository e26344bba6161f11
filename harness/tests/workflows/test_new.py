import tomllib

import pytest

import toy
from bugrepro.cases.load import load_case

BLOCK = '# /// script\n# requires-python = "==3.11.*"\n# dependencies = ["toy"]\n# ///\n'
REPORT = """\
# double() fails

Python version: 3.11.4

```python
import toy
import os; os.path.isdir(os.path.dirname({mark!r})) and open({mark!r}, "w")
toy.double(3)
```

```
Traceback (most recent call last):
  File "bug.py", line 3, in <module>
    toy.double(3)
ValueError: cannot double 3
```

pip freeze:

```
toy==1.0
unrelated==2.0
```
"""


@pytest.mark.parametrize(("block", "flags"), [(BLOCK, []), ("", ["--requires=toy==1.0"])])
def test_a_script_becomes_a_case_that_run_accepts(repro, index, tmp_path, block, flags):
    index.publish("toy", "1.0", toy.BROKEN)
    (tmp_path / "bug.py").write_text(f'{block}"""Doubling fails."""\n{toy.SCRIPT}')
    assert repro("new", "made", "--script=bug.py", "--tag=toy", *flags).code == 0
    case = load_case(tmp_path / "made")
    assert (case.title, case.tags) == ("Doubling fails", ("toy",))
    assert case.symptoms[0].raises == "ValueError"
    index.publish("toy", "2.0", toy.WORKING)
    ran = repro("run", "made", "--fresh")
    assert (ran.code, ran.verdicts) == (0, ["reproduced"])
    assert "no lock" not in ran.err


@pytest.mark.parametrize("code", [toy.WORKING, toy.UNIMPORTABLE])
def test_a_script_that_shows_no_bug_is_refused(repro, index, tmp_path, code):
    index.publish("toy", "1.0", code)
    (tmp_path / "bug.py").write_text(BLOCK + toy.SCRIPT)
    ran = repro("new", "made", "--script=bug.py")
    assert (ran.code, "No case was written" in ran.err) == (125, True)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("flag", ["--script", "--report"])
def test_never_overwrites(repro, make_case, tmp_path, flag):
    (tmp_path / "bug.py").write_text(BLOCK + toy.SCRIPT)
    case = make_case()
    assert repro("new", case, flag, "bug.py").code == 2
    assert (case / "case.toml").read_text() == toy.CASE


def test_a_report_is_drafted_and_not_run(repro, index, tmp_path):
    index.publish("toy", "1.0", toy.BROKEN)
    (tmp_path / "issue.md").write_text(REPORT.format(mark=str(tmp_path / "ran")))
    ran = repro("new", "made", "--report=issue.md")
    assert (ran.code, index.requests, (tmp_path / "ran").exists()) == (0, [], False)
    text = (tmp_path / "made" / "case.toml").read_text()
    pin = tomllib.loads(text)["pins"]["reported"]
    assert (pin["python"], pin["requires"]) == ("3.11", ["toy==1.0"])
    assert "#   unrelated==2.0" in text
    assert "Left to fill in" in ran.out
    assert repro("run", "made").verdicts == ["reproduced"] and not (tmp_path / "ran").exists()


def test_a_report_that_says_nothing_gives_a_draft_that_cannot_pass(repro, tmp_path):
    (tmp_path / "issue.md").write_text("It does not work.\n")
    ran = repro("new", "made", "--report=issue.md")
    assert "the report has no code" in ran.out
    ran = repro("run", "made")
    assert (ran.code, "Add [[symptoms]]" in ran.err) == (2, True)
    assert "NotImplementedError" in (tmp_path / "made" / "repro.py").read_text()
