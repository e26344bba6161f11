import textwrap

import pytest

import toy

pytestmark = pytest.mark.slow

IDLE = "def idle(n):\n    return n + {}\n"
FRONT = "from toy.core import *\n"


@pytest.fixture
def explain(repro, index, script):
    """Takes the files of 1.0 and of 1.1, and returns what is said of the one boundary."""

    def run(old, new, *flags, bad="1.1", text=toy.SCRIPT):
        for version, files in (("1.0", old), ("1.1", new)):
            files = files if isinstance(files, dict) else {"__init__.py": files}
            files = {f"toy/{name}": textwrap.dedent(code) for name, code in files.items()}
            index.publish("toy", version, files=files)
        ran = repro("bisect", script(text), "--package", "toy", "--bad", bad, "--explain", *flags)
        assert ran.code == 0, ran.err
        [code] = [each["code"] for each in ran.results["boundaries"] if each["code"]]
        code["names"] = [(each["file"], each["name"]) for each in code["functions"]]
        return code | {"out": ran.out}

    return run


def confirmed(code):
    assert code["status"] == "confirmed", code
    return [name for _, name in code["names"]]


@pytest.mark.parametrize("bad", ["1.0", "1.1"])
def test_one_function_of_several_that_changed(explain, cache, bad):
    text = (
        IDLE
        + "def scale(n):\n    return {} * n\ndef double(n):\n    idle(n)\n    return scale(n)\n"
    )
    code = explain(*[text.format(1, 2), text.format(2, 3)][:: 1 if bad == "1.1" else -1], bad=bad)
    assert confirmed(code) == ["scale"] and code["shown"] == ["causes", "cures"]
    assert f"+    return {3 if bad == '1.1' else 2} * n" in code["out"]
    installed = {path.read_text() for path in cache.glob("envs/*/*/lib/*/site-packages/toy/*.py")}
    # Both releases are as they were, and each swap that confirms has an install of its own.
    assert installed == {text.format(idle, scale) for idle in (1, 2) for scale in (2, 3)}


def test_a_data_file(explain):
    text = "def double(n):\n    return int(open(__path__[0] + '/n.txt').read()) * n\n"
    code = explain(
        {"__init__.py": text, "n.txt": "2"}, {"__init__.py": text + "X = 1", "n.txt": "3"}
    )
    assert code["names"] == [("toy/n.txt", "<file>")] and code["status"] == "confirmed"


@pytest.mark.parametrize(("new", "name"), [((3, 0), "FACTOR"), ((2, 1), "double")])
def test_code_outside_a_function_body(explain, new, name):
    text = """\
        def plus(n):
            return lambda f: lambda x: f(x) + n
        FACTOR = {}
        @plus({})
        def double(n):
            return FACTOR * n
        """
    assert confirmed(explain(text.format(2, 0), text.format(*new))) == [name]


def test_a_file_that_moved_and_changed(explain):
    old = {"__init__.py": FRONT, "core.py": toy.WORKING + IDLE.format(1)}
    moved = "from ..util import THREE\ndef double(n):\n    return THREE * n\n" + IDLE.format(1)
    new = {"__init__.py": "from toy.src.core import *\n", "util.py": "THREE = 3\n"}
    code = explain(old, new | {"src/__init__.py": "", "src/core.py": moved})
    assert confirmed(code) == ["double"] and code["names"][0][0] == "toy/src/core.py"


def test_an_override_that_only_one_side_has(explain):
    text = """\
        class Base:
            def factor(self):
                return 2
        class Layer(Base):
            size = {}
            {}
        def double(n):
            return Layer().factor() * n
        """
    new = text.format(2, "def factor(self): return 3")
    assert confirmed(explain(text.format(1, ""), new)) == ["Layer.factor"]


def test_a_swap_that_skips_the_code_is_not_blamed(explain):
    """With the old `run`, the new release never comes to the function that is broken."""
    text = """\
        {0} = True
        def run(n):
            if globals().get("{0}"):
                work(n)
        def work(n):
            {1}
        """
    old, new = text.format("READY", "pass"), text.format("IS_READY", "raise ValueError('broken')")
    assert confirmed(explain(old, new, text="import toy\ntoy.run(1)\n")) == ["work"]


def test_another_wrong_value_is_not_the_bug(explain):
    """Alone, either of the two helpers gives a wrong number too."""
    text = """\
        def up(n): return n + {0}
        def down(n): return n - {0}
        def scale(n): return {1} * n
        def double(n): return scale(down(up(n)))
        """
    check = "import toy\nn = toy.double(3)\nassert n == 6, 'got %d' % n\n"
    assert confirmed(explain(text.format(1, 2), text.format(5, 3), text=check)) == ["scale"]


def test_compiled_code_is_named_by_its_last_python_frame(explain):
    text = IDLE + textwrap.dedent("""\
        def double(n):
            idle(n)
            if open(__path__[0] + "/core.so").read() == "new":
                raise ValueError("the kernel refuses")
            return 2 * n
        """)
    code = explain(
        *({"__init__.py": text.format(n), "core.so": so} for n, so in ((1, "old"), (2, "new")))
    )
    assert (code["status"], code["names"]) == ("compiled", [])
    assert code["last_frame"] == "double in toy/__init__.py, line 6"


@pytest.mark.parametrize(
    ("wrong", "flags"),
    [
        ("import os; os.abort()", ()),
        ("import time; time.sleep(60)", ("--timeout", 1)),
        ("print('noise')", ("--watch", "output", "--good", "1.0")),
        ("import warnings; warnings.warn('old')", ("--watch", "warning")),
        ("import time; time.sleep(0.3)", ("--watch", "time", "--good", "1.0")),
    ],
)
def test_any_symptom(explain, wrong, flags):
    text = IDLE + "def double(n):\n    idle(n)\n    {}\n    return 2 * n\n"
    code = explain(text.format(1, "pass"), text.format(2, wrong), *flags)
    assert confirmed(code) == ["double"]


def test_code_that_runs_in_another_python(explain):
    text = """\
        import subprocess, sys, toy
        subprocess.check_call([sys.executable, "-c", "import toy; toy.double(3)"])
        """
    code = explain(toy.WORKING + IDLE.format(1), toy.BROKEN + IDLE.format(2), text=text)
    assert confirmed(code) == ["double"]


@pytest.mark.parametrize("flags", [("--python", "2.7"), ("--backend", "sandbox")])
def test_an_old_python_and_the_sandbox(repro, index, script, flags):
    for version, code in (("1.0", toy.WORKING), ("1.1", toy.BROKEN)):
        index.publish("toy", version, code + IDLE.format(version), tag="py2.py3-none-any")
    ran = repro("bisect", script(), "--package", "toy", "--bad", "1.1", "--explain", *flags)
    assert "`double` of toy/__init__.py, confirmed by swapping it both ways" in ran.out


def test_a_dependency_that_is_the_culprit(repro, index, script):
    for version, code in (("1.0", toy.WORKING), ("1.1", toy.BROKEN)):
        index.publish("helper", version, code)
        index.publish("toy", version, f"from helper import *\nv = {version}", requires=["helper"])
    ran = repro("bisect", script(), "--package", "toy", "--bad", "1.1", "--explain")
    [function] = ran.results["boundaries"][0]["code"]["functions"]
    assert (function["file"], function["name"]) == ("helper/__init__.py", "double")


def test_half_of_a_refactoring_is_not_the_cause(explain):
    text = """\
        def fits({0}):
            return n <= most
        def double(n):
            if not fits({1}):
                raise ValueError("too large")
            return 2 * n
        LIMIT = {2}
        """
    old, new = text.format("n, most", "n, LIMIT", 10), text.format("most, n", "LIMIT, n", 2)
    assert confirmed(explain(old, new)) == ["LIMIT"]


def test_changes_that_undo_each_other_are_only_suspected(explain):
    text = """\
        def fits(n):
            return n {0} limit()
        def double(n):
            if {1} fits(n):
                raise ValueError("too large")
            return 2 * n
        def limit():
            return {2}
        """
    code = explain(text.format("<", "not", 10), text.format(">=", "", 2))
    assert code["status"] == "suspected" and ("toy/__init__.py", "limit") in code["names"]


def test_a_constant_that_cannot_be_swapped_is_not_put_down_to_compiled_code(explain):
    front = "ABI = open(__path__[0] + '/a.so').read()\nfrom toy.settings import FACTOR\n"
    front += "def double(n):\n    return FACTOR * n\n"
    old, new = (
        {
            "__init__.py": front,
            "a.so": abi,
            "settings.py": f"import toy\nFACTOR = {{'{abi}': {n}}}[toy.ABI]",
        }
        for abi, n in (("1", 2), ("2", 3))
    )
    code = explain(old, new)
    assert (code["status"], code["names"]) == ("suspected", [("toy/settings.py", "FACTOR")])
