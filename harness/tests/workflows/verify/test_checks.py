import subprocess
import sys
from pathlib import Path

import pytest

import toy

pytestmark = pytest.mark.slow

INPUTS = """
    from hypothesis import strategies as st
    strategy = st.fixed_dictionaries({"n": st.integers(0, 9)})
"""
TRIPLE = "def triple(n):\n    return 3 * n\n"
CRASHES = "import ctypes\ndef double(n):\n    ctypes.string_at(0)\n"
# The bug spares 0, and some other pin passes thanks to that.
SPARES_ZERO = "def double(n):\n    if n:\n        raise ValueError('cannot double')\n    return 0\n"


def test_a_full_fix_holds(verify, index, make_case, wheel):
    index.publish("toy", "1.0", toy.BROKEN)
    ran = verify(make_case(inputs=INPUTS), "--wheel", wheel(toy.WORKING), "--markdown", "pr.md")
    assert (ran.code, ran.verdicts) == (0, ["reproduced", "passed"])
    assert ran.cells[1]["packages"] == {"toy": "1.1"}
    assert ran.results["batches"][0]["counts"] == {"passed": 10}
    comment = Path("pr.md").read_text()
    assert comment.count("| yes |") == 5 and "| not checked | nothing else broke" in comment
    assert comment.endswith("The fix holds. Not checked: that nothing else broke.\n")


def test_half_fixes_do_not_hold(verify, index, make_case, wheel):
    index.publish("toy", "1.0", toy.BROKEN)
    case = make_case(inputs=INPUTS)
    one_shape = "def double(n):\n    if n > 3:\n        raise ValueError('no')\n    return 2 * n\n"
    for code, check, seen in [
        (toy.BROKEN, "the candidate passes", "reproduced: ValueError"),
        (toy.OTHER_FAILURE, "the candidate passes", "different: KeyError"),
        ("def double(n):\n    return 0\n", "the candidate passes", "wrong number"),
        ("def double(n):\n    raise SystemExit(0)\n", "the candidate passes", "exited early"),
        (one_shape, "it passes for generated inputs", "main(n=4) fails"),
        ("def double(n):\n    return 6\n", "it passes for generated inputs", "main(n=0) fails"),
    ]:
        # Each has the same path and version, so this also shows that none is stale.
        ran = verify(case, "--wheel", wheel(code))
        assert ran.code == 1 and list(ran.unmet) == [check] and seen in ran.unmet[check], code


def test_a_baseline_that_passes_verifies_nothing(verify, index, make_case, wheel):
    index.publish("toy", "1.0", toy.WORKING)
    ran = verify(make_case(), "--wheel", wheel(toy.WORKING))
    assert (ran.code, list(ran.unmet)) == (125, ["the baseline reproduces"])


def test_a_candidate_that_cannot_run_is_no_answer(verify, index, make_case, wheel, tmp_path):
    index.publish("toy", "1.0", toy.BROKEN)
    (toy.write_checkout(tmp_path / "checkout", toy.WORKING) / "BROKEN").touch()
    (tmp_path / "checkout/src/toy/fast.c").touch()
    (tmp_path / "toy-3-py3-none-any.whl").write_text("half a download")
    for flag, path, seen in [
        ("--source", tmp_path / "checkout", "does not build"),
        ("--wheel", wheel(toy.UNIMPORTABLE), "libtoy.so is missing"),
        ("--wheel", wheel(toy.WORKING, tag="cp37-cp37m-linux_x86_64"), "not for Python 3.11"),
        ("--wheel", wheel(toy.WORKING, version="2", requires=["absent"]), "absent"),
        ("--wheel", "toy-3-py3-none-any.whl", "not a whole wheel"),
    ]:
        ran = verify(make_case(), flag, path)
        assert ran.code == 125 and seen in ran.unmet["the candidate passes"]


def test_a_fix_that_breaks_another_pin(verify, index, make_case, wheel):
    index.publish("toy", "1.0", SPARES_ZERO)
    pins = (
        '[pins.zero]\nrequires = ["toy==1.0"]\ninputs = { n = 0 }\nexpect = "passed"\n'
        '[pins.gone]\nrequires = ["toy==0.1"]\nexpect = "passed"\n'
    )
    case = make_case(toy.CASE + pins, toy.SCRIPT.replace("n=3", "n=None").replace("n()", "n(3)"))
    ran = verify(case, "--wheel", wheel("def double(n):\n    return 2 * n or None\n"))
    assert ran.code == 1 and "bug on zero is different" in ran.unmet["nothing else broke"]
    assert verify(case, "--wheel", wheel(toy.WORKING)).code == 0


@pytest.mark.parametrize("targets", [["all/bug", "all"], ["all"]])
def test_a_fix_that_breaks_another_case(verify, index, make_case, wheel, targets):
    index.publish("toy", "0.9", "")
    index.publish("toy", "1.0", toy.BROKEN + TRIPLE)
    index.publish("unrelated", "1.0")
    make_case(name="all/bug", script="import toy\ntoy.double(3)\n")
    make_case(toy.CASE.replace("1.0", "0.9"), "import toy\ntoy.triple(1)\n", name="all/older")
    make_case(toy.CASE.replace("toy==", "unrelated=="), "1 / 0\n", name="all/unrelated")
    ran = verify(*targets, "--wheel", wheel(toy.WORKING))
    assert ran.code == 1 and list(ran.unmet) == ["nothing else broke"]
    assert "older on toy 1.0 is different: AttributeError" in ran.unmet["nothing else broke"]
    assert verify(*targets, "--wheel", wheel(toy.WORKING + TRIPLE)).code == 0


def test_a_wheel_under_another_name(verify, index, make_case, wheel, tmp_path, monkeypatch):
    index.publish("toy", "1.0", toy.BROKEN)
    nightly = wheel("", "toy-nightly", files={"toy/__init__.py": toy.WORKING})
    refused = verify(make_case(), "--wheel", nightly)
    assert refused.code == 2 and "--package" in refused.err
    ran = verify(make_case(), "--wheel", nightly, "--package", "toy")
    assert ran.code == 0 and ran.cells[1]["packages"] == {"toy-nightly": "1.1"}

    (tmp_path / "toy.toml").write_text('name = "toy"\ndistributions = ["toy", "toy-nightly"]\n')
    monkeypatch.setenv("REPRO_PROFILES", str(tmp_path))
    assert verify(make_case(), "--wheel", nightly).code == 0


def test_only_what_must_move_moves(verify, index, make_case, wheel):
    for name in ("held", "pushed"):
        index.publish(name, "1")
    index.publish("toy", "1.0", toy.BROKEN, requires=["held", "pushed"])
    index.publish("held", "2")
    index.publish("pushed", "2", requires=["added; extra == 'more'"])
    index.publish("added", "1")
    requires = ["held", "pushed[more]>=2", "absent; sys_platform == 'win32'"]
    ran = verify(make_case(), "--wheel", wheel(toy.WORKING, requires=requires))
    moved = [(each["package"], each["before"], each["after"]) for each in ran.results["moved"]]
    assert (ran.code, moved) == (0, [("added", None, "1"), ("pushed", "1", "2")])
    assert "pushed 1 -> 2" in ran.out


@pytest.mark.parametrize("in_git", [False, True])
def test_a_changed_checkout_is_read_anew(verify, index, make_case, tmp_path, in_git):
    index.publish("toy", "1.0", toy.BROKEN)
    checkout = toy.write_checkout(tmp_path / "repository" / "package", toy.BROKEN)
    if in_git:
        toy.commit(checkout.parent, "Start")
    toy.write_checkout(checkout, toy.WORKING)
    assert verify(make_case(), "--source", checkout).code == 0
    toy.write_checkout(checkout, "from toy.untracked import double\n")
    (checkout / "src/toy/untracked.py").write_text(toy.BROKEN)
    assert verify(make_case(), "--source", checkout).verdicts == ["reproduced"] * 2
    assert not (checkout / "litter").exists()


@pytest.mark.parametrize("shadow", [toy.WORKING, toy.BROKEN])
def test_a_shadowed_candidate_is_no_answer(verify, index, make_case, wheel, shadow):
    index.publish("toy", "1.0", toy.BROKEN)
    case = make_case()
    (case / "toy.py").write_text(shadow)
    ran = verify(case, "--wheel", wheel(toy.WORKING), "--bisect")
    assert ran.code == 125 and "toy.py was imported from outside" in ran.out


def test_a_candidate_that_is_never_imported_is_no_answer(verify, index, make_case, wheel):
    index.publish("toy", "1.0", toy.BROKEN)
    script = """
        from importlib.metadata import version
        if version("toy") == "1.0":
            raise ValueError("cannot double")
    """
    ran = verify(make_case(script=script), "--wheel", wheel(toy.BROKEN))
    assert (ran.code, list(ran.unmet)) == (125, ["it was the candidate that ran"])


def test_an_alias_of_a_standard_module_is_no_shadow(verify, index, make_case, wheel):
    index.publish("toy", "1.0", toy.BROKEN)
    moves = "import queue, sys\nsys.modules['toy.moves.queue'] = queue\n"
    assert verify(make_case(), "--wheel", wheel(moves + toy.WORKING)).code == 0


def test_a_rare_bug_gets_more_runs(verify, index, make_case, wheel, tmp_path):
    index.publish("toy", "1.0", toy.BROKEN)
    script = f"""
        import os, toy
        with open({str(tmp_path / "runs")!r}, "a") as file:
            file.write("x")
            if file.tell() in (1, 30):
                toy.double(3)
    """
    ran = verify(make_case(script=script), "--wheel", wheel(toy.BROKEN), "--bisect")
    assert (ran.code, ran.cells[0]["runs"]) == (1, 1)
    (tmp_path / "runs").unlink()
    ran = verify(make_case(script=script), "--wheel", wheel(toy.BROKEN))
    assert ran.code == 1 and "(1 of 31 runs)" in ran.unmet["the candidate passes"]


def test_a_patch_changes_a_private_copy(verify, repro, index, make_case, cache, tmp_path):
    index.publish("toy", "1.0", toy.BROKEN)
    checkout = toy.write_checkout(tmp_path / "checkout", toy.BROKEN)
    (checkout / "README.md").write_text("old\n")
    toy.commit(checkout, "Start")
    toy.write_checkout(checkout, toy.WORKING)
    (checkout / "README.md").write_text("new\n")
    Path("fix.patch").write_text(toy.git(checkout, "diff"))
    ran = verify(case := make_case(), "--patch", "fix.patch", "--backend=local")
    assert ran.code == 0 and "Skipped as tests or docs: README.md" in ran.out
    copies = [path.read_text() for path in cache.rglob("toy/__init__.py")]
    assert sorted(copies) == sorted([toy.BROKEN, toy.BROKEN, toy.WORKING])
    assert repro("run", case).verdicts == ["reproduced"]

    toy.write_checkout(checkout, toy.OTHER_FAILURE)
    Path("fix.patch").write_text(toy.git(checkout, "diff"))
    assert verify(case, "--patch", "fix.patch").verdicts == ["reproduced", "different"]


def test_git_bisect_run_blames_a_segfault(repro, index, make_case, tmp_path):
    index.publish("toy", "1.0", CRASHES)
    symptom = 'raises = "ValueError"\ncontains = "cannot double"'
    case = make_case(toy.CASE.replace(symptom, 'signal = "SIGSEGV"'))
    clone, commits = tmp_path / "clone", []
    for code in (toy.WORKING, toy.OTHER_FAILURE, toy.UNIMPORTABLE, toy.WORKING, CRASHES, CRASHES):
        commits.append(toy.commit(toy.write_checkout(clone, code), "Change"))
    command = [sys.executable, "-m", "bugrepro", "verify", case, "--source", ".", "--bisect"]
    toy.git(clone, "bisect", "start", commits[-1], commits[0])
    subprocess.run(["git", "bisect", "run", *command], cwd=clone, check=True)
    assert toy.git(clone, "rev-parse", "refs/bisect/bad").strip() == commits[4]
    for skipped in commits[1:3]:
        toy.git(clone, "checkout", "--quiet", skipped)
        assert repro("verify", case, "--source", clone, "--bisect").code == 125


IN_A_CHILD = """
import multiprocessing
import toy

def work(n):
    assert toy.double(n) == 2 * n

def main(n=3):
    child = multiprocessing.get_context("fork").Process(target=work, args=(n,))
    child.start()
    child.join()

if __name__ == "__main__":
    main()
"""


@pytest.mark.parametrize("failure", ["import os; os.abort()", "raise ValueError('not yet')"])
def test_an_input_whose_child_fails_is_a_counterexample(repro, index, make_case, wheel, failure):
    index.publish("toy", "1.0", toy.BROKEN)
    fix = wheel(f"def double(n):\n    if n > 3:\n        {failure}\n    return 2 * n\n")
    ran = repro("verify", make_case(toy.CASE, IN_A_CHILD), "--wheel", fix, "--examples", 10)
    assert ran.code == 1 and "main(n=4) fails" in ran.out


@pytest.mark.slow
def test_a_patch_is_judged_in_a_real_install(verify, index, make_case):
    """This package would find its way from a link to the file as it was."""
    code = (
        "import pathlib\n"
        "def double(n):\n"
        "    if pathlib.Path(__file__).resolve().with_name('mode.txt').read_text() != 'new\\n':\n"
        "        raise ValueError('cannot double')\n"
        "    return 2 * n\n"
    )
    files = {"toy/__init__.py": "from toy.sums import double", "toy/sums.py": code}
    index.publish("toy", "1.0", files=files | {"toy/mode.txt": "old\n"})
    Path("fix.patch").write_text(
        "--- a/toy/mode.txt\n+++ b/toy/mode.txt\n@@ -1 +1 @@\n-old\n+new\n"
    )
    assert verify(make_case(), "--patch", "fix.patch").code == 0
