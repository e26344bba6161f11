"""Every release of a pure-Python package is run, most in forks. A fork must never mislead."""

import pytest

from toy import BROKEN, CASE, WORKING

pytestmark = pytest.mark.slow

RELEASES = (WORKING, BROKEN, BROKEN, BROKEN, WORKING, WORKING, WORKING, WORKING)
CALL = "import heavy\nimport toy\n\ntoy.double(3)\n"
FOUND = [("introduced", "1.0", "1.1"), ("fixed", "1.3", "1.4")]


@pytest.fixture
def bisect(repro, index, script):
    """Each release of toy is its __init__.py, or all its files. They start at 1.0."""

    def run(releases, text=CALL, heavy="", flags=()):
        index.publish("heavy", "1", heavy)
        for number, own in enumerate(releases):
            files = own if isinstance(own, dict) else {"toy/__init__.py": own}
            index.publish("toy", f"1.{number}", files=files, requires=["heavy"])
        ran = repro("bisect", script(text), "--package=toy", "--bad=1.1", *flags)
        ran.forked = {cell["release"] for cell in ran.cells if cell["forked"]}
        ran.bad = [cell["release"] for cell in ran.cells if cell["verdict"] == "reproduced"]
        return ran

    return run


@pytest.mark.parametrize("backend", ["local", "sandbox"])
def test_every_release_is_run_and_each_side_in_fresh_processes(bisect, backend):
    releases = (WORKING, BROKEN, *[WORKING] * 6, BROKEN, BROKEN, *[WORKING] * 4)
    ran = bisect(releases, flags=["--backend", backend])
    assert len(ran.cells) == len(releases) and ran.bad == ["1.1", "1.8", "1.9"]
    sides = {side for _, *pair in ran.boundaries for side in pair}
    assert sides == {"1.0", "1.1", "1.2", "1.7", "1.8", "1.9", "1.10"}
    assert {"1.4", "1.5", "1.12"} <= ran.forked and not ran.forked & sides


def test_a_layer_is_as_an_install(bisect):
    """Its version is its own, and neither a removed file nor its bytecode is left over."""
    check = "import importlib.metadata as m\nassert m.version('toy') == '1.{}'\n"
    optional = "try:\n    from toy.old import double\nexcept ImportError:\n    double = abs\n"
    releases = [
        {"toy/__init__.py": check.format(n) + optional}
        | ({"toy/old.py": BROKEN} if code is BROKEN else {})
        for n, code in enumerate(RELEASES)
    ]
    ran = bisect(releases)
    assert ran.boundaries == FOUND and ran.forked
    assert set(ran.verdicts) == {"reproduced", "passed"}


@pytest.mark.parametrize(
    "heavy",
    [
        "import toy\ndouble = toy.double",
        "try:\n    from toy import double\nexcept ImportError:\n    double = abs",
    ],
)
def test_a_dependency_that_imports_the_package_gets_each_release(bisect, heavy):
    ran = bisect(RELEASES, "import heavy\nimport toy\n\nheavy.double(3)\n", heavy)
    assert ran.boundaries == FOUND and ran.bad == ["1.1", "1.2", "1.3"]


@pytest.mark.parametrize(
    "lookup",
    [
        "try:\n    import toy\n    has_toy = True\nexcept ImportError:\n    has_toy = False",
        "import importlib.util\nhas_toy = importlib.util.find_spec('toy')",
        "import pkgutil\nhas_toy = 'toy' in [each.name for each in pkgutil.iter_modules()]",
        "import importlib.metadata as m\nhas_toy = list(m.distributions(name='Toy'))",
    ],
)
@pytest.mark.parametrize("importer", ["heavy", "outer"])
def test_a_bug_that_shows_only_if_a_dependency_finds_the_package(bisect, index, lookup, importer):
    index.publish("outer", "1", "from heavy import has_toy")
    hooked = "def double(n, hooked):\n    if {}:\n        raise ValueError('cannot double')\n"
    releases = [hooked.format(each) for each in (0, 1, 0, 0, 0, "hooked", "hooked", 0, 0)]
    text = f"import {importer}\nimport toy\n\ntoy.double(3, {importer}.has_toy)\n"
    ran = bisect(releases, text, lookup, ["--requires=outer"])
    assert ran.bad == ["1.1", "1.5", "1.6"] and "1.3" in ran.forked


def test_a_bug_that_shows_only_if_a_dependency_finds_its_plugin(bisect):
    hooked = "def double(n, hooked):\n    if {}:\n        raise ValueError('cannot double')\n"
    releases = [
        {
            "toy/__init__.py": hooked.format(each),
            f"toy-1.{n}.dist-info/entry_points.txt": "[heavy.plugins]\ntoy = toy\n",
        }
        for n, each in enumerate((0, 1, 0, 0, 0, "hooked", "hooked", 0, 0))
    ]
    heavy = "import importlib.metadata as m\nplugins = m.entry_points(group='heavy.plugins')"
    ran = bisect(releases, "import heavy\nimport toy\n\ntoy.double(3, heavy.plugins)\n", heavy)
    assert ran.bad == ["1.1", "1.5", "1.6"] and "1.3" in ran.forked


@pytest.mark.parametrize("early", [[], ["toy"]])
def test_a_profile_may_keep_such_a_dependency_in_the_parent(bisect, profiles, early):
    profiles(heavy=f"early_imports = {early}")
    heavy = "import os\nPID = os.getpid()\ntry:\n    import toy\nexcept ImportError:\n    pass"
    # 1.5 tells where heavy was imported: it fails unless that was in a parent.
    tells = "import os\ndef double(n):\n    import heavy\n    assert heavy.PID != os.getpid()"
    ran = bisect([*RELEASES[:5], tells, WORKING, WORKING], heavy=heavy)
    assert ran.verdicts[5] == ("passed" if early else "different")


def test_a_thread_that_no_fork_has_is_no_hang(bisect):
    heavy = """
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(1)
        pool.submit(int).result()
    """
    text = "import heavy\nimport toy\n\nheavy.pool.submit(int).result()\ntoy.double(3)\n"
    ran = bisect(RELEASES, text, heavy, ["--timeout=3"])
    assert ran.boundaries == FOUND and not ran.forked
    assert set(ran.verdicts) == {"reproduced", "passed"}


def test_a_variable_that_the_script_sets_reaches_the_parent(bisect):
    heavy = "import os\nMODE = os.environ.get('MODE')"
    text = "import os\nos.environ['MODE'] = 'x'\nimport heavy, toy\n\nheavy.MODE and toy.double(3)"
    ran = bisect(RELEASES, text, heavy)
    assert ran.boundaries == FOUND and ran.bad == ["1.1", "1.2", "1.3"] and "1.2" in ran.forked


def test_a_bug_that_needs_an_order_of_imports_is_searched_in_fresh_processes(bisect):
    first = "import sys\nLATE = 'heavy' in sys.modules\n"
    releases = [first + code + "double = abs if LATE else double\n" for code in RELEASES]
    ran = bisect(releases, "import toy\nimport heavy\n\ntoy.double(3)\n")
    assert ran.boundaries == FOUND and ran.bad == ["1.1", "1.2", "1.3"] and not ran.forked


def test_a_crash_at_shutdown_is_not_missed(bisect):
    crashes = "import atexit, os\ndouble = lambda n: atexit.register(os.abort)\n"
    ran = bisect([crashes if code is BROKEN else code for code in RELEASES])
    assert ran.boundaries == FOUND and ran.bad == ["1.1", "1.2", "1.3"]


@pytest.mark.parametrize("backend", ["local", "sandbox"])
def test_forks_share_no_files(bisect, backend):
    text = """
        import os, tempfile
        import heavy, toy

        for folder in (".", tempfile.gettempdir(), os.path.expanduser("~")):
            open(os.path.join(folder, "left-%d" % len(folder)), "x").close()
        toy.double(3)
    """
    ran = bisect(RELEASES, text, flags=["--backend", backend])
    assert ran.boundaries == FOUND and ran.forked
    assert set(ran.verdicts) == {"reproduced", "passed"}


def test_a_forked_outcome_never_stands_in_for_a_fresh_one(bisect, repro):
    [forked] = [cell for cell in bisect(RELEASES).cells if cell["release"] == "1.5"]
    held = ["--python", "3.11", "--date", forked["date"], "--releases", "==1.5"]
    again = repro("matrix", "bug.py", "--package=toy", "--bad=1.1", *held).cells[-1]
    assert again["packages"] == forked["packages"] and forked["forked"]
    assert not (again["forked"] or again["stored"])


def test_a_variable_that_a_release_sets_for_a_dependency_takes_a_fresh_process(bisect):
    heavy = "import os\ndouble = None if 'FAST' in os.environ else abs"
    late = "import os\nos.environ['FAST'] = '1'\nfrom heavy import double"
    ran = bisect([*RELEASES[:6], late, WORKING, WORKING], "import toy\ntoy.double(3)", heavy)
    assert ran.verdicts[6] == "different" and "1.6" not in ran.forked and "1.5" in ran.forked


@pytest.mark.parametrize("flag", ["--repeat=2", "--save"])
def test_neither_samples_nor_a_saved_history_come_from_forks(repro, index, make_case, flag):
    for number, code in enumerate(RELEASES[1:]):
        index.publish("toy", f"1.{number}", code)
    ran = repro("bisect", make_case(), flag)
    assert len(ran.cells) == 7 and not any(cell["forked"] for cell in ran.cells)


def test_a_package_that_the_base_brings_does_not_stand_in_for_a_release(repro, index, script):
    index.publish("core", "1", files={"toy/__init__.py": BROKEN})
    for number, code in enumerate([BROKEN, WORKING, WORKING, BROKEN]):
        index.publish("toy", f"1.{number}", code)
    index.publish("toy", "1.4", files={"shell.txt": ""}, requires=["core"])
    ran = repro("matrix", script(), "--package=toy", "--bad=1.4", "--releases=>=1")
    assert ran.verdicts == ["reproduced", "passed", "passed", "reproduced", "reproduced"]


@pytest.mark.parametrize("later", ["threading.Timer(0.05, f).start()", "atexit.register(f)"])
def test_a_fork_waits_for_what_it_started(repro, index, make_case, later):
    code = f"import atexit, os, threading\nf = os.abort\ndef double(n):\n    n % 2 or {later}"
    index.publish("toy", "1.0", code)
    inputs = "from hypothesis import strategies as st\n"
    inputs += "strategy = st.fixed_dictionaries({'n': st.sampled_from([2, 3, 1001])})"
    toml = CASE.replace('raises = "ValueError"\ncontains = "cannot double"', 'signal = "SIGABRT"')
    script = "import toy\ndef main(n=2):\n    toy.double(n)\nif __name__ == '__main__':\n    main()"
    ran = repro("shapes", make_case(toml, script, inputs=inputs))
    [batch] = ran.results["batches"]
    assert batch["counts"] == {"reproduced": 1, "passed": 2} and batch["forked"]
