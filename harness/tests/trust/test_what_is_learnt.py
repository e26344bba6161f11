"""What is learnt as the bug must be the package's doing."""

import socket
import textwrap

import pytest

import toy
from toy import BROKEN, WORKING

pytestmark = pytest.mark.slow

TOY = """
import sys, urllib.request
def double(n):
    raise ValueError('cannot double')
def load(path):
    return open(path).read()
def plot():
    import matplotlib
def export():
    try:
        import pydot
    except ImportError as error:
        raise RuntimeError('You must pip install pydot') from error
def download(address):
    urllib.request.urlopen(address)
def leave():
    sys.exit(3)
try:
    import h5py
except ImportError:
    h5py = None
def save():
    h5py.File('x')
def fail(kind, message):
    raise kind(message)
"""
TEST_CLASS = "import unittest, toy\nclass T(unittest.TestCase):\n    def test(self):\n        "
CHILD = "import subprocess as s, sys, toy\ns.run([sys.executable, '-c', {!r}], stderr=-1, check=1)"
GROUP = (
    "import asyncio, toy\nasync def job():\n    {}\nasync def main():\n"
    "    async with asyncio.TaskGroup() as group:\n        group.create_task(job())\n"
    "asyncio.run(main())"
)
# name: script, part of the reason
REFUSED = {
    "name": ("import toy\ntoy.double(np.ones(3))", "uses the name 'np'"),
    "file": ("import toy\nopen('data.csv')", "needs the file data.csv"),
    "file-in-package": ("import toy\ntoy.load('weights.h5')", "needs the file weights.h5"),
    "argv": ("import sys, toy\ntoy.double(sys.argv[1])", "command-line arguments"),
    "options": (
        "import argparse, toy\np = argparse.ArgumentParser()\np.add_argument('x')\np.parse_args()",
        "command-line arguments",
    ),
    "input": ("import toy\ntoy.double(input())", "standard input"),
    "variable": ("import os, toy\ntoy.double(os.environ['SIZE'])", "needs the variable 'SIZE'"),
    "module": ("import toy, pandas", "'pandas' is not among"),
    "module-in-package": ("import toy\ntoy.plot()", "'matplotlib' is not among"),
    "module-behind-advice": ("import toy\ntoy.export()", "'pydot' is not among"),
    "module-left-none": ("import toy\ntoy.save()", "'h5py' is not among"),
    "module-with-version": (
        "import toy\ntoy.fail(ImportError, 'requires h5py>=2.10')",
        "'h5py' is not among",
    ),
    "module-in-child": (CHILD.format("import toy; toy.plot()"), "'matplotlib' is not among"),
    "exit-in-child": (CHILD.format("exit(2)"), "exit code says nothing"),
    "name-in-group": (GROUP.format("toy.double(np)"), "uses the name 'np'"),
    "program": ("import subprocess, toy\nsubprocess.run(['toy-dot'])", "program that it starts"),
    "display": ("import toy\ntoy.fail(OSError, 'no $DISPLAY')", "needs a display"),
    "getenv": ("import os, toy\ntoy.load(os.getenv('DATA'))", "the variable DATA"),
    "status": ("import toy\ntoy.fail(OSError, 'weights: HTTP 503')", "a download"),
    "file-printed": ("import toy\np = 'a.h5'\nprint(p)\ntoy.load(p)", "needs the file a.h5"),
    "only-prints": ("import toy\ndef f():\n    toy.double(1)\nprint(toy)", "did not run"),
    "syntax": ("import toy\nprint 'old'", "not valid on this Python"),
    "exit": ("import toy\nexit(1)", "exit code says nothing"),
    "exit-in-package": ("import toy\ntoy.leave()", "exit code says nothing"),
    "name-in-test": (TEST_CLASS + "toy.double(x)\nunittest.main()", "uses the name 'x'"),
    "unrelated": ("import toy\n[][0]", "does not use the package"),
    "catch-all": (
        "import toy\ntry:\n    ok = toy.double(1)\nexcept Exception:\n    ok = False\nassert ok",
        "catches every exception",
    ),
    "main-not-called": ("import toy\ndef main():\n    toy.double(1)", "nothing runs it"),
    "misspelt-guard": (
        "import toy\ndef main():\n    toy.double(1)\nif __name__ == 'main':\n    main()",
        "nothing runs it",
    ),
    "all-skipped": (TEST_CLASS + "self.skipTest('no')\nunittest.main()", "skipped"),
}
LOOKED_BEHIND = {
    "unittest": TEST_CLASS + "toy.double(1)\nunittest.main()",
    "unittest-without-exit": TEST_CLASS + "toy.double(1)\nunittest.main(exit=False)",
    "group": GROUP.format("toy.double(1)"),
    "child": CHILD.format("import toy; toy.double(1)"),
    "exit": "import toy\ntry:\n    toy.double(1)\nexcept ValueError:\n    exit(1)",
}


@pytest.fixture
def run_all(repro, index, tmp_path):
    index.publish("toy", "1.0", TOY)

    def run(scripts):
        for name, text in scripts.items():
            (tmp_path / f"{name}.py").write_text(text + "\n")
        ran = repro("run", *(f"{name}.py" for name in scripts), "--requires=toy==1.0")
        return ran, {cell["case"]: cell for cell in ran.cells}

    return run


@pytest.fixture
def bisect(repro, tmp_path):
    def run(script, *flags):
        (tmp_path / "bug.py").write_text(textwrap.dedent(script))
        return repro("bisect", "bug.py", "--package=toy", "--bad=1.0", *flags)

    return run


def test_a_scripts_own_mistake_is_named_and_not_learnt(run_all):
    ran, cells = run_all({name: script for name, (script, _) in REFUSED.items()})
    wrong = {
        name: (cells[name]["verdict"], cells[name]["detail"])
        for name, (_, reason) in REFUSED.items()
        if cells[name]["verdict"] != "untestable" or reason not in cells[name]["detail"]
    }
    assert (ran.code, wrong) == (125, {})


def test_the_failure_behind_an_exit_is_what_is_learnt(run_all):
    ran, cells = run_all({f"via-{name}": text for name, text in LOOKED_BEHIND.items()})
    assert ran.code == 0
    details = {cell["detail"].removesuffix(", in a child process") for cell in cells.values()}
    assert details == {"ValueError: cannot double"}


def test_a_failed_download_is_neither_learnt_nor_stored(bisect, index, cache):
    index.publish("toy", "1.0", TOY)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ran = bisect(f"import toy\ntoy.download('http://127.0.0.1:{closed.getsockname()[1]}/')")
    assert (ran.code, ran.cells[0]["transient"]) == (125, True)
    assert "a download or a connection failed" in ran.err
    assert not list(cache.glob("results/*"))


def test_a_wrong_name_is_a_bug_only_if_some_release_has_it(bisect, index):
    index.publish("toy", "1.0", WORKING)
    ran = bisect("import toy\ntoy.triple(1)")
    assert ran.code == 125 and "a bug or a mistake in bug.py" in ran.err
    assert "boundaries" not in ran.results
    index.publish("toy", "0.9", "triple = abs")
    ran = bisect("import toy\ntoy.triple(1)", "--fresh")
    assert ran.code == 0 and "Introduced in toy 1.0" in ran.out


def test_what_may_be_a_slip_is_no_case_and_no_answer(repro, bisect, index, tmp_path):
    index.publish("toy", "1.0", "def f(**k):\n    raise TypeError(f'unknown arguments {list(k)}')")
    ran = bisect("import toy\ntoy.f(axsi=1)")
    assert ran.code == 125 and "passes 'axsi'" in ran.err
    assert "may be a mistake" in repro("run", "bug.py", "--requires=toy==1.0").out
    assert repro("new", "case", "--script=bug.py", "--requires=toy==1.0").code == 125
    assert not (tmp_path / "case").exists()


def test_a_wrapper_of_another_exception_is_another_failure(bisect, index):
    wraps = "def f():\n try:\n  {}\n except Exception as e:\n  raise OSError('failed') from e"
    for version, cause in (("1.0", "1 / 0"), ("1.1", "[][0]"), ("1.2", "pass")):
        index.publish("toy", version, wraps.format(cause))
    assert bisect("import toy\ntoy.f()").verdicts == ["reproduced", "different", "passed"]


def test_a_release_that_skips_the_bugs_test_has_not_passed(bisect, index):
    for version, code in (("1.0", BROKEN), ("1.1", ""), ("1.2", WORKING)):
        index.publish("toy", version, code)
    ran = bisect("""
        import unittest, toy
        class T(unittest.TestCase):
            def test_plain(self):
                toy.__name__
            def test_gpu(self):
                self.skipTest("no GPU")
            @unittest.skipUnless(hasattr(toy, "double"), "gone")
            def test_double(self):
                toy.double(1)
        unittest.main()
    """)
    assert ran.verdicts == ["reproduced", "untestable", "passed"]


def test_a_doctest_that_fails_has_not_passed(repro, index, make_case):
    index.publish("toy", "1.0", WORKING)
    script = '"""\n>>> toy.double(1)\n3\n"""\nimport doctest, toy\ndoctest.testmod()'
    assert repro("run", make_case(script=script)).verdicts == ["different"]


def test_a_script_that_never_imports_the_package_says_nothing_of_it(bisect, index):
    index.publish("toy", "1.0", BROKEN)
    ran = bisect("assert 1 + 1 == 3")
    assert ran.code == 125 and "never imported toy" in ran.err


def test_a_checkout_beside_a_lone_script_does_not_stand_in_for_the_releases(
    bisect, index, tmp_path
):
    index.publish("toy", "1.0", BROKEN)
    index.publish("toy", "1.1", WORKING)
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy" / "__init__.py").write_text(BROKEN)
    assert "Fixed in toy 1.1" in bisect(toy.SCRIPT).out
    ran = bisect(f"import sys\nsys.path.insert(0, {str(tmp_path)!r})\n{toy.SCRIPT}")
    assert ran.code == 125 and "imported from outside the environment" in ran.err


def test_a_script_with_the_packages_name_is_refused(repro, index, tmp_path):
    index.publish("toy", "1.0", BROKEN)
    (tmp_path / "toy.py").write_text(toy.SCRIPT)
    ran = repro("bisect", "toy.py", "--package=toy", "--bad=1.0")
    assert ran.code == 125 and "Rename it" in ran.err


def test_a_bug_that_trips_the_probe_is_searched_with_a_flag(bisect, index):
    index.publish("toy", "1.0", "raise AttributeError('no attribute LayerV2')")
    index.publish("toy", "1.1", WORKING)
    ran = bisect(toy.SCRIPT)
    assert ran.code == 125 and "--no-probe" in ran.err and "declare" not in ran.err
    ran = bisect(toy.SCRIPT, "--no-probe")
    assert ran.code == 0 and "Fixed in toy 1.1" in ran.out


def test_a_broken_environment_is_never_offered_as_the_symptom(bisect, index):
    index.publish("toy", "1.0", "import six")
    for flags in ([], ["--no-probe"]):
        ran = bisect(toy.SCRIPT, *flags)
        assert ran.code == 125 and "'six' is not among" in ran.err and "--no-probe" not in ran.err


@pytest.mark.parametrize(
    ("script", "advice"),
    [
        ("import toy\nprint(toy.double(2))", "It asserts nothing"),
        ("import toy\ntry:\n    assert toy.double(0)\nexcept Exception:\n    pass", "It catches"),
        (toy.SCRIPT, "pass --python"),
    ],
)
def test_the_advice_on_a_pass_fits_the_script(bisect, index, script, advice):
    index.publish("toy", "1.0", WORKING)
    ran = bisect(script)
    assert ran.code == 125 and advice in ran.err
    assert ("asserts nothing" in ran.err) == (advice == "It asserts nothing")


def test_an_environment_that_fails_only_its_first_call_is_not_the_bug(
    repro, index, script, profiles
):
    profiles(toy='probe = "import toy; toy.double(1)"')
    once = "calls = []\ndef double(n):\n    calls.append(n)\n    return n / (len(calls) - 1)\n"
    index.publish("toy", "1.0", toy.WORKING)
    index.publish("toy", "1.1", once)
    ran = repro("bisect", script(), "--package", "toy", "--bad", "1.1")
    assert ran.code == 125 and "health probe" in ran.err
