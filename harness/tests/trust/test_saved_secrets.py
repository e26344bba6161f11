"""A secret from --env reaches the script, and no file that a user would commit or share."""

from pathlib import Path

import pytest

from toy import BROKEN, WORKING

NEEDS_IT = "import os, toy\n\nn = len(os.environ['{}'])\ntoy.double(n)\n"
VALUE = "hf_0123456789abcdefgh"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["HF_TOKEN", "DATABASE"])
def test_no_file_holds_it(repro, index, script, monkeypatch, name):
    monkeypatch.setenv("DATABASE", VALUE)
    index.publish("toy", "1.0", BROKEN)
    index.publish("toy", "1.1", WORKING)
    bug, flags = script(NEEDS_IT.format(name)), (f"--env={name}={VALUE}", "--env=MODE=old")
    made = repro("new", "case", "--script", bug, "--requires=toy==1.0", *flags)
    assert made.code == 0 and f"{name} looks like a secret" in made.out
    for _ in range(2):
        assert repro("bisect", "case", "--save", *flags).code == 0
    assert repro("export", "case", "shared", *flags).code == 0
    assert repro("reduce", "case", "--output=small.py", *flags).code == 0
    saved = {str(path): path.read_text() for path in Path().rglob("*") if path.is_file()}
    assert [path for path, text in saved.items() if VALUE in text] == []
    assert all("MODE" in saved[path] for path in ("case/case.toml", "shared/run.sh", "small.py"))
    assert saved["case/case.toml"].count("[[histories]]") == 1


def test_nor_does_a_symptom_whose_error_quotes_it(repro, index, script):
    index.publish("toy", "1.0", "def log_in(token):\n    raise OSError('%s is refused' % token)")
    bug = script("import os, toy\n\ntoy.log_in(os.environ['TOKEN'])\n")
    made = repro("new", "case", "--script", bug, "--requires=toy==1.0", "--env=TOKEN=" + "q" * 20)
    assert made.code == 0 and "is refused" in Path("case/case.toml").read_text()
    assert not any("qqq" in path.read_text() for path in Path("case").glob("*.*"))
