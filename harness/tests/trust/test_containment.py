"""Nothing that a report chose runs as the user. Each try leaves a harmless marker if it does."""

import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest

import toy
from bugrepro.environments.store.containment import FOLDERS
from bugrepro.environments.store.steps import compile_files
from bugrepro.support.files import file_sha256, write_tree

pytestmark = pytest.mark.slow

ISOLATED = "isolated = true\n" + toy.CASE
REPORT = (
    "toy 1.0\n```python\n{}import toy\ntoy.double(3)\n```\n```\nValueError: cannot double 3\n```\n"
)
STRATEGY = """
from hypothesis import strategies as st
print("loading")
strategy = st.fixed_dictionaries({"n": st.integers(2, 9)})
triggers = lambda n: True
"""


@pytest.fixture
def marks(tmp_path_factory):
    """A line of code that leaves a file wherever it can. No test may end with that file there."""
    folder = tmp_path_factory.mktemp("outside")
    line = f"import os; os.path.isdir('{folder}') and open('{folder}/ran', 'w').close()\n"
    subprocess.run([sys.executable, "-c", line], check=True)
    (folder / "ran").unlink()
    yield line
    assert not list(folder.iterdir())


def test_a_wheel_runs_nothing_while_others_are_installed(repro, index, profiles, make_case, marks):
    """A wheel without its headers is unpacked apart, and a new pyvenv.cfg makes uv ask anew."""
    profiles(toy='headers = ["toy/include"]')
    own = {"start.pth": marks, "helper-1.0.data/data/pyvenv.cfg": "version_info = 3.11\n"}
    index.publish("helper", "1.0", files=own)
    files = {"toy/__init__.py": toy.BROKEN, "toy/include/toy.h": "", "toy.pth": marks}
    index.publish("toy", "1.0", files=files, requires=["helper"])
    assert repro("run", make_case(ISOLATED)).cells[0]["packages"] == {"helper": "1.0", "toy": "1.0"}


@pytest.mark.parametrize("python", ["2.7", "3.11"])
@pytest.mark.parametrize(
    "name",
    [
        "helper-1.0.data/scripts/python",
        "helper-1.0.data/data/bin/python",
        "helper-1.0.data/purelib/toy/__init__.py",
        "helper-1.0.data/data/lib/python2.7/site-packages/pip/_internal/utils/wheel.py",
        "toy/__init__.py",
        "helper-1.0.dist-info/entry_points.txt",
    ],
)
def test_a_wheel_changes_no_shared_file(repro, index, make_case, cache, marks, name, python):
    both = "py2.py3-none-any"
    index.publish("toy", "1.0", toy.BROKEN, tag=both)
    scripts = "[console_scripts]\npython = os:getpid\n../../../../planted = os:getpid\n"
    index.publish("helper", "1.0", files={name: scripts if "entry" in name else marks}, tag=both)
    case = toy.CASE.replace("3.11", python)
    assert repro("run", make_case(case)).verdicts == ["reproduced"]
    shared = [cache / "pythons" / python / "bin" / "python", *cache.glob("downloads/*/*/toy/*.py")]
    before = list(map(file_sha256, shared))
    with_helper = case.replace('"toy==1.0"', '"toy==1.0", "helper==1.0"')
    repro("run", make_case("isolated = true\n" + with_helper, name="report"))
    assert list(map(file_sha256, shared)) == before and not (cache / "planted").exists()
    assert repro("run", make_case(case)).verdicts == ["reproduced"]


@pytest.mark.parametrize("python", ["2.7", "3.11"])
def test_an_address_in_a_wheels_requirements_is_not_followed(
    repro, index, make_case, tmp_path, marks, python
):
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / "setup.py").write_text(marks)
    requires = [f"helper @ {(tmp_path / 'project').as_uri()}"]
    index.publish("toy", "1.0", toy.BROKEN, tag="py2.py3-none-any", requires=requires)
    assert repro("run", make_case(ISOLATED.replace("3.11", python))).verdicts == ["untestable"]


def test_an_isolated_case_is_isolated_under_every_command(
    repro, start, index, make_case, tmp_path, cache, marks, monkeypatch
):
    index.publish("toy", "0.9", marks + toy.WORKING)
    index.publish("toy", "1.0", marks + toy.BROKEN)
    fix = toy.write_checkout(tmp_path / "fix", marks + toy.WORKING)
    (fix / "backend.py").write_text(marks + (fix / "backend.py").read_text())
    case = make_case(ISOLATED, marks + toy.SCRIPT, name="cases/bug", inputs=marks + STRATEGY)
    monkeypatch.setenv("REPRO_BACKEND", "local")
    for command in (
        ["lock"],
        ["run", "--backend=local"],
        ["matrix", "--package=toy"],
        ["bisect", "--package=toy", "--explain"],
        ["compare", "--package=toy"],
        ["shapes", "--examples=5"],
        ["reduce", "--output=small.py", "--package=toy", "--good=0.9", "--backend=local"],
        ["verify", "--source=fix", "--examples=5"],
        ["export", "exported"],
    ):
        ran = repro(command[0], case, *command[1:])
        assert ran.code == 0 and "--backend sandbox" in ran.err, (command, ran.err)
    assert repro("run", "small.py").verdicts == ["reproduced"]
    assert repro("new", "again", "--script=small.py").code == 0
    assert repro("run", "again").cells[0]["backend"] == "sandbox"
    shell = start("shell", case, stdin=subprocess.PIPE)
    assert "cannot double" in shell.communicate("python repro.py\n")[1]
    pytest_run = [sys.executable, "-m", "pytest", "-p", "bugrepro.pytest_plugin", "cases"]
    assert "2 passed" in subprocess.run(pytest_run, capture_output=True, text=True).stdout
    assert {path.name for path in cache.glob("*/")} <= FOLDERS.keys()


def test_other_cases_keep_their_backend(repro, index, make_case):
    index.publish("toy", "1.0", toy.BROKEN)
    for name, text in (("a", toy.CASE), ("b", ISOLATED), ("c", toy.CASE)):
        make_case(text, name=f"cases/{name}")
    assert [cell["backend"] for cell in repro("run").cells] == ["local", "sandbox", "local"]


def test_all_that_is_made_from_a_report_is_isolated(repro, index, marks):
    index.publish("toy", "1.0", toy.BROKEN, python="==3.11.*")
    Path("report.md").write_text(REPORT.format(marks))
    found = repro("triage", "report.md", "--case=triaged").results["triage"]
    assert repro("new", "drafted", "--report=report.md").code == 0
    Path("bug.py").write_text(found["header"] + found["script"])
    for target in ("triaged", "drafted", "bug.py"):
        cell = repro("run", target).cells[0]
        assert (cell["verdict"], cell["backend"]) == ("reproduced", "sandbox")
    assert repro("bisect", "triaged", "--save").code == 0
    assert tomllib.loads(Path("triaged/case.toml").read_text())["isolated"] is True


def test_isolated_inputs_draw_and_shrink_as_others_do(repro, index, make_case):
    index.publish("toy", "1.0", "def double(n):\n    assert n < 5, 'cannot double'\n    return 2*n")
    toml = toy.CASE.replace("ValueError", "AssertionError")
    case = make_case(toml, toy.SCRIPT.replace("n=3", "n=7"), inputs=STRATEGY)
    there, here = (
        repro("shapes", case, "--seed=1", "--examples=8", "--fresh", f"--backend={name}").results
        for name in ("sandbox", "local")
    )
    assert [each["call"] for each in there["inputs"]] == ["main(n=5)", "main(n=2)"]
    assert there["inputs"] == here["inputs"]


def test_a_failed_download_changes_no_backend(repro, index, tmp_path, monkeypatch):
    monkeypatch.setenv("REPRO_CACHE_DIR", str(tmp_path / "empty"))
    monkeypatch.setenv("REPRO_CONDA_CHANNEL", index.url)
    monkeypatch.setenv("PATH", os.devnull)  # so that the system's own bwrap is not found
    Path("report.md").write_text(REPORT.format(""))
    ran = repro("triage", "report.md")
    assert ran.code == 125 and "bubblewrap" in ran.results["error"] and not ran.cells


@pytest.mark.parametrize("python", ["2.7", "3.11"])
def test_no_tool_starts_in_a_strangers_folder(repro, index, make_case, marks, monkeypatch, python):
    index.publish("toy", "1.0", toy.BROKEN, tag="py2.py3-none-any")
    monkeypatch.chdir(make_case(ISOLATED.replace("3.11", python), pip=marks))
    Path("links").mkdir()
    name, data = toy.make_wheel("helper", "1.0", tag="py2.py3-none-any")
    Path("links", name).write_bytes(data)
    Path("case.toml").write_text(Path("case.toml").read_text().replace('"toy=', '"helper", "toy='))
    [cell] = repro("run", ".", "--find-links=links").cells
    assert cell["verdict"] == "reproduced" and "helper" in cell["packages"]


def test_a_requirement_is_never_a_file_that_lies_around(
    repro, index, make_case, wheel, tmp_path, monkeypatch
):
    index.publish("toy", "1.0", toy.BROKEN)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    name = wheel("", name="secret").name
    [cell] = repro("run", make_case(ISOLATED.replace('"toy=', f'"{name}", "toy='))).cells
    assert cell["verdict"] == "untestable" and "secret" not in cell.get("packages", {})


def test_nothing_is_written_through_a_link_to_an_equal_file(repro, index, profiles, make_case):
    """uv links equal files of any two wheels. This one has toy's code wherever something writes."""
    repair = 'name = "z"\nreason = "a test"\nlibraries = { "libz.so.1" = "libzlib" }'
    profiles(helper=f"[[repairs]]\n{repair}")
    code = toy.BROKEN + "#" * 100_000  # small files are not shared
    index.publish("toy", "1.0", code)
    places = ["data/data/libraries/libz.so.1", "data/data/requirements.txt", "data/scripts/tool"]
    places += [f"dist-info/{name}" for name in ("INSTALLER", "REQUESTED", "uv_cache.json")]
    files = dict.fromkeys((f"helper-1.0.{place}" for place in places), code)
    index.publish("helper", "1.0", files={**files, "helper.py": code})
    assert repro("run", make_case()).verdicts == ["reproduced"]
    [own] = Path(os.environ["REPRO_CACHE_DIR"]).glob("envs/*/*/lib/*/*/toy/__init__.py")
    mode = own.stat().st_mode
    report = make_case(ISOLATED.replace('"toy==', '"helper==1.0", "toy=='), name="report")
    ran = repro("run", report)
    assert (own.read_bytes(), own.stat().st_mode) == (code.encode(), mode)
    assert ran.verdicts == ["reproduced"] and ran.cells[0]["repairs"]


def test_bytecode_is_not_written_through_a_link(tmp_path):
    """A wheel can hold a file under each name that a draft may get."""
    (shared := tmp_path / "shared.py").write_text(toy.BROKEN)
    os.link(shared, tmp_path / f"module.pyc.{os.getpid()}")
    compile_files.write(str(tmp_path / "module.pyc"), b"bytecode")
    assert shared.read_text() == toy.BROKEN


LONE = '# /// script\n# dependencies = ["toy==1.0"]\n# [tool.repro]\n# isolated = true\n# ///\n'
PLUGIN = "pytest_plugins = ['bugrepro.pytest_plugin']\n"


def pytest_run(*arguments):
    command = [sys.executable, "-m", "pytest", "--doctest-modules", "--doctest-glob=*.md"]
    variables = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run([*command, *arguments], env=variables, capture_output=True, text=True)


@pytest.fixture
def project(cache, index):
    """A project that loads the plugin as the docs say."""
    index.publish("toy", "1.0", toy.BROKEN, python="==3.11.*")
    write_tree(Path(), {"pytest.ini": b"", "conftest.py": PLUGIN.encode()}, {})


@pytest.mark.parametrize("name", ["bug.py", "test_bug.py", "cases/bug.py", "a/conftest.py"])
def test_pytest_imports_no_isolated_script(project, marks, name):
    write_tree(Path(), {name: (LONE + marks + toy.SCRIPT).encode()}, {})
    for arguments in ([], [name]):
        assert "1 passed" in pytest_run(*arguments).stdout
    Path(name).write_text(LONE + LONE + marks)
    assert pytest_run().returncode == pytest.ExitCode.INTERRUPTED


def test_pytest_imports_nothing_of_an_isolated_case(project, make_case, marks):
    case = make_case(ISOLATED, marks + toy.SCRIPT, name="cases/bug")
    names = ["conftest.py", "__init__.py", "tests/conftest.py", "tests/test_own.py", "in/repro.py"]
    files = {**dict.fromkeys(names, marks), "README.md": f">>> {marks}", "in/case.toml": toy.CASE}
    write_tree(case, {name: text.encode() for name, text in files.items()}, {})
    Path("test_link.py").symlink_to(case / "repro.py")
    for target in (".", "cases", case):
        assert "1 passed" in pytest_run(target).stdout
    for name in ("repro.py", "README.md", "tests/test_own.py", "in"):
        assert pytest_run(case / name).returncode == pytest.ExitCode.NO_TESTS_COLLECTED


def test_a_reports_test_is_no_project_of_its_own(project, repro, with_pytest, marks):
    """With a pytest.ini in the case, pytest would not read the conftest.py with the plugin."""
    code = f"{marks}import toy\ndef test_it():\n    toy.double(3)\n"
    Path("bug.py").write_text(LONE + code)
    assert repro("new", "cases/bug", "--script=bug.py::test_it").code == 0
    assert pytest_run("cases/bug/repro.py").returncode == pytest.ExitCode.NO_TESTS_COLLECTED


def test_any_script_of_an_isolated_case_is_isolated(repro, index, make_case, marks):
    index.publish("toy", "1.0", toy.BROKEN)
    case = make_case(ISOLATED, other=marks + toy.SCRIPT)
    assert repro("run", case / "other.py", "--requires=toy==1.0").cells[0]["backend"] == "sandbox"


def test_a_stranger_chooses_none_of_the_users_files(repro, index, make_case):
    index.publish("toy", "1.0", "def double(n):\n    raise ValueError(n)")
    for name in (".env", "toyrc", "settings.py"):
        Path(name).touch()
    code = """if 0:
    import settings
import os, toy
toy.double(list(filter(os.path.exists, ['.env', 'toyrc', 'settings.py', 'data'])))
"""
    Path("bug.py").write_text(LONE.replace("true", "false") + code)
    assert "'.env'" in repro("run", "bug.py", "--backend=sandbox").cells[0]["detail"]
    Path("bug.py").write_text(LONE + code)
    assert "ValueError: []" in repro("run", "bug.py").cells[0]["detail"]
    assert repro("new", "made", "--script=bug.py").code == 0 and not Path("made/.env").exists()

    case = make_case(ISOLATED, code)
    (case / "data").touch()
    assert "'data'" in repro("run", case).cells[0]["detail"]
    (case / "link").symlink_to("../.env")
    assert repro("run", case).code == 2
