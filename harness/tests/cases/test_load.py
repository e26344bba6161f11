from dataclasses import replace

import pytest

import toy
from bugrepro.cases.load import load_case
from bugrepro.support.errors import UsageError
from bugrepro.symptoms.verdict import Verdict

BLOCK = """\
# /// script
# requires-python = ">=3.9"
# dependencies = ["toy==1.0"]
#
# [tool.repro]
# date = 2023-09-01
# [[tool.repro.symptoms]]
# raises = "ValueError"
# ///
"""
CONTAINS = 'contains = "cannot double"'


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("contains", "contians", "symptoms[1].contians: unknown key. Did you mean 'contains'?"),
        ("title", "Title", "Title: unknown key. Did you mean 'title'?"),
        (CONTAINS, 'match = "numel(("', "symptoms[1].match: bad regex"),
        (CONTAINS, 'contains = ""', "symptoms[1].contains: '' must be some text"),
        (CONTAINS, "hangs = 5", "symptoms[1]: needs exactly one of"),
        ('raises = "ValueError"', 'signal = "segv"', "contains: does not go with 'signal'"),
        ('"ValueError"', '"errors.Bad"', 'must be a bare name, like "Bad"'),
        ("format = 1", "format = 2\nnovelty = 1", "format: 2 is newer"),
        ("format = 1", "", "format: missing. Add format = 1."),
        ("format = 1", "format = 1\nrepeat = 0", "repeat: 0 must be a whole number"),
        ("format = 1", "format = 1\nneeds = 2", "needs: must be a table"),
        ("[[symptoms]]", "timeout = 5\n[[symptoms]]\nhangs = 9\n[[symptoms]]", "timeout: ends the"),
        ('"double fails"', "“double fails”", "not valid TOML"),
        ("pins.reported", "pins.first", "pins.reported: missing"),
        ('"3.11"', "3.10", "pins.reported.python: put the version in quotes"),
        ("toy==1.0", "toy=1.0", "pins.reported.requires: 'toy=1.0' is not a requirement"),
        ('"reproduced"', '"reproduces"', "Did you mean 'reproduced'?"),
        ('"reproduced"', '"untestable"', "pins.reported.expect: 'untestable' is not allowed"),
        ("expect", 'date = "01/02/2024"\nexpect', "date: '01/02/2024' is not a date"),
        ("expect", 'symptom = "late"\nexpect', "no symptom is named 'late'"),
        ("expect", "inputs = { m = 1 }\nexpect", "main() in repro.py has no 'm'"),
        ("[pins.r", '[pins.v1.8]\nexpect = "passed"\n[pins.r', 'needs quotes: [pins."v1.8"]'),
        ("[pins.r", '[pins."../x"]\nexpect = "passed"\n[pins.r', "may hold only letters"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_its_mend(make_case, old, new, complaint):
    case = make_case(toy.CASE.replace(old, new))
    with pytest.raises(UsageError) as refusal:
        load_case(case)
    assert str(refusal.value).startswith(str(case / "case.toml"))
    assert complaint in str(refusal.value)


def test_a_missing_script_is_named(make_case):
    (make_case() / "repro.py").unlink()
    with pytest.raises(UsageError, match="repro.py: missing"):
        load_case(make_case(name="other").with_name("bug"))


def test_windows_files_and_letter_case_read_the_same(make_case, tmp_path):
    (script := tmp_path / "lone.py").write_text(BLOCK + toy.SCRIPT)
    for path, file in ((make_case(), tmp_path / "bug" / "case.toml"), (script, script)):
        plain = load_case(path)
        text = file.read_text().replace("toy==", "Toy == ").replace("reproduced", "Reproduced")
        file.write_text(text.replace("\n", " \n"), encoding="utf-8-sig", newline="\r\n")
        assert replace(load_case(path), files=plain.files) == plain
        file.write_text(text, encoding="utf-16")
        with pytest.raises(UsageError, match="Save it as UTF-8"):
            load_case(path)


def test_a_scripts_block_is_its_reported_pin(tmp_path):
    (script := tmp_path / "lone.py").write_text(BLOCK + toy.SCRIPT)
    case = load_case(script)
    spec = case.pin().spec
    assert (spec.requires, spec.python_range, str(spec.date)) == (
        ("toy==1.0",),
        ">=3.9",
        "2023-09-01",
    )
    assert (case.pin().expect, case.symptoms[0].raises) == (Verdict.REPRODUCED, "ValueError")


@pytest.mark.parametrize(
    "block", [BLOCK.removesuffix("# ///\n"), BLOCK * 2, BLOCK.replace("#\n", "\n")]
)
def test_a_damaged_block_is_not_taken_for_none(tmp_path, block):
    (script := tmp_path / "lone.py").write_text(block + toy.SCRIPT)
    with pytest.raises(UsageError, match="needs one block"):
        load_case(script)


@pytest.mark.parametrize(
    ("text", "cause"), [("```toml\nformat = 1\n```", "fence"), ("format =\xa01", "no-break")]
)
def test_what_a_copy_from_a_page_brings_along_is_named(tmp_path, text, cause):
    (tmp_path / "case.toml").write_text(text, encoding="utf-8")
    with pytest.raises(UsageError, match=cause):
        load_case(tmp_path)
