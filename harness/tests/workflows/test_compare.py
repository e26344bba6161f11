import pytest

import bugrepro
from toy import BROKEN, UNIMPORTABLE, WORKING

SCRIPT = """
    import random, toy
    print("<b>hi</b>")
    print(random.SystemRandom().random())
    print(toy.double(3))
"""
WRONG = "double = lambda n: 5"


def ranges(ran):
    return [(b["label"], b["releases"][0], b["releases"][-1]) for b in ran.results["behaviours"]]


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--date=release",)])
def test_every_release_is_run_unless_each_costs_an_environment(repro, index, script, flags):
    codes = [WORKING] * 6 + [WRONG] * 6 + [BROKEN] * 2 + [WORKING] * 6
    for number, code in enumerate(codes):
        index.publish("toy", f"1.{number // 5}.{number % 5}", code)
    ran = repro("compare", script(SCRIPT), "--package=toy", *flags)
    assert ranges(ran) == [
        ("A", "1.0.0", "1.1.0"),
        ("B", "1.1.1", "1.2.1"),
        ("C", "1.2.2", "1.2.3"),
        ("A", "1.2.4", "1.3.4"),
    ]
    first, wrong, raising, _ = ran.results["behaviours"]
    assert (len(ran.cells) < len(codes)) == bool(first["inferred"]) == bool(flags)
    assert (wrong["differing_lines"], wrong["ending"], raising["ending"]) == (
        [2],
        "finished",
        "raised",
    )
    assert "! 5" in ran.out and "It ends with ValueError: cannot double 3" in ran.out
    assert {kind for kind, _, _ in ran.boundaries} == {"changed"}


def test_output_stays_text_and_what_cannot_run_is_no_behaviour(repro, index, script, tmp_path):
    for version, code in {"1.0": WORKING, "1.1": UNIMPORTABLE, "1.2": WRONG}.items():
        index.publish("toy", version, code)
    found = bugrepro.compare(script(SCRIPT), package="toy", json="found.json")
    assert [each.releases for each in found.behaviours] == [("1.0",), ("1.2",)]
    assert found.boundaries[0].skipped == ("1.1",) and "Could not run toy 1.1" in found.markdown()
    assert repro("report", "found.json", "--html=page.html").code == 0
    page = (tmp_path / "page.html").read_text()
    assert "<mark>5</mark>" in page and "<b>hi" not in page and "&lt;b&gt;hi" in page


CHOOSING = (
    f"import os\n{WORKING}if os.environ.get('ENGINE') == 'motor':\n    double = lambda n: 1 / 0\n"
)
SETS_ITS_OWN = "import os\nos.environ['ENGINE'] = 'motor'\nimport toy\nprint(toy.double(3))\n"


def test_variants_win_over_the_script_and_a_pass_is_no_surprise(repro, index, script):
    index.publish("toy", "1.0", CHOOSING)
    index.publish("toy", "1.1", WORKING)
    name, vary = script(SETS_ITS_OWN), "--vary=ENGINE=sail,motor"
    ran = repro("run", name, "--requires=toy==1.0", vary)
    assert (ran.code, ran.verdicts) == (0, ["passed", "reproduced"]) and "SURPRISE" not in ran.out
    assert [cell["variant"] for cell in ran.cells] == [{"ENGINE": "sail"}, {"ENGINE": "motor"}]
    ran = repro("matrix", name, "--package=toy", "--bad=1.0", vary)
    assert (ran.code, ran.verdicts) == (0, ["passed", "passed", "reproduced", "passed"])
    ran = repro("compare", name, "--package=toy", vary)
    assert ranges(ran) == [("A", "1.0", "1.1"), ("B", "1.0", "1.0"), ("A", "1.1", "1.1")]


@pytest.mark.slow
def test_pythons_are_varied(repro, index, make_case):
    index.publish("toy", "1.0", BROKEN)
    assert repro("lock", make_case()).code == 0
    ran = repro("run", make_case(), "--vary=python=3.10,3.11")
    assert [cell["python"][:4] for cell in ran.cells] == ["3.10", "3.11"]


@pytest.mark.parametrize("flag", ["ENGINE", "ENGINE=", "a b=1", "python=3", "release=1,2"])
def test_a_wrong_variant_is_refused(repro, script, flag):
    ran = repro("run", script(), "--vary", flag)
    assert ran.code == 2 and "--vary" in ran.err
