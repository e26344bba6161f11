import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import bugrepro
import tables
import toy
from bugrepro.cases.contents import without_folder
from bugrepro.cases.load import load_case
from bugrepro.execution.engine import Engine
from bugrepro.workflows.pins import pin_trial


@pytest.fixture
def script(cache, index):
    for version, code in {"0.9": toy.WORKING, "1.0": toy.BROKEN, "1.1": toy.WORKING}.items():
        index.publish("toy", version, code)
    Path("bug.py").write_text(toy.SCRIPT)
    return "bug.py"


@pytest.mark.slow
def test_type_checkers_know_the_keywords(tmp_path):
    from mypy import api as mypy

    right = [
        "bugrepro.bisect('a.py', bad='1.0', by='date', repo='clone', env={'A': 'b'}).cells",
        "bugrepro.run(examples=0, pin=['a', 'b'])",
        "bugrepro.verify('a', 'b', wheel='a.whl')",
    ]
    wrong = ["bugrepro.bisect('a.py', by='colour')", "bugrepro.run('a', patch='a.diff')"]
    program = "\n".join(["import bugrepro", *right, *wrong])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MYPYPATH", str(Path(bugrepro.__file__).parents[1]))
        patch.chdir(tmp_path)
        said = mypy.run(["--follow-imports=silent", f"--cache-dir={tmp_path}", "-c", program])[0]
    assert {line.split(":")[1] for line in said.splitlines() if ": error:" in line} == {"5", "6"}


def test_it_returns_what_the_command_writes_and_prints_nothing(script, repro, capfd):
    found = bugrepro.bisect(Path(script), package="toy", bad="1.0", json="a.json", markdown="a.md")
    assert capfd.readouterr() == ("", "")
    assert isinstance(found, bugrepro.Results)
    assert (found.exit_code, [each.after for each in found.boundaries]) == (0, ["1.0", "1.1"])
    assert found.to_dict() == json.loads(Path("a.json").read_text())
    assert all(hasattr(found, key) for key in found.to_dict())
    assert found.markdown() == Path("a.md").read_text()
    ran = repro("bisect", script, "--package=toy", "--bad=1.0", "--markdown=b.md", "--fresh")
    assert ran.results["boundaries"] == found.to_dict()["boundaries"]
    assert Path("b.md").read_text() == found.markdown()


def test_the_other_functions(script, make_case, wheel, capfd):
    case = make_case()
    assert [cell.verdict for cell in bugrepro.run(case, examples=0).cells] == ["reproduced"]
    assert [span.last for span in bugrepro.matrix(case, releases="<1.1").ranges] == ["0.9", "1.0"]
    assert bugrepro.shapes(case, examples=3, backend="local").trigger.rule
    assert bugrepro.verify(case, wheel=wheel(toy.BROKEN), env={"A": "b"}).exit_code == 1
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"pakage": "toy"}, "Did you mean 'package'"),
        ({"wheel": "a.whl"}, "takes no 'wheel'"),
        ({"bad": 1.10}, "--bad: 1.1 must be some text"),
        ({"python": 3.10}, "in quotes"),
        ({"pre": "no"}, "--pre"),
        ({"json": "-"}, "prints nothing"),
        ({"package": "toy", "history": "toy"}, "does not go with"),
        ({"index_url": "ftp://me:secret@localhost"}, "'ftp://localhost'"),
    ],
)
def test_a_wrong_call(script, flags, words):
    with pytest.raises(bugrepro.UsageError, match=words):
        bugrepro.bisect(script, **flags)


def test_calls_do_not_disturb_each_other(script):
    Path("hangs.py").write_text("import time, toy\ntime.sleep(99)")
    state = dict(os.environ), os.getcwd(), signal.getsignal(signal.SIGTERM)
    with pytest.raises(bugrepro.UsageError):
        bugrepro.run("absent.py")
    refused = bugrepro.bisect(script, package="toy", bad="1.1")
    assert (refused.exit_code, refused.boundaries) == (125, [])
    assert "does not reproduce" in refused.error
    with ThreadPoolExecutor() as threads:
        cut_short = threads.submit(
            bugrepro.bisect, "hangs.py", package="toy", bad="1.0", budget=0.5
        )
        both = [
            threads.submit(bugrepro.bisect, script, package="toy", bad="1.0", only=side)
            for side in ("introduced", "fixed")
        ]
    assert (cut_short.result().exit_code, cut_short.result().complete) == (125, False)
    assert [[b.after for b in each.result().boundaries] for each in both] == [["1.0"], ["1.1"]]
    assert state == (dict(os.environ), os.getcwd(), signal.getsignal(signal.SIGTERM))


def test_importing_the_package_loads_nothing():
    code = "import bugrepro, sys; print(*(name for name in sys.modules if 'bugrepro.' in name))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


def test_a_case_runs_from_memory(script, make_case):
    folder = make_case(script="import toy\ntoy.double(int(open('n.txt').read()))")
    (folder / "n.txt").write_text("7")
    case = without_folder(load_case(folder))
    folder.rename("moved")
    with tables.session_with(Engine.run_trial) as session:
        [result] = session.run_trials([pin_trial(session, case, case.pin())])
    assert "cannot double 7" in result.cell.detail
