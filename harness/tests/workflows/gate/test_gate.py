"""`repro run` on the user's own code."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import toy
from bugrepro.support.files import write_tree

FIXED_PIN = '[pins.fixed]\npython = "3.11"\nrequires = ["toy==1.1"]\nexpect = "passed"\n'
HISTORY = '[[histories]]\npackage = "toy"\npython = "3.11"\naffected = ["<1.1"]\n'
NO_HALF = "def half(n):\n    raise ValueError('cannot halve')\n"
HALF = "def half(n):\n    return n // 2\n"
OPEN = toy.CASE.replace("cannot double", "cannot halve")
AS_RELEASED = toy.WORKING + NO_HALF


@pytest.fixture
def cases(index, make_case):
    """One bug that 1.1 has fixed, one that is open, and one of another package."""
    index.publish("toy", "1.0", toy.BROKEN + NO_HALF)
    index.publish("toy", "1.1", AS_RELEASED)
    make_case(toy.CASE + FIXED_PIN, name="cases/double")
    make_case(OPEN, "import toy\nassert toy.half(4) == 2\n", name="cases/half")
    make_case(toy.CASE.replace("toy==", "other=="), name="cases/other")


@pytest.fixture
def tree(tmp_path):
    """It cannot be built, so whatever runs here has run with no build."""
    (toy.write_checkout(tmp_path / "tree", AS_RELEASED) / "BROKEN").touch()
    return tmp_path / "tree"


@pytest.fixture
def gate(repro):
    def run(*arguments):
        ran = repro("run", *arguments)
        ran.rows = {row["case"]: row for row in (ran.results or {}).get("gate", [])}
        ran.states = {name: row["state"] for name, row in ran.rows.items()}
        return ran

    return run


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_each_state_and_its_exit_code(gate, cases, tree):
    for code, exit_code, states in [
        (AS_RELEASED, 0, ["still-fixed", "still-open"]),
        (toy.BROKEN + HALF, 1, ["came-back", "now-fixed"]),
        (toy.OTHER_FAILURE + NO_HALF, 125, ["not-judged", "still-open"]),
        (toy.UNIMPORTABLE, 125, ["not-judged", "not-judged"]),
    ]:
        before = snapshot(toy.write_checkout(tree, code))
        ran = gate("cases", "--source", tree, "--junit=gate.xml")
        assert (ran.code, list(ran.states.values())) == (exit_code, states)
        assert list(ran.results["left_out"]) == ["other"] and snapshot(tree) == before
        assert Path("gate.xml").read_text().count("<failure") == (exit_code == 1)
    assert "libtoy.so is missing" in ran.rows["double"]["detail"]


def test_a_wheel_runs_even_with_the_number_of_a_release(gate, cases, wheel):
    ran = gate("cases", "--wheel", wheel(toy.BROKEN + NO_HALF, version="1.1"))
    assert (ran.code, ran.states["double"]) == (1, "came-back")
    assert "came back: 1, still open: 1, left out: 1" in ran.out


def test_nothing_about_the_package_is_no_answer(gate, cases, wheel):
    ran = gate("cases", "--wheel", wheel("", name="stranger"))
    assert ran.code == 125 and "no case applies to stranger" in ran.err


def test_flags_are_obeyed_or_refused(gate, cases, tree):
    assert gate("cases/double", "--source", tree, "--repeat=2").cells[0]["runs"] == 2
    assert gate("cases/double", "--source", tree, "--pin=reported").cells[0]["pin"] == "reported"
    for flags in (["--save"], ["--source", tree, "--vary=A=1,2"], ["--source", tree, "--seed=1"]):
        assert gate("cases", *flags).code == 2


@pytest.mark.slow
@pytest.mark.parametrize("is_lone", [False, True])
def test_a_saved_fix_is_guarded(gate, cases, tree, is_lone):
    target = path = Path("cases/half")
    if is_lone:
        block = '# /// script\n# dependencies = ["toy==1.0"]  # mine\n# ///\n'
        (target := Path("half.py")).write_text(block + (path / "repro.py").read_text())
    ran = gate(target, "--source", toy.write_checkout(tree, toy.WORKING + HALF), "--save")
    assert (ran.code, ran.states) == (0, {"half": "now-fixed"})
    assert gate(target, "--source", tree).states == {"half": "still-fixed"}
    ran = gate(target, "--source", toy.write_checkout(tree, AS_RELEASED))
    assert (ran.code, ran.states) == (1, {"half": "came-back"})
    assert not is_lone or "# mine" in target.read_text()


@pytest.mark.slow
def test_a_history_guards_where_no_pin_has_the_fix(gate, cases, make_case, tree):
    case = make_case(toy.CASE + HISTORY)
    assert gate(case, "--source", tree).states == {"bug": "still-fixed"}
    assert gate(case, "--source", toy.write_checkout(tree, toy.BROKEN)).code == 1


@pytest.mark.slow
def test_a_bug_that_came_back_names_its_commit(gate, cases, tree, tmp_path):
    history = [toy.BROKEN, *[toy.WORKING] * 4, *[toy.BROKEN] * 3]
    commits = [
        toy.commit(toy.write_checkout(tree, f"{code}# {n}\n"), f"Step {n}")
        for n, code in enumerate(history)
    ]
    os.utime(tree / "VERSION", (0, 0))  # git would note that in its index
    before = snapshot(tree)
    ran = gate("cases/double", "--source", tree)
    assert ran.rows["double"]["commit"] == commits[5] and "Step 5" in ran.out
    assert snapshot(tree) == before and len(ran.cells) == 1
    assert gate("cases/double", "--repo", tree, "--commit", commits[4]).code == 0

    toy.git(tmp_path, "clone", "--quiet", "--depth=2", tree.as_uri(), "shallow")
    ran = gate("cases/double", "--source", "shallow")
    assert ran.code == 1 and "--unshallow" in ran.rows["double"]["blame"]

    toy.git(tree, "worktree", "add", "--quiet", "--detach", tmp_path / "work", commits[4])
    ran = gate("cases/double", "--source", toy.write_checkout(tmp_path / "work", toy.BROKEN))
    assert "uncommitted changes" in ran.rows["double"]["blame"]


@pytest.mark.slow
def test_no_commit_from_before_the_fix_is_blamed(gate, cases, tree):
    def commit(code, message):
        return toy.commit(toy.write_checkout(tree, code), message)

    commit(toy.WORKING, "Start")
    commit(toy.BROKEN, "Break it")
    toy.git(tree, "tag", "v1.0")
    toy.git(tree, "checkout", "--quiet", "-b", "side")
    (tree / "README").touch()
    commit(toy.BROKEN, "Tell of it")
    assert "lack the fix" in gate("cases/double", "--source", tree).rows["double"]["blame"]
    toy.git(tree, "checkout", "--quiet", "main")
    commit(toy.WORKING, "Mend it")
    toy.git(tree, "merge", "--quiet", "--no-commit", "side")
    merge = commit(toy.BROKEN, "Lose the fix in a merge")
    assert gate("cases/double", "--source", tree).rows["double"]["commit"] == merge


@pytest.mark.slow
@pytest.mark.parametrize(("fix", "state"), [("dep<2", "came-back"), ("dep", "still-fixed")])
def test_it_runs_where_the_bug_can_show(gate, index, make_case, tree, fix, state):
    """The fixed pin has dep 1. Only if 1.1 asks for that has the checkout lost something."""
    code = "import dep\ndef double(n):\n    if dep.NEW: raise ValueError('cannot double')\n"
    code += "    return 2 * n\n"
    index.publish("dep", "1", "NEW = False")
    index.publish("dep", "2", "NEW = True")
    index.publish("toy", "1.0", code, requires=["dep"])
    index.publish("toy", "1.1", code, requires=[fix])
    case = make_case(toy.CASE + FIXED_PIN.replace('"toy==1.1"', '"toy==1.1", "dep==1"'))
    toy.write_checkout(tree, code)
    (tree / "pyproject.toml").write_text('[project]\nname = "toy"\ndependencies = ["dep"]\n')
    assert gate(case, "--source", tree).states == {"bug": state}


@pytest.mark.slow
def test_a_bug_that_shows_now_and_then_gets_more_runs(gate, index, make_case, tree, tmp_path):
    code = f"""
        def double(n):
            with open({str(tmp_path / "runs")!r}, "a") as file:
                file.write("x")
                if file.tell() % 3 == 0:
                    raise ValueError("cannot double")
            return 2 * n
    """
    index.publish("toy", "1.0", code)
    index.publish("toy", "1.1", toy.WORKING)
    toy.write_checkout(tree, textwrap.dedent(code))
    assert gate(make_case(toy.CASE + FIXED_PIN), "--source", tree).states == {"bug": "came-back"}


@pytest.mark.slow
def test_a_pass_that_swallows_a_new_error_is_not_judged(gate, cases, make_case, tree):
    script = "import toy\ntry:\n    assert toy.double(3) == 6\nexcept KeyError:\n    pass\n"
    case = make_case(toy.CASE + FIXED_PIN, script)
    assert gate(case, "--source", toy.write_checkout(tree, toy.OTHER_FAILURE)).code == 125


@pytest.mark.slow
def test_many_cases_run_in_forks_that_import_the_package_themselves(gate, index, make_case, tree):
    warns = "import warnings\nwarnings.warn('old toy')\n"
    index.publish("toy", "1.0", warns + toy.BROKEN)
    index.publish("toy", "1.1", toy.WORKING)
    for n in range(3):
        make_case(toy.CASE + FIXED_PIN, name=f"cases/double-{n}")
    on_import = toy.CASE.replace(toy.SYMPTOM, 'warns = "UserWarning"\ncontains = "old toy"')
    make_case(on_import + FIXED_PIN, "import toy\ntoy.double\n", name="cases/warning")
    ran = gate("cases", "--source", toy.write_checkout(tree, warns + toy.WORKING))
    assert [cell["forked"] for cell in ran.cells] == [True, True, True, False]
    assert list(ran.states.values()) == [*["still-fixed"] * 3, "came-back"]


def test_a_pass_that_skips_the_bugs_statement_is_not_judged(gate, index, make_case, tree):
    index.publish("toy", "1.0", "items = [2]\n")
    index.publish("toy", "1.1", "items = [1]\n")
    script = "import toy\nfor item in toy.items:\n    assert item == 1\n"
    case = make_case(toy.CASE.replace(toy.SYMPTOM, 'raises = "AssertionError"') + FIXED_PIN, script)
    assert gate(case, "--source", toy.write_checkout(tree, "items = []\n")).code == 125


@pytest.mark.slow
def test_what_only_a_build_shows_is_built(gate, index, make_case, tree):
    """The toy's build takes only .py files."""
    code = "import pathlib\ndef double(n):\n    pathlib.Path(__file__).with_name('a.txt').stat()\n"
    code += "    return 2 * n\n"
    index.publish("toy", "1.0", code)
    index.publish("toy", "1.1", files={"toy/__init__.py": code, "toy/a.txt": ""})
    case = make_case(toy.CASE.replace(toy.SYMPTOM, 'raises = "FileNotFoundError"') + FIXED_PIN)
    (tree / "BROKEN").unlink()
    write_tree(toy.write_checkout(tree, code), {"src/toy/a.txt": b""})
    assert gate(case, "--source", tree).states == {"bug": "came-back"}


@pytest.mark.slow
def test_a_compiled_checkout_is_built_once(gate, index, make_case, tree, tmp_path):
    for version, code in (("1.0", toy.BROKEN), ("1.1", toy.WORKING)):
        index.publish("toy", version, files={"toy/__init__.py": code, "toy/fast.so": ""})
    for name in "ab":
        make_case(toy.CASE + FIXED_PIN, name=f"cases/{name}")
    (tree / "BROKEN").unlink()
    with (tree / "backend.py").open("a") as backend:
        backend.write(f"\nopen({str(tmp_path / 'builds')!r}, 'a').write('x')\n")
    toy.commit(tree, "Start")
    assert gate("cases", "--source", tree).code == 0
    once = (tmp_path / "builds").read_text()
    ran = gate("cases", "--source", tree)
    assert ran.code == 0 and "building" not in ran.err and (tmp_path / "builds").read_text() == once


@pytest.mark.slow
def test_under_pytest(cases, cache, tree, tmp_path):
    def outcomes(code):
        toy.write_checkout(tree, code)
        words = ["-p", "bugrepro.pytest_plugin", "-v", "cases", "--repro-source", tree]
        variables = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        done = subprocess.run(
            [sys.executable, "-m", "pytest", *words], capture_output=True, text=True, env=variables
        )
        return done.returncode, re.findall(r"(?m)^cases/\S+::gate (\w+)", done.stdout)

    (tmp_path / "pytest.ini").write_text("[pytest]\nxfail_strict = true\n")
    assert outcomes(AS_RELEASED) == (0, ["PASSED", "XFAIL", "SKIPPED"])
    assert outcomes(toy.WORKING + HALF) == (0, ["PASSED", "XPASS", "SKIPPED"])
    assert outcomes(toy.BROKEN + "half = None\n") == (1, ["FAILED", "FAILED", "SKIPPED"])


@pytest.mark.parametrize("is_locked", [False, True])
def test_find_links_wins_over_the_index(repro, cases, wheel, tmp_path, is_locked):
    if is_locked:
        assert repro("lock", "cases/double").code == 0
    assert repro("run", "cases/double", "--pin=fixed").code == 0
    wheel(toy.BROKEN, version="1.1")
    ran = repro("run", "cases/double", "--pin=fixed", "--find-links", tmp_path)
    assert ran.verdicts == ["reproduced"] and "in the place of the index's" in ran.err
    ran = repro("matrix", "cases/double", "--latest", "--find-links", tmp_path)
    assert ran.verdicts == ["reproduced"]
