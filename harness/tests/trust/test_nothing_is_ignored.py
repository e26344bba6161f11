"""What a user gives is honoured, or refused by name."""

import os
from pathlib import Path

import pytest

import toy
from bugrepro.cases.load import load_case
from toy import BROKEN, WORKING

pytestmark = pytest.mark.slow

BLOCK = '# /// script\n# dependencies = ["toy"]\n# [tool.uv]\n# {}\n# ///\n'
AS_UNDER_PYTHON = """
import os, pickle, signal, sys
class Own(object):
    pass
assert __name__ == "__main__" and sys.modules[__name__].Own is Own
assert type(pickle.loads(pickle.dumps(Own()))) is Own
assert sys.argv == ["repro.py"] and sys.path[0] == os.getcwd() == os.path.dirname(__file__)
assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
assert not [name for name in sys.modules if name.startswith("_repro")]
import base64
assert base64.beside
assert os.listdir("empty") == [] and os.system("./tool.sh") == 0 and open(".hidden").read() == "x"
"""


@pytest.mark.parametrize("python", ["2.7", "3.6", "3.14"])
def test_a_script_sees_its_folder_as_under_plain_python(repro, make_case, python):
    toml = toy.CASE.replace("3.11", python).replace('"toy==1.0"', "")
    case = make_case(toml.replace('"reproduced"', '"passed"'), AS_UNDER_PYTHON, base64="beside = 1")
    (case / "empty").mkdir()
    (case / ".hidden").write_text("x")
    (case / "tool.sh").write_text("#!/bin/sh\n")
    (case / "tool.sh").chmod(0o755)
    ran = repro("run", case)
    assert ran.code == 0, ran.out


def test_a_lone_script_gets_what_it_uses_beside_it(repro, index):
    index.publish("toy", "1.0", BROKEN)
    os.mkdir("data")
    for name in ("data/part_1.txt", "secret.txt"):
        Path(name).write_text("3")
    Path("helper.py").write_text("n = int(open('data/part_%d.txt' % 1).read())")
    Path("bug.py").write_text(
        "import os, helper, toy\nassert len(os.listdir(os.curdir)) <= 4\ntoy.double(helper.n)"
    )
    assert repro("run", "bug.py", "--requires=toy").cells[0]["detail"].endswith("double 3")


def test_a_stored_result_follows_a_file_that_is_named_by_its_full_path(repro, index, make_case):
    index.publish("toy", "1.0", BROKEN)
    (switch := Path("switch.txt").absolute()).write_text("on")
    case = make_case(script=f"import toy\nif open({str(switch)!r}).read():\n    toy.double(1)")
    assert repro("matrix", case).verdicts == ["reproduced"]
    switch.write_text("")
    assert repro("matrix", case).verdicts == ["untestable"]


def test_a_script_that_uses_up_its_file_descriptors_is_still_heard(repro, index, make_case):
    index.publish("toy", "1.0")
    script = """
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        kept = []
        while True:
            kept.append(open(__file__))
    """
    symptom = 'raises = "OSError"\ncontains = "Too many open files"'
    assert repro("run", make_case(toy.CASE.replace(toy.SYMPTOM, symptom), script)).code == 0


def test_a_line_is_found_in_a_script_with_newer_syntax(repro, make_case):
    toml = toy.CASE.replace("3.11", "3.14").replace('"toy==1.0"', "")
    toml = toml.replace(toy.SYMPTOM, 'raises = "AssertionError"\nline = "assert 0"')
    assert repro("run", make_case(toml, "type N = int\nassert 0\n")).verdicts == ["reproduced"]


def test_tool_uv_is_honoured_or_refused(repro, index):
    index.publish("toy", "1.0", BROKEN, date="2023-08-01")
    index.publish("toy", "2.0", WORKING, date="2023-09-01")
    Path("bug.py").write_text(BLOCK.format('exclude-newer = "2023-08-15T00:00:00Z"') + toy.SCRIPT)
    assert repro("run", "bug.py").cells[0]["packages"] == {"toy": "1.0"}
    Path("bug.py").write_text(BLOCK.format('sources = { toy = { path = "." } }') + toy.SCRIPT)
    ran = repro("run", "bug.py")
    assert ran.code == 2 and "tool.uv.sources" in ran.err


@pytest.mark.parametrize("name", ["Fixed.py", "fixed.py.txt", "INPUTS.py"])
def test_a_misnamed_file_is_refused(repro, make_case, name):
    (make_case() / name).touch()
    ran = repro("run", "bug")
    assert ran.code == 2 and f"{name}: is read only under the name" in ran.err


def test_a_script_that_nothing_names_gets_a_note(make_case):
    folder = make_case(script="import helper", helper="", fixd="", workaround="")
    named = [Path(note.split()[0]).name for note in load_case(folder).notes]
    assert named == ["fixd.py", "workaround.py"]


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["run", "--python=3.9"], 2, "do not apply"),
        (["run", "--examples=5"], 0, "--examples and --seed have no effect"),
        (["run", "--base-image=mine"], 0, "--base-image has no effect"),
        (["matrix", "--requires=toy==0.9"], 0, "does not hold toy"),
        (["bisect", "--by=date", "--only=fixed"], 2, "--only does not go with"),
    ],
)
def test_a_flag_without_effect_is_named(repro, index, make_case, words, code, message):
    index.publish("toy", "1.0", BROKEN)
    ran = repro(*words, make_case())
    assert ran.code == code and message in ran.err


def test_a_script_past_the_size_limit_is_refused(repro, make_case):
    ran = repro("run", make_case(script="#" * 6_000_000))
    assert ran.code == 2 and "larger than 5 MB" in ran.err


def test_a_summary_that_cannot_be_written_is_not_a_surprise(start, index, make_case):
    index.publish("toy", "1.0", BROKEN)
    with open("/dev/full", "w") as full:
        child = start("run", make_case(), stdout=full)
        _, err = child.communicate()
    assert child.returncode == 125 and "Traceback" not in err


def test_a_failed_new_leaves_nothing(repro, index):
    index.publish("toy", "1.0", BROKEN)
    Path("bug.py").write_text("import toy\ntoy.double(size)")
    assert repro("new", "made/here", "--script=bug.py", "--requires=toy").code == 125
    assert not Path("made").exists()


def test_odd_but_valid_input_is_honoured_or_named(repro, index, tmp_path):
    index.publish("toy", "1.0", "read = lambda: open('toy.ini')")
    (tmp_path / "toy.ini").touch()
    (tmp_path / "bug.py").write_text(script := f"import toy\nassert toy.read() == {'ACGT' * 75!r}")
    ran = repro("run", "bug.py", "--requires=toy[gpuu]==1.0")
    assert ran.cells[0]["detail"].startswith("AssertionError") and "toy[gpuu]" in ran.err
    assert repro("run", "bug.py", "--env", "A=\udcff").code == 2
    assert repro("run", "bug.py", "--json=bug.py").code == 2
    assert (tmp_path / "bug.py").read_text() == script
