"""The differences are of a hundred times and more, so that no machine is too busy for them."""

import pytest

pytestmark = pytest.mark.slow

QUICK = "def double(n):\n    return 2 * n\n"
COSTLY = {
    "time": "import time\ndef double(n):\n    time.sleep(1)\n    return 2 * n\n",
    "memory": "kept = []\ndef double(n):\n    kept.append(b'x' * 300_000_000)\n    return 2 * n\n",
}
COSTLY_IMPORT = "import time\ntime.sleep(1)\nkept = b'x' * 300_000_000\n"


@pytest.mark.parametrize("what", COSTLY)
def test_a_cost_is_bisected_and_an_imports_is_not(repro, index, script, tmp_path, what):
    for version, code in {"1.0": QUICK, "1.1": COSTLY_IMPORT + QUICK, "1.2": COSTLY[what]}.items():
        index.publish("toy", version, code)
    flags = ("--package=toy", "--bad=1.2", "--good=1.0", f"--watch={what}")
    ran = repro("bisect", script(), *flags, "--json=found.json")
    assert "Introduced in toy 1.2; the last good one is 1.1." in ran.out and ran.code == 0
    assert repro("report", "found.json", "--html=page.html").code == 0
    assert (tmp_path / "page.html").read_text().count("<circle") == 2
    again = repro("bisect", script(), *flags)
    assert not any(cell["stored"] for cell in again.cells)
    measure = again.cells[-1]["measure"]
    assert measure["of"] == what and measure["low"] <= measure["ratio"] <= measure["high"]


def test_work_that_is_skipped_is_no_fix_nor_is_an_imports_peak(repro, index, script):
    peak = "len(b'x' * 400_000_000)\n"
    codes = [QUICK, COSTLY["memory"], "double = None", peak + COSTLY["memory"]]
    for minor, code in enumerate(codes):
        index.publish("toy", f"1.{minor}", code)
    name = script("import toy\ntry:\n    toy.double(3)\nexcept Exception:\n    pass\n")
    ran = repro("matrix", name, "--package=toy", "--bad=1.1", "--good=1.0", "--watch=memory")
    assert ran.verdicts == ["passed", "reproduced", "different", "reproduced"]


def test_equal_releases_give_no_boundary(repro, index, script):
    for version in ("1.0", "1.1"):
        index.publish("toy", version, QUICK)
    flags = ("--package=toy", "--bad=1.1", "--watch=memory")
    assert "Add --good" in repro("bisect", script(), *flags).err
    ran = repro("bisect", script(), *flags, "--good=1.0")
    assert ran.code == 125 and "boundaries" not in ran.results


def test_a_case_names_its_reference(repro, verify, index, script, wheel):
    index.publish("toy", "1.0", QUICK)
    index.publish("toy", "1.1", COSTLY["memory"])
    flags = ("--requires=toy==1.1", "--watch=memory", "--good=1.0")
    assert repro("new", "case", "--script", script(), *flags).code == 0
    assert repro("run", "case").verdicts == ["reproduced", "passed"]
    assert verify("case", "--wheel", wheel(QUICK)).code == 0
    assert verify("case", "--wheel", wheel(COSTLY["memory"])).code == 1
