import shlex
import tomllib

import pytest

import toy

pytestmark = pytest.mark.slow

NOISY = """
    import logging, random, sys
    print("toy {version} is loading")
    __version__ = "{version}"
    def double(n):
        logging.warning("release {version} speaks up")
        sys.stdout.write("\\r 1/2 [=====>.....]\\r 2/2 [===========] {version}\\n")
        return {value}
    def draw():
        return random.random()
"""
PRINTS = """
    import random, tempfile, time, toy
    began = time.time()
    print(toy.__version__, object(), tempfile.mkdtemp())
    print("drawn", toy.draw())
    print("own", random.randrange(10**6))
    print("twice", toy.double(3))
    print("time", time.time() - began)
"""


def publish(index, values):
    for version, value in values.items():
        index.publish("toy", version, NOISY.format(version=version, value=value))


@pytest.fixture
def history(index):
    publish(index, {"1.0.0": 6, "1.1.0": 6, "1.2.0": 5, "1.3.0": 5, "1.4.0": 6, "1.5.0": 6})


def test_without_the_flag_it_is_named(repro, history, script):
    ran = repro("bisect", script(PRINTS), "--package=toy", "--bad=1.2.0", "--python=3.11")
    assert ran.code == 125 and "asserts nothing" in ran.err and "--watch output" in ran.err


def test_with_a_good_release_a_fix_is_a_fix(repro, history, script):
    flags = ("--package=toy", "--bad=1.3.0", "--good=1.0.0", "--watch=output")
    ran = repro("bisect", script(PRINTS), *flags)
    assert ran.boundaries == [("introduced", "1.1.0", "1.2.0"), ("fixed", "1.3.0", "1.4.0")]
    assert 'prints "twice 5" instead of "twice 6"' in ran.out
    again = repro(*shlex.split(ran.cells[1]["replay"])[1:])
    assert again.verdicts == [ran.cells[1]["verdict"]]


def test_without_one_it_only_changed(repro, history, script):
    ran = repro("bisect", script(PRINTS), "--package=toy", "--bad=1.3.0", "--watch=output")
    assert ran.boundaries == [("changed", "1.1.0", "1.2.0"), ("changed", "1.3.0", "1.4.0")]
    assert "Fixed" not in ran.out and "Changed in toy 1.4.0" in ran.out


def test_noise_alone_makes_no_boundary(repro, index, script):
    publish(index, {"1.0.0": 6, "1.1.0": 6, "1.2.0": 6})
    flags = ("--package=toy", "--bad=1.1.0", "--watch=output")
    ran = repro("bisect", script(PRINTS), *flags)
    assert ran.code == 0 and "boundaries" not in ran.results
    assert "Still the same in toy 1.2.0" in ran.out
    ran = repro("bisect", script(PRINTS), *flags, "--good=1.0.0")
    assert ran.code == 125 and "differ only in noise" in ran.err


def test_a_third_output_is_different_and_garbage_is_a_symptom(repro, index, script):
    publish(index, {"1.0.0": 6, "1.1.0": "random.random()", "1.2.0": 7, "1.3.0": 6})
    flags = ("--package=toy", "--bad=1.1.0", "--good=1.0.0", "--watch=output")
    ran = repro("matrix", script(PRINTS), *flags)
    assert ran.verdicts == ["passed", "reproduced", "different", "passed"]


def test_new_writes_a_case_that_verify_can_judge(repro, verify, history, script, wheel, tmp_path):
    flags = ("--requires=toy==1.2.0", "--watch=output", "--good=1.1.0")
    assert repro("new", "case", "--script", script(PRINTS), *flags).code == 0
    [symptom] = tomllib.loads((tmp_path / "case" / "case.toml").read_text())["symptoms"]
    assert (symptom["prints"], symptom["instead"]) == ("twice 5", "twice 6")
    assert repro("run", "case").verdicts == ["reproduced", "passed"]
    for value, code in ((6, 0), (5, 1), (7, 1)):
        assert (
            verify("case", "--wheel", wheel(NOISY.format(version="9.0.0", value=value))).code
            == code
        )


PRINTING_CASE = toy.CASE.replace(toy.SYMPTOM, 'prints = "wrong"')
WITH_INPUTS = """
    import toy
    def main(n=3):
        print("right" if toy.double(n) == 2 * n else "wrong")
    if __name__ == "__main__":
        main()
"""


STRATEGY = """
    from hypothesis import strategies as st
    strategy = st.fixed_dictionaries({"n": st.integers(0, 9)})
"""


def test_no_fix_is_verified_unless_the_right_output_is_known(verify, index, make_case, wheel):
    index.publish("toy", "1.0", "double = lambda n: 0")
    ran = verify(make_case(PRINTING_CASE, WITH_INPUTS), "--wheel", wheel(toy.WORKING))
    assert ran.code == 125 and "'instead'" in ran.unmet["the candidate passes"]


def test_shapes_reads_the_output_of_each_input(repro, index, make_case):
    index.publish("toy", "1.0", "double = lambda n: 2 * n if n < 3 else 0")
    ran = repro("shapes", make_case(PRINTING_CASE, WITH_INPUTS, inputs=STRATEGY), "--seed=1")
    assert [each["call"] for each in ran.results["inputs"]] == ["main(n=3)"]


WARNING = "import warnings\ndef double(n):\n    warnings.warn({})\n    return 2 * n\n"


@pytest.mark.parametrize("kind", ["UserWarning", "DeprecationWarning"])
def test_a_warning_is_bisected(repro, index, script, kind):
    always = "import warnings; warnings.warn('toy is old')\n"
    for version in ("1.0", "1.1", "1.2"):
        code = WARNING.format(f"'%d is odd' % n, {kind}") if version == "1.1" else toy.WORKING
        index.publish("toy", version, always + code)
    flags = ("--package=toy", "--bad=1.1", "--good=1.0", "--watch=warning")
    ran = repro("bisect", script(), *flags)
    assert ran.boundaries == [("introduced", "1.0", "1.1"), ("fixed", "1.1", "1.2")]
    assert f"{kind}: 3 is odd" in ran.out


@pytest.mark.parametrize("python", ["3.11", "2.7"])
def test_declared_symptoms(repro, index, make_case, python):
    index.publish("toy", "1.0", WARNING.format("'odd', RuntimeWarning"), tag="py2.py3-none-any")
    for symptom, verdict in {
        'warns = "Warning"\ncontains = "odd"': "reproduced",
        'warns = "UserWarning"\ncontains = "odd"': "different",
        'warns = "RuntimeWarning"\nmatch = "^even"': "passed",
        'prints = "6"': "reproduced",
    }.items():
        toml = toy.CASE.replace(toy.SYMPTOM, symptom).replace("3.11", python)
        case = make_case(toml, "import toy\nprint(toy.double(3))\n")
        assert repro("run", case).verdicts == [verdict]
