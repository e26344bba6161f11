import json
from pathlib import Path

import pytest

import bugrepro
import toy

USES_DEP = "import dep\n\ndef double(n):\n    return dep.double(n)\n"


@pytest.fixture
def between(repro, script):
    def run(good, bad, *flags, target=None):
        for name, text in (("good.txt", good), ("bad.txt", bad)):
            Path(name).write_text(
                "python==3.11\n" * ("python" not in text)
                + text.replace(" ", "\n").replace("~", " ")
            )
        ran = repro("bisect", target or script(), "--good=good.txt", "--bad=bad.txt", *flags)
        ran.upgrade = (ran.results or {}).get("upgrade")
        if ran.code == 0:
            ran.named = [(b["package"], b["before"], b["after"]) for b in ran.results["boundaries"]]
            ran.remedies = [
                (each["kind"], {c["package"]: c["after"] for c in each["changes"]})
                for each in ran.upgrade["remedies"]
            ]
        return ran

    return run


@pytest.fixture
def broken_dep(index):
    """dep breaks toy from 1.3 to 1.5."""
    index.publish("toy", "1.0", USES_DEP, requires=["dep"])
    for minor in range(7):
        index.publish("dep", f"1.{minor}", toy.BROKEN if 3 <= minor <= 5 else toy.WORKING)


def test_the_release_the_function_and_the_remedies(between, broken_dep, index, repro):
    index.publish("toy", "1.1", USES_DEP, requires=["dep"])
    index.publish("toy", "1.2", toy.WORKING)
    index.publish("unused", "1")
    index.publish("unused", "2", requires=["dep>=1.3"])
    ran = between("toy==1.0 dep==1.0 unused==1", "toy==1.0 dep==1.4 unused==2", "--explain")
    assert ran.code == 0, ran.err
    assert ran.named == [("dep", "1.2", "1.3")]
    assert [f["name"] for f in ran.results["boundaries"][0]["code"]["functions"]] == ["double"]
    later = [("upgrade", {"dep": "1.6"}), ("upgrade", {"toy": "1.2"})]
    assert ran.remedies == [("undo", {"dep": "1.2"}), *later]
    assert "Install dep==1.2. With that, bad.txt passes. But unused 2 asks for dep>=1.3" in ran.out
    assert all(cell["packages"].keys() == {"toy", "dep"} for cell in ran.cells)
    Path("found.json").write_text(json.dumps(ran.results))
    assert repro("report", "found.json", "--html=page.html").results["upgrade"] == ran.upgrade
    assert "Install dep==1.2." in Path("page.html").read_text()


def test_thirty_differences_take_about_ten_probes(between, index):
    names = [f"p{n:02}" for n in range(30)]
    code = f"import {', '.join(names)}\ndouble = p21.double\n"
    index.publish("toy", "1.0", code, requires=names)
    for name in names:
        index.publish(name, "1", toy.WORKING)
        index.publish(name, "2", toy.WORKING if name != "p21" else "def double(n): return 0")
    good, bad = (" ".join(["toy==1.0", *(f"{name}=={v}" for name in names)]) for v in "12")
    ran = between(good, bad, "--only=introduced")
    assert ran.named == [("p21", "1", "2")]
    assert ran.upgrade["differences"] == 30 and ran.upgrade["probes"] <= 10


def test_a_downgrade(between, broken_dep):
    ran = between("toy==1.0 dep==1.6", "toy==1.0 dep==1.3", "--only=introduced")
    assert ran.boundaries == [("fixed", "1.5", "1.6")]
    assert ran.remedies == [("undo", {"dep": "1.6"})]


def test_two_that_fail_only_together(between, index):
    for version, is_new in (("1", False), ("2", True), ("3", True)):
        check = f"    assert not ({is_new} and dep.NEW), 'both'\n"
        index.publish("toy", version, f"import dep\ndef double(n):\n{check}    return 2 * n\n")
        index.publish("dep", version, f"NEW = {version == '3'}")
    ran = between("toy==1 dep==1", "toy==3 dep==3", "--only=introduced")
    assert ran.named == [("dep", "2", "3"), ("toy", "1", "2")]
    assert "only together" in ran.out and ran.remedies == [("undo", {"dep": "2"})]


def test_two_that_each_break_it(between, index):
    code = "import a, b\ndef double(n):\n    assert a.OK and b.OK, 'no'\n    return 2 * n\n"
    index.publish("toy", "1", code)
    for name in "ab":
        index.publish(name, "1", "OK = True")
        index.publish(name, "2", "OK = False")
    ran = between("toy==1 a==1 b==1", "toy==1 a==2 b==2", "--only=introduced")
    assert ran.named == [("a", "1", "2"), ("b", "1", "2")]
    assert ran.remedies == [("undo", {"a": "1", "b": "1"})]


def test_packages_that_must_move_together(between, index):
    for version in "123":
        code = f"import core\nif core.V != {version}: raise ImportError('mismatch')\n"
        code += toy.BROKEN if version > "1" else toy.WORKING
        index.publish("toy", version, code, requires=[f"core=={version}"])
        index.publish("core", version, f"V = {version}")
    ran = between("toy==1 core==1", "toy==3 core==3", "--only=introduced")
    [boundary] = ran.results["boundaries"]
    assert ran.named == [("toy", "1", "2")] and boundary["inseparable"]
    assert ran.remedies == [("undo", {"toy": "1", "core": "1"})]


@pytest.mark.parametrize("is_added", [True, False])
def test_a_package_that_came_or_went(between, index, is_added):
    optional = (
        "try:\n    from fast import double\nexcept ImportError:\n    double = lambda n: 2 * n\n"
    )
    index.publish("toy", "1", optional if is_added else "from fast import double")
    index.publish("py-fast", "1", files={"fast.py": toy.BROKEN if is_added else toy.WORKING})
    lists = ["toy==1", "toy==1 py-fast==1"]
    ran = between(*(lists if is_added else lists[::-1]), "--only=introduced")
    assert ran.named == [("py-fast", None, "1") if is_added else ("py-fast", "1", None)]
    assert ran.remedies == [("undo", {"py-fast": None if is_added else "1"})]


def test_a_module_of_another_name_is_found(between, index):
    """Its absence from a first, small environment must not be taken for the bug."""
    index.publish("toy", "1", toy.WORKING)
    index.publish("toy", "2", "from inner import double")
    for version, code in (("1", toy.WORKING), ("2", toy.BROKEN)):
        index.publish("outer", version, files={"inner.py": code})
    ran = between("toy==1 outer==1", "toy==2 outer==2", "--only=introduced")
    assert "cannot double" in ran.upgrade["symptom"]
    assert ran.named == [("outer", "1", "2"), ("toy", "1", "2")]


@pytest.mark.parametrize("way", ["plugin", "child", "name"])
def test_a_package_that_the_script_does_not_name_is_installed(between, index, script, way):
    """Without it, toy 2 fails for another reason, and would be blamed."""
    find = {
        "plugin": "import importlib.metadata as m\n"
        "double = [e.load() for e in m.entry_points(group='toy')][0].double",
    }.get(way, "from inner import double")
    for version, fallback, code in (("1", "2 * n", toy.WORKING), ("2", "1 / 0", toy.BROKEN)):
        index.publish(
            "toy",
            version,
            f"double = lambda n: {fallback}\ntry: exec({find!r})\nexcept Exception: pass",
        )
        entry = {f"outer-{version}.dist-info/entry_points.txt": "[toy]\nx = inner\n"}
        index.publish(
            "outer", version, files={"inner.py": code, **(entry if way == "plugin" else {})}
        )
    child = """
        import subprocess, sys
        def unused():
            import toy
        subprocess.run([sys.executable, "-c", "import toy; toy.double(2)"], check=True)
    """
    target = script(child) if way == "child" else None
    ran = between("toy==1 outer==1", "toy==2 outer==2", "--only=introduced", target=target)
    assert ran.named == [("outer", "1", "2")]


def test_a_release_in_between_gets_the_dependencies_of_its_day(between, index):
    index.publish("helper", "1", toy.WORKING)
    index.publish("toy", "1", toy.WORKING)
    for version in "23":
        index.publish("toy", version, "from helper import double", requires=["helper"])
    index.publish("helper", "2", toy.BROKEN)
    index.publish("toy", "4", toy.WORKING)
    index.publish("toy", "5", toy.BROKEN)
    assert between("toy==1", "toy==5").named == [("toy", "4", "5")]


def test_packages_that_can_run_apart_only_in_between(between, index):
    for version, needs in enumerate(["core<3", "core", "core", "core>=3"], 1):
        check = f"assert {version in (2, 3)} or (core.V >= 3) == {version >= 3}"
        index.publish(
            "toy", str(version), f"import core\n{check}\ndouble = core.double", requires=[needs]
        )
        index.publish(
            "core", str(version), f"V = {version}\n{toy.BROKEN if version == 4 else toy.WORKING}"
        )
    ran = between("toy==1 core==1", "toy==4 core==4")
    assert ran.named == [("core", "3", "4")] and ran.remedies == [("undo", {"core": "3"})]


def test_the_remedy_also_mends_a_second_failure(between, index):
    index.publish("toy", "1", "import a, b, c\ndouble = lambda n: a.double(n) and b.double(n)")
    for name, code in (("a", toy.BROKEN), ("b", toy.OTHER_FAILURE), ("c", "")):
        index.publish(name, "1", toy.WORKING)
        index.publish(name, "2", code)
    ran = between("toy==1 a==1 b==1 c==1", "toy==1 a==2 b==2 c==2")
    assert ran.named == [("a", "1", "2")] and "it still fails: KeyError" in ran.out
    assert ran.remedies == [("undo", {"a": "1", "b": "1"})]


@pytest.mark.slow
@pytest.mark.parametrize("culprit", [("python", "3.10", "3.11"), ("dep", "1", "2")])
def test_python_and_a_package_with_wheels_for_few_pythons(between, index, culprit):
    check = "sys.version_info < (3, 11)" if culprit[0] == "python" else "dep.V < 2"
    index.publish("toy", "1", f"import sys, dep\nassert {check}\n{toy.WORKING}", requires=["dep"])
    for version, tag in enumerate(
        ["cp39-cp39-linux_x86_64", "py3-none-any", "cp311-cp311-linux_x86_64"], 1
    ):
        index.publish("dep", str(version), f"V = {version}", tag=tag)
    ran = between("python==3.9 toy==1 dep==1", "python==3.11 toy==1 dep==3")
    assert ran.named == [culprit] and "together" not in ran.out


@pytest.mark.slow
def test_python_itself(between, index):
    index.publish(
        "toy", "1", f"import sys\nassert sys.version_info < (3, 11), 'old'\n{toy.WORKING}"
    )
    ran = between("python==3.9 toy==1", "python==3.11 toy==1", "--only=introduced")
    assert ran.named == [("python", "3.10", "3.11")]
    assert ran.remedies == [("undo", {"python": "3.10"})]


def test_a_pytest_test(between, broken_dep, with_pytest, script):
    script("import toy\n\ndef test_it():\n    assert toy.double(2) == 4\n", "test_toy.py")
    target = "test_toy.py::test_it"
    ran = between("toy==1.0 dep==1.2", "toy==1.0 dep==1.3", "--only=introduced", target=target)
    assert ran.code == 0, ran.err
    assert ran.named == [("dep", "1.2", "1.3")]


def test_wrong_output(between, index, script):
    for version, value in (("1", 4), ("2", 4), ("3", 5)):
        index.publish("toy", version, f"def double(n): return {value}")
    target = script("import toy\nprint(toy.double(2))\n")
    ran = between("toy==1", "toy==3", "--watch=output", "--only=introduced", target=target)
    assert ran.named == [("toy", "2", "3")]


@pytest.mark.parametrize(
    ("good", "bad", "words"),
    [
        ("toy==1.0 dep==1.3", "toy==1.0 dep==1.0", "Swap --good and --bad"),
        ("toy==1.0 dep==1.0", "toy==1.0 dep==1.1", "passes in bad.txt too"),
        ("toy==1.0 dep==1.3", "toy==1.0 dep==1.4", "does not pass in good.txt"),
        ("toy==1.0 dep==1.0", "toy==1.0 dep~@~git+https://x.invalid/d", "dep, installed from vers"),
        ("toy==1.0 dep==1.0", "toy==1.0 dep==9", "the index has no dep==9"),
    ],
)
def test_no_answer(between, broken_dep, good, bad, words):
    ran = between(good, bad)
    assert ran.code == 125 and words in ran.err and not ran.results.get("boundaries")


def test_what_cannot_be_used_is_refused(between, repro, broken_dep):
    assert "names no one release" in between("toy>=1", "toy==1.0").err
    assert "--save does not go" in between("toy==1.0", "toy==1.0", "--save").err
    assert "both be files" in repro("bisect", "bug.py", "--good=good.txt").err
    assert (
        "gone.txt: cannot be read"
        in repro("bisect", "bug.py", "--good=good.txt", "--bad=gone.txt").err
    )


def test_requires_takes_a_file(repro, script, broken_dep):
    Path("requirements.txt").write_bytes(b"Toy==1.0\r\ndep==1.2 # pinned\r\n-e ./mine\r\n")
    ran = repro("run", script(), "--requires=requirements.txt", "--requires=dep==1.3")
    assert ran.cells[0]["packages"] == {"toy": "1.0", "dep": "1.3"}
    assert "mine, an editable install" in ran.err and "requirements.txt" in ran.cells[0]["replay"]


def test_from_python_with_two_formats_and_markers(cache, script, broken_dep):
    forks = [("1.0", "python_full_version < '3.11'"), ("1.4", "python_full_version >= '3.11'")]
    lock = '[[package]]\nname = "toy"\nversion = "1.0"\n' + "".join(
        f'[[package]]\nname = "dep"\nversion = "{version}"\nresolution-markers = ["{marker}"]\n'
        for version, marker in forks
    )
    (bad := Path("uv.lock")).write_text(lock)
    (good := Path("before")).write_text(
        "Package Version\n------- -------\nDep     1.1\ntoy     1.0\n"
    )
    found = bugrepro.bisect(script(), good=good, bad=bad, python="3.11", only="introduced")
    assert [(b.package, b.after) for b in found.boundaries] == [("dep", "1.3")]
    assert [str(each) for each in found.upgrade.searched] == ["dep 1.1 -> 1.4"]


@pytest.mark.slow
def test_a_slowdown(between, index, script):
    for version, seconds in (("1", 0.02), ("2", 0.02), ("3", 0.5)):
        index.publish("toy", version, f"import time\nwork = lambda: time.sleep({seconds})")
    target = script("import toy\ntoy.work()\n")
    ran = between("toy==1", "toy==3", "--watch=time", "--only=introduced", target=target)
    assert ran.named == [("toy", "2", "3")]
