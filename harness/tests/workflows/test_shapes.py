import pytest

import toy

HEAD = "from hypothesis import strategies as st\n"
INPUTS = HEAD + "strategy = st.fixed_dictionaries({'n': st.integers(0, 7)})\n"
FIXED_PIN = '\n[pins.fixed]\npython = "3.11"\nrequires = ["toy==2.0"]\nexpect = "passed"\n'
SYMPTOM = 'raises = "ValueError"\ncontains = "cannot double"'
BUG = "raise ValueError('cannot double')"


def double(*rules, head=""):
    """A toy whose double() does something else under each of these conditions."""
    branches = "".join(f"    if {condition}: {action}\n" for condition, action in rules)
    return f"import ctypes, os, time\n{head}\ndef double(n):\n{branches}    return 2 * n\n"


def calls(ran):
    return [(found["role"], found["call"]) for found in ran.results["inputs"]]


@pytest.fixture
def shapes(repro):
    return lambda *arguments: repro("shapes", "--seed=1", *arguments)


def test_the_smallest_input_the_counts_and_the_map(shapes, index, make_case):
    index.publish("toy", "1.0", double(("n == 1", "raise KeyError(n)"), ("n >= 3", BUG)))
    ran = shapes(make_case(inputs=INPUTS + "def triggers(n): return n >= 3"))
    assert (ran.code, calls(ran)) == (0, [("smallest", "main(n=3)")])
    [batch] = ran.results["batches"]
    assert batch["counts"] == {"passed": 2, "different": 1, "reproduced": 5}
    assert (batch["smallest_other"]["call"], batch["forked"]) == ("main(n=1)", True)
    assert batch["map"][-1] == ["3 to 7", "6 reproduced"]
    assert "seed 1" in ran.out


@pytest.mark.parametrize(("claim", "call"), [("n >= 1", "main(n=1)"), ("2 < n < 6", "main(n=6)")])
def test_triggers_is_checked_both_ways(shapes, index, make_case, claim, call):
    index.publish("toy", "1.0", double(("n >= 3", BUG)))
    ran = shapes(make_case(inputs=INPUTS + f"def triggers(n): return {claim}"))
    assert (ran.code, calls(ran)[-1]) == (1, ("counterexample", call))


def test_a_fix_for_only_the_reported_shape_is_caught(repro, shapes, index, make_case):
    script = """
        import toy
        def main(shape=(2, 3)):
            toy.double(shape)
        if __name__ == "__main__":
            main()
    """
    index.publish("toy", "1.0", double(("len(n) > 1", BUG)))
    index.publish("toy", "2.0", double(("len(n) > 1 and n != (2, 3)", BUG)))
    case = make_case(toy.CASE + FIXED_PIN, script)
    assert repro("run", case, "--examples=0").code == 0
    for where in (["--pin=fixed"], ["--package=toy", "--release=2.0"]):
        ran = shapes(case, *where, "--examples=15")
        [(role, call)] = calls(ran)
        assert (ran.code, role) == (1, "counterexample") and call.startswith("main(shape=(")


def test_only_an_input_that_fails_alike_where_reported_is_excused(shapes, index, make_case):
    invalid = ("n == 0", "raise KeyError('too small')")
    index.publish("toy", "1.0", double(invalid, ("n == 3", BUG)))
    index.publish("toy", "2.0", double(invalid, ("n > 5", "raise KeyError('too small')")))
    ran = shapes(make_case(toy.CASE + FIXED_PIN, inputs=INPUTS), "--pin=fixed")
    assert (ran.code, calls(ran)) == (1, [("counterexample", "main(n=6)")])


def test_the_remedy_must_hold_and_what_was_found_is_replayed(shapes, index, make_case):
    index.publish("toy", "1.0", double(("n >= 3", BUG)))
    case = make_case(inputs=INPUTS, fixed="def main(n=3):\n    assert n < 6")
    found = [("smallest", "main(n=3)"), ("counterexample", "main(n=6)")]
    for flags in (["--jobs=2"], ["--examples=1"]):
        ran = shapes(case, *flags)
        assert (ran.code, calls(ran)) == (1, found)
    assert calls(shapes(case, "--examples=1", "--fresh")) == [("smallest", "main()")]


@pytest.mark.parametrize(
    ("action", "symptom"),
    [("ctypes.string_at(0)", 'signal = "SIGSEGV"'), ("time.sleep(99)", "hangs = 1")],
)
@pytest.mark.slow
def test_shrinks_through_crashes_and_hangs(shapes, index, make_case, action, symptom):
    index.publish("toy", "1.0", double(("n >= 6", action)))
    ran = shapes(make_case(toy.CASE.replace(SYMPTOM, symptom), inputs=INPUTS))
    assert (ran.code, calls(ran)) == (0, [("smallest", "main(n=6)")])
    assert ran.results["batches"][0]["forked"]


def test_no_state_passes_between_examples(shapes, index, make_case):
    script = """
        import os, tempfile, toy
        seen = []
        def main(n=3):
            seen.append(n)
            assert seen == [n]
            for folder in (".", tempfile.gettempdir(), os.path.expanduser("~")):
                os.mkdir(os.path.join(folder, "left"))
            with open("data.py", "r+") as data:
                assert data.read() == "pristine"
                data.write("used")
            toy.double(n)
    """
    index.publish("toy", "1.0", double(("n == 3", BUG)))
    [batch] = shapes(make_case(script=script, inputs=INPUTS, data="pristine")).results["batches"]
    assert (batch["counts"], batch["forked"]) == ({"passed": 7, "reproduced": 1}, True)


@pytest.mark.parametrize("in_a_fork", ["time.sleep(99)", "os.abort()", "return 2 * n"])
@pytest.mark.slow
def test_unsafe_forks_give_way_to_fresh_processes(shapes, index, make_case, in_a_fork):
    rules = ("os.getpid() != importer", in_a_fork), ("n >= 2", BUG)
    index.publish("toy", "1.0", double(*rules, head="importer = os.getpid()"))
    ran = shapes(make_case(inputs=INPUTS.replace("7", "3")), "--timeout=2")
    assert (ran.code, calls(ran)) == (0, [("smallest", "main(n=2)")])
    [batch] = ran.results["batches"]
    assert (batch["counts"], batch["forked"]) == ({"passed": 2, "reproduced": 2}, False)


@pytest.mark.parametrize("python", ["3.6", "3.11"])
def test_values_arrive_as_drawn(shapes, index, make_case, python):
    values = """[(), (1,), [(2, [3])], None, True, 10**30, -0.0, float("nan"), float("-inf"),
        "\\xe9\\U0001f600\\ud800\\0", b"\\xff", {1: (None,)}, 1j]"""
    inputs = f"{HEAD}strategy = st.sampled_from([dict(n=v, text=ascii(v)) for v in {values}])"
    script = """
        import toy
        def main(n=3, text=None):
            assert ascii(n) == text if text else toy.double(n)
    """
    index.publish("toy", "1.0", toy.BROKEN)
    ran = shapes(make_case(toy.CASE.replace("3.11", python), script, inputs=inputs))
    assert ran.results["batches"][0]["counts"] == {"passed": 13}


def test_no_sighting_is_no_answer_and_bad_calls_are_refused(shapes, index, make_case):
    index.publish("toy", "1.0", toy.WORKING)
    assert shapes(make_case(inputs=INPUTS)).code == 125
    assert shapes(make_case(inputs=INPUTS), "--examples=0").code == 2
    ran = shapes(make_case(inputs=HEAD + "strategy = st.integers()"))
    assert (ran.code, "inputs.py: strategy" in ran.err) == (2, True)
    assert shapes(make_case(script="import toy", name="fixed-input")).code == 2
