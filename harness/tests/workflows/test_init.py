import runpy
from pathlib import Path

import pytest

PLUGIN = "bugrepro.pytest_plugin"
WORKFLOW = Path(".github/workflows/bugrepro.yml")


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_it_adds_what_is_missing_and_then_nothing(repro):
    assert repro("init").code == 0
    assert runpy.run_path("conftest.py")["pytest_plugins"] == [PLUGIN]
    runs_code = WORKFLOW.read_text().partition("\n  gate:")[2]
    assert "step: gate" in runs_code and "permissions" not in runs_code and "token" not in runs_code
    for path in (WORKFLOW, Path("cases/README.md")):
        path.write_text("mine")
    before = files()
    assert repro("init").code == 0 and files() == before


@pytest.mark.parametrize(
    ("text", "plugins"),
    [
        ("import os", [PLUGIN]),
        ("\ufeffpytest_plugins = ('mine',)\r\n", ["mine", PLUGIN]),
        ("pytest_plugins = 'mine'\n", "mine"),
    ],
)
def test_a_conftest_keeps_all_that_it_has(repro, text, plugins):
    Path("conftest.py").write_bytes(text.encode())
    ran = repro("init")
    assert Path("conftest.py").read_bytes().startswith(text.encode())
    assert runpy.run_path("conftest.py")["pytest_plugins"] == plugins
    assert ("to pytest_plugins there" in ran.out) == (plugins == "mine")
