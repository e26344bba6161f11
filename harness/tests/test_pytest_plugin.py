import re
import subprocess
import sys

import toy

PINS = """
[pins.gone]
python = "3.11"
requires = ["toy==2.0"]
expect = "reproduced"

[pins.absent]
python = "3.11"
requires = ["toy==9.0"]
expect = "passed"
"""


def pytest_run(*arguments):
    command = [sys.executable, "-m", "pytest", "-p", "bugrepro.pytest_plugin", "-v", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    return dict(re.findall(r"(?m)^cases/(\S+) (PASSED|FAILED|SKIPPED)", done.stdout)), done


def test_each_cell_is_a_test_and_only_the_expected_is_green(
    cache, index, make_case, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    (tmp_path / "pytest.ini").touch()
    index.publish("toy", "1.0", toy.BROKEN)
    index.publish("toy", "2.0", toy.WORKING)
    make_case(toy.CASE + PINS, name="cases/bug", fixed="import toy", test_own="1 / 0")
    make_case(script="1 / 0", name="cases/other")
    block = '# /// script\n# dependencies = ["toy==1.0"]\n# ///\n'
    (tmp_path / "cases" / "test_lone.py").write_text(block + toy.SCRIPT)

    results, done = pytest_run("cases")

    assert results == {
        "bug/case.toml::reported-repro": "PASSED",
        "bug/case.toml::reported-fixed": "PASSED",
        "bug/case.toml::gone-repro": "FAILED",
        "bug/case.toml::gone-fixed": "PASSED",
        "bug/case.toml::absent-repro": "FAILED",
        "other/case.toml::reported-repro": "FAILED",
        "test_lone.py::reported-test_lone": "PASSED",
    }
    for seen in ("passed", "untestable", "different"):
        assert f", saw {seen}" in done.stdout
    failed = {name: result for name, result in results.items() if result == "FAILED"}
    assert pytest_run("cases", "--lf")[0] == failed
    chosen, done = pytest_run("cases", "-k", "bug and reported and not fixed")
    assert (list(chosen), done.returncode) == (["bug/case.toml::reported-repro"], 0)


def test_a_pin_that_skips_the_bugs_statement_is_not_green(
    cache, index, make_case, tmp_path, monkeypatch
):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    (tmp_path / "pytest.ini").touch()
    index.publish("toy", "1.0", toy.BROKEN + "enabled = lambda: True")
    index.publish("toy", "2.0", toy.BROKEN + "enabled = lambda: False")
    later = '[pins.later]\npython = "3.11"\nrequires = ["toy==2.0"]\nexpect = "passed"'
    script = "import toy\nif toy.enabled():\n    toy.double(1)\n"
    make_case(toy.CASE + later, script, name="cases/bug")
    results, done = pytest_run("cases", "-k", "later")
    assert results == {"bug/case.toml::later-repro": "FAILED"} and "saw untestable" in done.stdout


def test_a_bad_or_lost_case_file_stops_the_collection(cache, make_case, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    (tmp_path / "pytest.ini").touch()
    make_case(toy.CASE.replace("expect", "expcet"), name="cases/typo")
    (make_case(name="cases/lost") / "case.toml").unlink()
    _, done = pytest_run("cases")
    assert done.returncode == 2
    assert "Did you mean 'expect'?" in done.stdout
    assert "lost/case.toml: cannot be read" in done.stdout
