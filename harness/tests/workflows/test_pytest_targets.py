import textwrap

import pytest

import toy
from toy import BROKEN, WORKING

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("with_pytest")]

TESTS = """
    import unittest
    import pytest
    from . import helpers
    from .. import double

    @pytest.mark.parametrize("n", [0, 3])
    def test_double(n, factor):
        assert n == 0 or double(n) == factor * n

    class Double(unittest.TestCase):
        def test_three(self):
            self.assertEqual(double(helpers.THREE), 6)

        @unittest.expectedFailure
        def test_known(self):
            double(3)

    @pytest.mark.xfail
    def test_known():
        double(3)

    @pytest.mark.skip
    def test_skipped():
        double(3)
"""
FILE = "clone/src/toy/tests/double_test.py"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))


@pytest.fixture
def clone(index, tmp_path):
    """Its own code works, and must not be what runs."""
    own = {"toy/tests/__init__.py": "", "toy/tests/helpers.py": "THREE = 3"}
    for version, code in {"1.0": BROKEN, "1.1": WORKING}.items():
        index.publish("toy", version, files={"toy/__init__.py": code, **own})
    write(tmp_path / "clone" / "src", {"toy/__init__.py": WORKING, **own})
    write(
        tmp_path,
        {
            FILE: TESTS,
            "clone/pyproject.toml": "[tool.pytest.ini_options]\naddopts = '--cov'\n",
            "clone/conftest.py": "import pytest\nfactor = pytest.fixture(lambda: 2, name='factor')",
        },
    )


@pytest.mark.parametrize(
    "test", ["::test_double[3]", "::Double::test_three", "::test_known", "::Double::test_known", ""]
)
def test_a_tests_own_exception_is_bisected(repro, clone, test):
    ran = repro("bisect", FILE + test, "--package=toy", "--bad=1.0", "--only=fixed")
    assert ran.boundaries == [("fixed", "1.0", "1.1")]
    assert ran.cells[0]["detail"].startswith("ValueError: cannot double 3")
    assert "pluggy" not in ran.cells[0]["traceback"]


@pytest.mark.parametrize("test", ["test_skipped", "test_absent", "test_double[9]"])
def test_what_did_not_run_has_not_passed(repro, clone, test):
    ran = repro("run", f"{FILE}::{test}", "--requires=toy==1.1")
    assert (ran.code, ran.verdicts) == (125, ["untestable"])
    assert "nothing was checked" in ran.cells[0]["detail"]


def test_a_conftest_gets_the_data_that_it_reads_from_the_checkout(repro, clone, tmp_path):
    hook = "def pytest_collection_modifyitems():\n    open('toy/skips.txt').close()"
    write(tmp_path, {"clone/conftest.py": hook})
    words = ("run", f"{FILE}::Double::test_three", "--requires=toy==1.0")
    assert "skips.txt" in repro(*words).cells[0]["detail"]
    write(tmp_path, {"clone/toy/skips.txt": ""})
    assert "cannot double 3" in repro(*words).cells[0]["detail"]


def test_a_file_that_cannot_be_collected_teaches_nothing(repro, clone, script):
    name = script("from toy import triple\ndef test_it():\n    triple(1)\n", "test_new.py")
    ran = repro("run", name, "--requires=toy==1.1")
    assert ran.verdicts == ["untestable"] and "triple" in ran.cells[0]["detail"]


def test_a_test_that_is_gone_has_not_passed(repro, index, script):
    for version, sizes in {"1.0": [0, 3], "1.1": [0]}.items():
        index.publish("toy", version, f"sizes = {sizes}\n{BROKEN}")
    name = script("""
        import pytest, toy
        @pytest.fixture(params=toy.sizes)
        def n(request):
            return request.param
        def test_it(n):
            assert not n or toy.double(n)
    """)
    ran = repro("matrix", name, "--package=toy", "--bad=1.0")
    assert ran.verdicts == ["reproduced", "untestable"]


def test_a_test_becomes_a_case(repro, clone, script):
    name = script("import toy\ndef test_a():\n    pass\ndef test_b():\n    toy.double(1)\n", "t.py")
    assert repro("new", "case", "--script", f"{name}::test_b", "--requires=toy==1.0").code == 0
    assert repro("matrix", "case").verdicts == ["reproduced", "passed"]


@pytest.mark.parametrize(
    ("check", "code", "seen"),
    [
        ("toy.double(4) == 8", 0, "on the baseline: ValueError"),
        ("toy.double(4) == 9", 1, "test_four fails with it"),
        ("0\ndef test_other():\n    import absent", 1, "test_four fails with it"),
        ("toy\ndef test_other():\n    import pytest; pytest.skip()", 0, "test_other was skipped"),
        ("toy", 0, "passed on the baseline too"),
    ],
)
@pytest.mark.parametrize("form", ["--source", "--patch"])
def test_verify_runs_the_tests_that_a_fix_adds(
    verify, index, make_case, tmp_path, form, check, code, seen
):
    index.publish("toy", "1.0", BROKEN)
    checkout = toy.write_checkout(tmp_path / "checkout", BROKEN)
    toy.commit(checkout, "Begin")
    test = f"import toy\ndef test_four():\n    assert {check}\n"
    write(checkout, {"src/toy/__init__.py": WORKING, "tests/test_toy.py": test})
    toy.git(checkout, "checkout", "--quiet", "-b", "fix")
    toy.commit(checkout, "Fix")
    (checkout / "notes.txt").touch()
    (tmp_path / "fix.patch").write_text(toy.git(checkout, "diff", "HEAD~"))
    ran = verify(make_case(), form, checkout if form == "--source" else "fix.patch", "--repeat=1")
    [added] = [each for each in ran.results["checks"] if "tests that it adds" in each["name"]]
    assert ran.code == code and seen in added["detail"]


EXPANDED = """
    import unittest
    from toy import double

    def expand(*cases):
        def mark(test):
            test.cases = cases
            return test
        return mark

    def with_expansions(owner):
        def bound(test, n):
            return lambda self: test(self, n)
        for name, test in list(vars(owner).items()):
            for label, n in getattr(test, "cases", ()):
                setattr(owner, name + label, bound(test, n))
            if hasattr(test, "cases"):
                delattr(owner, name)
        return owner

    @with_expansions
    class Double(unittest.TestCase):
        @expand(("_small", 1), ("_large_too", 9))
        def test_value(self, n):
            self.assertEqual(double(n), 2 * n)

        @expand(("0", 1))
        def test_value_large(self, n):
            raise KeyError(n)

        def test_value_plain(self):
            raise KeyError(0)
"""


def test_a_test_stands_for_its_own_expansions(repro, clone, script):
    target = script(EXPANDED, "expanded_test.py") + "::Double::test_value"
    ran = repro("matrix", target, "--package=toy", "--bad=1.0")
    assert ran.verdicts == ["reproduced", "passed"], ran.out
    assert repro("run", target + "_", "--requires=toy==1.0").verdicts == ["untestable"]
