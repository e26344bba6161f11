"""A name that is not UTF-8 is refused by name, unless nothing needs that file."""

import pytest

import toy

ODD = "caf\udce9"
SHOWN = "caf\\xe9"


@pytest.mark.parametrize(
    ("file", "words"),
    [
        (f"{ODD}.py", ["run", f"{ODD}.py"]),
        (f"{ODD}.py", ["new", "case", f"--script={ODD}.py"]),
        (f"{ODD}.md", ["triage", f"{ODD}.md"]),
        (f"{ODD}.json", ["report", f"{ODD}.json"]),
        ("other", ["run", "bug", f"--markdown={ODD}.md"]),
        ("other", ["export", "bug", ODD]),
        (f"bug/{ODD}.py", ["lock", "bug"]),
        (f"bug/locks/{ODD}.txt", ["run", "bug"]),
        (f"bug/data/{ODD}", ["run", "bug"]),
        (f"{ODD}/repro.py", ["run", "."]),
        (f"{ODD}.csv", ["run", "lists.py", "--requires=toy==1.0"]),
        (f"links/{ODD}-1.0.tar.gz", ["run", "bug", "--find-links=links"]),
    ],
    ids=ascii,
)
def test_it_is_refused(repro, index, make_case, script, tmp_path, file, words):
    index.publish("toy", "1.0", toy.BROKEN)
    make_case()
    script("import glob\nglob.glob('*.csv')", "lists.py")
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).touch()
    ran = repro(*words)
    assert (ran.code, SHOWN in ran.err) == (2, True), ran.err


def test_a_working_folder_is_refused(repro, tmp_path, monkeypatch):
    (folder := tmp_path / ODD).mkdir()
    (folder / "bug.py").touch()
    monkeypatch.chdir(folder)
    ran = repro("run", "bug.py")
    assert (ran.code, SHOWN in ran.err) == (2, True)


def test_a_file_that_is_not_copied_does_no_harm(repro, index, script, tmp_path):
    index.publish("toy", "1.0", toy.BROKEN)
    (data := tmp_path / "data").mkdir()
    for path in (tmp_path / f"{ODD}.py", data / ODD, data / f"{ODD}.whl"):
        path.touch()
    bug = script(f"where = {str(data)!r}\n{toy.SCRIPT}")
    ran = repro("run", bug, "--requires=toy==1.0", f"--find-links={data}")
    assert ran.verdicts == ["reproduced"]
