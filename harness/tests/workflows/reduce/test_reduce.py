import json
import os
import shlex
import signal
import time
from pathlib import Path

import pytest

import bugrepro
import toy

pytestmark = pytest.mark.slow

BLOCK = '# /// script\n# dependencies = ["toy==1.0"]\n# ///\n'
LONG = """\
import json
import math

import toy

SIZES = [1, 2, 3]


def describe(values):
    return json.dumps({"count": len(values), "root": math.sqrt(sum(values))})


def main():
    print(describe(SIZES))
    total = 0
    while total < 10:
        total += 1
    result = toy.double(3)  # goes wrong
    assert result == 6, "got %s" % result
    print("done", total)


if __name__ == "__main__":
    main()
"""
WRONG = "def double(n):\n    return 3 * n\n"


@pytest.fixture
def reduce(repro, index, script):
    def run(bad, *flags, text=LONG, good=toy.WORKING):
        index.publish("toy", "1.0", bad)
        index.publish("toy", "1.1", good)
        flags = ("--package", "toy", "--bad", "1.0", "--output", "small.py", *flags)
        ran = repro("reduce", script(text), *flags)
        ran.found = (ran.results or {}).get("reduction")
        return ran

    return run


def test_a_wrong_value_keeps_its_check_its_comment_and_its_block(reduce, repro):
    ran = reduce(WRONG, "--good", "1.1", text=BLOCK + LONG)
    lines = ["import toy", "", "result = toy.double(3)  # goes wrong"]
    lines += ['assert result == 6, "got %s" % result', ""]
    assert Path("small.py").read_text() == BLOCK + "\n".join(lines)
    assert (ran.code, ran.verdicts) == (0, ["reproduced", "passed"])
    assert (ran.found["lines_before"], ran.found["lines_after"]) == (16, 3)
    assert Path("bug.py").read_text() == BLOCK + LONG and "lines left" in ran.err
    assert repro("run", "small.py").verdicts == ["reproduced"]


def test_with_no_good_release_a_failure_in_the_package_is_reduced(reduce, repro):
    ran = reduce(toy.BROKEN)
    assert (
        ran.found["script"] == "import toy\n\ntoy.double(3)\n" and "No release is known" in ran.out
    )
    assert repro("run", "small.py").verdicts == ["reproduced"]


def test_with_no_good_release_the_scripts_own_check_is_refused(reduce):
    ran = reduce(WRONG)
    assert ran.code == 125 and "Add --good" in ran.err and not Path("small.py").exists()


def test_a_good_release_that_fails_is_no_answer(reduce):
    ran = reduce(WRONG, "--good", "1.1", good=toy.OTHER_FAILURE)
    assert ran.code == 125 and "does not pass on toy 1.1" in ran.err


def test_what_the_good_release_needs_stays(reduce):
    package = "on = []\ndef start():\n    on.append(1)\ndef double(n):\n    {}\n"
    bad, good = package.format("raise ValueError('no')"), package.format("return 2 * n * on[0]")
    text = "import toy\nprint(1)\ntoy.start()\ntoy.double(3)\n"
    ran = reduce(bad, "--good", "1.1", good=good, text=text)
    assert ran.found["script"] == "import toy\n\ntoy.start()\ntoy.double(3)\n"


def test_an_import_that_a_fork_does_not_miss_stays(reduce):
    bad = "import sys\ndef double(n):\n    assert 'fractions' not in sys.modules\n"
    ran = reduce(bad, text="import fractions\nimport json\nimport toy\nprint(1)\ntoy.double(3)\n")
    assert ran.found["script"] == "import fractions\nimport toy\n\ntoy.double(3)\n"
    assert ran.found["confirmed"]


def test_a_variable_that_counts_at_the_import_stays(reduce):
    bad = "import os\nON = os.environ.get('FAST')\ndef double(n):\n    assert not ON\n"
    text = "import os\nos.environ['FAST'] = '1'\nos.environ['QUIET'] = '1'\n"
    text += "import toy\ntoy.double(3)\n"
    script = reduce(bad, text=text).found["script"]
    assert "FAST" in script and "QUIET" not in script


def test_a_variable_that_decides_what_is_installed_stays(reduce, profiles):
    profiles(toy='unsupported = [{ reason = "no", when = { MODE = "old" } }]')
    text = "from os import environ\nenviron['MODE'] = 'new'\nimport toy\ntoy.double(3)\n"
    assert "MODE" in reduce(toy.BROKEN, text=text).found["script"]


def test_wrong_output(reduce, repro):
    text = "import toy\nprint('start')\nn = toy.double(3)\nprint('twice:', n)\nprint('end')\n"
    ran = reduce(WRONG, "--good", "1.1", "--watch", "output", text=text)
    assert ran.found["script"] == "import toy\n\nn = toy.double(3)\nprint('twice:', n)\n"
    assert repro("run", "small.py").verdicts == ["reproduced"]
    assert repro(*shlex.split(ran.found["replay"])[1:]).verdicts == ["reproduced", "passed"]


@pytest.mark.parametrize("name", ["bug.py", "link.py", "helper.py"])
def test_its_input_is_never_overwritten(repro, index, script, name):
    script("", "helper.py")
    os.link(script("import helper\n" + LONG), "link.py")
    ran = repro("reduce", "bug.py", "--package", "toy", "--bad", "1.0", "--output", name)
    assert ran.code == 2 and "is part of what is reduced" in ran.err


def test_a_cut_script_cannot_touch_what_the_whole_one_leaves_alone(reduce, tmp_path):
    (kept := tmp_path / "kept.txt").write_text("kept")
    text = f"""\
        import toy
        path = {str(kept)!r}
        path = "scratch.txt"
        open(path, "w").close()
        toy.double(len(path) * 0 + 3)
        """
    ran = reduce(toy.BROKEN, text=text)
    assert ran.cells[0]["backend"] == "sandbox" and kept.read_text() == "kept"


def test_two_jobs_reduce_as_far_as_one(reduce):
    text = "import toy\n" + "".join(f"x{n} = {n}\nprint(x{n})\n" for n in range(10))
    ran = reduce(toy.BROKEN, "--jobs=2", text=text + "toy.double(3)\n")
    assert (ran.found["finished"], ran.found["lines_after"]) == (True, 2)


def test_a_lost_run_is_not_taken_for_a_script_without_the_bug(reduce):
    kills = "import os\ndef double(n):\n    'ready' in globals() or os.kill(os.getppid(), 9)\n"
    code = kills + "    raise ValueError('no')\n"
    ran = reduce(code, text="import toy\ntoy.ready = 1\ntoy.double(3)\n")
    assert (ran.found["finished"], ran.results["complete"]) == (False, False)


SLOW = "import time\ndef double(n):\n    time.sleep(0.3)\n    raise ValueError('no')\n"
MANY = "import toy\n" + "".join(f"toy.a{n} = {n}\nassert toy.a{n} == {n}\n" for n in range(200))
NEEDY = SLOW.replace("raise", "[globals()['a%d' % n] for n in range(0, 200, 2)]\n    raise")


def test_the_budget_leaves_a_confirmed_script(reduce):
    ran = reduce(NEEDY, "--budget", 15, text=MANY + "toy.double(3)\n")
    assert (ran.code, ran.results["complete"]) == (0, False) and "cut short" in ran.out
    assert ran.found["confirmed"] and Path("small.py").read_text().endswith(ran.found["script"])


def test_an_interruption_keeps_the_best_so_far(start, index, script):
    index.publish("toy", "1.0", NEEDY)
    flags = ("--package", "toy", "--bad", "1.0", "--output", "small.py", "--json", "found.json")
    child = start("reduce", script(MANY + "toy.double(3)\n"), *flags)
    next(line for line in child.stderr if "lines left" in line)
    time.sleep(0.1)
    child.send_signal(signal.SIGINT)
    assert "not confirmed" in child.communicate()[0] and child.returncode == 130
    found = json.loads(Path("found.json").read_text())["reduction"]
    assert Path("small.py").read_text() == found["header"] + found["script"]
    assert found["lines_after"] < found["lines_before"]


def test_a_case_folder_becomes_a_lone_script(cache, index, make_case):
    index.publish("toy", "1.0", toy.BROKEN)
    assert bugrepro.reduce(make_case(), output="small.py").reduction.lines_after == 2
    [cell] = bugrepro.run("small.py").cells
    assert (cell.verdict, cell.symptoms) == (
        "reproduced",
        ('ValueError containing "cannot double"',),
    )


def test_a_bare_assert_must_find_the_same_value(reduce):
    """Without the keyword, the bad release is wrong in another way."""
    bad = "def scale(n, fast=False):\n    return 3 * n if fast else n / 2\n"
    good = "def scale(n, fast=False):\n    return 2 * n\n"
    text = "import toy\nprint(1)\ny = toy.scale(3, fast=True)\nassert y == 6\n"
    assert "fast=True" in reduce(bad, "--good", "1.1", good=good, text=text).found["script"]


@pytest.mark.parametrize(
    "error", ["KeyError(n)", "ValueError('the size is too ' + ('large' if n else 'small'))"]
)
def test_it_does_not_slip_to_another_error_of_the_same_class(reduce, error):
    bad, good = f"def f(n=0):\n    raise {error}\n", "def f(n=0):\n    pass\n"
    ran = reduce(bad, "--good", "1.1", good=good, text="import toy\nprint(1)\ntoy.f(n=7)\n")
    assert ran.found["script"] == "import toy\n\ntoy.f(n=7)\n"


def test_the_good_release_must_not_pass_by_swallowing_another_error(reduce):
    good = "def check(n, *, low):\n    raise ValueError(n)\n"
    text = """\
        import toy
        try:
            toy.check(-1, low=0)
        except Exception:
            pass
        else:
            raise AssertionError("it is accepted")
        """
    ran = reduce("def check(n, low=0):\n    pass\n", "--good", "1.1", good=good, text=text)
    assert "low=0" in ran.found["script"] and "except Exception" in ran.found["script"]
